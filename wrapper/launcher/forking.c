#include "wrapper/launcher/forking.h"

#include "rpc-host/context_loan.h"
#include "rpc-host/fork.h"
#include "rpc-host/monotonic_time.h"
#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/abi/fork.h"
#include "wrapper/common/error.h"
#include "wrapper/common/settings.h"
#include "wrapper/launcher/fork_worker.h"
#include "wrapper/launcher/memory.h"
#include "wrapper/launcher/memory_files.h"
#include "wrapper/launcher/probes.h"
#include "wrapper/launcher/termination.h"
#include "wrapper/launcher/timeout.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static_assert(+MAX_MAPPING_SPACE_BYTES <= +FIXED_RANGE_STRIDE);

struct range_list {
  struct memory_range *ranges;
  size_t count;
};

static struct {
  const struct run *run;
  struct server_hooks *hooks;
  char **worker_environment;
  double timeout_seconds;
  uint64_t start_time;
  struct device device;
  bool (*commit_memory)(uint64_t address, size_t size); // That of the current context.
  struct range_list reserved, committed;
  struct channel *child_channel;
  bool is_new_child;
} forking;

static void append_range(struct range_list *list, uint64_t start, uint64_t end) {
  list->ranges = reallocarray(list->ranges, list->count + 1, sizeof *list->ranges);
  if (!list->ranges) fail("out of memory");
  list->ranges[list->count++] = (struct memory_range){start, end};
}

// The first range holds the variables, the second the arena, and the third the mappings.
static uint64_t reserve_next_range(size_t size) {
  require_context();
  uint64_t address = FORK_PARAMETERS_ADDRESS + forking.reserved.count * FIXED_RANGE_STRIDE;
  if (size > FIXED_RANGE_STRIDE || !forking.device.reserve_addresses_at(address, size)) return 0;
  append_range(&forking.reserved, address, address + size);
  return address;
}

static bool commit_and_record(uint64_t address, size_t size) {
  require_context();
  if (!forking.commit_memory(address, size)) return false;
  append_range(&forking.committed, address, address + size);
  return true;
}

[[noreturn]] static void report_unavailable_address(uint64_t address) {
  fail(
      "a program that calls fork needs device memory at the address %#lx, which the driver does not provide; use "
      "posix_spawn instead" UNSUPPORTED_CALL("fork"),
      address);
}

static void create_first_range(void) {
  size_t size = __builtin_align_up(
      GLOBALS_ADDRESS - FORK_PARAMETERS_ADDRESS + forking.run->image->fixed_globals_bytes, MAPPING_GRANULE);
  if (!reserve_next_range(size)) report_unavailable_address(FORK_PARAMETERS_ADDRESS);
  if (!commit_and_record(FORK_PARAMETERS_ADDRESS, size))
    fail("%s has insufficient memory for the program's variables of %zu MiB", forking.device.name,
         size >> 20);

  int descriptor = create_memory_file("omp-gpu-child-channel", sizeof *forking.child_channel);
  forking.child_channel = map_memory_file(descriptor, sizeof *forking.child_channel);
  close(descriptor);
  struct fork_parameters parameters = {
      (struct channel *)forking.device.share_memory(forking.child_channel, sizeof *forking.child_channel)};
  // A driver may exclude the memory that it pins from a fork.
  madvise(forking.child_channel, sizeof *forking.child_channel, MADV_DOFORK);
  copy_to_device(FORK_PARAMETERS_ADDRESS, &parameters, sizeof parameters);
}

// The first call is for the arena, when the image has been loaded.
static uint64_t reserve_addresses(size_t size) {
  if (!forking.reserved.count) create_first_range();
  // A host buffer that is pinned in this context would not be in the next.
  forking.hooks->pin_memory = nullptr;
  return reserve_next_range(size);
}

static const struct memory_range *get_committed_ranges(size_t *count) {
  *count = forking.committed.count;
  return forking.committed.ranges;
}

static struct channel *get_child_channel(void) { return forking.child_channel; }

// The streams are flushed next, which may wait for the parent to read a pipe.
static void exit_child(struct exit_request request) {
  release_borrowed_context();
  terminate_by_exit(request);
}

static void terminate_child_by_signal(int signal, const char *cause) {
  release_borrowed_context();
  terminate_by_signal(signal, cause);
}

static bool has_no_fault(void) { return false; }

static void begin_child(void) {
  disable_probes();
  forking.is_new_child = true;
  forking.hooks->record_call = nullptr;
  forking.hooks->has_device_faulted = has_no_fault;
  forking.hooks->handle_exit = exit_child;
  forking.hooks->terminate_by_signal = terminate_child_by_signal;
}

// The descriptors that a child inherits from the driver would keep the parent's context allocated after its exit.
static void close_driver_descriptors(const char *path_prefix) {
  DIR *directory = path_prefix ? opendir("/proc/self/fd") : nullptr;
  if (!directory) return;
  int descriptor = dirfd(directory);
  for (struct dirent *entry; descriptor >= 0 && (entry = readdir(directory));) {
    char path[64] = "";
    if (readlinkat(descriptor, entry->d_name, path, sizeof path - 1) > 0 &&
        !strncmp(path, path_prefix, strlen(path_prefix)))
      close((int)strtol(entry->d_name, nullptr, 10));
  }
  closedir(directory);
}

static void recreate_memory(void) {
  for (const struct memory_range *range = forking.reserved.ranges;
       range < forking.reserved.ranges + forking.reserved.count; range++)
    if (!reserve_in_worker(range->start, range->end - range->start)) report_unavailable_address(range->start);
  for (const struct memory_range *range = forking.committed.ranges;
       range < forking.committed.ranges + forking.committed.count; range++)
    if (!commit_in_worker(range->start, range->end - range->start))
      fail("%s has insufficient memory for a copy of the forked program", forking.device.name);
}

static struct channel *start_context(const struct snapshot_chunk *snapshot, pid_t result) {
  if (forking.is_new_child) close_driver_descriptors(forking.device.driver_file_prefix);
  clear_device_fault();
  start_fork_worker(forking.run, forking.worker_environment);
  recreate_memory();
  forking.device.reserve_addresses_at = reserve_in_worker;
  forking.commit_memory = commit_in_worker;
  forking.hooks->add_block = add_block_in_worker;
  forking.hooks->has_device_faulted = poll_worker_fault;
  forking.hooks->handle_exit = exit_child;
  struct channel *channels = launch_in_worker(snapshot, result);
  forking.child_channel = channels + 1;
  // The child keeps the parent's deadline.
  double elapsed_seconds = (double)(get_monotonic_time() - forking.start_time) / NANOSECONDS_PER_SECOND;
  if (forking.is_new_child && forking.timeout_seconds)
    start_timeout(MAX(forking.timeout_seconds - elapsed_seconds, 1e-3));
  forking.is_new_child = false;
  return channels;
}

struct device *prepare_forking_run(const struct device *device, const struct run *run,
                                   struct server_hooks *hooks) {
  static const struct fork_hooks operations = {get_committed_ranges, get_child_channel, begin_child,
                                               start_context};
  fork_hooks = &operations;
  forking.run = run;
  forking.hooks = hooks;
  forking.worker_environment = create_worker_environment();
  forking.timeout_seconds = get_seconds_setting(SETTING_TIMEOUT);
  forking.start_time = get_monotonic_time();
  forking.commit_memory = device->commit_memory;
  forking.device = *device;
  forking.device.reserve_addresses = reserve_addresses;
  forking.device.commit_memory = commit_and_record;
  return &forking.device;
}
