// Small jobs run on the local warps, which share the leader's L1 cache. Large jobs run on other blocks, which
// poll a dispatcher in device memory. While threads run concurrently, those that have no group take the blocks in turn.
#include "wrapper/runtime/core/grid.h"

#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/float_environment.h"
#include "wrapper/runtime/core/grid_blocks.h"
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/job_timing.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/core/signals.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/clock.h"
#include "wrapper/runtime/devices/synchronization.h"

static uint64_t grid_lock_time; // When a job last acquired `shared_grid_lock`.
unsigned peak_worker_count;

static struct grid *get_own_grid(void) {
  return uses_threads && device_get_block()->has_concurrent_threads ? &device_get_block()->group
                                                                    : &device_get_block()->main_grid;
}

[[gnu::always_inline]] bool grid_has_blocks(void) {
  return !is_in_group() || device_get_block()->group.end_block > device_get_block()->group.first_block;
}

unsigned grid_estimate_lane_count(void) {
  const struct grid *group = &device_get_block()->group;
  return device_get_block_size() *
         (is_in_group() ? group->end_block - group->first_block + 1u : device_get_block()->block_count);
}

// Returns how many of `lane_count` lanes have a stack of `stack_bytes`, in whole warps.
[[gnu::noinline]] static unsigned reserve_stacks(struct grid *grid, unsigned lane_count, size_t stack_bytes) {
  // The groups of a team share the limit.
  enum : size_t { MAX_TOTAL_STACK_BYTES = (size_t)2 << 30, MIN_STACK_LIMIT = MAX_TOTAL_STACK_BYTES / 256 };
  if (stack_bytes > MAX_TOTAL_STACK_BYTES) return 0;
  if (stack_bytes * lane_count > MIN_STACK_LIMIT) {
    size_t limit = MAX_TOTAL_STACK_BYTES / device_get_block()->block_count *
                   (grid_estimate_lane_count() / device_get_block_size());
    lane_count = min_size(lane_count, __builtin_align_down(limit / stack_bytes, device_get_warp_size()));
  }
  if (stack_bytes * lane_count > grid->stacks_size) {
    int error_number = device_get_thread()->error_number;
    heap_free(grid->stacks);
    grid->stacks = heap_allocate(stack_bytes * lane_count);
    grid->stacks_size = grid->stacks ? stack_bytes * lane_count : 0;
    device_get_thread()->error_number = error_number;
  }
  device_get_block()->job.stacks = grid->stacks;
  return grid->stacks ? lane_count : 0;
}

// Returns the job's lane count, which is zero if there are no stacks.
[[gnu::always_inline]] static unsigned prepare_job(struct grid *grid, size_t requested_count,
                                                   unsigned capacity, size_t stack_bytes) {
  unsigned lane_count = requested_count < capacity
                            ? __builtin_align_up((unsigned)requested_count, device_get_warp_size())
                            : capacity;
  if (has_parallel_code && stack_bytes) lane_count = reserve_stacks(grid, lane_count, stack_bytes);
  struct job *job = &device_get_block()->job;
  job->stack_bytes = stack_bytes;
  if (uses_threads && uses_float_environment()) job->context = device_get_thread()->context;
  return job->lane_count = lane_count;
}

[[gnu::always_inline]] struct grid *grid_acquire_local_warps(size_t lane_count, size_t stack_bytes) {
  if (!prepare_job(get_own_grid(), lane_count, grid_get_local_thread_count(), stack_bytes)) return nullptr;
  device_get_block()->dispatch_word = (union dispatch_word){.includes_local_warps = true};
  return get_own_grid();
}

