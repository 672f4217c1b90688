#include "wrapper/launcher/target_region.h"

#include "rpc-host/monotonic_time.h"
#include "wrapper/abi/image.h"
#include "wrapper/abi/launch.h"
#include "wrapper/abi/timing_report.h"
#include "wrapper/common/error.h"
#include "wrapper/launcher/allocation.h"
#include "wrapper/launcher/device.h"
#include "wrapper/launcher/local_rank.h"
#include "wrapper/launcher/notifications.h"
#include "wrapper/launcher/offload_runtime.h"

#include <assert.h>
#include <omp-tools.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// libomptarget's descriptors of an image. Clang would register one at startup, which initializes every
// compatible GPU, so load_image registers it after the device is selected.
struct offload_entry {
  uint64_t reserved;
  uint16_t version, kind;
  uint32_t flags;
  void *address;
  const char *symbol;
  uint64_t size, data;
  void *auxiliary_address;
};
struct offload_image {
  const void *start, *end;
  struct offload_entry *entries, *entries_end;
};
struct offload_binary {
  int32_t image_count;
  struct offload_image *images;
  struct offload_entry *entries, *entries_end;
};

// The entry that Clang emits for the target region in enter_target_region.
extern const struct offload_entry __start_llvm_offload_entries;

static struct device *device;
static bool is_tool_initialized;

// libomptarget keeps the address of an entry after it is unregistered, so a registration is never freed.
static thread_local struct registration {
  struct offload_entry entry;
  struct offload_image image;
  struct offload_binary binary;
} *registration;
static thread_local uint64_t event_start, region_argument;
static thread_local pthread_barrier_t *batch_barrier;

static void notify_event(enum offload_event event, uint64_t start) {
  send_notification(&(struct notification){NOTIFY_EVENT, .event = event, .start_time = start,
                                           .end_time = get_monotonic_time()});
}

// libomp removes this shared memory object only when it is shut down, which the launcher never does.
static void remove_registration_file(void) {
  char name[64];
  snprintf(name, sizeof name, "/__KMP_REGISTERED_LIB_%d_%d", getpid(), (int)getuid());
  shm_unlink(name);
}

void open_device(struct device *selected_device, int choice) {
  notify_phase(RUN_PHASE_RUNTIME_START);
  if (selected_device->is_gpu && choice < 0) choice = choose_gpu_by_local_rank(choice);
  load_offload_runtime();
  offload.__tgt_rtl_init();
  remove_registration_file();
  if (!is_tool_initialized) fail("this libomptarget has no OMPT support; rebuild omp-gpu");
  notify_phase(RUN_PHASE_DEVICE_CONTEXT);
  device = selected_device;
  device->select_device(device, choice);
}

void load_image(const struct image *image) {
  assert(device);
  struct notification notification = {NOTIFY_DEVICE};
  snprintf(notification.string, sizeof notification.string, "%s", device->name);
  send_notification(&notification);
  if (!can_run_image(device, image))
    fail("this program was built for %s, but the GPU is %s; rebuild it with --offload-arch=%s",
         image->architecture, device->name, device->architecture);
  if (device->check_image) device->check_image(image);
  device->create_context();
  registration = allocate_zeroed(sizeof *registration);
  struct offload_entry *entry = &registration->entry;
  *registration =
      (struct registration){__start_llvm_offload_entries,
                            {image->parts, image->parts + image->sizes[IMAGE_CODE], entry, entry + 1},
                            {1, &registration->image, entry, entry + 1}};
  entry->address = registration;
  entry->symbol = REGION_ENTRY;
  event_start = get_monotonic_time();
  offload.__tgt_register_lib(&registration->binary);
  if (!offload.omp_get_num_devices())
    fail("libomptarget cannot use %s; --debug-runtime shows why", device->name);

  // The first use of the device makes libomptarget load the image.
  notify_phase(RUN_PHASE_IMAGE_LOAD);
  event_start = get_monotonic_time();
  offload.omp_target_is_present(&device, 0);
  notify_phase(RUN_PHASE_ARGUMENTS);
}

