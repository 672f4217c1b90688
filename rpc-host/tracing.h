// Prints a host call in strace's format, according to its signature.
#pragma once

#include "rpc-host/call_frame.h"
#include "wrapper/abi/opcodes.h"

struct traced_value {
  uint64_t device_value;
  const void *bytes; // The data that was copied in or out, or null.
  size_t size;
};

void trace_call(enum opcode opcode, const struct call_frame *frame, const struct traced_value *values,
                uint64_t result, int error);
