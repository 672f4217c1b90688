// Runs many instances of a program concurrently in one target region.
//
// Each instance has a server process for its calls. The servers sleep until the original process, which owns
// the device context and polls all channels, wakes them. A collector process starts the servers and prints
// their output.
#include "rpc-host/hooks.h"
#include "rpc-host/monotonic_time.h"
#include "rpc-host/server.h"
#include "wrapper/abi/launch.h"
#include "wrapper/abi/timing_report.h"
#include "wrapper/common/error.h"
#include "wrapper/common/settings.h"
#include "wrapper/launcher/allocation.h"
#include "wrapper/launcher/device.h"
#include "wrapper/launcher/isolation.h"
#include "wrapper/launcher/log.h"
#include "wrapper/launcher/memory.h"
#include "wrapper/launcher/memory_files.h"
#include "wrapper/launcher/notifications.h"
#include "wrapper/launcher/probes.h"
#include "wrapper/launcher/run.h"
#include "wrapper/launcher/start.h"
#include "wrapper/launcher/target_region.h"
#include "wrapper/launcher/termination.h"
#include "wrapper/launcher/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// Pinning memory is slow, so an instance has a small window.
enum { INSTANCE_WINDOW_BYTES = 32 << 10 };
static const size_t CHANNEL_BYTES = offsetof(struct channel, window) + INSTANCE_WINDOW_BYTES;
// The address space that is divided among the heaps of all instances.
static const size_t TOTAL_HEAP_ADDRESS_BYTES = (size_t)1 << 44;

struct mailbox {
  alignas(64) _Atomic enum { SERVER_RUNNING, WAITING_FOR_SLOT, WAITING_FOR_MEMORY } state;
  uint64_t value; // A ring position, or the size of a memory request and then its result.
  enum memory_request request;
  uint64_t address;
};

static struct {
  struct device *device;
  const struct run *run;
  unsigned instance_count, instance_index;
  char ***argument_vectors;
  char *channels;
  struct arena *arenas;
  struct {
    atomic_bool has_faulted;
    struct notification fault;
    struct mailbox mailboxes[];
  } *shared;
} ensemble;

static struct channel *get_channel(unsigned index) {
  return (struct channel *)(ensemble.channels + index * CHANNEL_BYTES);
}

static void *map_shared_memory(size_t size) {
  int descriptor = create_memory_file("omp-gpu-ensemble", size);
  void *memory = map_memory_file(descriptor, size);
  close(descriptor);
  return memory;
}

// Reads a file of null-terminated strings that holds, for each instance, the argument count and then the
// arguments.
static void read_instances(char *program_name) {
  const char *description = getenv(INSTANCES_VARIABLE);
  if (!description) fail("this program was linked as an ensemble, so it needs omp-gpu-run --each FILE");
  char *cursor;
  int descriptor = (int)strtol(description, &cursor, 10);
  ensemble.instance_count = strtoul(cursor, &cursor, 10);
  cursor = map_memory_file(descriptor, strtoul(cursor, nullptr, 10));
  close(descriptor);
  ensemble.argument_vectors = allocate_zeroed(ensemble.instance_count * sizeof *ensemble.argument_vectors);
  for (unsigned index = 0; index < ensemble.instance_count; index++) {
    size_t argument_count = strtoul(cursor, nullptr, 10);
    char **argv = ensemble.argument_vectors[index] = allocate_zeroed((argument_count + 2) * sizeof *argv);
    argv[0] = program_name;
    for (size_t i = 1; cursor += strlen(cursor) + 1, i <= argument_count; i++) argv[i] = cursor;
  }
}

// An instance's server process.

static uint64_t wait_in_mailbox(int state, uint64_t value) {
  struct mailbox *mailbox = &ensemble.shared->mailboxes[ensemble.instance_index];
  int error = errno;
  mailbox->value = value;
  mailbox->state = state;
  while (mailbox->state != SERVER_RUNNING) syscall(SYS_futex, &mailbox->state, FUTEX_WAIT, state, nullptr);
  errno = error;
  return mailbox->value;
}

static void wait_for_slot(uint64_t position) { wait_in_mailbox(WAITING_FOR_SLOT, position); }

static uint64_t manage_memory(enum memory_request request, uint64_t address, size_t size) {
  ensemble.shared->mailboxes[ensemble.instance_index].request = request;
  ensemble.shared->mailboxes[ensemble.instance_index].address = address;
  return wait_in_mailbox(WAITING_FOR_MEMORY, size);
}

static bool reject_new_block(void) { return false; }

