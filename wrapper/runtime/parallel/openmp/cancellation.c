// The cancel and cancellation point constructs.
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/parallel/openmp/barriers.h"

int __kmpc_cancel_barrier(void) { return get_warp()->team && wait_at_team_barrier(); }

// Identifies the current worksharing construct of `kind`, which ends at the next barrier.
static uint64_t identify_construct(const struct team *team, enum cancellation_kind kind) {
  return get_barrier_generation(team) * CANCEL_TASKGROUP + kind;
}

int __kmpc_cancellationpoint(void *, int, enum cancellation_kind kind) {
  const struct team_thread *thread = get_team_thread();
  if (kind == CANCEL_TASKGROUP)
    return thread->task->taskgroup && LOAD_RELAXED(thread->task->taskgroup->is_cancelled);
  if (kind == CANCEL_PARALLEL) return LOAD_RELAXED(thread->team->cancelled_construct);
  return LOAD_RELAXED(thread->team->cancelled_worksharing) == identify_construct(thread->team, kind);
}

int __kmpc_cancel(void *, int, enum cancellation_kind kind) {
  struct team_thread *thread = get_team_thread();
  if (!launch_parameters.openmp.cancellation) return false;
  if (kind == CANCEL_PARALLEL) {
    STORE_RELAXED(thread->team->cancelled_construct, kind);
    cancel_barriers(thread->team);
  } else if (kind != CANCEL_TASKGROUP) {
    STORE_RELAXED(thread->team->cancelled_worksharing, identify_construct(thread->team, kind));
  } else if (thread->task->taskgroup) {
    STORE_RELAXED(thread->task->taskgroup->is_cancelled, true);
  }
  return true;
}
