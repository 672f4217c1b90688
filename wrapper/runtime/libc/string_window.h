// Reading a string 8 bytes at a time. A GPU thread waits for each load and each branch, so a window costs about as
// much as two iterations of a bytewise loop.
#pragma once

#include "wrapper/abi/channel.h"
#include "wrapper/runtime/core/utilities.h"

enum : uint64_t { LOW_BYTE_BITS = 0x0101010101010101, HIGH_BYTE_BITS = 0x8080808080808080 };

// The first `length` bytes of `bytes` are valid. They are fewer than 8 only at the end of a page.
struct string_window {
  uint64_t bytes;
  unsigned length;
};

// Only the byte at `address` must be readable, because memory is mapped in whole pages. At the end of a page, the
// second word wraps around to its start, which takes a GPU fewer cycles than a condition.
static inline struct string_window load_string_window(const char *address) {
  uint64_t first_address = __builtin_align_down((uint64_t)address, sizeof(uint64_t));
  uint32_t page_offset = (uint64_t)address % PAGE_BYTES,
           next_offset = (uint32_t)first_address + sizeof(uint64_t);
  // The second word may be outside the object, and the optimizer must not conclude that it is undefined.
  __asm__("" : "+r"(next_offset));
  uint64_t first = *(const aliased_uint64_t *)first_address,
           second = *(const aliased_uint64_t *)((first_address & -(uint64_t)PAGE_BYTES) |
                                                next_offset % PAGE_BYTES);
  unsigned shift = page_offset % sizeof(uint64_t) * 8, remaining_bytes = PAGE_BYTES - page_offset;
  return (struct string_window){first >> shift | second << 1 << (63 - shift),
                                remaining_bytes < sizeof(uint64_t) ? remaining_bytes : sizeof(uint64_t)};
}

// Requires that `index` is less than `window.length`.
static inline char get_window_byte(struct string_window window, unsigned index) {
  return (char)(window.bytes >> 8 * index % 64);
}

// Returns a mask with the top bit set in exactly those bytes of `value` that are zero.
static inline uint64_t get_zero_byte_mask(uint64_t value) {
  return ~(((value & ~HIGH_BYTE_BITS) + ~HIGH_BYTE_BITS) | value) & HIGH_BYTE_BITS;
}

// The index of the first byte whose top bit is set in `mask`, or `window.length` if that is less. `mask` has no other
// bits. A GPU counts the bits of 32-bit values, and has no instruction for trailing zeros.
static inline unsigned find_first_byte(struct string_window window, uint64_t mask) {
  uint64_t earlier_bytes = (mask - 1) & ~mask & HIGH_BYTE_BITS;
  unsigned index = __builtin_popcount((uint32_t)earlier_bytes | (uint32_t)(earlier_bytes >> 33));
  return index < window.length ? index : window.length;
}
