// The launcher's threads. Signals must be delivered to the server, so these threads block all but synchronous
// faults. Threads that libraries create from them inherit that mask.
#include "wrapper/launcher/threads.h"

#include "wrapper/common/error.h"
#include "wrapper/launcher/allocation.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { STACK_BYTES = 8 << 20, SIGNAL_STACK_BYTES = 1 << 17 };

struct thread_start {
  void (*function)(void *);
  void *argument;
};

static thread_local bool is_running_program;

bool is_program_thread(void) { return is_running_program; }
void set_program_thread(bool value) { is_running_program = value; }

static void *run_thread(void *pointer) {
  struct thread_start start = *(struct thread_start *)pointer;
  free(pointer);
  // The runtime changes the stack pointer, so a fault handler needs an alternate signal stack.
  stack_t signal_stack = {.ss_sp = malloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
  if (signal_stack.ss_sp) sigaltstack(&signal_stack, nullptr);
  start.function(start.argument);
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, nullptr);
  free(signal_stack.ss_sp);
  return nullptr;
}

void start_thread(void (*function)(void *), void *argument) {
  start_thread_with_stack(function, argument, 0);
}

void start_thread_with_stack(void (*function)(void *), void *argument, size_t stack_bytes) {
  static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
  sigset_t blocked_signals;
  sigfillset(&blocked_signals);
  for (size_t i = 0; i < sizeof fault_signals / sizeof *fault_signals; i++)
    sigdelset(&blocked_signals, fault_signals[i]);
  struct thread_start *start = allocate_zeroed(sizeof *start);
  *start = (struct thread_start){function, argument};

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setsigmask_np(&attributes, &blocked_signals);
  pthread_attr_setstacksize(&attributes, stack_bytes > STACK_BYTES ? stack_bytes : STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread;
  int error = pthread_create(&thread, &attributes, run_thread, start);
  if (error) fail("cannot start a thread: %s", strerror(error));
  pthread_attr_destroy(&attributes);
}
