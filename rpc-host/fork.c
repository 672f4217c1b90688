#include "rpc-host/fork.h"

#include "rpc-host/context_loan.h"
#include "rpc-host/hooks.h"
#include "rpc-host/server.h"
#include "rpc-host/session.h"
#include "rpc-host/shared_files.h"
#include "rpc-host/signals.h"
#include "rpc-host/threads.h"
#include "rpc-host/write_back.h"
#include "wrapper/abi/fork.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

const struct fork_hooks *fork_hooks;

// Valid in a parent while a child borrows its context.
static struct {
  pid_t child;
  struct snapshot_chunk *snapshot;
  struct memory_range restored_range;
} lender;

// Copies all committed memory but `excluded`, which is sorted. Returns null if host memory is exhausted.
static struct snapshot_chunk *take_snapshot(const struct memory_range *excluded, size_t excluded_count) {
  struct snapshot_chunk *snapshot = nullptr;
  size_t range_count;
  const struct memory_range *ranges = fork_hooks->get_committed_ranges(&range_count);
  bool has_memory = true;
  for (const struct memory_range *range = ranges; range < ranges + range_count; range++)
    for (size_t i = 0; i <= excluded_count && has_memory; i++)
      has_memory = add_to_snapshot(&snapshot, MAX(range->start, i ? excluded[i - 1].end : 0),
                                   MIN(range->end, i < excluded_count ? excluded[i].start : UINT64_MAX));
  if (has_memory) return snapshot;
  free_snapshot_chunks(snapshot);
  return nullptr;
}

[[noreturn]] static void serve_new_context(struct snapshot_chunk *snapshot, pid_t result) {
  channel = fork_hooks->start_context(snapshot, result);
  free_snapshot_chunks(snapshot);
  restart_write_back();
  restart_server();
}

[[noreturn]] static void serve_child(struct snapshot_chunk *snapshot, bool borrows_context) {
  if (borrows_context) accept_loan(snapshot);
  reset_signals_in_child();
  reset_threads_in_child();
  reset_write_back_in_child();
  reset_program_time();
  fork_hooks->begin_child();
  if (!borrows_context) serve_new_context(snapshot, 0);
  channel = fork_hooks->get_child_channel();
  restart_server();
}

// `stack_pointer` is that of the suspended thread. The main thread's stack is [stack_bottom, stack_top), and its root's
// follows. `private_stack_end` is zero unless the call is vfork.
pid_t serve_fork(uint64_t stack_pointer, uint64_t stack_bottom, uint64_t stack_top, int lends_context,
                 uint64_t private_stack_end) {
  bool is_main_stack = stack_pointer >= stack_bottom && stack_pointer <= stack_top;
  const struct memory_range excluded[] = {{FORK_PARAMETERS_ADDRESS, GLOBALS_ADDRESS},
                                          {stack_bottom, is_main_stack ? stack_pointer : stack_bottom},
                                          {stack_top, stack_top + FORK_ROOT_STACK_BYTES}};
  int error = errno;
  lock_mappings();
  // Otherwise both processes would write the same modified bytes back.
  if (has_mapped_shared_files()) synchronize_all_files(WRITE_BACK);
  struct snapshot_chunk *snapshot = take_snapshot(excluded, sizeof excluded / sizeof *excluded);
  bool is_prepared = snapshot && (!lends_context || create_loan());
  if (lends_context) memset(fork_hooks->get_child_channel(), 0, offsetof(struct channel, window));
  errno = ENOMEM;
  pid_t child = is_prepared ? fork() : -1;
  if (!child) serve_child(snapshot, lends_context);
  if (child < 0) error = errno;
  unlock_mappings();
  if (lends_context && child > 0) {
    lender = (typeof(lender)){child, snapshot, {stack_pointer, private_stack_end}};
  } else {
    if (lends_context && is_prepared) destroy_loan();
    free_snapshot_chunks(snapshot);
  }
  errno = error;
  return child;
}

// A posted call, during which the device runs the child.
int serve_supervise_child(void) {
  // A child of vfork that has needed its own context has left incomplete changes, like a child of fork.
  if (!wait_for_loan(lender.child) || !lender.restored_range.end)
    lender.restored_range = (struct memory_range){0, UINT64_MAX};
  destroy_loan();
  // A fault of the child has ended the parent's context too.
  if (hooks->has_device_faulted()) serve_new_context(lender.snapshot, lender.child);
  request_shutdown(fork_hooks->get_child_channel());
  return 0;
}

int serve_restore_memory(void) {
  restore_snapshot(lender.snapshot, lender.restored_range);
  free_snapshot_chunks(lender.snapshot);
  return 0;
}
