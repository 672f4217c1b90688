#include "wrapper/launcher/warm_worker.h"

#include "rpc-host/monotonic_time.h"
#include "rpc-host/server.h"
#include "wrapper/abi/image.h"
#include "wrapper/abi/timing_report.h"
#include "wrapper/common/settings.h"
#include "wrapper/common/warm.h"
#include "wrapper/launcher/allocation.h"
#include "wrapper/launcher/device.h"
#include "wrapper/launcher/isolation.h"
#include "wrapper/launcher/log.h"
#include "wrapper/launcher/memory.h"
#include "wrapper/launcher/memory_files.h"
#include "wrapper/launcher/notifications.h"
#include "wrapper/launcher/run.h"
#include "wrapper/launcher/target_region.h"
#include "wrapper/launcher/threads.h"
#include "wrapper/launcher/warm_protocol.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

// A worker exits at these limits, because libomptarget keeps a copy of every image, and some devices cannot
// unload one.
enum { MAX_TOTAL_IMAGE_BYTES = 128 << 20, MAX_RUNS = 2000, MAX_RUNS_WITHOUT_UNLOADING = 100 };
// The time that programs may keep running after the last client has disconnected. It allows for other contexts'
// time slices on the GPU.
enum { SHUTDOWN_TIMEOUT_NANOSECONDS = 250000000 };

// A program of the current batch. The channel is kept for the program of the next batch with the same index.
struct program {
  int client_socket, channel_descriptor;
  struct channel *channel, *device_channel;
  struct run_request request;
  struct device device; // With this program's share of the blocks.
  struct arena arena;
};

static struct {
  int pool_socket, device_choice, original_stderr;
  struct device *device;
  char visible_devices[VISIBLE_DEVICES_BYTES];
  bool debugs_runtime;
  size_t run_count, image_bytes;
  pthread_mutex_t loader_lock;
  struct program programs[MAX_BATCH_SIZE];
} worker = {.loader_lock = PTHREAD_MUTEX_INITIALIZER};

static struct {
  bool is_speculative;
  unsigned size;
  atomic_uint connected_count;
  pthread_barrier_t barrier;
  sem_t regions_ended, clients_disconnected, program_released;
} batch;

// The program whose client gets this thread's notifications. The host device's own threads have none, and belong to
// the first.
static thread_local struct program *current_program = worker.programs;

static void forward_notification(const struct notification *notification) {
  bool is_fatal = notification->kind == NOTIFY_FAULT || notification->kind == NOTIFY_FAILURE;
  // Any program of the batch may be the cause. Each client repeats its run when it is disconnected.
  if (is_fatal && batch.is_speculative) _exit(EXIT_FAILURE);
  if (!current_program) return;
  if (!batch.size)
    handle_notification(notification);
  else
    send_message(current_program->client_socket, notification,
                 offsetof(struct notification, string) + strlen(notification->string) + 1, nullptr, 0);
  if (is_fatal) _exit(EXIT_FAILURE);
}

static void report_state(enum worker_state state) {
  // The runtime's debug output could not be attributed to one program of a batch.
  struct worker_report report = {
      state, worker.debugs_runtime ? 1 : MIN(worker.device->block_count, get_max_batch_size(worker.device))};
  if (!send_message(worker.pool_socket, &report, sizeof report, nullptr, 0)) _exit(EXIT_FAILURE);
}

// Nothing cancels a kernel, so a program that hangs keeps its blocks until the last client has disconnected.
static void serve_device_requests(void *argument) {
  struct program *program = current_program = argument;
  for (struct device_request request;
       receive_message(program->client_socket, &request, sizeof request, nullptr, 0, 0) > 0;)
    forward_notification(&(struct notification){
        NOTIFY_RESPONSE,
        .result = request.kind == DEVICE_REQUEST_MEMORY
                      ? manage_arena(&program->arena, request.memory_request, request.address, request.size)
                      : worker.device->add_block()});
  request_shutdown(program->channel);
  if (--batch.connected_count) return;
  struct timespec deadline = get_deadline(SHUTDOWN_TIMEOUT_NANOSECONDS);
  if (sem_clockwait(&batch.regions_ended, CLOCK_MONOTONIC, &deadline)) _exit(EXIT_SUCCESS);
  sem_post(&batch.clients_disconnected);
}

