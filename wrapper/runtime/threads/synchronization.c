// POSIX mutexes, condition variables, locks, barriers and semaphores. There is no scheduler to yield to, so
// every wait polls.
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/core/signals.h"
#include "wrapper/runtime/devices/program_features.h"
#include "wrapper/runtime/threads/cancellation.h"
#include "wrapper/runtime/threads/deadlines.h"
#include "wrapper/runtime/threads/mutexes.h"
#include "wrapper/runtime/threads/named_semaphores.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

int (*finish_robust_lock)(pthread_mutex_t *mutex), (*begin_robust_unlock)(pthread_mutex_t *mutex);
void (*abandon_robust_mutexes)(void);
int (*use_named_semaphore)(sem_t *sem, enum semaphore_operation operation, clockid_t clock, void *argument);

int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attr) {
  *mutex = (pthread_mutex_t){};
  if (attr)
    mutex->__data.__kind = (*get_mutex_attributes(mutex) = *(const struct mutex_attributes *)attr).type;
  return 0;
}

int pthread_mutex_destroy(pthread_mutex_t *mutex) {
  // glibc allows a robust mutex to be locked.
  if (begin_robust_unlock && get_mutex_attributes(mutex)->robustness) return begin_robust_unlock(mutex), 0;
  return LOAD_RELAXED(*get_mutex_owner(mutex)) ? EBUSY : 0;
}

// A single-threaded program needs no atomic operations.
int pthread_mutex_trylock(pthread_mutex_t *mutex) {
  unsigned *owner = get_mutex_owner(mutex), self = uses_threads ? get_thread_id() : 1;
  if (mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
      (uses_threads ? LOAD_RELAXED(*owner) : *owner) == self)
    return mutex->__data.__count++, 0;
  if (!(uses_threads ? try_acquire_spin_lock(owner) : !*owner && (*owner = self))) return EBUSY;
  return finish_robust_lock ? finish_robust_lock(mutex) : 0;
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
  if (mutex->__data.__kind == PTHREAD_MUTEX_ERRORCHECK && is_mutex_owner(mutex)) return EDEADLK;
  int error;
  WAIT_UNTIL((error = pthread_mutex_trylock(mutex)) != EBUSY);
  return error;
}

int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock_id, const struct timespec *abstime) {
  if (mutex->__data.__kind == PTHREAD_MUTEX_ERRORCHECK && is_mutex_owner(mutex)) return EDEADLK;
  return TRY_UNTIL(pthread_mutex_trylock(mutex), clock_id, abstime);
}

int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime) {
  return pthread_mutex_clocklock(mutex, CLOCK_REALTIME, abstime);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
  if (mutex->__data.__kind != PTHREAD_MUTEX_NORMAL && !is_mutex_owner(mutex)) return EPERM;
  int error = begin_robust_unlock ? begin_robust_unlock(mutex) : 0;
  if (error) return error;
  if (mutex->__data.__count)
    mutex->__data.__count--;
  else if (uses_threads)
    release_spin_lock(get_mutex_owner(mutex));
  else
    *get_mutex_owner(mutex) = 0;
  return 0;
}

int pthread_spin_init(pthread_spinlock_t *lock, int) { return *lock = 0; }
int pthread_spin_destroy(pthread_spinlock_t *) { return 0; }
int pthread_spin_lock(pthread_spinlock_t *lock) { return acquire_spin_lock((unsigned *)lock), 0; }
int pthread_spin_trylock(pthread_spinlock_t *lock) {
  return try_acquire_spin_lock((unsigned *)lock) ? 0 : EBUSY;
}
int pthread_spin_unlock(pthread_spinlock_t *lock) { return release_spin_lock((unsigned *)lock), 0; }

// pthread_cond_signal wakes every waiter, which POSIX allows.
struct condition {
  unsigned signal_count, waiter_count;
  clockid_t clock;
};

int pthread_cond_init(pthread_cond_t *cond, const pthread_condattr_t *attr) {
  *(struct condition *)cond =
      (struct condition){.clock = attr ? ((const struct condition_attributes *)attr)->clock : CLOCK_REALTIME};
  return 0;
}

// Threads that were woken may still be reading `cond`.
int pthread_cond_destroy(pthread_cond_t *cond) {
  WAIT_UNTIL(!LOAD_RELAXED(((struct condition *)cond)->waiter_count));
  return 0;
}

