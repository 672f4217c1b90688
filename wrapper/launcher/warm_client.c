// A run in a warm worker's context. This process still serves the program's calls, so the program has its
// descriptors, working directory, environment and signals.
#include "rpc-host/hooks.h"
#include "rpc-host/monotonic_time.h"
#include "rpc-host/server.h"
#include "wrapper/abi/image.h"
#include "wrapper/abi/timing_report.h"
#include "wrapper/common/error.h"
#include "wrapper/common/settings.h"
#include "wrapper/common/warm.h"
#include "wrapper/launcher/device.h"
#include "wrapper/launcher/isolation.h"
#include "wrapper/launcher/log.h"
#include "wrapper/launcher/memory_files.h"
#include "wrapper/launcher/notifications.h"
#include "wrapper/launcher/probes.h"
#include "wrapper/launcher/run.h"
#include "wrapper/launcher/speculation.h"
#include "wrapper/launcher/start.h"
#include "wrapper/launcher/termination.h"
#include "wrapper/launcher/timeout.h"
#include "wrapper/launcher/warm_protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static int worker_socket;

// Returns false if `flags` has MSG_DONTWAIT and no notification is pending.
static bool receive_notification(struct notification *notification, int flags) {
  int error = errno;
  ssize_t size = receive_message(worker_socket, notification, sizeof *notification, nullptr, 0, flags);
  bool would_block = size < 0 && errno == EAGAIN;
  errno = error;
  if (would_block) return false;
  if (size > 0)
    handle_notification(notification);
  else if (has_device_faulted())
    *notification = (struct notification){NOTIFY_RESPONSE};
  else if (is_speculating())
    abandon_speculation(SPECULATION_INTERRUPTED);
  else
    fail("the warm context's worker has disconnected");
  return true;
}

static uint64_t wait_for_notification(enum notification_kind kind) {
  struct notification notification;
  do receive_notification(&notification, 0);
  while (notification.kind != kind && !has_device_faulted());
  return notification.kind == kind ? notification.result : 0;
}

static bool poll_device_fault(void) {
  for (struct notification notification;
       !has_device_faulted() && receive_notification(&notification, MSG_DONTWAIT);)
    continue;
  return has_device_faulted();
}

static uint64_t send_device_request(struct device_request request) {
  send_message(worker_socket, &request, sizeof request, nullptr, 0);
  return wait_for_notification(NOTIFY_RESPONSE);
}

static uint64_t manage_memory(enum memory_request request, uint64_t address, size_t size) {
  uint64_t result =
      send_device_request((struct device_request){DEVICE_REQUEST_MEMORY, request, address, size});
  // The other programs of the batch may have exhausted the memory.
  if (!result && is_speculating()) abandon_speculation(SPECULATION_FAILED);
  return result;
}

static bool add_block(void) { return send_device_request((struct device_request){DEVICE_REQUEST_ADD_BLOCK}); }

// A batch has more servers than the host has cores, so they sleep in proportion to the time since the last call.
static void wait_for_slot(uint64_t position) {
  enum { IDLE_TIME_DIVISOR = 8, MAX_SLEEP_NANOSECONDS = 2000000 };
  static uint64_t idle_position = -1, idle_start_time;
  uint64_t now = get_monotonic_time();
  if (position != idle_position) idle_start_time = now;
  idle_position = position;
  nanosleep(&(struct timespec){.tv_nsec = 1 + (long)MIN((now - idle_start_time) / IDLE_TIME_DIVISOR,
                                                        MAX_SLEEP_NANOSECONDS)},
            nullptr);
}

// Returns the total size of `strings`, and also copies them to `buffer` unless that is null.
static size_t pack_strings(char *buffer, char *const *strings, size_t *string_count) {
  size_t size = 0;
  for (*string_count = 0; strings[*string_count]; size += strlen(strings[(*string_count)++]) + 1)
    if (buffer) stpcpy(buffer + size, strings[*string_count]);
  return size;
}

