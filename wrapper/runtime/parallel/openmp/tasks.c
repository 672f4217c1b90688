// Explicit tasks: their creation and completion, and the constructs that wait for them.
//
// A task that runs at once and leaves no incomplete descendant is never counted in its parent, so it needs no
// atomic operation or fence. Every task stays on the thread that starts it, even if it is untied.
#include "wrapper/runtime/parallel/openmp/tasks.h"

#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/memory.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/parallel/openmp/task_pool.h"

#include <omp.h>
#include <stdlib.h>

enum {
  TASK_FINAL = 2, // As in Clang's flags.
  TASK_EXPLICIT = 1 << 16,
  TASK_COUNTED = 1 << 17,          // It is included in its parent's child count.
  TASK_COUNTED_IN_GROUP = 1 << 18, // And in its taskgroup's.
  TASK_DETACHED = 1 << 19,
};
enum {
  TASK_HEADER_BYTES =
      __builtin_align_up(sizeof(struct task_block) + sizeof(struct task), TASK_BLOCK_ALIGNMENT) -
      sizeof(struct task_block)
};

static struct task *get_task(struct kmp_task *kmp_task) {
  return (struct task *)((char *)kmp_task - TASK_HEADER_BYTES);
}
static struct kmp_task *get_kmp_task(struct task *task) {
  return (struct kmp_task *)((char *)task + TASK_HEADER_BYTES);
}

static struct task *create_task(struct team_thread *thread, int flags, size_t size) {
  struct task *task = allocate_task_block(thread, size), *parent = thread->task;
  *task = (struct task){parent,
                        parent->taskgroup,
                        .icvs = parent->icvs,
                        .team = thread->team,
                        .flags = ((flags | parent->flags) & TASK_FINAL) | TASK_EXPLICIT,
                        .depth = parent->depth + 1,
                        .allocation_size = size};
  return task;
}

// Not inlined, because the linker derives has_explicit_tasks from its presence.
[[gnu::noinline]] struct kmp_task *__kmpc_omp_task_alloc(void *, int, int flags, size_t kmp_task_size,
                                                         size_t shareds_size,
                                                         int (*routine)(int, struct kmp_task *)) {
  kmp_task_size = __builtin_align_up(kmp_task_size, 16);
  struct kmp_task *kmp_task =
      get_kmp_task(create_task(get_team_thread(), flags, TASK_HEADER_BYTES + kmp_task_size + shareds_size));
  *kmp_task = (struct kmp_task){(char *)kmp_task + kmp_task_size, routine};
  return kmp_task;
}

struct kmp_task *__kmpc_omp_target_task_alloc(void *location, int gtid, int flags, size_t kmp_task_size,
                                              size_t shareds_size, int (*routine)(int, struct kmp_task *)) {
  return __kmpc_omp_task_alloc(location, gtid, flags, kmp_task_size, shareds_size, routine);
}

// Only the thread that runs the parent may call this. A taskgroup counts only the children of its owner, since
// each is released after its descendants.
static void count_task(struct task *task) {
  task->flags |= TASK_COUNTED;
  task->parent->local_child_count += INCOMPLETE_CHILD + UNRELEASED_CHILD;
  if (!task->taskgroup || task->taskgroup->owner != task->parent) return;
  task->flags |= TASK_COUNTED_IN_GROUP;
  FETCH_ADD_RELAXED(task->taskgroup->unreleased_count, 1);
}

// Returns whether the sum is zero, in which case the caller must release `task`. The shared count is negative
// from the first stolen child's completion until the task adds its local count to it, so only one caller does.
static bool add_to_shared_count(struct task *task, uint64_t addend) {
  if (device_fetch_add_release(&task->shared_child_count, addend) + addend) return false;
  return !LOAD_ACQUIRE(task->shared_child_count);
}

