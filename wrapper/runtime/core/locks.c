#include "wrapper/runtime/core/locks.h"

#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/devices/synchronization.h"

bool try_acquire_spin_lock(unsigned *owner) {
  unsigned expected_owner = 0;
  if (LOAD_RELAXED(*owner) || !__atomic_compare_exchange_n(owner, &expected_owner, get_thread_id(), false,
                                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    return false;
  // On a GPU this costs less than a fence.
  return LOAD_ACQUIRE(*owner);
}

[[gnu::noinline]] void acquire_spin_lock(unsigned *owner) { WAIT_UNTIL(try_acquire_spin_lock(owner)); }

void release_spin_lock(unsigned *owner) {
  device_fence();
  STORE_RELAXED(*owner, 0);
}

[[gnu::noinline]] void acquire_recursive_lock(struct lock *lock) {
  if (LOAD_RELAXED(lock->owner) != get_thread_id()) BACKOFF_UNTIL(try_acquire_spin_lock(&lock->owner));
  lock->depth++;
}

// The caller does not own `lock` if concurrent threads started after its acquire_if_concurrent.
[[gnu::noinline]] void release_recursive_lock(struct lock *lock) {
  if (LOAD_RELAXED(lock->owner) == get_thread_id() && !--lock->depth) release_spin_lock(&lock->owner);
}
