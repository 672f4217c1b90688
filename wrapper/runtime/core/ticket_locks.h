// Locks for the program's critical sections, which many threads may enter at once. Only the next owner polls
// often, and it needs no atomic operation to take over. All zeros is an unlocked lock.
#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden)

union [[gnu::may_alias]] ticket_lock {
  uint64_t bits;
  struct {
    uint32_t serving_ticket, next_ticket;
  };
};

bool try_acquire_ticket_lock(union ticket_lock *lock);
void acquire_ticket_lock(union ticket_lock *lock);
void release_ticket_lock(union ticket_lock *lock);

#pragma GCC visibility pop
