// The representation of a mutex, and of the attributes of mutexes and condition variables.
#pragma once

#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/concurrency.h"

#include <pthread.h>

#pragma GCC visibility push(hidden)

struct mutex_attributes {
  uint8_t type, protocol, priority_ceiling, process_shared : 1, robustness : 1;
};
static_assert(sizeof(struct mutex_attributes) == sizeof(pthread_mutexattr_t));

struct condition_attributes {
  uint8_t clock, process_shared;
};

// A static initializer sets only `__kind`, so the type is read from that.
static inline struct mutex_attributes *get_mutex_attributes(pthread_mutex_t *mutex) {
  return (struct mutex_attributes *)&mutex->__data.__nusers;
}

static inline unsigned *get_mutex_owner(pthread_mutex_t *mutex) { return (unsigned *)&mutex->__data.__lock; }

static inline bool is_mutex_owner(pthread_mutex_t *mutex) {
  return uses_threads ? LOAD_RELAXED(*get_mutex_owner(mutex)) == get_thread_id() : *get_mutex_owner(mutex);
}

// These are null until the program asks for a robust mutex. The first two follow the acquisition and precede the
// release of any mutex, and return an error number. The third is called by a thread that terminates.
extern int (*finish_robust_lock)(pthread_mutex_t *mutex), (*begin_robust_unlock)(pthread_mutex_t *mutex);
extern void (*abandon_robust_mutexes)(void);
void enable_robust_mutexes(void);

#pragma GCC visibility pop
