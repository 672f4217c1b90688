// A named semaphore is the host's, so that it synchronizes with other processes.
#pragma once

#include "wrapper/runtime/core/atomics.h"

#include <semaphore.h>

#pragma GCC visibility push(hidden)

// The first int of a sem_t is the count of an unnamed semaphore, or this.
enum { NAMED_SEMAPHORE = -1 };

enum semaphore_operation {
  SEMAPHORE_POST,
  SEMAPHORE_WAIT,
  SEMAPHORE_TRY_WAIT,
  SEMAPHORE_TIMED_WAIT,
  SEMAPHORE_GET_VALUE
};

// Null until the program calls sem_open. `argument` is the function's pointer argument, if it has a second one.
extern int (*use_named_semaphore)(sem_t *sem, enum semaphore_operation operation, clockid_t clock,
                                  void *argument);

static inline bool is_named_semaphore(sem_t *sem) {
  return use_named_semaphore && LOAD_RELAXED(*(int *)sem) == NAMED_SEMAPHORE;
}

#pragma GCC visibility pop