static bool send_run_request(const struct device *device, const struct run *run, unsigned max_batch_size) {
  size_t string_count;
  struct run_request request = {{run->device_choice, max_batch_size},
                                *run,
                                get_image_part(run->image, IMAGE_METADATA) -
                                    (const unsigned char *)run->image};
  size_t environment_offset = request.image_size + pack_strings(nullptr, run->launch.argv, &string_count);
  request.file_size =
      environment_offset + pack_strings(nullptr, run->launch.environment, &request.variable_count);
  read_visible_devices(device, request.visible_devices);
  int descriptor = create_memory_file("omp-gpu-request", request.file_size);
  char *bytes = memcpy(map_memory_file(descriptor, request.file_size), run->image, request.image_size);
  pack_strings(bytes + request.image_size, run->launch.argv, &string_count);
  pack_strings(bytes + environment_offset, run->launch.environment, &string_count);
  munmap(bytes, request.file_size);
  const char *path = getenv(DEBUG_LOG_VARIABLE);
  int log_descriptor = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)
                            : duplicate_to_private_range(get_log_descriptor());
  bool is_sent = send_message(worker_socket, &request, sizeof request, (int[]){descriptor, log_descriptor},
                              1 + (log_descriptor >= 0));
  close(descriptor);
  close(log_descriptor);
  return is_sent;
}

// Returns the size of the batch that the pool has put `run` in, or zero if it must create its own context.
static unsigned request_admission(const struct device *device, const struct run *run,
                                  unsigned max_batch_size) {
  int connection = connect_to_pool(!device->is_gpu), counter_descriptor;
  if (connection < 0) return 0;
  // Stays open in a cold run too, so that the pool counts its context.
  worker_socket = move_to_private_range(connection);
  begin_phase(RUN_PHASE_CONTEXT_WAIT, get_monotonic_time());
  struct admission admission;
  if (!send_run_request(device, run, max_batch_size) ||
      receive_message(worker_socket, &admission, sizeof admission, &counter_descriptor, 1, 0) !=
          sizeof admission)
    return 0;
  if (counter_descriptor >= 0) {
    set_context_counter(map_memory_file(counter_descriptor, sizeof(atomic_uint)));
    close(counter_descriptor);
  }
  return admission.batch_size;
}

// Like request_admission, but returns more than 1 only in the process of a speculative run. If that run does not
// succeed, the program is repeated.
static unsigned wait_for_batch(const struct device *device, const struct run *run) {
  enum { SUBDIVISION_COUNT = 4 };
  // Reverse offload needs the device's context in the process that serves the calls, and fork needs fixed addresses.
  unsigned max_batch_size =
      run->image->sizes[IMAGE_HOST_CODE] || run->image->can_fork ? 0 : get_max_batch_size(device);
  if (max_batch_size > 1 && !can_speculate(run)) max_batch_size = 1;
  for (bool has_timed_out = false;;) {
    unsigned batch_size = request_admission(device, run, max_batch_size);
    if (batch_size <= 1) return batch_size;
    switch (fork_speculative_run(worker_socket, has_timed_out)) {
    case SPECULATION_RUNNING: return batch_size;
    // The driver does not tell which kernel faulted, so the batch is subdivided until that program is alone.
    case SPECULATION_INTERRUPTED: max_batch_size = (batch_size - 1) / SUBDIVISION_COUNT + 1; break;
    case SPECULATION_FAILED: max_batch_size = 1; break;
    // Only a parallel program is faster alone. For others, a second batch confirms the timeout at less cost.
    case SPECULATION_TIMED_OUT:
      has_timed_out = true;
      if (run->image->has_parallel_code) max_batch_size = 1;
    }
  }
}

bool start_warm_run(const struct device *device, const struct run *run, struct server_hooks *hooks,
                    struct server_options *options) {
  unsigned batch_size = wait_for_batch(device, run);
  if (!batch_size) return false;
  struct notification notification;
  int descriptor;
  if (receive_message(worker_socket, &notification, sizeof notification, &descriptor, 1, 0) <= 0 ||
      descriptor < 0) {
    if (is_speculating()) abandon_speculation(SPECULATION_INTERRUPTED);
    close(worker_socket);
    return false;
  }
  options->channel = map_memory_file(descriptor, sizeof *options->channel);
  close(descriptor);
  hooks->manage_memory = manage_memory;
  hooks->add_block = add_block;
  hooks->has_device_faulted = poll_device_fault;
  if (is_speculating()) {
    hooks->wait_for_slot = wait_for_slot;
    hooks->check_call = check_speculative_call;
  }
  set_report_string("context", "warm");
  set_report_integer("batch_size", batch_size);
  wait_for_notification(NOTIFY_LAUNCHED);
  return true;
}
