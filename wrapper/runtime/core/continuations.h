// Continuations: calls that can be suspended, and resumed later by any device thread.
//
// Registers and hardware stacks cannot be captured. So suspend_continuation makes each of its callers push its live
// values on the software stack and return, and resuming calls the same functions again, which pop them. See
// plugins/lowering/continuations.c.
#pragma once

#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/devices/state.h"

#pragma GCC visibility push(hidden)

// Whether the program can suspend a continuation. The linker defines it.
extern const bool has_continuations;

struct continuation {
  void (*function)(void *);
  void *argument;
  char *stack_pointer, *stack_limit; // Of its own software stack.
  bool is_suspended;
};

// The values of the thread's `jump_target` while its frames are saved, and while they are restored.
#define SUSPENDING ((const struct jump_buffer *)1)
#define RESUMING ((const struct jump_buffer *)2)

// Allocates a record while the thread is suspending. The report of an overflow must not mistake that for a longjmp.
[[gnu::always_inline]] static inline void *allocate_record(size_t size) {
  device_get_thread()->jump_target = nullptr;
  void *record = stack_allocate(size, 16);
  device_get_thread()->jump_target = SUSPENDING;
  return record;
}

// Starts or resumes `continuation`, and returns when it is suspended or its function returns.
void run_continuation(struct continuation *continuation);

// The body of a function that run_continuation calls on an empty hardware stack, so that a resumed frame is as deep
// as it was when it was suspended. A constant `function` becomes a direct call.
[[gnu::always_inline]] static inline void enter_continuation(struct continuation *continuation,
                                                             void (*function)(void *)) {
  struct thread *thread = device_get_thread();
  char *stack_pointer = thread->stack_pointer, *stack_limit = thread->stack_limit;
  thread->stack_pointer = continuation->stack_pointer;
  thread->stack_limit = continuation->stack_limit;
  if (continuation->is_suspended) thread->jump_target = RESUMING;
  call_resumable(function, continuation->argument);
  continuation->is_suspended = thread->jump_target == SUSPENDING;
  if (continuation->is_suspended) thread->jump_target = nullptr;
  continuation->stack_pointer = thread->stack_pointer;
  thread->stack_pointer = stack_pointer;
  thread->stack_limit = stack_limit;
}

#pragma GCC visibility pop
