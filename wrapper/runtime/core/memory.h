// Copying and filling memory, on a number of threads that grows with the size.
#pragma once

#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/mapping.h"

#pragma GCC visibility push(hidden)

// Sets the top bit of the lowest zero byte of `value`, and possibly of higher bytes. Returns 0 if there is
// none.
static inline uint64_t find_zero_bytes(uint64_t value) {
  return (value - 0x0101010101010101) & ~value & 0x8080808080808080;
}

// Loads 8 bytes from `address`. Accesses only the aligned words that contain one of the first `size` bytes.
static inline uint64_t read_unaligned_word(uint64_t address, size_t size) {
  const aliased_uint64_t *words = (const aliased_uint64_t *)__builtin_align_down(address, sizeof(uint64_t));
  unsigned misalignment = address % sizeof(uint64_t);
  return words[0] >> misalignment * 8 | words[misalignment && size > sizeof(uint64_t) - misalignment]
                                            << 1 << (63 - misalignment * 8);
}

// The number of bytes below which an additional thread costs more time than it saves.
static inline size_t get_bytes_per_thread(void) {
  return device_is_cpu() ? (1 << 20) / device_get_block_size() : 128;
}

// Performs the part of a copy that belongs to thread `rank` of `thread_count`.
void copy_partition(uint64_t destination, uint64_t source, uint64_t size, unsigned rank,
                    unsigned thread_count);

// Copies to or from host memory, where each access has the interconnect's latency, so even a small copy uses
// many threads.
void copy_host_memory(void *destination, const void *source, size_t size);

#pragma GCC visibility pop