// The region's body is the image's REGION_ENTRY, which the linker built around the program's main.
// With offloading mandatory, Clang compiles no copy of it for the host to fall back on.
void enter_target_region(const struct image *image, unsigned block_count, uint64_t argument) {
  unsigned team_count, thread_count;
  device->configure_launch(image, block_count, &team_count, &thread_count);
  notify_phase(RUN_PHASE_LAUNCH);
  region_argument = argument;
#pragma omp target teams ompx_bare device(0) num_teams(team_count) thread_limit(thread_count)                \
    firstprivate(argument)
  (void)argument;
}

// Clang emits a call to this function for the target region. Each registered image has its own region ID.
int __tgt_target_kernel(void *location, int64_t device_id, int team_count, int thread_count, void *,
                        void *arguments) {
  return offload.__tgt_target_kernel(location, device_id, team_count, thread_count,
                                     registration->entry.address, arguments);
}

void join_batch(pthread_barrier_t *barrier) { batch_barrier = barrier; }

// A thread that waits for the device occupies a core, so one thread waits for the whole batch.
static void complete_launch(void) {
  if (!batch_barrier) return device->complete_launch();
  int role = pthread_barrier_wait(batch_barrier);
  if (role == PTHREAD_BARRIER_SERIAL_THREAD)
    device->complete_launch();
  else
    send_notification(&(struct notification){NOTIFY_LAUNCHED});
  pthread_barrier_wait(batch_barrier);
}

void unload_image(void) {
  offload.__tgt_unregister_lib(&registration->binary);
  device->unload_image();
}

// libomptarget reports only the end of these two events, so load_image sets `event_start`.
static void handle_device_initialization(int, const char *, ompt_device_t *, ompt_function_lookup_t,
                                         const char *) {
  if (event_start) notify_event(OFFLOAD_EVENT_DEVICE_INITIALIZATION, event_start);
  event_start = 0;
}

static void handle_image_load(int, const char *, int64_t, void *, size_t, void *, void *, uint64_t) {
  notify_event(OFFLOAD_EVENT_IMAGE_LOAD, event_start);
}

// Returns whether `endpoint` is the beginning of the span.
static bool record_span(enum offload_event event, ompt_scope_endpoint_t endpoint, uint64_t *start) {
  if (endpoint == ompt_scope_begin)
    *start = get_monotonic_time();
  else
    notify_event(event, *start);
  return endpoint == ompt_scope_begin;
}

static void handle_data_operation(ompt_scope_endpoint_t endpoint, ompt_data_t *, ompt_data_t *, ompt_id_t *,
                                  ompt_target_data_op_t, void *, int, void *, int, size_t, const void *) {
  static thread_local uint64_t start;
  record_span(OFFLOAD_EVENT_DATA_TRANSFER, endpoint, &start);
}

static void handle_target_region(ompt_target_t, ompt_scope_endpoint_t endpoint, int, ompt_data_t *,
                                 ompt_data_t *, ompt_data_t *, const void *) {
  static thread_local uint64_t start;
  record_span(OFFLOAD_EVENT_TARGET_REGION, endpoint, &start);
}

static void handle_kernel_submission(ompt_scope_endpoint_t endpoint, ompt_data_t *, ompt_id_t *, unsigned) {
  static thread_local uint64_t start;
  record_span(OFFLOAD_EVENT_KERNEL_SUBMISSION, endpoint, &start) ? device->prepare_launch(region_argument)
                                                                 : complete_launch();
}

static int initialize_tool(ompt_function_lookup_t lookup, int, ompt_data_t *) {
  ompt_set_callback_t set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");
  set_callback(ompt_callback_device_initialize, (ompt_callback_t)handle_device_initialization);
  set_callback(ompt_callback_device_load, (ompt_callback_t)handle_image_load);
  set_callback(ompt_callback_target_data_op_emi, (ompt_callback_t)handle_data_operation);
  set_callback(ompt_callback_target_emi, (ompt_callback_t)handle_target_region);
  set_callback(ompt_callback_target_submit_emi, (ompt_callback_t)handle_kernel_submission);
  return is_tool_initialized = true;
}

static void finalize_tool(ompt_data_t *) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned, const char *) {
  static ompt_start_tool_result_t tool = {initialize_tool, finalize_tool, {}};
  return &tool;
}
