// The per-thread state that is too large for `struct thread`.
#pragma once

#include "wrapper/runtime/core/float_environment.h"

#pragma GCC visibility push(hidden)

enum { MAX_KEYS = 128 };

// The state of one program thread.
struct thread_context {
  unsigned thread_index;       // Identifies the thread to the host.
  unsigned cancellation_flags; // Unless it has a `posix_thread`.
  char *thread_locals;
  struct stack_segment *stack_segments; // Null unless its software stack grows on demand.
  struct posix_thread *posix_thread;
  void *cleanup_stack;  // The innermost pthread_cleanup_push buffer.
  void *exit_value;     // The argument of pthread_exit, while cleanup handlers run.
  void *blocked_stream; // The FILE that its current cancellation point locks, and the lock's depth before.
  unsigned stream_lock_depth, cancelled_output_count;
  struct float_environment float_environment;
  struct thread_pool *thread_pools;  // Those that no active team of this thread uses, outermost first.
  struct coroutine *coroutine;       // The makecontext stack that it runs on, or null.
  struct fork_request *fork_request; // Null unless fork is suspending the thread.
  struct thread_context *next_unused;
  struct {
    void *value;
    unsigned generation;
  } keys[MAX_KEYS];
};

struct thread_context *get_thread_context(void);

// Resets the calling warp's state, for a program thread that is in no OpenMP team.
void initialize_warp(void);

#pragma GCC visibility pop
