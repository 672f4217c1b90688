#include "wrapper/runtime/core/ticket_locks.h"

#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/synchronization.h"

static const union ticket_lock ONE_TICKET = {.next_ticket = 1};

bool try_acquire_ticket_lock(union ticket_lock *lock) {
  union ticket_lock state = {LOAD_RELAXED(lock->bits)};
  return state.serving_ticket == state.next_ticket &&
         __atomic_compare_exchange_n(&lock->bits, &state.bits, state.bits + ONE_TICKET.bits, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

[[gnu::noinline]] void acquire_ticket_lock(union ticket_lock *lock) {
  // Each thread ahead takes at least HANDOFF_NANOSECONDS, and a pause may last twice as long as requested.
  enum { POLLING_POSITION = 3, HANDOFF_NANOSECONDS = 800, MAX_POSITION = 256 };
  // A queue would wait for each preempted thread in it.
  if (device_preempts_threads()) {
    WAIT_UNTIL(try_acquire_ticket_lock(lock));
    return;
  }
  uint32_t ticket = FETCH_ADD_RELAXED(lock->next_ticket, 1);
  for (uint32_t position; (position = ticket - LOAD_ACQUIRE(lock->serving_ticket)); count_work(WORK_PER_WAIT))
    if (position > POLLING_POSITION)
      device_pause_thread(min_size(position - POLLING_POSITION, MAX_POSITION) * HANDOFF_NANOSECONDS / 2);
}

void release_ticket_lock(union ticket_lock *lock) { device_increment_release(&lock->serving_ticket); }
