#include "wrapper/runtime/threads/futex.h"

#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/libc/unsupported_calls.h"
#include "wrapper/runtime/threads/deadlines.h"

#include <linux/futex.h>
#include <stdlib.h>

// On the heap, because a signal handler may leave the wait by longjmp.
struct waiter {
  struct waiter *next;
  uint32_t *address; // Null once it is woken.
  uint32_t bitset;
};

// In order of arrival.
static struct waiter *waiters;
static unsigned waiter_lock;

// Returns the link to `waiter`, which may be null. Requires waiter_lock.
static struct waiter **find_link(const struct waiter *waiter) {
  struct waiter **link = &waiters;
  while (*link != waiter) link = &(*link)->next;
  return link;
}

static int wait_on_address(uint32_t *address, uint32_t expected, uint32_t bitset, uint64_t deadline) {
  struct waiter *waiter = malloc(sizeof *waiter);
  if (!waiter) return -1;
  *waiter = (struct waiter){nullptr, address, bitset};
  acquire_spin_lock(&waiter_lock);
  int error = __atomic_load_n(address, __ATOMIC_SEQ_CST) == expected ? 0 : EAGAIN;
  if (!error) *find_link(nullptr) = waiter;
  release_spin_lock(&waiter_lock);
  if (!error) {
    error = WAIT_INTERRUPTIBLY(!LOAD_RELAXED(waiter->address), deadline,
                               SIGNAL_INTERRUPTS | (deadline == UINT64_MAX ? 0 : SIGNAL_RESTARTS));
    acquire_spin_lock(&waiter_lock);
    *find_link(waiter) = waiter->next;
    if (!waiter->address) error = 0;
    release_spin_lock(&waiter_lock);
  }
  free(waiter);
  return error ? errno = error, -1 : 0;
}

// Wakes `wake_count` waiters, and moves `move_count` more to `destination`. `expected` may be null.
static int wake_waiters(uint32_t *address, const uint32_t *expected, uint32_t bitset, int wake_count,
                        long move_count, uint32_t *destination) {
  acquire_spin_lock(&waiter_lock);
  bool is_expected = !expected || LOAD_RELAXED(*address) == *expected;
  int count = 0;
  for (struct waiter *waiter = waiters; is_expected && waiter && count < wake_count + move_count;
       waiter = waiter->next)
    if (waiter->address == address && waiter->bitset & bitset)
      STORE_RELAXED(waiter->address, count++ < wake_count ? nullptr : destination);
  release_spin_lock(&waiter_lock);
  return is_expected ? count : (errno = EAGAIN, -1);
}

long perform_futex_operation(uint32_t *address, int operation, uint32_t value, const void *timeout,
                             uint32_t *second_address, uint32_t third_value) {
  int command = operation & FUTEX_CMD_MASK;
  bool has_bitset = command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET;
  uint32_t bitset = has_bitset ? third_value : FUTEX_BITSET_MATCH_ANY;
  if (!bitset || (uint64_t)address % sizeof *address) return errno = EINVAL, -1;
  const struct timespec *time = timeout;
  switch (command) {
  case FUTEX_WAIT:
  case FUTEX_WAIT_BITSET:
    if (time && (time->tv_sec < 0 || !is_valid_time(time))) return errno = EINVAL, -1;
    return wait_on_address(
        address, value, bitset,
        !time ? UINT64_MAX
        : has_bitset
            ? compute_deadline(time, operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC)
            : compute_relative_deadline(time));
  case FUTEX_WAKE:
  case FUTEX_WAKE_BITSET:
    return wake_waiters(address, nullptr, bitset, (int)value > 0 ? (int)value : 1, 0, nullptr);
  case FUTEX_REQUEUE:
  case FUTEX_CMP_REQUEUE:
    return wake_waiters(address, command == FUTEX_CMP_REQUEUE ? &third_value : nullptr, bitset, (int)value,
                        (int)(uint64_t)timeout, second_address);
  default:
    return FAIL_UNSUPPORTED_CALL(ENOSYS, "futex",
                                 "operation %d is not implemented; waits, wakes and requeues are", command);
  }
}
