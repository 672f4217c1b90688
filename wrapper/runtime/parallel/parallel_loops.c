// Runs the loops that the compiler has outlined into jobs, on a number of lanes that a cost model chooses.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/costs.h"

[[gnu::always_inline]] bool can_parallelize_loop(void) { return can_acquire_lanes(); }
[[gnu::always_inline]] size_t get_first_iteration(void) {
  unsigned rank = grid_get_rank();
  return grid_get_thread_count() ? rank : 0;
}
[[gnu::always_inline]] size_t get_iteration_stride(void) {
  return grid_get_thread_count() ? grid_get_thread_count() : 1;
}

// Prevents overflow in the cost model.
static size_t saturate(size_t value) { return min_size(value, INT32_MAX); }

// Serial lanes under a cyclic schedule suit only data that fit the cache.
static bool needs_sparse_job(size_t iteration_count) {
  enum { MAX_CYCLIC_ITERATION_COUNT = 1 << 14 };
  return device_has_serial_lanes() && iteration_count > MAX_CYCLIC_ITERATION_COUNT;
}

static bool can_use_local_warps(size_t iteration_count) {
  return has_local_warps() && !needs_sparse_job(iteration_count) && can_interrupt_local_job();
}

// The choice does not depend on whether the shared grid is busy, so that reductions are reproducible.
[[gnu::always_inline]] static bool should_use_blocks(size_t iteration_count, size_t iteration_cost) {
  return (!can_use_local_warps(iteration_count) ||
          device_gains_from_blocks(iteration_count, iteration_cost)) &&
         grid_has_blocks() &&
         (!is_grid_shared() ||
          iteration_count * iteration_cost >= device_get_shared_job_cost() * LOAD_RELAXED(peak_worker_count));
}

[[gnu::always_inline]] bool should_parallelize_loop(size_t iteration_count, size_t iteration_cost) {
  iteration_count = saturate(iteration_count);
  iteration_cost = saturate(iteration_cost);
  if (!device_gains_from_lanes(iteration_count, iteration_cost)) return false;
  if (is_idle_leader() && can_use_local_warps(iteration_count)) return true;
  return (uses_threads || device_has_serial_lanes()) && can_acquire_lanes() &&
         should_use_blocks(iteration_count, iteration_cost);
}

// Enough to run every iteration on the blocks' first warps.
static size_t choose_block_count(size_t iteration_count) {
  return (iteration_count - 1) / device_get_warp_size() + 1;
}

[[gnu::noinline]] static struct grid *acquire_loop_lanes(size_t iteration_count, size_t iteration_cost,
                                                         size_t stack_bytes) {
  // An upper bound, so that a thread waits for the shared grid for as long as it would take for the loop.
  enum { INSTRUCTION_NANOSECONDS = 20 };
  if (!should_parallelize_loop(iteration_count, iteration_cost)) return nullptr;
  struct grid *grid = nullptr;
  if (should_use_blocks(iteration_count, iteration_cost))
    grid = grid_acquire_blocks(
        iteration_count, stack_bytes, choose_block_count(iteration_count), needs_sparse_job(iteration_count),
        min_size(iteration_count * iteration_cost, (size_t)1 << 40) * INSTRUCTION_NANOSECONDS);
  return grid || !can_use_local_warps(iteration_count)
             ? grid
             : grid_acquire_local_warps(iteration_count, stack_bytes);
}

[[gnu::noinline]] static void run_loop_job(struct grid *grid, void (*function)(void *),
                                           size_t argument_bytes) {
  grid_run_job(grid, function, argument_bytes, true);
}

// The common cases of acquire_loop_lanes and run_loop_job. They are leaf functions, so they save no registers.
[[gnu::noinline]] static void run_local_loop(void (*function)(void *), unsigned iteration_count) {
  __builtin_assume(iteration_count);
  grid_acquire_local_warps(iteration_count, 0);
  grid_run_local_job(function, true);
}

[[gnu::noinline]] static bool try_run_block_loop(void (*function)(void *), unsigned iteration_count,
                                                 unsigned argument_bytes) {
  struct grid *grid = grid_acquire_own_blocks(iteration_count, choose_block_count(iteration_count),
                                              needs_sparse_job(iteration_count));
  if (grid) grid_run_own_job(grid, function, argument_bytes, true);
  return grid;
}

[[gnu::always_inline]] static void copy_arguments(uint64_t *destination, const uint64_t *arguments,
                                                  size_t size) {
  __builtin_memcpy(__builtin_assume_aligned(destination, 16), __builtin_assume_aligned(arguments, 16), size);
}

// `iteration_cost` estimates the instructions of one iteration. If this returns true, no job was available,
// and the caller runs every iteration itself with `fallback_arguments`. Both arrays are aligned to 16 bytes.
[[gnu::always_inline]] bool run_parallel_loop(uint64_t *fallback_arguments, void (*function)(void *),
                                              const uint64_t *arguments, size_t argument_bytes,
                                              size_t stack_bytes, size_t iteration_count,
                                              size_t iteration_cost) {
  iteration_count = saturate(iteration_count);
  iteration_cost = saturate(iteration_cost);
  uint64_t *job_arguments = device_get_block()->job.arguments;
  if (!stack_bytes && is_idle_leader() && device_gains_from_lanes(iteration_count, iteration_cost) &&
      can_use_local_warps(iteration_count)) {
    copy_arguments(job_arguments, arguments, argument_bytes);
    if (!should_use_blocks(iteration_count, iteration_cost))
      return run_local_loop(function, iteration_count), false;
    if (!is_grid_shared() && try_run_block_loop(function, iteration_count, argument_bytes)) return false;
  }
  struct grid *grid = acquire_loop_lanes(iteration_count, iteration_cost, stack_bytes);
  if (!grid) return copy_arguments(fallback_arguments, arguments, argument_bytes), true;
  copy_arguments(job_arguments, arguments, argument_bytes);
  run_loop_job(grid, function, argument_bytes);
  return false;
}
