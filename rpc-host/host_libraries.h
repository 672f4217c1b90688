// The functions of host libraries that LIBRARY entries declare. Each gets an opcode at its first call.
#pragma once

#include "wrapper/abi/opcodes.h"

#include <stdint.h>

// Like dispatch_call, for an opcode from OPCODE_FIRST_USER_CALL on.
uint64_t dispatch_library_call(enum opcode opcode);