static bool poll_device_fault(void) {
  if (ensemble.shared->has_faulted) record_device_fault(&ensemble.shared->fault);
  return has_device_faulted();
}

// The collector process.

static int open_output(unsigned index, const char *suffix) {
  const char *directory = getenv(INSTANCE_OUTPUT_VARIABLE);
  if (!directory) return create_memory_file(suffix, 0);
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%u.%s", directory, index + 1, suffix);
  int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) fail("cannot write %s: %s", path, strerror(errno));
  return descriptor;
}

struct instance {
  pid_t process_id;
  int stdout_descriptor, stderr_descriptor, wait_status;
};

// Returns the instance's exit status, or 128 plus the signal that terminated it.
static int report_instance(unsigned index, const struct instance *instance) {
  int status = WIFSIGNALED(instance->wait_status) ? 128 + WTERMSIG(instance->wait_status)
                                                  : WEXITSTATUS(instance->wait_status);
  if (getenv(INSTANCE_OUTPUT_VARIABLE)) {
    int descriptor = open_output(index, "status");
    if (dprintf(descriptor, "%d\n", status) < 0 || close(descriptor))
      fail("cannot write an instance's status: %s", strerror(errno));
  } else {
    print_memory_file(instance->stdout_descriptor, stdout);
    print_memory_file(instance->stderr_descriptor, stderr);
  }
  if (status) log_message("instance %u ended with status %d", index + 1, status);
  return status;
}

// Prints the instances' output in index order as they terminate, and exits with the first nonzero status.
[[noreturn]] static void collect_instances(struct instance *instances) {
  int exit_status = 0, status;
  for (unsigned reported_count = 0; reported_count < ensemble.instance_count;) {
    pid_t exited_process = wait(&status);
    for (unsigned index = reported_count; index < ensemble.instance_count; index++) {
      if (instances[index].process_id != exited_process) continue;
      instances[index].process_id = 0;
      instances[index].wait_status = status;
      request_shutdown(get_channel(index));
    }
    for (; reported_count < ensemble.instance_count && !instances[reported_count].process_id;
         reported_count++) {
      status = report_instance(reported_count, &instances[reported_count]);
      if (!exit_status) exit_status = status;
    }
  }
  _exit(exit_status);
}

static pid_t start_process(void) {
  pid_t parent = getpid(), child = fork();
  if (child < 0)
    fail("cannot start a process for each of %u instances: %s", ensemble.instance_count, strerror(errno));
  if (!child && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)) _exit(EXIT_TOOL_ERROR);
  return child;
}

// Returns only in an instance's server process.
static void start_instances(void) {
  struct rlimit file_limit;
  getrlimit(RLIMIT_NOFILE, &file_limit);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){file_limit.rlim_max, file_limit.rlim_max});
  disable_probes();
  struct instance *instances = allocate_zeroed(ensemble.instance_count * sizeof *instances);
  int first_private_descriptor = duplicate_to_private_range(STDERR_FILENO),
      null_descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
  if (null_descriptor < 0) fail("cannot open /dev/null: %s", strerror(errno));
  for (unsigned index = 0; index < ensemble.instance_count; index++) {
    struct instance *instance = &instances[index];
    instance->stdout_descriptor = move_to_private_range(open_output(index, "out"));
    instance->stderr_descriptor = move_to_private_range(open_output(index, "err"));
    if (instance->stderr_descriptor < 0)
      fail("%u instances need more open files than the limit allows", ensemble.instance_count);
    if ((instance->process_id = start_process())) continue;
    ensemble.instance_index = index;
    dup2(null_descriptor, STDIN_FILENO);
    dup2(instance->stdout_descriptor, STDOUT_FILENO);
    dup2(instance->stderr_descriptor, STDERR_FILENO);
    dup2(instance->stderr_descriptor, get_log_descriptor());
    close(null_descriptor);
    close_range(first_private_descriptor, instance->stderr_descriptor, 0);
    setrlimit(RLIMIT_NOFILE, &file_limit);
    return;
  }
  collect_instances(instances);
}

// The process that owns the device context.

