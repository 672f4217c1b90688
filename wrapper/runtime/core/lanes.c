// The loops in which the grid's threads wait for jobs, and run them as lanes. Their state is in the block's,
// because a job may use every register.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/dispatcher.h"
#include "wrapper/runtime/core/float_environment.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/groups.h"
#include "wrapper/runtime/core/profile.h"
#include "wrapper/runtime/devices/hardware_stack.h"
#include "wrapper/runtime/devices/synchronization.h"

[[noreturn]] static void run_profile_reporter(void) {
  enum { PAUSE_NANOSECONDS = 1000 };
  while (!device_get_thread_index() && !is_grid_stopping()) {
    profile_copy_to_host();
    device_pause_thread(PAUSE_NANOSECONDS);
  }
  device_exit_thread();
}

// A job gets a software stack only if its requirement is bounded, so it has no recursion to check.
static void disable_recursion_check(void) {
  if (has_parallel_code)
    device_get_thread()->hardware_stack_limit = (uint32_t)device_get_stack_pointer() - (1 << 30);
}

[[gnu::always_inline]] static void run_lane(void) {
  struct job *job = &device_get_block()->job;
  unsigned rank = grid_get_rank();
  if (rank >= job->lane_count || get_lane_index() >= grid_get_warp_size()) return;
  struct thread *thread = device_get_thread();
  if (has_parallel_code && job->stack_bytes) {
    thread->stack_limit = job->stacks + (size_t)rank * job->stack_bytes;
    thread->stack_pointer = thread->stack_limit + job->stack_bytes;
  }
  if (uses_threads && uses_float_environment()) thread->context = job->context;
  call_job(job->function, job->arguments);
}

// Returns when the leader dismisses the local warps.
[[gnu::always_inline]] static void serve_leader(void) {
  while (device_wait_for_leader(), device_get_block()->job.function) {
    run_lane();
    device_notify_leader();
  }
}

// For the first warp. Follows the block into and out of a group, which its other warps need not know.
[[gnu::always_inline]] static void receive_work(void) {
  struct block *block = device_get_block();
  struct receiver receiver = block->receiver;
  unsigned block_rank = receiver.block_rank;
  union dispatch_word word;
  for (;;) {
    struct dispatcher *dispatcher = receiver.dispatcher;
    word = receiver.last_word = receive_job(dispatcher, receiver.last_word, block_rank);
    // An earlier group's word may be overwritten before every lane has read it, so no barrier follows it.
    if (uses_threads && word.kind == JOB_LEAVE_GROUP && word.sequence != receiver.start_word.sequence)
      continue;
    device_sync_warp();
    if (!uses_threads || word.kind == JOB_RUN) break;
    if (word.kind == JOB_START_GROUPS) {
      struct dispatcher *group_dispatcher = find_group_dispatcher(word, block_rank);
      if (!group_dispatcher) break;
      receiver = (struct receiver){group_dispatcher, .start_word = word, .block_rank = block_rank};
      // No lane may receive the group's first job while another reads this one.
      device_sync_warp();
      if (!device_get_thread_index()) FETCH_ADD_RELAXED(dispatcher->finished_count, 1);
    } else if (word.kind != JOB_LEAVE_GROUP) {
      break;
    } else {
      if (!device_get_thread_index()) FETCH_ADD_RELAXED(dispatcher->finished_count, 1);
      receiver = (struct receiver){&main_dispatcher, receiver.start_word, .block_rank = block_rank};
    }
  }
  block->receiver = receiver;
  block->dispatch_word = word;
  block->first_warp_rank = block_rank - word.first_block;
  block->job_block_count = word.block_count + word.includes_local_warps;
  block->lane_counts[0] = block->lane_counts[1] = block->job.lane_count;
  // The leader overwrites `dispatch_word` before the other warps may have read it.
  block->received_kind = word.kind;
  if (word.kind != JOB_STOP) wait_for_release(receiver.dispatcher, word);
}

// The leader's warp waits for it, so that all its threads can be lanes again afterwards.
[[gnu::always_inline]] static void run_group_block(void) {
  struct block *block = device_get_block();
  if (get_warp_index()) {
    serve_leader();
    device_notify_leader();
    return;
  }
  if (!get_lane_index()) {
    FETCH_ADD_RELAXED(main_dispatcher.finished_count, 1);
    block->has_leader = true;
    lead_group(block->receiver.block_rank);
    block->has_leader = false;
    disable_recursion_check();
    device_get_thread()->context = nullptr;
    block->job.function = nullptr;
    device_start_local_warps();
    while (!device_poll_local_warps()) continue;
  }
  device_sync_warp();
}

// Returns when the block must stop or detach.
[[gnu::always_inline]] static void serve_dispatchers(void) {
  if (!device_get_thread_index())
    device_get_block()->receiver =
        (struct receiver){&main_dispatcher, .block_rank = FETCH_ADD_RELAXED(registered_block_count, 1)};
  device_sync_block();
  for (;;) {
    if (!get_warp_index()) receive_work();
    device_sync_block();
    if (device_get_block()->received_kind == JOB_RUN) {
      run_lane();
      device_sync_block();
      if (!device_get_thread_index())
        device_increment_release(&device_get_block()->receiver.dispatcher->finished_count);
    } else if (uses_threads && device_get_block()->received_kind == JOB_START_GROUPS) {
      run_group_block();
    } else {
      return;
    }
  }
}

[[gnu::noinline]] void grid_serve_jobs(void) {
  disable_recursion_check();
  if (!device_get_block_index()) {
    if (get_warp_index()) serve_leader();
    device_exit_thread();
  }
  if (is_profiled && !device_is_cpu() && device_get_block_index() == 1) run_profile_reporter();
  serve_dispatchers();

  struct job *job = &device_get_block()->job;
  enum job_kind kind = device_get_block()->received_kind;
  if (kind != JOB_STOP && !device_get_thread_index()) FETCH_ADD_RELAXED(main_dispatcher.finished_count, 1);
  if (kind == JOB_DETACH) job->function(job->arguments);
  if (!uses_threads || kind != JOB_START_WORKERS) device_exit_thread();
  // A worker reuses `job` for its own jobs.
  struct worker *workers = (struct worker *)job->arguments[0];
  device_sync_block();
  if (get_lane_index()) device_exit_thread();
  device_detach_warp(workers);
}
