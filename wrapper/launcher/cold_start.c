// A run that creates its own device context. A second thread is the device side.
#include "rpc-host/hooks.h"
#include "rpc-host/server.h"
#include "wrapper/launcher/device.h"
#include "wrapper/launcher/isolation.h"
#include "wrapper/launcher/memory.h"
#include "wrapper/launcher/memory_files.h"
#include "wrapper/launcher/notifications.h"
#include "wrapper/launcher/probes.h"
#include "wrapper/launcher/reverse_offload.h"
#include "wrapper/launcher/run.h"
#include "wrapper/launcher/start.h"
#include "wrapper/launcher/target_region.h"
#include "wrapper/launcher/threads.h"

#include <semaphore.h>
#include <unistd.h>

static struct {
  struct device *device;
  struct run *run;
  struct channel *channel;
  struct arena arena;
  sem_t region_ended;
} cold_run;

static void run_region(void *) {
  open_device(cold_run.device, cold_run.run->device_choice);
  load_image(cold_run.run->image);
  cold_run.run->launch.channel =
      (struct channel *)cold_run.device->share_memory(cold_run.channel, sizeof *cold_run.channel);
  if (cold_run.run->image->sizes[IMAGE_HOST_CODE])
    start_reverse_offload(cold_run.device, cold_run.run, &cold_run.arena, cold_run.channel);
  enter_target_region(cold_run.run->image, cold_run.device->block_count,
                      create_arena(&cold_run.arena, cold_run.device, cold_run.run));
  sem_post(&cold_run.region_ended);
}

static uint64_t manage_memory(enum memory_request request, uint64_t address, size_t size) {
  return manage_arena(&cold_run.arena, request, address, size);
}

static bool add_block(void) {
  record_detached_block();
  return cold_run.device->add_block();
}

static uint64_t get_channel_address(void) { return (uint64_t)cold_run.run->launch.channel; }

void start_cold_run(struct device *device, struct run *run, struct server_hooks *hooks,
                    struct server_options *options) {
  int descriptor = create_memory_file("omp-gpu-channel", sizeof *cold_run.channel);
  cold_run = (typeof(cold_run)){device, run,
                                options->channel = map_memory_file(descriptor, sizeof *cold_run.channel)};
  close(descriptor);
  sem_init(&cold_run.region_ended, false, 0);
  hooks->manage_memory = manage_memory;
  hooks->add_block = add_block;
  // The host code of reverse offload cannot access the device address of pinned memory.
  if (!run->image->sizes[IMAGE_HOST_CODE]) hooks->pin_memory = device->share_memory;
  hooks->get_channel_address = get_channel_address;
  set_report_string("context", "cold");
  begin_isolation(run->debugs_runtime);
  start_thread(run_region, nullptr);
  wait_for_launch();
}

void finish_cold_run(void) {
  while (sem_wait(&cold_run.region_ended)) continue;
  // Process exit would also destroy the context, but the probes could not measure that.
  if (are_probes_enabled()) cold_run.device->destroy_context();
}
