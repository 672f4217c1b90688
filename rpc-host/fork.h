// fork. The server forks itself, so the child has its own copy of the streams, the signal actions and all other host
// state. It cannot use the parent's device context, so the launcher gives it one in another process.
#pragma once

#include "rpc-host/snapshot.h"

#include <sys/types.h>

// The launcher's operations.
struct fork_hooks {
  // Returns the committed ranges of the program's memory, and sets `*count` to their number.
  const struct memory_range *(*get_committed_ranges)(size_t *count);
  // The channel that a child uses while it borrows this process's context.
  struct channel *(*get_child_channel)(void);
  // Called in a child before it serves a call.
  void (*begin_child)(void);
  // Starts the program from `snapshot` in a new context, in which fork returns `result`. Returns its channel.
  struct channel *(*start_context)(const struct snapshot_chunk *snapshot, pid_t result);
};

// Null unless the program can fork.
extern const struct fork_hooks *fork_hooks;
