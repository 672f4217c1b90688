// The life of the grid's blocks: they register, are shared or detached, and stop. A job uses only blocks that have
// registered, so a block that is not resident cannot stall it.
#include "wrapper/runtime/core/grid_blocks.h"

#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/channel.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/devices/clock.h"

struct grid shared_grid;
unsigned shared_grid_lock;

void grid_initialize_block(void) {
  struct block *block = device_get_block();
  bool is_main_block = is_ensemble || !device_get_block_index();
  block->main_grid = (struct grid){is_ensemble ? nullptr : &main_dispatcher};
  block->group = (struct grid){.has_block_count = true};
  block->lane_counts[0] = block->lane_counts[1] = block->is_local_job_running = 0;
  block->has_concurrent_threads = !is_main_block;
  block->has_leader = is_main_block;
  block->is_in_group = block->is_job_interrupted = false;
}

[[gnu::noinline]] void grid_set_concurrent(bool is_concurrent) {
  if (is_concurrent == has_concurrent_threads()) return;
  struct grid state = *get_main_grid();
  device_get_block()->has_concurrent_threads = is_concurrent;
  *get_main_grid() = state;
}

// A job's lane count determines the order of its reductions, so it must not depend on a race at start-up. On a
// shared GPU some blocks may never be resident, hence the timeout.
[[gnu::noinline]] void wait_for_registration(void) {
  enum { TIMEOUT_NANOSECONDS = 100000000 };
  uint64_t deadline = device_get_nanoseconds() + TIMEOUT_NANOSECONDS;
  BACKOFF_UNTIL((get_main_grid()->end_block = LOAD_ACQUIRE(registered_block_count)) + 1u >=
                    launch_parameters.block_count ||
                device_get_nanoseconds() > deadline);
  get_main_grid()->has_block_count = true;
}

// The block increments `finished_count` before it calls `function`, so this does not wait for that call.
static bool detach_block(enum job_kind kind, void (*function)(void *), uint64_t argument) {
  static unsigned added_block_count;
  if (has_reverse_offload) require_device();
  if (!can_acquire_lanes()) return false;
  acquire_spin_lock(&shared_grid_lock);
  struct grid *grid = get_main_grid();
  bool can_detach = count_available_blocks(grid) > 1;
  union dispatch_word word = {.kind = kind, .first_block = grid->first_block, .block_count = 1};
  if (HOST(add_block)) {
    word.first_block = launch_parameters.block_count - 1 + added_block_count++;
    can_detach = true;
  } else {
    grid->first_block += can_detach;
  }
  if (can_detach) {
    struct job *job = &device_get_block()->job;
    job->function = function;
    job->lane_count = 0;
    job->arguments[0] = argument;
    wait_for_blocks(grid);
    send_job(grid, word, sizeof argument);
    wait_for_blocks(grid);
    grid->has_workers |= kind == JOB_START_WORKERS;
  }
  release_spin_lock(&shared_grid_lock);
  return can_detach;
}

[[gnu::noinline]] bool grid_detach_worker_block(struct worker *workers) {
  return detach_block(JOB_START_WORKERS, nullptr, (uint64_t)workers);
}
bool grid_detach_block(void (*function)(void *)) { return detach_block(JOB_DETACH, function, 0); }
bool is_grid_stopping(void) {
  return (union dispatch_word){device_read_slot(main_dispatcher.slots).header}.kind == JOB_STOP;
}

bool grid_can_stop(void) {
  return device_has_grid() && is_only_thread() && !(uses_threads && get_main_grid()->has_workers);
}

[[gnu::noinline]] void grid_exit_thread(void) {
  if (!is_ensemble && grid_can_stop()) {
    struct block *block = device_get_block();
    block->job.function = nullptr;
    publish_job(&main_dispatcher, (union dispatch_word){.sequence = block->main_grid.sequence + 1,
                                                        .kind = JOB_STOP,
                                                        .block_count = MAX_BLOCK_COUNT});
    device_start_local_warps();
  }
  device_exit_thread();
}
