// <ucontext.h>. A context is a jump buffer, and the coroutine on whose stack it was saved.
//
// The thread's own stack is never suspended: its setcontext runs the coroutines in turn, until one of them sets a
// context of that stack. plugins/lowering/user_contexts.c turns getcontext and swapcontext into calls of setjmp.
#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/runtime/core/address_sanitizer.h"
#include "wrapper/runtime/core/continuations.h"
#include "wrapper/runtime/core/faults.h"
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/thread_context.h"

#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <ucontext.h>

enum { MAX_COROUTINE_ARGUMENTS = 16 };

// At the top of its stack.
struct coroutine {
  struct continuation continuation;
  void (*function)(void);
  uint64_t arguments[MAX_COROUTINE_ARGUMENTS];
  const ucontext_t *link;
  // The context that it is resumed for, or that it sets when it is suspended.
  const ucontext_t *target;
  unsigned team_size; // That of the OpenMP team in which it was resumed.
  void *allocated_stack;
  bool has_returned;
};

// In the `uc_mcontext` of a ucontext_t. The jump buffer follows it.
struct [[gnu::may_alias]] context_state {
  struct coroutine *coroutine; // Null for a thread's own stack.
  struct float_environment float_environment;
  bool is_entry; // makecontext has set it, so it has no jump buffer.
};

static struct context_state *get_state(const ucontext_t *context) {
  return (struct context_state *)&context->uc_mcontext;
}

void *get_context_buffer(void *context) { return get_state(context) + 1; }

static void save_state(ucontext_t *context) {
  *get_state(context) = (struct context_state){get_thread_context()->coroutine};
  if (uses_float_environment()) get_state(context)->float_environment = *get_float_environment();
}

void save_context(void *context) {
  save_state(context);
  sigprocmask(SIG_BLOCK, nullptr, &((ucontext_t *)context)->uc_sigmask);
}

// Runs coroutines until one sets a context of the thread's own stack, and returns that. Returns null if a longjmp has
// left a coroutine, and so continues in the caller.
[[gnu::noinline]] static const ucontext_t *run_coroutines_catching_jump(const ucontext_t *target) {
  for (struct coroutine *coroutine; target && (coroutine = get_state(target)->coroutine);) {
    if (jump_is_unwinding()) return nullptr;
    struct continuation *continuation = &coroutine->continuation;
    if (get_state(target)->is_entry) {
      continuation->is_suspended = false;
      continuation->stack_pointer = (char *)coroutine;
    } else if (!continuation->is_suspended) {
      raise_uncatchable_fault(SIGSEGV, "setcontext to a makecontext function that has returned");
    }
    coroutine->target = target;
    coroutine->team_size = get_warp()->team_size;
    coroutine->has_returned = false;
    // fork saves the frames of the thread's own stack too.
    for (get_thread_context()->coroutine = coroutine;; suspend_continuation()) {
      run_continuation(continuation);
      if (!get_thread_context()->fork_request) break;
    }
    get_thread_context()->coroutine = nullptr;
    target = continuation->is_suspended ? coroutine->target : nullptr;
    if (!coroutine->has_returned) continue;
    if (!(target = coroutine->link)) exit(EXIT_SUCCESS);
    sigprocmask(SIG_SETMASK, &target->uc_sigmask, nullptr);
    exchange_float_environment(get_state(target)->float_environment);
    if (checks_addresses) heap_free(coroutine->allocated_stack);
  }
  return target;
}

static void switch_context(const ucontext_t *target) {
  exchange_float_environment(get_state(target)->float_environment);
  struct coroutine *current = get_thread_context()->coroutine;
  if (!current) {
    target = run_coroutines_catching_jump(target);
  } else if (get_state(target)->coroutine != current || get_state(target)->is_entry) {
    if (get_warp()->team_size != current->team_size)
      raise_uncatchable_fault(
          SIGABRT, "setcontext cannot leave an OpenMP region; switch contexts outside it" UNSUPPORTED_CALL(
                       "setcontext"));
    current->target = target;
    suspend_continuation();
    target = current->target;
  }
  if (target) jump_start(get_context_buffer((void *)target), 1);
}

int setcontext(const ucontext_t *ucp) {
  sigprocmask(SIG_SETMASK, &ucp->uc_sigmask, nullptr);
  switch_context(ucp);
  return 0;
}

void swap_context(void *old_context, const void *context) {
  save_state(old_context);
  sigprocmask(SIG_SETMASK, &((const ucontext_t *)context)->uc_sigmask,
              &((ucontext_t *)old_context)->uc_sigmask);
  switch_context(context);
}

// The linker replaces the direct calls of these two, so only a call through a pointer reaches them.
int getcontext(ucontext_t *) {
  raise_uncatchable_fault(
      SIGABRT,
      "getcontext and swapcontext cannot be called through a pointer; call them directly" UNSUPPORTED_CALL(
          "getcontext"));
}

int swapcontext(ucontext_t *oucp, const ucontext_t *) { return getcontext(oucp); }

static void call_coroutine_function(void *argument) {
  typedef uint64_t U;
  struct coroutine *coroutine = argument;
  const uint64_t *values = coroutine->arguments;
  ((void (*)(U, U, U, U, U, U, U, U, U, U, U, U, U, U, U, U))coroutine->function)(
      values[0], values[1], values[2], values[3], values[4], values[5], values[6], values[7], values[8],
      values[9], values[10], values[11], values[12], values[13], values[14], values[15]);
  coroutine->has_returned = true;
}

// As in glibc, each argument may be a pointer.
void makecontext(ucontext_t *ucp, void (*func)(void), int argc, ...) {
  if (argc > MAX_COROUTINE_ARGUMENTS)
    raise_uncatchable_fault(
        SIGABRT, "makecontext passes at most 16 arguments; pass the address of a structure" UNSUPPORTED_CALL(
                     "makecontext"));
  char *bottom = ucp->uc_stack.ss_sp;
  // Only the stack and the heap have writable shadow memory.
  char *allocated_stack =
      checks_addresses && !has_shadow(bottom) ? heap_allocate(ucp->uc_stack.ss_size) : nullptr;
  if (allocated_stack) bottom = allocated_stack;
  if (!bottom || ucp->uc_stack.ss_size < 2 * sizeof(struct coroutine))
    raise_uncatchable_fault(SIGSEGV, "the uc_stack of makecontext is null or too small");
  struct coroutine *coroutine =
      (struct coroutine *)__builtin_align_down(bottom + ucp->uc_stack.ss_size - sizeof *coroutine, 16);
  *coroutine = (struct coroutine){{call_coroutine_function, coroutine, .stack_limit = bottom},
                                  func,
                                  .link = ucp->uc_link,
                                  .allocated_stack = allocated_stack};
  va_list ap;
  va_start(ap);
  for (int i = 0; i < argc; i++) coroutine->arguments[i] = va_arg(ap, uint64_t);
  va_end(ap);
  get_state(ucp)->coroutine = coroutine;
  get_state(ucp)->is_entry = true;
}
