// A mutex in shared memory that the kernel releases when its owner execs or terminates. Unlike a pipe, it needs no
// descriptor, which the program could close.
#pragma once

#include <pthread.h>

static inline void initialize_process_mutex(pthread_mutex_t *mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
}
