// The objects behind pthread_t and pthread_attr_t.
#pragma once

#include "wrapper/runtime/core/atomics.h"

#include <pthread.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum { FINISHED = 1, DETACHED = 2 };

// A pthread_t points to this or to a thread_context, so both start with the same two members.
struct posix_thread {
  unsigned thread_index; // MAX_PROGRAM_THREADS after termination.
  unsigned cancellation_flags;
  void *(*start_routine)(void *);
  void *value; // The argument of start_routine, and later its result.
  struct worker *worker;
  struct thread_context *context;
  unsigned state_flags;
};

static inline unsigned get_posix_thread_index(pthread_t thread) { return LOAD_RELAXED(*(unsigned *)thread); }

struct thread_attributes {
  size_t stack_size;
  int detach_state;
  uint8_t inherit_scheduler, policy, priority;
  void *stack_address;
  size_t guard_size;
  cpu_set_t *affinity; // Null, or affinity_size bytes on the heap.
  size_t affinity_size;
};
static_assert(sizeof(struct thread_attributes) <= sizeof(pthread_attr_t));

// Gives the host thread of a new thread its name, affinity and scheduling policy, and returns an error number. Null
// until the program sets one of those.
extern int (*configure_thread)(unsigned thread_index, const struct thread_attributes *attributes);
void enable_thread_configuration(void);

#pragma GCC visibility pop
