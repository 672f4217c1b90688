// The runtime's state of a task, implicit or explicit, of a taskgroup, and of the task scheduler.
#pragma once

#include "wrapper/runtime/parallel/openmp/icvs.h"

#include <stddef.h>

struct taskgroup {
  struct taskgroup *outer;
  const struct task *owner;
  uint64_t unreleased_count; // Of the children that `owner` has created in this group.
  bool is_cancelled;
  int reduction_count;
  struct task_reduction *reductions;
};

// A task is complete when its body has returned and its event, if any, is fulfilled. It is released when its
// descendants are complete too. A child count holds the numbers of incomplete and of unreleased children.
enum : uint64_t { INCOMPLETE_CHILD = 1, UNRELEASED_CHILD = (uint64_t)1 << 32 };

struct task {
  alignas(16) struct task *parent;
  struct taskgroup *taskgroup;
  // The child count is the sum of these two. Only the thread that runs the task accesses the first, so a child
  // that is not stolen needs no atomic operation. Other threads subtract from the second.
  uint64_t local_child_count, shared_child_count;
  struct icvs icvs;
  struct team *team;
  int flags;
  unsigned depth;       // The number of its ancestors in the team.
  unsigned first_slot;  // The tail of its thread's queue when it started. Later slots hold its descendants.
  unsigned thief_index; // The queue of the last thread that stole one of its children.
  unsigned pending_completion_count; // If detached: one for its body, and one for its event.
  unsigned group_worker_count;       // For the contention group that a target task with thread_limit starts.
  unsigned dependence_lock;
  struct dependence_table *dependence_table; // The dependences among its children.
  struct task_dependences *dependences;      // Its own depend items.
  struct task *next;
  size_t allocation_size;
};

// The state that a team's threads share.
struct team_tasks {
  struct task_pool *pool; // Null until a team of several threads creates a task.
  unsigned lock;
  struct task *shared_list; // The ready tasks that are in no thread's queue.
};

// The state that only one thread of a team accesses.
struct task_scheduler {
  struct task_pool *pool; // Null until the thread has observed that its team has one.
  struct task_queue *queue;
  struct task_block *free_blocks;
  unsigned queue_index, tail, observed_head;
  unsigned length_limit; // While the queue has this many tasks, a new task runs at once.
  bool is_task_merged;   // The running task has no descriptor yet, and the thread's `task` is an ancestor.
  unsigned victim_index, random_state;
  unsigned unconstrained_steal_budget; // How many more tasks may be nested that are not descendants.
};