// `has_run_body` is false if `thread` has only fulfilled the event of `task`.
[[gnu::noinline]] static void complete_task(struct team_thread *thread, struct task *task,
                                            bool has_run_body) {
  if (!(task->flags & TASK_COUNTED)) count_task(task);
  if (task->flags & TASK_DETACHED && __atomic_sub_fetch(&task->pending_completion_count, 1, __ATOMIC_ACQ_REL))
    return;
  for (struct task *ready = task->dependences ? release_dependences(thread, task) : nullptr, *next; ready;
       ready = next) {
    next = ready->next;
    enqueue_task(has_run_body ? thread : nullptr, ready);
  }
  struct task *parent = task->parent;
  bool is_released = !task->local_child_count || add_to_shared_count(task, task->local_child_count);
  for (uint64_t decrement = INCOMPLETE_CHILD;; decrement = 0, is_released = true) {
    if (is_released) {
      struct taskgroup *group = task->flags & TASK_COUNTED_IN_GROUP ? task->taskgroup : nullptr;
      free_task_block(thread, task);
      if (group) device_fetch_add_release(&group->unreleased_count, -1);
      decrement += UNRELEASED_CHILD;
    }
    if (parent == thread->task) {
      parent->local_child_count -= decrement;
      return;
    }
    if (!add_to_shared_count(parent, -decrement)) return;
    task = parent;
    parent = task->parent;
  }
}

static void enter_task(struct team_thread *thread, struct task *task) {
  task->first_slot = thread->scheduler.tail;
  thread->task = task;
}

// Calls get_team_thread, which invalidates what is cached about the ICVs of `task`.
static void leave_task(struct task *task, struct task *suspended_task) {
  struct team_thread *thread = get_team_thread();
  thread->task = suspended_task;
  if (task->flags & TASK_COUNTED || task->local_child_count)
    complete_task(thread, task, true);
  else
    free_task_block(thread, task);
}

// A merged task runs at once, and gets a descriptor only if it calls get_team_thread. Until then it has no children
// and has changed no ICV, so its descendants need not know of it.
[[gnu::always_inline]] bool can_merge_task(int flags) {
  struct team_thread *thread = get_warp()->team_thread;
  if (!thread || launch_parameters.openmp.cancellation) return false;
  if (thread->task->flags & TASK_FINAL) return true;
  return !(flags & TASK_FINAL) &&
         (thread->scheduler.pool ? !should_defer_task(thread) : thread->team->size == 1);
}

[[gnu::always_inline]] bool begin_merged_task(void) {
  struct task_scheduler *scheduler = &get_warp()->team_thread->scheduler;
  bool was_merged = scheduler->is_task_merged;
  scheduler->is_task_merged = true;
  return was_merged;
}

[[gnu::noinline]] void materialize_task(struct team_thread *thread) {
  thread->scheduler.is_task_merged = false;
  enter_task(thread, create_task(thread, 0, TASK_HEADER_BYTES));
}

[[gnu::noinline]] static void leave_materialized_task(struct task *task) { leave_task(task, task->parent); }

[[gnu::always_inline]] void end_merged_task(bool was_merged) {
  struct team_thread *thread = get_warp()->team_thread;
  if (!thread->scheduler.is_task_merged) leave_materialized_task(thread->task);
  thread->scheduler.is_task_merged = was_merged;
}

static bool is_task_cancelled(const struct task *task) {
  if (!launch_parameters.openmp.cancellation) return false;
  return (task->taskgroup && LOAD_RELAXED(task->taskgroup->is_cancelled)) ||
         LOAD_RELAXED(task->team->cancelled_construct) == CANCEL_PARALLEL;
}

[[gnu::always_inline]] static void run_task(struct team_thread *thread, struct task *task) {
  struct task *suspended_task = thread->task;
  enter_task(get_team_thread(), task);
  // The task of a taskwait with dependences has no routine.
  if (get_kmp_task(task)->routine && !is_task_cancelled(task))
    get_kmp_task(task)->routine(0, get_kmp_task(task));
  leave_task(task, suspended_task);
}

// Returns whether it found a task. OpenMP lets a thread at a barrier run any task, but a thread that has
// suspended a task only that task's descendants.
[[gnu::noinline]] static bool run_ready_task(struct team_thread *thread, bool is_at_barrier) {
  const struct task *ancestor = is_at_barrier ? nullptr : thread->task;
  struct task *task = pop_task(thread, ancestor);
  bool uses_budget = !task && ancestor && thread->scheduler.unconstrained_steal_budget;
  if (!task) task = take_foreign_task(thread, uses_budget ? nullptr : ancestor);
  if (!task) return false;
  thread->scheduler.unconstrained_steal_budget -= uses_budget;
  run_task(thread, task);
  thread->scheduler.unconstrained_steal_budget += uses_budget;
  // The implicit task's descendants are complete when it leaves the barrier, so none is in an earlier slot.
  if (is_at_barrier) thread->task->first_slot = thread->scheduler.tail;
  return true;
}

bool run_ready_tasks(struct team_thread *thread) {
  bool has_run_task = false;
  while (run_ready_task(thread, true)) has_run_task = true;
  return has_run_task;
}