[[gnu::always_inline]] static bool acquire_blocks(struct grid *grid, size_t lane_count, size_t stack_bytes,
                                                  size_t max_block_count, bool is_sparse) {
  // Array dimensions are often multiples of BLOCK_COUNT_MULTIPLE. If `block_count` is one too, the warps of a
  // block read the same columns under a cyclic schedule, and share them in its L1 cache.
  enum { BLOCK_COUNT_MULTIPLE = 4 };
  bool includes_local_warps = is_in_group() && can_interrupt_local_job();
  unsigned block_count =
      min_size(max_block_count, grid->end_block - grid->first_block + includes_local_warps);
  if (block_count <= includes_local_warps) return false;
  if (block_count > 16 * BLOCK_COUNT_MULTIPLE) block_count -= block_count % BLOCK_COUNT_MULTIPLE;
  is_sparse &= device_has_serial_lanes();
  unsigned capacity =
      is_sparse ? block_count
                : block_count * device_get_block_size() - includes_local_warps * device_get_warp_size();
  unsigned acquired_count = prepare_job(grid, is_sparse ? capacity : lane_count, capacity, stack_bytes);
  // Each block must have a lane, for reduce_lanes.
  block_count = is_sparse ? acquired_count : min_size(block_count, acquired_count / device_get_warp_size());
  device_get_block()->dispatch_word = (union dispatch_word){.first_block = grid->first_block,
                                                            .block_count = block_count - includes_local_warps,
                                                            .is_sparse = is_sparse,
                                                            .includes_local_warps = includes_local_warps};
  return block_count;
}

[[gnu::always_inline]] static bool lock_shared_grid(uint64_t wait_nanoseconds) {
  enum { LONG_JOB_NANOSECONDS = 100000000 };
  uint64_t deadline = device_get_nanoseconds() + wait_nanoseconds;
  bool is_locked;
  // The job that holds the lock may be waiting for the calling thread.
  WAIT_UNTIL((is_locked = try_acquire_spin_lock(&shared_grid_lock)) || !wait_nanoseconds ||
             device_get_nanoseconds() >
                 max_size(deadline, LOAD_RELAXED(grid_lock_time) + LONG_JOB_NANOSECONDS));
  if (is_locked) STORE_RELAXED(grid_lock_time, device_get_nanoseconds());
  return is_locked;
}

[[gnu::always_inline]] static struct grid *acquire_shared_blocks(size_t lane_count, size_t stack_bytes,
                                                                 size_t block_count, bool is_sparse,
                                                                 uint64_t wait_nanoseconds) {
  if (!lock_shared_grid(wait_nanoseconds)) return nullptr;
  wait_for_blocks(&shared_grid);
  ensure_registration(&shared_grid);
  if (acquire_blocks(&shared_grid, lane_count, stack_bytes, block_count, is_sparse)) return &shared_grid;
  release_spin_lock(&shared_grid_lock);
  return nullptr;
}

[[gnu::always_inline]] struct grid *grid_acquire_blocks(size_t lane_count, size_t stack_bytes,
                                                        size_t block_count, bool is_sparse,
                                                        uint64_t wait_nanoseconds) {
  if (is_grid_shared())
    return acquire_shared_blocks(lane_count, stack_bytes, block_count, is_sparse, wait_nanoseconds);
  ensure_registration(get_own_grid());
  return acquire_blocks(get_own_grid(), lane_count, stack_bytes, block_count, is_sparse) ? get_own_grid()
                                                                                         : nullptr;
}

[[gnu::always_inline]] struct grid *grid_acquire_own_blocks(size_t lane_count, size_t block_count,
                                                            bool is_sparse) {
  struct grid *grid = get_own_grid();
  return acquire_blocks(grid, lane_count, 0, block_count, is_sparse) ? grid : nullptr;
}

[[gnu::noinline]] struct grid *grid_acquire_all_blocks(size_t stack_bytes) {
  return grid_acquire_blocks(SIZE_MAX, stack_bytes, SIZE_MAX, false, 0);
}

