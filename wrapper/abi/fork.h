// What the linker, the launcher and the runtime share for a program that can fork.
//
// A child continues in another device context, where the program's variables and functions have other addresses. So
// every address that such a program can store is fixed: its variables are in a range of their own, the launcher
// reserves that range and the others at constant addresses, and a function's address is an index into a table.
#pragma once

#include "wrapper/abi/launch.h"

#include <stdint.h>

enum : uint64_t {
  // Never mapped. The addresses of functions follow it at intervals of FUNCTION_ADDRESS_STRIDE.
  FIRST_FUNCTION_ADDRESS = 0x1f0000000000,
  FUNCTION_ADDRESS_STRIDE = 16,
  // The first range starts with a struct fork_parameters, and has the program's variables from GLOBALS_ADDRESS on.
  FORK_PARAMETERS_ADDRESS = 0x200000000000,
  GLOBALS_ADDRESS = FORK_PARAMETERS_ADDRESS + (1 << 16),
  // Each further range starts this far after the previous one.
  FIXED_RANGE_STRIDE = 0x40000000000,
};

// The top of a thread's software stack holds the frames that stay active while the program's frames are saved.
enum { FORK_ROOT_STACK_BYTES = 1 << 15 };

// Belongs to one context, and is in no snapshot.
struct fork_parameters {
  // The channel of a child that borrows this context.
  struct channel *child_channel;
  // Whether the context starts from a snapshot. If so, fork returns `fork_result` in it.
  bool is_resumed;
  int fork_result;
  // The argument of the target region of a resumed context. Only `channel` and `block_count` are set.
  struct launch launch;
};
