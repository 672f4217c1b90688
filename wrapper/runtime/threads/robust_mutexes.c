// Robust mutexes, which a thread releases when it terminates.
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/threads/mutexes.h"

#include <errno.h>
#include <stdlib.h>

// The list is not stored in the mutexes, because programs initialize a locked mutex again.
static struct locked_mutex {
  struct locked_mutex *next;
  pthread_mutex_t *mutex;
  unsigned owner;
} *locked_mutexes;
static unsigned list_lock;

// Zero, EOWNERDEAD or ENOTRECOVERABLE. The mutex itself guards it.
static int *get_mutex_state(pthread_mutex_t *mutex) { return &mutex->__data.__owner; }

// Requires list_lock.
static void remove_record(struct locked_mutex **link) {
  struct locked_mutex *record = *link;
  *link = record->next;
  free(record);
}

static void forget_mutex(const pthread_mutex_t *mutex) {
  acquire_spin_lock(&list_lock);
  struct locked_mutex **link = &locked_mutexes;
  while (*link && (*link)->mutex != mutex) link = &(*link)->next;
  if (*link) remove_record(link);
  release_spin_lock(&list_lock);
}

static int record_lock(pthread_mutex_t *mutex) {
  if (!get_mutex_attributes(mutex)->robustness) return 0;
  forget_mutex(mutex);
  bool is_recoverable = *get_mutex_state(mutex) != ENOTRECOVERABLE;
  struct locked_mutex *record = is_recoverable ? malloc(sizeof *record) : nullptr;
  if (!record) return release_spin_lock(get_mutex_owner(mutex)), is_recoverable ? EAGAIN : ENOTRECOVERABLE;
  acquire_spin_lock(&list_lock);
  *record = (struct locked_mutex){locked_mutexes, mutex, get_thread_id()};
  locked_mutexes = record;
  release_spin_lock(&list_lock);
  return *get_mutex_state(mutex);
}

static int record_unlock(pthread_mutex_t *mutex) {
  if (!get_mutex_attributes(mutex)->robustness || mutex->__data.__count) return 0;
  if (!is_mutex_owner(mutex)) return EPERM;
  if (*get_mutex_state(mutex)) *get_mutex_state(mutex) = ENOTRECOVERABLE;
  forget_mutex(mutex);
  return 0;
}

static void release_owned_mutexes(void) {
  acquire_spin_lock(&list_lock);
  for (struct locked_mutex **link = &locked_mutexes; *link;) {
    if ((*link)->owner != get_thread_id()) {
      link = &(*link)->next;
      continue;
    }
    pthread_mutex_t *mutex = (*link)->mutex;
    remove_record(link);
    if (!get_mutex_attributes(mutex)->robustness || !is_mutex_owner(mutex)) continue;
    *get_mutex_state(mutex) = EOWNERDEAD;
    mutex->__data.__count = 0;
    release_spin_lock(get_mutex_owner(mutex));
  }
  release_spin_lock(&list_lock);
}

void enable_robust_mutexes(void) {
  finish_robust_lock = record_lock;
  begin_robust_unlock = record_unlock;
  abandon_robust_mutexes = release_owned_mutexes;
}

int pthread_mutex_consistent(pthread_mutex_t *mutex) {
  return *get_mutex_state(mutex) == EOWNERDEAD ? *get_mutex_state(mutex) = 0 : EINVAL;
}
