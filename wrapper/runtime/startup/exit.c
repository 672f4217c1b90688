// Program termination: exit and its variants, and exit handlers.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/channel.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/libc/stream.h"
#include "wrapper/runtime/startup/phases.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

struct exit_handler {
  struct exit_handler *next;
  void (*function)(int status, void *argument);
  void *argument;
};

static struct exit_handler *exit_handlers, *quick_exit_handlers;

// Null until a handler is added, so that other programs have no indirect call here.
static void (*run_handlers)(struct exit_handler **list, int status);

[[noreturn, gnu::noinline]] static void terminate_program(int status, bool flushes_streams) {
  // Never released, since no other thread's host call may follow this one.
  acquire_if_concurrent(&channel_lock);
  HOST(exit, status, flushes_streams, grid_can_stop());
  grid_exit_thread();
}

[[gnu::noinline]] void exit(int status) {
  static bool has_started_destructors;
  enter_phase(PHASE_EXIT);
  if (run_handlers) run_handlers(&exit_handlers, status);
  if (!has_started_destructors) {
    has_started_destructors = true;
    run_destructors();
    if (run_handlers) run_handlers(&exit_handlers, status);
  }
  if (flush_cookie_streams) flush_cookie_streams();
  // Restores the file offset of stdin to the program's position, for the next process that reads it.
  acquire_if_concurrent(&channel_lock);
  if (stdin_state.read_end) discard_read_buffer(&stdin_state);
  terminate_program(status, true);
}

void _Exit(int status) {
  enter_phase(PHASE_EXIT);
  terminate_program(status, false);
}

void _exit(int status) { _Exit(status); }

void quick_exit(int status) {
  if (run_handlers) run_handlers(&quick_exit_handlers, status);
  _Exit(status);
}

void abort(void) { raise_fault(SIGABRT, nullptr); }

static void run_handler_list(struct exit_handler **list, int status) {
  for (struct exit_handler *handler; (handler = *list);) {
    *list = handler->next;
    handler->function(status, handler->argument);
  }
}

static int add_handler(struct exit_handler **list, void (*function)(int, void *), void *argument) {
  struct exit_handler *handler = malloc(sizeof *handler);
  if (!handler) return -1;
  run_handlers = run_handler_list;
  *handler = (struct exit_handler){.function = function, .argument = argument};
  handler->next = __atomic_exchange_n(list, handler, __ATOMIC_ACQ_REL);
  return 0;
}

static void call_without_arguments(int, void *function) { ((void (*)(void))function)(); }

int on_exit(void (*function)(int, void *), void *argument) {
  return add_handler(&exit_handlers, function, argument);
}
int atexit(void (*function)(void)) { return add_handler(&exit_handlers, call_without_arguments, function); }
int at_quick_exit(void (*function)(void)) {
  return add_handler(&quick_exit_handlers, call_without_arguments, function);
}
