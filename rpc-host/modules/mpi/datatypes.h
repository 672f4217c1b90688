// The bytes that a datatype covers.
#pragma once

#include "rpc-host/staging.h"

#pragma GCC visibility push(hidden)

// Segments in the order of a type map. Adjacent ones are merged. The owner frees `segments`.
struct segment_list {
  struct segment *segments;
  size_t count, capacity;
};

// The segments of one element, whose addresses are offsets.
struct layout {
  struct segment_list list;
  int64_t extent;
};

// Valid until the datatype is freed. `type` is a host handle.
const struct layout *get_layout(uint64_t type);
// Must precede freeing the datatype, since its handle may be reused.
void forget_layout(uint64_t type);

void append_segment(struct segment_list *list, struct segment segment);
// Appends `count` consecutive elements at `address`.
void append_elements(struct segment_list *list, const struct layout *layout, uint64_t address, int64_t count);

#pragma GCC visibility pop
