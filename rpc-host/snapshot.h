// A copy of the program's device memory in host memory, for fork.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct memory_range {
  uint64_t start, end;
};

// A snapshot is a list of these.
struct snapshot_chunk {
  struct snapshot_chunk *next;
  uint64_t address;
  size_t size; // At most WINDOW_BYTES.
  bool is_zero;
  unsigned char bytes[]; // Empty if `is_zero`.
};

// Adds [start, end) to `*snapshot`. Returns false if host memory is exhausted.
bool add_to_snapshot(struct snapshot_chunk **snapshot, uint64_t start, uint64_t end);
// Writes the part of `snapshot` that is in `range` back to the device.
void restore_snapshot(const struct snapshot_chunk *snapshot, struct memory_range range);
void free_snapshot_chunks(struct snapshot_chunk *snapshot);
