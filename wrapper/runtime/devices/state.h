// The state of each thread and of each block, which a device keeps in its fastest memory.
#pragma once

#include "wrapper/abi/launch.h"
#include "wrapper/abi/runtime_limits.h"
#include "wrapper/runtime/devices/mapping.h"

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct thread {
  char *stack_pointer, *stack_limit; // Of the software stack.
  // The low 32 bits of the hardware stack address below which a recursion spills its frames.
  uint32_t hardware_stack_limit;
  int error_number;                      // errno.
  const struct jump_buffer *jump_target; // The jmp_buf to which a longjmp is unwinding, or null.
  struct thread_context *context;        // Null in the main thread.
};

// A function that many lanes run.
struct job {
  void (*function)(void *arguments); // Null to dismiss the local warps.
  uint32_t stack_bytes;              // Of each lane's software stack in `stacks`.
  uint32_t lane_count;
  char *stacks;
  struct thread_context *context; // That of the thread that runs the job.
  alignas(16) uint64_t arguments[JOB_ARGUMENT_BYTES / sizeof(uint64_t)];
};

enum job_kind { JOB_RUN, JOB_DETACH, JOB_START_WORKERS, JOB_START_GROUPS, JOB_LEAVE_GROUP, JOB_STOP };

// Announces a job to the blocks whose ranks start at `first_block`.
union dispatch_word {
  uint64_t bits;
  struct {
    uint64_t sequence : 29, kind : 3, first_block : 12, block_count : 12;
    uint64_t word_count : 6; // The 64-bit words of `struct job` that are in use.
    uint64_t is_sparse : 1;  // Each block has one lane. Only set if device_has_serial_lanes.
    uint64_t includes_local_warps : 1;
  };
};

// A range of blocks that poll one dispatcher. Only the thread that has acquired it accesses it.
struct grid {
  alignas(16) struct dispatcher *dispatcher;
  char *stacks;
  size_t stacks_size;
  uint32_t sequence, finished_count;
  uint16_t first_block, end_block; // The ranks of the available blocks.
  bool has_block_count;            // The blocks have registered.
  bool has_workers;                // A block has been detached to run workers.
};

// The position of a block among the dispatchers' jobs.
struct receiver {
  alignas(16) struct dispatcher *dispatcher;
  union dispatch_word last_word, start_word; // The second is that of the group's JOB_START_GROUPS.
  unsigned block_rank;
};

// The state of a warp whose first thread runs a program thread.
struct warp {
  struct team_thread *team_thread; // Its state in the innermost OpenMP team, or null.
  struct team *team;               // This and the next two are copies from `team_thread`.
  uint16_t team_rank, team_size;
  unsigned poll_counter; // The work since it polled for signals.
                         // Caches whether OpenMP's control variables allow a team of several threads.
  enum : uint8_t { FORK_UNKNOWN, FORK_SERIAL, FORK_CONCURRENT } fork_outcome;
  uint8_t load_sink; // Consumes loads that only fill the cache. It is never read.
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is one instance for each block.
struct block {
  struct grid main_grid; // Valid while the main thread is the only one running.
  struct grid group;     // The leader's own blocks and stacks at other times.
  struct receiver receiver;
  struct job job;
  union dispatch_word dispatch_word; // That of `job`.
  enum job_kind received_kind;       // That of the last job from a dispatcher.
  // The job's lane count for the block's first thread, and for its other threads. Zero if they are not lanes.
  // It is aligned so that one instruction loads it and the next two.
  alignas(16) unsigned lane_counts[2];
  // During a job: the rank of the block's first warp among the job's warps, and the number of blocks.
  unsigned first_warp_rank, job_block_count;
  uint32_t is_local_job_running; // For device_start_local_warps.
  uint64_t hardware_stack_top;
  unsigned block_count; // A copy from launch_parameters.
  unsigned profile_site, profile_region;
  char *globals; // The global variables of an ensemble's instance.
  alignas(
      4) bool has_concurrent_threads; // Whether other threads may be in the runtime concurrently with this block's.
  // The first thread, the leader, runs a program thread. The other warps, its local warps, wait for its jobs.
  bool has_leader;
  bool is_in_group;        // The leader owns the blocks of `group`, and does not use the shared grid.
  bool is_job_interrupted; // A signal handler or a task team is running program code while `job` runs.
  struct warp warps[GPU_FULL_BLOCK_THREADS / 32];
};

struct thread *device_get_thread(void);
struct block *device_get_block(void);
// MAX_LANE_REDUCTION_VALUES words of the block's fastest memory for each of its warps.
uint64_t *device_get_reduction_buffer(void);

static inline unsigned get_warp_index(void) { return device_get_thread_index() / device_get_warp_size(); }
static inline unsigned get_lane_index(void) { return device_get_thread_index() % device_get_warp_size(); }
static inline struct warp *get_warp(void) { return &device_get_block()->warps[get_warp_index()]; }

#pragma GCC visibility pop
