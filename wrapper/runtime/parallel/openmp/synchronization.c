// The single, masked, flush and critical constructs, and the copyprivate clause.
#include "wrapper/runtime/core/ticket_locks.h"
#include "wrapper/runtime/parallel/openmp/barriers.h"

[[gnu::always_inline]] int __kmpc_single(void) { return get_team_rank() == 0; }
int __kmpc_master(void) { return get_team_rank() == 0; }
int __kmpc_masked(void *, int, int filter) { return (int)get_team_rank() == filter; }
void __kmpc_end_single(void) {}
void __kmpc_end_master(void) {}
void __kmpc_end_masked(void) {}

void __kmpc_flush(void) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

void __kmpc_critical(void *, int, union ticket_lock *lock) { acquire_ticket_lock(lock); }
void __kmpc_critical_with_hint(void *, int, union ticket_lock *lock) { acquire_ticket_lock(lock); }
void __kmpc_end_critical(void *, int, union ticket_lock *lock) { release_ticket_lock(lock); }

[[gnu::always_inline]] void __kmpc_copyprivate(void *, int, size_t, void *private_data,
                                               void (*copy_function)(void *destination, void *source),
                                               int is_source) {
  struct team_thread *thread = get_team_thread();
  if (thread->team->size == 1) return;
  if (is_source) thread->team->slots[0] = private_data;
  wait_at_team_barrier();
  if (!is_source) copy_function(private_data, thread->team->slots[0]);
  wait_at_team_barrier();
}
