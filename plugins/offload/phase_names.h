// The names through which the passes of reverse offload and the linker find each other's symbols.
#pragma once

#include "plugins/passes.h"

// A site's index follows each of these two. The first is the function that runs the phase on the host. The second is
// a constant i1, which stays undefined until it is known whether the host can run that function.
#define PHASE_FUNCTION_PREFIX RUNTIME_PREFIX "phase."
#define PHASE_FLAG_PREFIX RUNTIME_PREFIX "phase_is_enabled."

// The array of the addresses of the symbols that both sides refer to.
#define SYMBOL_TABLE RUNTIME_PREFIX "symbol_table"

// The host's copies of the main thread's state, which wrapper/runtime/devices/reverse.c defines.
#define HOST_THREAD_STATE RUNTIME_PREFIX "host_thread_state"
#define HOST_BLOCK_STATE RUNTIME_PREFIX "host_block_state"
