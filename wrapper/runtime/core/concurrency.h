// The calling thread's identity, and whether other threads run concurrently with it.
#pragma once

#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/program_features.h"
#include "wrapper/runtime/devices/state.h"

// Zero unless the calling thread is a lane of a job.
static inline unsigned grid_get_thread_count(void) {
  unsigned first_count = device_get_block()->lane_counts[0], other_count = device_get_block()->lane_counts[1];
  return device_get_thread_index() ? other_count : first_count;
}
static inline bool is_lane(void) { return has_parallel_code && grid_get_thread_count(); }

// Whether POSIX threads, a team or lanes are running the program's code. Locks are skipped otherwise.
static inline bool has_concurrent_threads(void) {
  return uses_threads && device_has_grid() &&
         (device_get_block()->has_concurrent_threads || device_get_thread_index());
}
// Also false in the lanes of a program without threads, which call nothing that needs a lock.
static inline bool is_only_thread(void) { return uses_threads ? !has_concurrent_threads() : !is_lane(); }

// Unique in the grid, and never 0.
static inline unsigned get_thread_id(void) {
  return device_get_block_index() * device_get_block_size() + device_get_thread_index() + 1;
}
