// Thread cancellation. plugins/lowering/cancellation_points.c adds the tests to the program's calls. A thread that may
// be blocked in one, or whose type is asynchronous, gets a signal, and unwinds from the handler.
#include "wrapper/runtime/threads/cancellation.h"

#include "wrapper/abi/call_types.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/signals.h"
#include "wrapper/runtime/core/thread_context.h"
#include "wrapper/runtime/libc/stream.h"
#include "wrapper/runtime/threads/posix_thread.h"

#include <errno.h>
#include <signal.h>

static unsigned *get_own_flags(void) { return get_cancellation_flags(pthread_self()); }

// Returns the previous flags.
static unsigned set_own_flag(enum cancellation_flag flag, bool is_set) {
  return is_set ? __atomic_fetch_or(get_own_flags(), flag, __ATOMIC_ACQ_REL)
                : __atomic_fetch_and(get_own_flags(), ~flag, __ATOMIC_ACQ_REL);
}

static bool is_interruptible(unsigned flags) {
  return is_cancellation_due(flags) && flags & (CANCEL_ASYNCHRONOUS | CANCEL_IN_POINT);
}

void unwind_if_cancelled(void) {
  if (!should_cancel_self()) return;
  device_fence();
  unwind_thread(PTHREAD_CANCELED);
}

// Natively, buffered output is a cancellation point only when the buffer is written.
void unwind_if_output_cancelled(void) {
  enum { CALLS_PER_BUFFER = 64 };
  if (should_cancel_self() && ++get_thread_context()->cancelled_output_count >= CALLS_PER_BUFFER)
    unwind_if_cancelled();
}

static unsigned get_own_lock_depth(FILE *stream) {
  const struct lock *lock = &get_stream_state(stream)->lock;
  return LOAD_RELAXED(lock->owner) == get_thread_id() ? lock->depth : 0;
}

static void handle_cancellation_signal(int) {
  if (!is_interruptible(set_own_flag(CANCEL_SIGNALED, false))) return;
  const struct thread_context *context = get_thread_context();
  while (context->blocked_stream && get_own_lock_depth(context->blocked_stream) > context->stream_lock_depth)
    funlockfile(context->blocked_stream);
  unwind_if_cancelled();
}

static void install_handler(void) {
  if (LOAD_RELAXED(*get_own_flags()) & CANCEL_HAS_HANDLER) return;
  sigaction(CANCELLATION_SIGNAL,
            &(struct sigaction){.sa_handler = handle_cancellation_signal, .sa_flags = SA_RESTART}, nullptr);
  HOST(accept_cancellation);
  set_own_flag(CANCEL_HAS_HANDLER, true);
}

// A signal that arrived later would interrupt a call that must not be cancelled.
static void wait_for_handler(void) {
  BACKOFF_UNTIL(!(LOAD_RELAXED(*get_own_flags()) & CANCEL_SIGNALED) || (poll_signals(), false));
}

bool begin_cancellation_point(FILE *stream) {
  install_handler();
  get_thread_context()->blocked_stream = stream;
  if (stream) get_thread_context()->stream_lock_depth = get_own_lock_depth(stream);
  bool was_in_point = set_own_flag(CANCEL_IN_POINT, true) & CANCEL_IN_POINT;
  unwind_if_cancelled();
  return was_in_point;
}

void end_cancellation_point(bool was_in_point) {
  get_thread_context()->blocked_stream = nullptr;
  // A signal handler that interrupts one point may call another.
  if (was_in_point) return;
  set_own_flag(CANCEL_IN_POINT, false);
  wait_for_handler();
}

static int exchange_setting(enum cancellation_flag flag, int value, int *old_value) {
  if (value != 0 && value != 1) return EINVAL;
  bool was_set = set_own_flag(flag, value) & flag;
  if (old_value) *old_value = was_set;
  return 0;
}

int pthread_setcancelstate(int state, int *oldstate) {
  return exchange_setting(CANCEL_DISABLED, state, oldstate);
}
int pthread_setcanceltype(int type, int *oldtype) {
  return exchange_setting(CANCEL_ASYNCHRONOUS, type, oldtype);
}

void apply_cancellation_settings(void) {
  if (LOAD_RELAXED(*get_own_flags()) & CANCEL_ASYNCHRONOUS) {
    install_handler();
    unwind_if_cancelled();
  }
  wait_for_handler();
}

// The linker replaces it in a program that can call pthread_cancel.
void pthread_testcancel(void) {}

int pthread_cancel(pthread_t thread) {
  unsigned *flags = get_cancellation_flags(thread), old_flags = LOAD_RELAXED(*flags), new_flags;
  // The thread may terminate, and free `thread`, as soon as it sees the request.
  unsigned thread_index = get_posix_thread_index(thread);
  do {
    if (old_flags & CANCEL_REQUESTED) return 0;
    new_flags = old_flags | CANCEL_REQUESTED;
    if (is_interruptible(new_flags) && new_flags & CANCEL_HAS_HANDLER) new_flags |= CANCEL_SIGNALED;
  } while (
      !__atomic_compare_exchange_n(flags, &old_flags, new_flags, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED));
  if (new_flags & CANCEL_SIGNALED) HOST(signal_thread, thread_index, CANCELLATION_SIGNAL);
  return 0;
}
