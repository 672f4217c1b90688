// Memory mappings. rpc-host/mappings.c maintains the mapping table, and requests memory operations from the
// device.
#include "wrapper/runtime/libc/mmap.h"
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/memory.h"
#include "wrapper/runtime/core/proxies.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/memory_access.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/libc/stream.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>

typedef uint64_t vector16 [[gnu::vector_size(16), gnu::may_alias]];

static unsigned char dirty_flags[MAX_SCAN_PAGES];

// A grid job with the arguments (address, snapshot, page count). Updates the snapshot, and sets dirty_flags
// for each page that differed from it.
static void find_dirty_pages(void *arguments) {
  const uint64_t *values = arguments;
  const vector16 *current = (const vector16 *)values[0];
  vector16 *snapshot = (vector16 *)values[1];
  enum { VECTORS_PER_PAGE = PAGE_BYTES / sizeof(vector16) };
#pragma nounroll
  for (size_t index = grid_get_rank(); index < values[2] * VECTORS_PER_PAGE;
       index += grid_get_thread_count()) {
    vector16 value = current[index], difference = value ^ snapshot[index];
    if (!(difference[0] | difference[1])) continue;
    snapshot[index] = value;
    dirty_flags[index / VECTORS_PER_PAGE] = true;
  }
}

static uint64_t perform_operation(enum memory_operation operation) {
  device_fence_system();
  const uint64_t *arguments = launch_parameters.channel->callback;
  uint64_t argument0 = arguments[0], argument1 = arguments[1], argument2 = arguments[2];
  if (operation == MEMORY_ZERO) fill_memory((void *)argument0, 0, argument1);
  if (operation == MEMORY_COPY) copy_memory((void *)argument0, (const void *)argument1, argument2);
  bool is_done = operation != MEMORY_FIND_DIRTY;
  if (!is_done) {
    fill_memory(dirty_flags, 0, argument2);
    is_done = grid_try_run(find_dirty_pages, argument0, argument1, argument2,
                           argument2 * PAGE_BYTES / get_bytes_per_thread() + 1);
    copy_host_memory(launch_parameters.channel->window, dirty_flags, argument2);
  }
  device_fence_system();
  return is_done;
}

// Broadcasts the host's next request to all threads of the block. Returns a zero request when the grid stops.
static union copy_request wait_for_copy_request(union copy_request previous, uint64_t *address) {
  uint64_t *block_arguments = device_get_block()->job.arguments;
  if (!device_get_thread_index()) {
    struct channel_slot slot;
    BACKOFF_UNTIL((slot = device_read_slot(&launch_parameters.channel->agent.request)).header !=
                      previous.bits ||
                  is_grid_stopping());
    block_arguments[0] = slot.header == previous.bits ? 0 : slot.header;
    block_arguments[1] = slot.payload;
  }
  device_sync_block();
  *address = block_arguments[1];
  return (union copy_request){block_arguments[0]};
}

static void run_copy_agent(void *) {
  struct copy_agent *agent = &launch_parameters.channel->agent;
  uint64_t address;
  for (union copy_request request = {}; (request = wait_for_copy_request(request, &address)).bits;) {
    uint64_t buffer = (uint64_t)agent->buffer + address % sizeof(vector16);
    device_fence_system();
    copy_partition(request.is_write ? address : buffer, request.is_write ? buffer : address, request.size,
                   device_get_thread_index(), device_get_block_size());
    device_fence_system();
    device_sync_block();
    if (!device_get_thread_index()) device_write_slot(&agent->done, 0, request.bits);
  }
}

void (*start_copy_agent)(void);

static void prepare_shared_files(void) {
  static bool has_copy_agent;
  checks_output_streams = true;
  if (can_fork) start_copy_agent = prepare_shared_files;
  if (!__atomic_exchange_n(&has_copy_agent, true, __ATOMIC_RELAXED) && grid_detach_block(run_copy_agent))
    HOST(enable_copy_agent);
}

[[gnu::always_inline]] static inline void prepare_mappings(void) {
  perform_memory_operation = perform_operation;
  if (!LOAD_RELAXED(launch_parameters.mappings_end)) {
    launch_parameters.mappings_start = (char *)HOST(get_mapping_space, false);
    STORE_RELAXED(launch_parameters.mappings_end, (char *)HOST(get_mapping_space, true));
  }
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t off) {
  prepare_mappings();
  // In a program that can fork, the host backs shared anonymous memory with a file.
  bool is_shared_file = (flags & MAP_TYPE) != MAP_PRIVATE && (can_fork || !(flags & MAP_ANONYMOUS));
  if (is_shared_file) prepare_shared_files();
  void *result = (void *)HOST(mmap, addr, len, prot, flags, fd, off);
  if (is_shared_file) invalidate_descriptor_kinds();
  return result;
}

// The size of the System V segment at each address.
static struct proxy *segment_sizes;

void *shmat(int shmid, const void *shmaddr, int shmflg) {
  struct shmid_ds status;
  if (shmctl(shmid, IPC_STAT, &status)) return MAP_FAILED;
  prepare_mappings();
  prepare_shared_files();
  void *address = (void *)HOST(shmat, shmid, shmaddr, status.shm_segsz, shmflg);
  if (address == MAP_FAILED) return address;
  size_t *size = acquire_proxy(&segment_sizes, (uint64_t)address, sizeof *size);
  if (!size) return munmap(address, status.shm_segsz), MAP_FAILED;
  *size = status.shm_segsz;
  return address;
}

int shmdt(const void *shmaddr) {
  size_t *size = find_proxy(&segment_sizes, (uint64_t)shmaddr);
  if (!size) return errno = EINVAL, -1;
  size_t segment_size = *size;
  return munmap((void *)release_proxy(&segment_sizes, size), segment_size);
}

void *mremap(void *old_address, size_t old_size, size_t new_size, int flags, ...) {
  va_list ap;
  va_start(ap);
  void *new_address = flags & MREMAP_FIXED ? va_arg(ap, void *) : nullptr;
  va_end(ap);
  return (void *)HOST(mremap, old_address, old_size, new_size, flags, new_address);
}

static bool is_in_range(const char *address, size_t size, const char *start, const char *end) {
  return address >= start && address < end && size <= (size_t)(end - address);
}

int madvise(void *addr, size_t len, int advice) {
  if (HOST(madvise, addr, len, advice)) return -1;
  if (advice != MADV_DONTNEED || !len ||
      is_in_range(addr, 0, launch_parameters.mappings_start, launch_parameters.mappings_end))
    return 0;
  // The heap and the stack are anonymous memory, so MADV_DONTNEED zeroes them. It fails for global variables,
  // whose initial values are not retained.
  len = __builtin_align_up(len, PAGE_BYTES);
  if (!is_in_range(addr, len, launch_parameters.stack_bottom, launch_parameters.heap_end))
    return errno = EINVAL, -1;
  fill_memory(addr, 0, len);
  return 0;
}

int posix_madvise(void *addr, size_t, int advice) {
  return (uint64_t)addr % PAGE_BYTES || advice < POSIX_MADV_NORMAL || advice > POSIX_MADV_DONTNEED ? EINVAL
                                                                                                   : 0;
}