// The budget bounds the stack depth.
void allow_unconstrained_stealing(void) { get_team_thread()->scheduler.unconstrained_steal_budget = 8; }

static void start_ready_task(struct task *task, bool is_undeferred) {
  struct team_thread *thread = get_team_thread();
  if (is_undeferred || task->parent->flags & TASK_FINAL || !should_defer_task(thread))
    return run_task(thread, task);
  if (!(task->flags & TASK_COUNTED)) count_task(task);
  push_task(thread, task);
}

int __kmpc_omp_task(void *, int, struct kmp_task *kmp_task) {
  // An untied task resubmits itself at each scheduling point, unless the pass "task-calls" has removed that.
  if (get_task(kmp_task) == get_team_thread()->task) return kmp_task->routine(0, kmp_task);
  start_ready_task(get_task(kmp_task), false);
  return 0;
}

// Runs tasks until `*count + *offset` has none of the bits of `mask`. Other threads may modify `*count`.
[[gnu::always_inline]] static void wait_for_count(struct team_thread *thread, const uint64_t *count,
                                                  const uint64_t *offset, uint64_t mask, bool is_at_barrier) {
  // Reads `*offset` first, because that avoids the slower load if no child was stolen.
  for (bool is_done = false; !is_done;)
    WAIT_UNTIL(
        (is_done = (offset && !*offset) || !((LOAD_RELAXED(*count) + (offset ? *offset : 0)) & mask)) ||
        run_ready_task(thread, is_at_barrier));
  if (!offset || *offset) (void)LOAD_ACQUIRE(*count);
}

[[gnu::noinline]] static void wait_for_children(struct team_thread *thread, bool is_at_barrier) {
  struct task *task = thread->task;
  wait_for_count(thread, &task->shared_child_count, &task->local_child_count,
                 is_at_barrier ? UINT64_MAX : UNRELEASED_CHILD - 1, is_at_barrier);
  // With no unreleased child, no other thread accesses the count. Clearing it restores the fast paths.
  if (task->local_child_count && !(task->local_child_count + LOAD_ACQUIRE(task->shared_child_count))) {
    STORE_RELAXED(task->shared_child_count, 0);
    task->local_child_count = 0;
  }
}

void finish_descendant_tasks(struct team_thread *thread) {
  if (thread->task->local_child_count) wait_for_children(thread, true);
}

[[gnu::always_inline]] int __kmpc_omp_taskwait(void) {
  struct team_thread *thread = get_warp()->team_thread;
  if (thread && !thread->scheduler.is_task_merged && thread->task->local_child_count)
    wait_for_children(thread, false);
  return 0;
}

// Outside a parallel region, no barrier runs the tasks that an event has released.
static void run_remaining_tasks(void) { run_ready_tasks(get_team_thread()); }

static void start_dependent_task(struct task *task, int count, const struct dependence *dependences,
                                 bool is_blocking) {
  static bool runs_tasks_at_exit;
  bool is_outside_region = !task->team->level;
  if (!(task->flags & TASK_COUNTED)) count_task(task);
  if (register_dependences(get_team_thread(), task, count, dependences, is_blocking))
    start_ready_task(task, is_blocking);
  else if (is_outside_region && !__atomic_exchange_n(&runs_tasks_at_exit, true, __ATOMIC_RELAXED))
    atexit(run_remaining_tasks);
}

int __kmpc_omp_task_with_deps(void *, int, struct kmp_task *kmp_task, int count,
                              const struct dependence *dependences) {
  start_dependent_task(get_task(kmp_task), count, dependences, false);
  return 0;
}

// Also precedes an undeferred task, which must exclude the other tasks of a mutexinoutset while it runs.
void __kmpc_omp_taskwait_deps_51(void *location, int gtid, int count, const struct dependence *dependences,
                                 int, void *, int is_nowait) {
  if (!count || !get_team_thread()->task->local_child_count) return;
  if (!is_nowait) __kmpc_taskgroup();
  start_dependent_task(
      get_task(__kmpc_omp_task_alloc(location, gtid, 0, sizeof(struct kmp_task), 0, nullptr)), count,
      dependences, !is_nowait);
  if (!is_nowait) __kmpc_end_taskgroup();
}

void __kmpc_omp_task_begin_if0(void *, int, struct kmp_task *kmp_task) {
  enter_task(get_team_thread(), get_task(kmp_task));
}

