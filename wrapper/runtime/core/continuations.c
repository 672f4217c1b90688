#include "wrapper/runtime/core/continuations.h"

#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/runtime/core/faults.h"
#include "wrapper/runtime/core/thread_context.h"

#include <signal.h>

[[gnu::always_inline]] bool continuation_is_suspending(void) {
  return device_get_thread()->jump_target == SUSPENDING;
}

[[gnu::always_inline]] bool continuation_is_resuming(void) {
  return device_get_thread()->jump_target == RESUMING;
}

void continuation_toggle(void) {
  device_get_thread()->jump_target = continuation_is_resuming() ? nullptr : SUSPENDING;
}

[[gnu::noinline, gnu::cold]] void *continuation_push(size_t size) { return allocate_record(size); }

[[gnu::noinline, gnu::cold]] void *continuation_pop(size_t size) {
  char *record = stack_save();
  stack_restore(record + size);
  return record;
}

[[gnu::noinline, gnu::cold]] void continuation_report_barrier(void) {
  device_get_thread()->jump_target = nullptr;
#define BARRIER_MESSAGE(function_name)                                                                                          \
  function_name                                                                                                                 \
      " cannot be called in a signal handler or a callback from the host; set a flag, and call it afterwards" UNSUPPORTED_CALL( \
          function_name)
  raise_uncatchable_fault(SIGABRT, get_thread_context()->fork_request ? BARRIER_MESSAGE("fork")
                                                                      : BARRIER_MESSAGE("swapcontext"));
}

static void enter_function(void *argument) {
  struct continuation *continuation = argument;
  enter_continuation(continuation, continuation->function);
}

void run_continuation(struct continuation *continuation) {
  stack_spill_and_call(enter_function, continuation);
}
