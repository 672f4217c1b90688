// Host copies of ranges of device memory, which may outlive a call. Their memory is reused, and that of a large one
// is pinned, so that the grid copies it without passing through the window.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct staged_range {
  uint64_t address;     // On the device.
  unsigned char *bytes; // The host's copy, which has the alignment of `address`, up to a cache line.
  struct staging_buffer *buffer;
};

// Bytes of device memory within a staged range.
struct segment {
  uint64_t address;
  size_t size;
};

// Copies nothing. Unless `is_dense`, only the pages that are accessed need memory.
struct staged_range acquire_staged_range(uint64_t address, size_t size, bool is_dense);
void release_staged_range(struct staged_range range);

// Copy `segments` from the device and to it, and access no other bytes. They require a LIBRARY call.
void read_segments(struct staged_range range, const struct segment *segments, size_t segment_count);
void write_segments(struct staged_range range, const struct segment *segments, size_t segment_count);