void __kmpc_omp_task_complete_if0(void *, int, struct kmp_task *kmp_task) {
  leave_task(get_task(kmp_task), get_task(kmp_task)->parent);
}

int __kmpc_omp_taskyield(void) { return run_ready_task(get_team_thread(), false), 0; }
int __kmpc_omp_reg_task_with_affinity(void) { return 0; }

struct task *__kmpc_task_allow_completion_event(void *, int, struct kmp_task *kmp_task) {
  struct task *task = get_task(kmp_task);
  task->flags |= TASK_DETACHED;
  task->pending_completion_count = 2;
  count_task(task);
  return task;
}

void omp_fulfill_event(omp_event_handle_t event) {
  complete_task(get_team_thread(), (struct task *)event, false);
}
int omp_in_final(void) { return !!(get_team_thread()->task->flags & TASK_FINAL); }
int omp_in_explicit_task(void) { return !!(get_team_thread()->task->flags & TASK_EXPLICIT); }

void __kmpc_taskgroup(void) {
  struct team_thread *thread = get_team_thread();
  struct taskgroup *group = allocate_task_block(thread, sizeof *group);
  *group = (struct taskgroup){thread->task->taskgroup, thread->task};
  thread->task->taskgroup = group;
}

void __kmpc_end_taskgroup(void) {
  struct team_thread *thread = get_team_thread();
  struct taskgroup *group = thread->task->taskgroup;
  wait_for_count(thread, &group->unreleased_count, nullptr, UINT64_MAX, false);
  finish_task_reductions(group);
  thread->task->taskgroup = group->outer;
  free_task_block(thread, group);
}

// Distributes the iterations among copies of `template_task`, which itself never runs.
void __kmpc_taskloop_5(void *, int, struct kmp_task *template_task, int is_deferred, uint64_t *lower,
                       uint64_t *upper, int64_t, int nogroup, int schedule, uint64_t schedule_value,
                       int is_strict,
                       void (*duplicate_task)(struct kmp_task *destination, struct kmp_task *source,
                                              int is_last)) {
  enum { TASKLOOP_DEFAULT, TASKLOOP_GRAINSIZE, TASKLOOP_NUM_TASKS };
  if (!nogroup) __kmpc_taskgroup();
  uint64_t trip_count = *upper - *lower + 1;
  if (schedule == TASKLOOP_DEFAULT || !schedule_value)
    schedule_value = schedule == TASKLOOP_GRAINSIZE ? 1 : 4 * get_team_size();
  uint64_t task_count = schedule != TASKLOOP_GRAINSIZE ? min_size(schedule_value, trip_count)
                        : is_strict                    ? (trip_count + schedule_value - 1) / schedule_value
                        : trip_count < schedule_value  ? !!trip_count
                                                       : trip_count / schedule_value;
  for (uint64_t i = 0, first_iteration = *lower; i < task_count; i++) {
    uint64_t iteration_count = schedule == TASKLOOP_GRAINSIZE && is_strict
                                   ? min_size(schedule_value, *upper + 1 - first_iteration)
                                   : trip_count / task_count + (i < trip_count % task_count);
    struct task *task = create_task(get_team_thread(), get_task(template_task)->flags,
                                    get_task(template_task)->allocation_size);
    struct kmp_task *kmp_task = get_kmp_task(task);
    ptrdiff_t offset = (char *)kmp_task - (char *)template_task;
    copy_memory(kmp_task, template_task, task->allocation_size - TASK_HEADER_BYTES);
    kmp_task->shareds = (char *)kmp_task->shareds + offset;
    *(uint64_t *)((char *)lower + offset) = first_iteration;
    *(uint64_t *)((char *)upper + offset) = (first_iteration += iteration_count) - 1;
    if (duplicate_task) duplicate_task(kmp_task, template_task, i == task_count - 1);
    start_ready_task(task, !is_deferred);
  }
  free_task_block(get_team_thread(), get_task(template_task));
  if (!nogroup) __kmpc_end_taskgroup();
}

void __kmpc_taskloop(void *location, int gtid, struct kmp_task *template_task, int is_deferred,
                     uint64_t *lower, uint64_t *upper, int64_t step, int nogroup, int schedule,
                     uint64_t schedule_value,
                     void (*duplicate_task)(struct kmp_task *, struct kmp_task *, int)) {
  __kmpc_taskloop_5(location, gtid, template_task, is_deferred, lower, upper, step, nogroup, schedule,
                    schedule_value, false, duplicate_task);
}
