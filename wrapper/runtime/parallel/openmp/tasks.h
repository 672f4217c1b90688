// The internal interface of explicit tasks: scheduling, dependences and reductions.
#pragma once

#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/parallel/openmp/task_abi.h"
#include "wrapper/runtime/parallel/openmp/team.h"

#pragma GCC visibility push(hidden)

// Terminates the program if the allocation fails.
void *allocate_task_memory(size_t size);

// Whether the program creates explicit tasks. The linker defines it, so that the barriers of other programs
// contain no indirect call.
extern const bool has_explicit_tasks;

// For a thread at a barrier. The first returns when all descendants of its implicit task are complete, so no
// task remains once every thread has called it. The second runs tasks until it finds none, and returns whether
// it ran any.
void finish_descendant_tasks(struct team_thread *thread);
bool run_ready_tasks(struct team_thread *thread);

// Like WAIT_UNTIL, for a thread at a barrier. The backoff restarts after each task.
#define RUN_TASKS_UNTIL(thread, condition)                                                                   \
  for (bool is_done_ = false; !is_done_;)                                                                    \
  SPIN_THEN_WAIT_UNTIL((is_done_ = (condition)) || (has_explicit_tasks && run_ready_tasks(thread)))

// Gives the thread's merged task a descriptor.
void materialize_task(struct team_thread *thread);

// The queue's length limit when a thread starts, and its minimum after the thread has stolen a task.
enum { INITIAL_LENGTH_LIMIT = 32 };

// Whether a new task should be passed to push_task, or else run at once.
bool should_defer_task(struct team_thread *thread);
void push_task(struct team_thread *thread, struct task *task);
// Queues a ready task. `thread` is the caller if it has just run a sibling of `task`, and otherwise null.
void enqueue_task(struct team_thread *thread, struct task *task);

// These remove a ready task from the thread's own queue, and from elsewhere in its team. They return null if
// they find none. If `ancestor` is not null, it is the thread's current task, and only its descendants are
// eligible.
struct task *pop_task(struct team_thread *thread, const struct task *ancestor);
struct task *take_foreign_task(struct team_thread *thread, const struct task *ancestor);

// Orders `task` after its earlier siblings. Returns whether it is ready; otherwise it is enqueued when it
// becomes ready.
bool register_dependences(struct team_thread *thread, struct task *task, int count,
                          const struct dependence *dependences, bool treats_mutexinoutset_as_inout);
// Must be called when a task that registered dependences completes. Returns the list of the tasks that have
// become ready.
struct task *release_dependences(struct team_thread *thread, struct task *task);

// Combines and frees the private copies of a taskgroup whose tasks are complete.
void finish_task_reductions(struct taskgroup *group);

#pragma GCC visibility pop