static char **unpack_strings(char **cursor, size_t string_count) {
  char **strings = allocate_zeroed((string_count + 1) * sizeof *strings);
  for (size_t i = 0; i < string_count; *cursor += strlen(strings[i++]) + 1) strings[i] = *cursor;
  return strings;
}

static bool can_run_request(const struct run_request *request) {
  const struct run *run = &request->run;
  return (worker.debugs_runtime || !run->debugs_runtime) &&
         (!*request->visible_devices || !strcmp(request->visible_devices, worker.visible_devices)) &&
         !memcmp(run->image->magic, IMAGE_MAGIC, sizeof IMAGE_MAGIC) &&
         can_run_image(worker.device, run->image);
}

// Returns the device address of the program's struct launch.
static uint64_t load_program(struct program *program) {
  if (!program->channel) {
    program->channel_descriptor = create_memory_file("omp-gpu-channel", sizeof *program->channel);
    program->channel = map_memory_file(program->channel_descriptor, sizeof *program->channel);
    program->device_channel =
        (struct channel *)worker.device->share_memory(program->channel, sizeof *program->channel);
  }
  struct run *run = &program->request.run;
  char *strings = (char *)run->image + program->request.image_size;
  run->launch.argv = unpack_strings(&strings, run->launch.argc);
  run->launch.environment = unpack_strings(&strings, program->request.variable_count);
  run->launch.channel = program->device_channel;
  run->launch.stale_stack_bytes = run->image->callee_stack_bytes;
  send_message(program->client_socket, &(struct notification){NOTIFY_RESPONSE},
               offsetof(struct notification, string), &program->channel_descriptor, 1);
  notify_phase(RUN_PHASE_DEVICE_CONTEXT);
  load_image(run->image);
  // The first launch of a kernel waits for all running kernels, so it is made before any program starts.
  if (batch.is_speculative) {
    current_program = nullptr;
    enter_target_region(run->image, 1, 0);
    current_program = program;
  }
  return create_arena(&program->arena, &program->device, run);
}

static void release_program(struct program *program) {
  const struct run *run = &program->request.run;
  unload_image();
  release_arena(&program->arena);
  memset(program->channel, 0, sizeof *program->channel);
  free(run->launch.argv);
  free(run->launch.environment);
  munmap((void *)run->image, program->request.file_size);
  close(program->client_socket);
}

// Loading and releasing wait for all running kernels, so a batch's programs go through each step together.
static void run_program(void *argument) {
  struct program *program = current_program = argument;
  pthread_mutex_lock(&worker.loader_lock);
  uint64_t launch_address = load_program(program);
  pthread_mutex_unlock(&worker.loader_lock);
  pthread_barrier_wait(&batch.barrier);

  start_thread(serve_device_requests, program);
  join_batch(&batch.barrier);
  enter_target_region(program->request.run.image, program->device.block_count, launch_address);
  join_batch(nullptr);
  if (program == worker.programs) {
    report_state(WORKER_RELEASING);
    sem_post(&batch.regions_ended);
    while (sem_wait(&batch.clients_disconnected)) continue;
  }
  pthread_barrier_wait(&batch.barrier);

  pthread_mutex_lock(&worker.loader_lock);
  release_program(program);
  pthread_mutex_unlock(&worker.loader_lock);
  sem_post(&batch.program_released);
}

