// Copies the arrays of a library call. Arrays that overlap on the device, such as two rows of a matrix, share one copy.
#pragma once

#include "rpc-host/call_frame.h"

// False for an output that is not copied to the host, and whose length the function determines.
static inline bool is_library_array(const struct argument *argument) {
  return argument->count_index == COMPUTED_COUNT ||
         (argument->count_index && argument->extent == EXTENT_WHOLE);
}

// Copies the arguments that are marked is_staged, whose `size` is set, and sets their `host`. The result, which may be
// null, is for finish_arrays.
struct array_group *stage_arrays(struct call_frame *frame);
// Copies the outputs to the device, and releases the copies.
void finish_arrays(const struct call_frame *frame, struct array_group *groups);