static void run_region(void *) {
  struct device *device = ensemble.device;
  struct run run = *ensemble.run;
  unsigned instance_count = ensemble.instance_count;
  open_device(device, run.device_choice);
  load_image(run.image);
  uint64_t channels = device->share_memory(ensemble.channels, instance_count * CHANNEL_BYTES);
  if (!run.limits.heap_bytes || run.limits.heap_bytes > TOTAL_HEAP_ADDRESS_BYTES / instance_count)
    run.limits.heap_bytes = TOTAL_HEAP_ADDRESS_BYTES / instance_count;
  // Unless --stack is set, the stacks are limited to a quarter of the device's memory.
  size_t max_stack_bytes = device->memory_bytes / 4 / instance_count / get_stack_factor(run.image);
  if (!get_string_setting(SETTING_STACK) && run.limits.stack_bytes > max_stack_bytes)
    run.limits.stack_bytes = max_stack_bytes;

  size_t size = sizeof(struct ensemble) + instance_count * sizeof(struct launch *);
  struct ensemble *parameters = allocate_zeroed(size);
  unsigned min_block_count = (instance_count - 1) / device->warps_per_block + 1,
           preferred_block_count =
               instance_count < device->block_count ? instance_count : device->block_count;
  *parameters = (struct ensemble){
      instance_count, min_block_count > preferred_block_count ? min_block_count : preferred_block_count};
  for (unsigned index = 0; index < instance_count; index++) {
    run.launch.argv = ensemble.argument_vectors[index];
    for (run.launch.argc = 0; run.launch.argv[run.launch.argc];) run.launch.argc++;
    run.launch.channel = (struct channel *)(channels + index * CHANNEL_BYTES);
    parameters->launches[index] = (struct launch *)create_arena(&ensemble.arenas[index], device, &run);
  }
  uint64_t address = device->reserve_addresses(MAPPING_GRANULE);
  if (!address || !device->commit_memory(address, MAPPING_GRANULE))
    fail("%s has insufficient memory for %u instances", device->name, instance_count);
  copy_to_device(address, parameters, size);
  enter_target_region(run.image, parameters->block_count, address);
}

// Returns whether any server was woken.
static bool wake_servers(void) {
  bool has_woken = false;
  for (unsigned index = 0; index < ensemble.instance_count; index++) {
    struct mailbox *mailbox = &ensemble.shared->mailboxes[index];
    int state = mailbox->state;
    if (state == WAITING_FOR_MEMORY)
      mailbox->value =
          manage_arena(&ensemble.arenas[index], mailbox->request, mailbox->address, mailbox->value);
    else if (state == SERVER_RUNNING ||
             !(ensemble.shared->has_faulted || is_slot_ready(get_channel(index), mailbox->value)))
      continue;
    mailbox->state = SERVER_RUNNING;
    syscall(SYS_futex, &mailbox->state, FUTEX_WAKE, 1);
    has_woken = true;
  }
  return has_woken;
}

static void publish_fault(const struct notification *notification) {
  static atomic_bool is_published;
  if (notification->kind != NOTIFY_FAULT) return handle_notification(notification);
  if (atomic_exchange(&is_published, true)) return;
  ensemble.shared->fault = (struct notification){NOTIFY_FAULT, .signal = notification->signal};
  snprintf(ensemble.shared->fault.string, sizeof notification->string,
           "a fault that the access checks missed, in this instance or another, terminates them all: %s",
           notification->string);
  ensemble.shared->has_faulted = true;
}

void start_ensemble(struct device *device, struct run *run, struct server_hooks *hooks,
                    struct server_options *options) {
  ensemble.device = device;
  ensemble.run = run;
  read_instances(run->launch.argv[0]);
  ensemble.channels = map_shared_memory(ensemble.instance_count * CHANNEL_BYTES);
  ensemble.shared =
      map_shared_memory(sizeof *ensemble.shared + ensemble.instance_count * sizeof(struct mailbox));
  run->launch.is_timed = false;
  pid_t collector = start_process();
  if (!collector) {
    start_instances();
    hooks->wait_for_slot = wait_for_slot;
    hooks->has_device_faulted = poll_device_fault;
    hooks->manage_memory = manage_memory;
    hooks->add_block = reject_new_block;
    *options = (struct server_options){get_channel(ensemble.instance_index), INSTANCE_WINDOW_BYTES,
                                       .shares_cores = true};
    return;
  }

  initialize_server(hooks);
  ensemble.arenas = allocate_zeroed(ensemble.instance_count * sizeof *ensemble.arenas);
  send_notification = publish_fault;
  set_report_string("context", "cold");
  begin_isolation(run->debugs_runtime);
  start_thread(run_region, nullptr);
  wait_for_launch();
  begin_phase(RUN_PHASE_INSTANCES, get_monotonic_time());
  int status;
  while (!waitpid(collector, &status, WNOHANG))
    if (!wake_servers()) nanosleep(&(struct timespec){.tv_nsec = 20000}, nullptr);
  terminate_by_exit((struct exit_request){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)});
}
