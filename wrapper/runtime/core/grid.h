// The grid: the device threads that wait for jobs. Those that run a job are its lanes.
//
// A thread acquires lanes, stores the arguments in its block's `job`, and runs the job. An acquisition returns
// null if no lanes or stacks are available.
#pragma once

#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/signals.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/thread_lifetime.h"

#pragma GCC visibility push(hidden)

// The acquisitions require it.
static inline bool can_acquire_lanes(void) {
  return device_has_grid() && !is_ensemble && !is_lane() &&
         !(uses_threads && device_get_block()->is_job_interrupted);
}
// Given can_acquire_lanes: whether the caller leads a group, has local warps, and competes for other blocks.
static inline bool is_in_group(void) { return uses_threads && device_get_block()->is_in_group; }
static inline bool has_local_warps(void) { return !uses_threads || device_get_block()->has_leader; }
static inline bool is_grid_shared(void) { return has_concurrent_threads() && !is_in_group(); }
// A faster can_acquire_lanes and has_local_warps.
static inline bool is_idle_leader(void) {
  bool has_leader = device_get_block()->has_leader,
       is_interrupted = uses_threads && device_get_block()->is_job_interrupted;
  return !is_ensemble && !device_get_thread_index() && has_leader && !is_interrupted;
}
// Whether grid_acquire_blocks may succeed.
bool grid_has_blocks(void);
// Serial lanes leave their leader no time to poll for signals.
static inline bool can_interrupt_local_job(void) {
  return !(device_has_serial_lanes() && uses_threads && run_signal_handlers);
}

static inline unsigned grid_get_local_thread_count(void) {
  return device_get_block_size() - device_get_warp_size();
}
// Approximately the largest lane count of the caller's jobs.
unsigned grid_estimate_lane_count(void);
// The largest number of workers that have been in use at once. They compete for the shared grid.
extern unsigned peak_worker_count;

// Each acquires up to `lane_count` lanes, rounded up to whole warps, with a software stack of `stack_bytes`
// for each. The first requires has_local_warps. The second uses up to `block_count` blocks, with one lane in
// each if `is_sparse`. It waits for the shared grid if `wait_nanoseconds` is not zero, but no longer than that
// for a job that may never end.
struct grid *grid_acquire_local_warps(size_t lane_count, size_t stack_bytes);
struct grid *grid_acquire_blocks(size_t lane_count, size_t stack_bytes, size_t block_count, bool is_sparse,
                                 uint64_t wait_nanoseconds);
// A faster grid_acquire_blocks, which calls no function. Requires that the grid is not shared. It may fail until
// the other has been called once.
struct grid *grid_acquire_own_blocks(size_t lane_count, size_t block_count, bool is_sparse);
// Calls `function` on every lane, and waits until all have returned. If `is_interruptible`, signal handlers
// may run meanwhile.
void grid_run_job(struct grid *grid, void (*function)(void *arguments), size_t argument_bytes,
                  bool is_interruptible);

// The same after grid_acquire_local_warps and after grid_acquire_own_blocks, with less code.
void grid_run_local_job(void (*function)(void *arguments), bool is_interruptible);
void grid_run_own_job(struct grid *grid, void (*function)(void *arguments), size_t argument_bytes,
                      bool is_interruptible);

// Acquires and runs a job with three arguments, for the runtime's own loops. Returns false, without calling
// `function`, if no lane is available.
bool grid_try_run(void (*function)(void *arguments), uint64_t first, uint64_t second, uint64_t third,
                  size_t lane_count);

// The same on up to `block_count` blocks, or on the local warps if that comes to none. It is always inlined.
bool grid_try_run_on_blocks(void (*function)(void *arguments), uint64_t first, uint64_t second,
                            uint64_t third, size_t block_count, size_t stack_bytes);

// Valid within a job, as grid_get_thread_count is. Ranks are assigned to one warp of each block in turn, so
// that a short loop uses many blocks. The local warps come last in each turn, because they are one fewer.
static inline unsigned grid_get_warp_size(void) {
  return device_has_serial_lanes() && device_get_block()->dispatch_word.is_sparse ? 1
                                                                                  : device_get_warp_size();
}
static inline unsigned grid_get_warp_rank(void) {
  return get_warp_index() * device_get_block()->job_block_count + device_get_block()->first_warp_rank;
}
static inline unsigned grid_get_rank(void) {
  return grid_get_warp_rank() * grid_get_warp_size() + get_lane_index();
}

// Removes a block from the grid, and has all its threads run `function`, which must return once
// is_grid_stopping. Does not wait for `function`. Returns false if the grid would be left with no block.
bool grid_detach_block(void (*function)(void *arguments));
bool is_grid_stopping(void);

// The next three functions need `uses_threads`. The linker sets it if a program links the first or the last.

// Requires is_only_thread. Acquires every thread of the available blocks, and the same number each time.
struct grid *grid_acquire_all_blocks(size_t stack_bytes);

// The main thread calls this before it starts other threads, and after they have all terminated.
void grid_set_concurrent(bool is_concurrent);

// Removes a block from the grid permanently. The first thread of each of its warps then calls run_worker with
// `workers`. Returns false if the grid would be left with no block.
bool grid_detach_worker_block(struct worker *workers);

// The first thread of each block calls the first. Every thread but the main thread then enters the second.
void grid_initialize_block(void);
[[noreturn]] void grid_serve_jobs(void);
// grid_exit_thread terminates the calling thread and, if grid_can_stop, all the others, which ends the target
// region.
bool grid_can_stop(void);
[[noreturn]] void grid_exit_thread(void);

#pragma GCC visibility pop
