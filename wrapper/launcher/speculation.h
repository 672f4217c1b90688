// A program that shares its context runs speculatively, because a fault in any kernel ends the whole context.
//
// The run is served by a child process, whose output is captured, and which may make only reversible calls. If it exits
// with status 0, the original process prints that output and exits. Otherwise the original process undoes the run's
// effects, and can repeat it.
#pragma once

#include "wrapper/launcher/run.h"

enum speculation_state {
  SPECULATION_RUNNING,
  SPECULATION_INTERRUPTED, // The context has ended.
  SPECULATION_TIMED_OUT,
  SPECULATION_FAILED, // Any other status, or a call that is not reversible.
};

// Whether the result of `run` is independent of its share of the grid, and its output can be delayed.
bool can_speculate(const struct run *run);
// Returns SPECULATION_RUNNING in the child. The original process closes `worker_socket`, and returns only after it has
// undone the run. If `commits_timeout`, a timeout is final.
enum speculation_state fork_speculative_run(int worker_socket, bool commits_timeout);

// For the child.
bool is_speculating(void);
[[noreturn]] void abandon_speculation(enum speculation_state state);
// Abandons the run unless the call is reversible.
void check_speculative_call(unsigned opcode, const uint64_t *arguments);
