// Runs a host call according to its signature.
#pragma once

#include "rpc-host/call_frame.h"
#include "wrapper/abi/opcodes.h"

// Converts the arguments of the current call, runs the host function, and copies its outputs back.
uint64_t dispatch_call(enum opcode opcode);

// Returns the next argument of the current call, extended to 64 bits.
uint64_t read_argument(enum argument_kind kind);

// The part of dispatch_call that follows reading the arguments into `frame`.
uint64_t run_call(enum opcode opcode, struct call_frame *frame);
