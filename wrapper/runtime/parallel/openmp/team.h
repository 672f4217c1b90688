// OpenMP teams. The encountering thread is the primary thread, and each other thread runs on a group of blocks or on
// a worker.
#pragma once

#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/parallel/openmp/shared_loop.h"
#include "wrapper/runtime/parallel/openmp/task_state.h"
#include "wrapper/runtime/threads/thread_pools.h"

#pragma GCC visibility push(hidden)

// Approximately the maximum number of workers on a GPU.
enum { MAX_TEAM_SIZE = 4096 };

struct team {
  alignas(16) unsigned size;
  unsigned level, active_level;
  struct float_environment float_environment; // That of the encountering thread.
  struct team_thread *encountering_thread;
  void (*function)(void *);
  void *argument;
  char *stacks; // Those of the threads other than the primary thread, by rank minus one.
  size_t stack_size;
  struct thread_pool *pool;                     // Null in a team of one thread.
  void **slots;                                 // Those of `pool`.
  uint64_t barrier_state, cancelled_generation; // For barriers.c.
  uint64_t cancelled_worksharing;               // For cancellation.c.
  int cancelled_construct;                      // CANCEL_PARALLEL or zero.
  unsigned join_arrival_count;                  // The threads that have reached the end of the region.
  unsigned exited_worker_count;                 // The workers that will not access the team again.
  bool has_groups;
  bool has_primary_lanes; // The primary thread can run jobs on its local warps.
  struct shared_loop shared_loops[SHARED_LOOP_COUNT];
  struct team_tasks tasks;
};

struct team_thread {
  struct team *team;
  unsigned rank, started_loop_count, requested_thread_count;
  int requested_team_count, requested_thread_limit;
  struct task *task, implicit_task;
  struct task_scheduler scheduler;
  struct dispatch_state *loop;
  struct doacross *doacross;
};

enum cancellation_kind { CANCEL_PARALLEL = 1, CANCEL_LOOP, CANCEL_SECTIONS, CANCEL_TASKGROUP };

// Lanes must not call these.
struct team_thread *get_team_thread(void);
static inline struct icvs *get_current_icvs(void) { return &get_team_thread()->task->icvs; }

static inline unsigned get_team_size(void) { return get_warp()->team_size; }
static inline unsigned get_team_rank(void) { return get_warp()->team_rank; }

// Returns the size of a team if the program requests none.
unsigned get_default_team_size(void);

// Returns the maximum team size of the caller's next parallel region.
unsigned count_available_threads(void);

// Returns the size of the next team. Sets `*is_default_size` if the implementation may choose it.
unsigned choose_team_size(const struct team_thread *encountering_thread, bool *is_default_size);

// Makes `thread` the caller's state in `team`.
void enter_team(struct team_thread *thread, struct team *team, unsigned rank, const struct icvs *icvs);

#pragma GCC visibility pop