// Adds the client's program to the batch, or closes `client_socket` if this worker cannot run it.
static void receive_program(int client_socket) {
  struct program *program = &worker.programs[batch.size];
  struct run_request *request = &program->request;
  int descriptors[2];
  bool is_complete =
      receive_message(client_socket, request, sizeof *request, descriptors, 2, 0) == sizeof *request &&
      descriptors[0] >= 0;
  request->run.image = is_complete ? map_memory_file(descriptors[0], request->file_size) : nullptr;
  bool is_accepted = is_complete && can_run_request(request);
  if (is_accepted && worker.debugs_runtime) dup2(descriptors[1], STDERR_FILENO);
  // Closed now, so that a reader of the program's standard error gets EOF without waiting for the worker.
  for (int i = 0; i < 2; i++) close(descriptors[i]);
  if (!is_accepted) {
    if (is_complete) munmap((void *)request->run.image, request->file_size);
    close(client_socket);
    return;
  }
  program->client_socket = client_socket;
  batch.size++;
  worker.run_count++;
  worker.image_bytes += request->image_size;
}

static void receive_batch(void) {
  batch.size = 0;
  for (unsigned received_count = 0, client_count = 1; received_count < client_count; received_count++) {
    struct admission admission;
    int client_socket;
    if (receive_message(worker.pool_socket, &admission, sizeof admission, &client_socket, 1, 0) !=
        sizeof admission)
      _exit(EXIT_SUCCESS);
    client_count = admission.batch_size;
    batch.is_speculative = client_count > 1;
    receive_program(client_socket);
  }
}

// Each program gets one block. The remaining blocks are divided among those with parallel code, or else among all.
static void distribute_blocks(void) {
  unsigned parallel_count = 0, spare_count = worker.device->block_count - batch.size;
  for (unsigned i = 0; i < batch.size; i++)
    parallel_count += worker.programs[i].request.run.image->has_parallel_code;
  for (struct program *program = worker.programs; program < worker.programs + batch.size; program++) {
    program->device = *worker.device;
    program->device.block_count =
        1 + (!parallel_count                                 ? spare_count / batch.size
             : program->request.run.image->has_parallel_code ? spare_count / parallel_count
                                                             : 0);
  }
}

static void run_batch(void) {
  distribute_blocks();
  batch.connected_count = batch.size;
  pthread_barrier_init(&batch.barrier, nullptr, batch.size);
  for (unsigned i = 1; i < batch.size; i++) start_thread(run_program, &worker.programs[i]);
  run_program(worker.programs);
  for (unsigned i = 0; i < batch.size; i++)
    while (sem_wait(&batch.program_released)) continue;
  pthread_barrier_destroy(&batch.barrier);
  if (worker.debugs_runtime) dup2(worker.original_stderr, STDERR_FILENO);
}

static void serve_programs(void *) {
  if (worker.device->enable_concurrent_programs) worker.device->enable_concurrent_programs(MAX_BATCH_SIZE);
  open_device(worker.device, worker.device_choice);
  worker.device->create_context();
  size_t max_runs = worker.device->can_unload_images ? MAX_RUNS : MAX_RUNS_WITHOUT_UNLOADING;
  while (worker.run_count < max_runs && worker.image_bytes < MAX_TOTAL_IMAGE_BYTES) {
    report_state(WORKER_IDLE);
    receive_batch();
    if (batch.size) run_batch();
  }
  _exit(EXIT_SUCCESS);
}

void run_warm_worker(char **argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  worker.pool_socket = (int)strtol(argv[2], nullptr, 10);
  worker.device_choice = (int)strtol(argv[3], nullptr, 10);
  worker.device = get_worker_device(worker.device_choice);
  worker.debugs_runtime = get_boolean_setting(SETTING_DEBUG_RUNTIME);
  worker.original_stderr = get_log_descriptor();
  read_visible_devices(worker.device, worker.visible_devices);
  sem_init(&batch.regions_ended, false, 0);
  sem_init(&batch.clients_disconnected, false, 0);
  sem_init(&batch.program_released, false, 0);
  send_notification = forward_notification;
  begin_isolation(worker.debugs_runtime);
  start_thread(serve_programs, nullptr);
  for (;;) pause();
}