int pthread_cond_broadcast(pthread_cond_t *cond) {
  return FETCH_ADD_RELAXED(((struct condition *)cond)->signal_count, 1), 0;
}
int pthread_cond_signal(pthread_cond_t *cond) { return pthread_cond_broadcast(cond); }

static int wait_for_condition(struct condition *condition, pthread_mutex_t *mutex, uint64_t deadline) {
  unsigned initial_signal_count = LOAD_RELAXED(condition->signal_count);
  FETCH_ADD_RELAXED(condition->waiter_count, 1);
  pthread_mutex_unlock(mutex);
  int error = 0;
  WAIT_UNTIL(LOAD_RELAXED(condition->signal_count) != initial_signal_count || should_cancel_self() ||
             has_timed_out(deadline, &error));
  FETCH_ADD_RELAXED(condition->waiter_count, -1);
  int lock_error = pthread_mutex_lock(mutex);
  return finish_robust_lock && lock_error ? lock_error : error;
}

int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex) {
  return wait_for_condition((struct condition *)cond, mutex, UINT64_MAX);
}

int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock_id,
                           const struct timespec *abstime) {
  if (!is_wait_clock(clock_id) || !is_valid_time(abstime)) return EINVAL;
  return wait_for_condition((struct condition *)cond, mutex, compute_deadline(abstime, clock_id));
}

int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex, const struct timespec *abstime) {
  return pthread_cond_clockwait(cond, mutex, ((struct condition *)cond)->clock, abstime);
}

// Atomically adds `amount` if `*counter` is between `minimum` and `maximum` inclusive. Returns whether it
// did.
static bool try_add_in_range(int *counter, int amount, int minimum, int maximum) {
  for (int expected = LOAD_RELAXED(*counter); expected >= minimum && expected <= maximum;)
    if (__atomic_compare_exchange_n(counter, &expected, expected + amount, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_RELAXED))
      return true;
  return false;
}

// An rwlock holds the number of readers, or -1 for a writer.
int pthread_rwlock_init(pthread_rwlock_t *rwlock, const pthread_rwlockattr_t *) { return *(int *)rwlock = 0; }
int pthread_rwlock_destroy(pthread_rwlock_t *) { return 0; }
int pthread_rwlock_tryrdlock(pthread_rwlock_t *rwlock) {
  return try_add_in_range((int *)rwlock, 1, 0, INT32_MAX - 1) ? 0 : EBUSY;
}
int pthread_rwlock_trywrlock(pthread_rwlock_t *rwlock) {
  return try_add_in_range((int *)rwlock, -1, 0, 0) ? 0 : EBUSY;
}
int pthread_rwlock_unlock(pthread_rwlock_t *rwlock) {
  return __atomic_fetch_add((int *)rwlock, LOAD_RELAXED(*(int *)rwlock) < 0 ? 1 : -1, __ATOMIC_RELEASE), 0;
}

int pthread_rwlock_rdlock(pthread_rwlock_t *rwlock) {
  WAIT_UNTIL(!pthread_rwlock_tryrdlock(rwlock));
  return 0;
}

int pthread_rwlock_wrlock(pthread_rwlock_t *rwlock) {
  WAIT_UNTIL(!pthread_rwlock_trywrlock(rwlock));
  return 0;
}

int pthread_rwlock_clockrdlock(pthread_rwlock_t *rwlock, clockid_t clock_id, const struct timespec *abstime) {
  return TRY_UNTIL(pthread_rwlock_tryrdlock(rwlock), clock_id, abstime);
}

int pthread_rwlock_timedrdlock(pthread_rwlock_t *rwlock, const struct timespec *abstime) {
  return pthread_rwlock_clockrdlock(rwlock, CLOCK_REALTIME, abstime);
}

int pthread_rwlock_clockwrlock(pthread_rwlock_t *rwlock, clockid_t clock_id, const struct timespec *abstime) {
  return TRY_UNTIL(pthread_rwlock_trywrlock(rwlock), clock_id, abstime);
}

int pthread_rwlock_timedwrlock(pthread_rwlock_t *rwlock, const struct timespec *abstime) {
  return pthread_rwlock_clockwrlock(rwlock, CLOCK_REALTIME, abstime);
}

struct barrier {
  uint64_t arrival_count, departure_count;
  unsigned thread_count;
};

int pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *, unsigned count) {
  *(struct barrier *)barrier = (struct barrier){.thread_count = count};
  return count ? 0 : EINVAL;
}

int pthread_barrier_destroy(pthread_barrier_t *barrier) {
  const struct barrier *state = (const struct barrier *)barrier;
  WAIT_UNTIL(LOAD_RELAXED(state->departure_count) == LOAD_RELAXED(state->arrival_count));
  return 0;
}

int pthread_barrier_wait(pthread_barrier_t *barrier) {
  struct barrier *state = (struct barrier *)barrier;
  uint64_t ticket = __atomic_fetch_add(&state->arrival_count, 1, __ATOMIC_RELEASE),
           arrival_index = ticket % state->thread_count;
  WAIT_UNTIL(LOAD_RELAXED(state->arrival_count) >= ticket - arrival_index + state->thread_count);
  __atomic_fetch_add(&state->departure_count, 1, __ATOMIC_ACQ_REL);
  return arrival_index ? 0 : PTHREAD_BARRIER_SERIAL_THREAD;
}

int pthread_once(pthread_once_t *once_control, void (*init_routine)(void)) {
  enum { NOT_STARTED, RUNNING, DONE };
  if (try_add_in_range(once_control, RUNNING, NOT_STARTED, NOT_STARTED)) {
    init_routine();
    __atomic_store_n(once_control, DONE, __ATOMIC_RELEASE);
  }
  WAIT_UNTIL(__atomic_load_n(once_control, __ATOMIC_ACQUIRE) == DONE);
  return 0;
}

int sem_init(sem_t *sem, int, unsigned value) {
  return value > INT32_MAX ? (errno = EINVAL, -1) : (*(int *)sem = (int)value, 0);
}
int sem_destroy(sem_t *) { return 0; }

int sem_post(sem_t *sem) {
  if (is_named_semaphore(sem)) return use_named_semaphore(sem, SEMAPHORE_POST, 0, nullptr);
  return __atomic_fetch_add((int *)sem, 1, __ATOMIC_RELEASE), 0;
}

int sem_getvalue(sem_t *sem, int *sval) {
  if (is_named_semaphore(sem)) return use_named_semaphore(sem, SEMAPHORE_GET_VALUE, 0, sval);
  return *sval = LOAD_RELAXED(*(int *)sem), 0;
}

int sem_trywait(sem_t *sem) {
  if (is_named_semaphore(sem)) return use_named_semaphore(sem, SEMAPHORE_TRY_WAIT, 0, nullptr);
  return try_add_in_range((int *)sem, -1, 1, INT32_MAX) ? 0 : (errno = EAGAIN, -1);
}

// Returns zero, ETIMEDOUT, or EINTR if a handler has run whose outcome is among `interrupting_outcomes`.
static int wait_for_semaphore(sem_t *sem, uint64_t deadline, enum signal_outcome interrupting_outcomes) {
  int error = 0;
  BACKOFF_UNTIL(try_add_in_range((int *)sem, -1, 1, INT32_MAX) || has_timed_out(deadline, &error) ||
                (run_signal_handlers && is_poll_due(WORK_PER_WAIT) &&
                 poll_signals() & interrupting_outcomes && (error = EINTR)));
  return error;
}

int sem_wait(sem_t *sem) {
  if (is_named_semaphore(sem)) return use_named_semaphore(sem, SEMAPHORE_WAIT, 0, nullptr);
  int error = wait_for_semaphore(sem, UINT64_MAX, SIGNAL_INTERRUPTS);
  return error ? (errno = error, -1) : 0;
}

int sem_clockwait(sem_t *sem, clockid_t clock_id, const struct timespec *abstime) {
  if (!is_wait_clock(clock_id) || !is_valid_time(abstime)) return errno = EINVAL, -1;
  if (is_named_semaphore(sem))
    return use_named_semaphore(sem, SEMAPHORE_TIMED_WAIT, clock_id, (void *)abstime);
  if (try_add_in_range((int *)sem, -1, 1, INT32_MAX)) return 0;
  int error =
      wait_for_semaphore(sem, compute_deadline(abstime, clock_id), SIGNAL_INTERRUPTS | SIGNAL_RESTARTS);
  return error ? (errno = error, -1) : 0;
}

int sem_timedwait(sem_t *sem, const struct timespec *abstime) {
  return sem_clockwait(sem, CLOCK_REALTIME, abstime);
}
