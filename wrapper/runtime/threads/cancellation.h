// The cancellation state of a thread.
#pragma once

#include "wrapper/runtime/core/atomics.h"

#include <pthread.h>

#pragma GCC visibility push(hidden)

// Whether the program can call pthread_cancel. The linker defines it.
extern const bool can_cancel;

enum cancellation_flag {
  CANCEL_DISABLED = 1,
  CANCEL_ASYNCHRONOUS = 2,
  CANCEL_IN_POINT = 4, // The thread is in a cancellation point that may block.
  CANCEL_REQUESTED = 8,
  CANCEL_SIGNALED = 16, // CANCELLATION_SIGNAL has been sent, and its handler has not run yet.
  CANCEL_EXITING = 32,
  CANCEL_HAS_HANDLER = 64,
};

// The flags are the second member of both structures that a pthread_t can point to.
static inline unsigned *get_cancellation_flags(pthread_t thread) { return (unsigned *)thread + 1; }

static inline bool is_cancellation_due(unsigned flags) {
  return (flags & (CANCEL_REQUESTED | CANCEL_DISABLED | CANCEL_EXITING)) == CANCEL_REQUESTED;
}

static inline bool should_cancel_self(void) {
  return can_cancel && is_cancellation_due(LOAD_RELAXED(*get_cancellation_flags(pthread_self())));
}

// A thread that has begun to exit ignores requests.
static inline void end_cancellability(void) {
  if (can_cancel) __atomic_fetch_or(get_cancellation_flags(pthread_self()), CANCEL_EXITING, __ATOMIC_RELAXED);
}

#pragma GCC visibility pop