// The job's lanes may be in the runtime, so locking is enabled, and the handlers must not acquire lanes.
[[gnu::noinline]] static void deliver_signals_during_job(void) {
  if (!has_pending_signal()) return;
  bool was_concurrent = has_concurrent_threads();
  grid_set_concurrent(true);
  device_get_block()->is_job_interrupted = true;
  if (!was_concurrent) acquire_spin_lock(&shared_grid_lock);
  deliver_signals();
  if (!was_concurrent) release_spin_lock(&shared_grid_lock);
  device_get_block()->is_job_interrupted = false;
  grid_set_concurrent(was_concurrent);
}

[[gnu::always_inline]] static void poll_signals_during_job(bool is_interruptible, unsigned work) {
  if (uses_threads && run_signal_handlers && is_interruptible && is_poll_due(work))
    deliver_signals_during_job();
}

[[gnu::always_inline]] static void run_on_local_warps(unsigned block_count, bool is_interruptible) {
  enum { POLL_WORK = 16 };
  struct block *block = device_get_block();
  block->first_warp_rank = -1;
  block->job_block_count = block_count;
  block->lane_counts[1] = block->job.lane_count;
  device_start_local_warps();
  while (!device_poll_local_warps()) poll_signals_during_job(is_interruptible, POLL_WORK);
}

[[gnu::always_inline]] void grid_run_local_job(void (*function)(void *), bool is_interruptible) {
  device_get_block()->job.function = function;
  run_on_local_warps(1, is_interruptible);
}

[[gnu::always_inline]] void grid_run_own_job(struct grid *grid, void (*function)(void *),
                                             size_t argument_bytes, bool is_interruptible) {
  enum { POLL_WORK = 256 };
  union dispatch_word word = device_get_block()->dispatch_word;
  device_get_block()->job.function = function;
  struct dispatcher *dispatcher = grid->dispatcher;
  uint64_t start_time = begin_job_timing();
  uint32_t expected_count = send_job(grid, word, argument_bytes);
  if (uses_threads && word.includes_local_warps) run_on_local_warps(word.block_count + 1, is_interruptible);
  while (LOAD_ACQUIRE(dispatcher->finished_count) != expected_count) {
    device_yield_cpu();
    poll_signals_during_job(is_interruptible, POLL_WORK);
  }
  end_job_timing(start_time, word.block_count);
}

[[gnu::always_inline]] void grid_run_job(struct grid *grid, void (*function)(void *), size_t argument_bytes,
                                         bool is_interruptible) {
  if (!device_get_block()->dispatch_word.block_count) return grid_run_local_job(function, is_interruptible);
  grid_run_own_job(grid, function, argument_bytes, is_interruptible);
  if (uses_threads && grid == &shared_grid) release_spin_lock(&shared_grid_lock);
}

[[gnu::always_inline]] bool grid_try_run_on_blocks(void (*function)(void *), uint64_t first, uint64_t second,
                                                   uint64_t third, size_t block_count, size_t stack_bytes) {
  if (!can_acquire_lanes()) return false;
  struct grid *grid =
      block_count ? grid_acquire_blocks(SIZE_MAX, stack_bytes, block_count, true, 0) : nullptr;
  if (!grid && has_local_warps()) grid = grid_acquire_local_warps(SIZE_MAX, stack_bytes);
  if (!grid) return false;
  uint64_t *arguments = device_get_block()->job.arguments;
  arguments[0] = first;
  arguments[1] = second;
  arguments[2] = third;
  grid_run_job(grid, function, 3 * sizeof *arguments, false);
  return true;
}

// The acquisitions are inlined, so that this calls neither the heap nor a signal handler. Both may call it,
// and a cycle in the call graph would make the stack requirement of every caller unbounded.
[[gnu::noinline]] bool grid_try_run(void (*function)(void *), uint64_t first, uint64_t second, uint64_t third,
                                    size_t lane_count) {
  return grid_try_run_on_blocks(
      function, first, second, third,
      lane_count > 2 * grid_get_local_thread_count() ? lane_count / device_get_block_size() : 0, 0);
}
