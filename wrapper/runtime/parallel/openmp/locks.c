// The simple and nestable lock routines.
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/ticket_locks.h"
#include "wrapper/runtime/parallel/openmp/team.h"

#include <omp.h>

void omp_init_lock(omp_lock_t *lock) { *lock = (omp_lock_t){}; }
void omp_init_lock_with_hint(omp_lock_t *lock, omp_sync_hint_t) { omp_init_lock(lock); }
void omp_destroy_lock(omp_lock_t *) {}
void omp_set_lock(omp_lock_t *lock) { acquire_ticket_lock((union ticket_lock *)lock); }
int omp_test_lock(omp_lock_t *lock) { return try_acquire_ticket_lock((union ticket_lock *)lock); }
void omp_unset_lock(omp_lock_t *lock) { release_ticket_lock((union ticket_lock *)lock); }

// A nestable lock is owned by a task, not a thread. The task's ID is derived from its address.
static unsigned get_task_id(void) { return (unsigned)((uint64_t)get_team_thread()->task >> 3) | 1u << 31; }

void omp_init_nest_lock(omp_nest_lock_t *lock) { *lock = (omp_nest_lock_t){}; }
void omp_init_nest_lock_with_hint(omp_nest_lock_t *lock, omp_sync_hint_t) { omp_init_nest_lock(lock); }
void omp_destroy_nest_lock(omp_nest_lock_t *) {}

int omp_test_nest_lock(omp_nest_lock_t *lock) {
  struct lock *state = (struct lock *)lock;
  if (LOAD_RELAXED(state->owner) != get_task_id()) {
    if (!try_acquire_spin_lock(&state->owner)) return 0;
    STORE_RELAXED(state->owner, get_task_id());
  }
  return (int)++state->depth;
}

void omp_set_nest_lock(omp_nest_lock_t *lock) { WAIT_UNTIL(omp_test_nest_lock(lock)); }

void omp_unset_nest_lock(omp_nest_lock_t *lock) {
  struct lock *state = (struct lock *)lock;
  if (!--state->depth) release_spin_lock(&state->owner);
}
