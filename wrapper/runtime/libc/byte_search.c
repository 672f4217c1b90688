// Searching memory for a byte (memchr, strlen) or a difference (memcmp). The calling thread scans a prefix, 8
// bytes at a time. The grid then scans the suffix in chunks of geometrically increasing size.
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/memory.h"
#include "wrapper/runtime/core/utilities.h"

#include <string.h>
#include <strings.h>

// Scans the 8-byte elements `rank`, `rank + thread_count`, ... of the `size` bytes at `start`. Returns the
// offset of the first match, or a value of at least `size` if there is none.
typedef size_t scan_function(uint64_t start, uint64_t operand, size_t size, unsigned rank,
                             unsigned thread_count);

// `operand` is the byte to find.
static size_t scan_for_byte(uint64_t start, uint64_t operand, size_t size, unsigned rank,
                            unsigned thread_count) {
  uint64_t pattern = operand * 0x0101010101010101, misalignment = start % sizeof(uint64_t);
  uint64_t prefix_mask = rank ? 0 : ((uint64_t)1 << misalignment * 8) - 1;
#pragma nounroll
  for (size_t offset = rank * sizeof(uint64_t); offset < size + misalignment;
       offset += thread_count * sizeof(uint64_t), prefix_mask = 0) {
    uint64_t match_mask =
        find_zero_bytes((*(const aliased_uint64_t *)(start - misalignment + offset) ^ pattern) | prefix_mask);
    if (match_mask) return offset + __builtin_ctzl(match_mask) / 8 - misalignment;
  }
  return size;
}

static size_t scan_for_difference(uint64_t start, uint64_t operand, size_t size, unsigned rank,
                                  unsigned thread_count) {
#pragma nounroll
  for (size_t offset = rank * sizeof(uint64_t); offset < size; offset += thread_count * sizeof(uint64_t)) {
    uint64_t difference = read_unaligned_word(start + offset, size - offset) ^
                          read_unaligned_word(operand + offset, size - offset);
    if (difference) return offset + __builtin_ctzl(difference) / 8;
  }
  return size;
}

static size_t first_match_offset;

[[gnu::always_inline]] static void scan_partition(scan_function *scan, const uint64_t *arguments) {
  size_t offset = scan(arguments[0], arguments[1], arguments[2], grid_get_rank(), grid_get_thread_count());
  if (offset < arguments[2]) __atomic_fetch_min(&first_match_offset, offset, __ATOMIC_RELAXED);
}

static void run_byte_scan_job(void *arguments) { scan_partition(scan_for_byte, arguments); }
static void run_difference_scan_job(void *arguments) { scan_partition(scan_for_difference, arguments); }

// Returns the number of bytes at `address` that can be read without a fault, even past the end of a string.
static size_t get_readable_size(uint64_t address) {
  enum { PAGE_BYTES = 4096 };
  bool is_in_stack_or_heap =
      address >= (uint64_t)launch_parameters.stack_bottom && address < (uint64_t)launch_parameters.heap_end;
  return is_in_stack_or_heap ? (uint64_t)launch_parameters.heap_end - address
                             : PAGE_BYTES - address % PAGE_BYTES;
}

enum { SEQUENTIAL_PREFIX_BYTES = 128 };

[[gnu::always_inline]] static size_t scan_suffix(scan_function *scan, void (*job)(void *), uint64_t start,
                                                 uint64_t operand, size_t size) {
  enum { CHUNK_GROWTH_FACTOR = 32 };
  bool is_byte_scan = scan == scan_for_byte;
  for (size_t scanned_size = SEQUENTIAL_PREFIX_BYTES, chunk_size; scanned_size < size;
       scanned_size += chunk_size) {
    chunk_size = min_size(min_size(size - scanned_size, CHUNK_GROWTH_FACTOR * scanned_size),
                          is_byte_scan ? get_readable_size(start + scanned_size) : SIZE_MAX);
    uint64_t chunk_start = start + scanned_size,
             chunk_operand = is_byte_scan ? operand : operand + scanned_size;
    bool can_use_grid = is_only_thread();
    if (can_use_grid) STORE_RELAXED(first_match_offset, chunk_size);
    size_t offset = can_use_grid && grid_try_run(job, chunk_start, chunk_operand, chunk_size,
                                                 2 * chunk_size / get_bytes_per_thread())
                        ? LOAD_RELAXED(first_match_offset)
                        : scan(chunk_start, chunk_operand, chunk_size, 0, 1);
    if (offset < chunk_size) return scanned_size + offset;
  }
  return size;
}

[[gnu::noinline]] static size_t find_byte_in_suffix(uint64_t start, unsigned char byte, size_t size) {
  return scan_suffix(scan_for_byte, run_byte_scan_job, start, byte, size);
}

[[gnu::noinline]] static size_t find_difference_in_suffix(uint64_t start, uint64_t operand, size_t size) {
  return scan_suffix(scan_for_difference, run_difference_scan_job, start, operand, size);
}

// The next two are leaf functions, so they save no registers.
[[gnu::noinline]] static size_t find_byte_in_prefix(uint64_t start, unsigned char byte, size_t size) {
  return size ? scan_for_byte(start, byte, min_size(size, SEQUENTIAL_PREFIX_BYTES), 0, 1) : 0;
}

[[gnu::noinline]] static size_t find_difference_in_prefix(uint64_t start, uint64_t operand, size_t size) {
  return scan_for_difference(start, operand, min_size(size, SEQUENTIAL_PREFIX_BYTES), 0, 1);
}

// Returns the offset of the first byte that equals `byte`, or a value of at least `size` if there is none.
static size_t find_byte(const void *bytes, unsigned char byte, size_t size) {
  size_t offset = find_byte_in_prefix((uint64_t)bytes, byte, size);
  return __builtin_expect(offset < SEQUENTIAL_PREFIX_BYTES, true)
             ? offset
             : find_byte_in_suffix((uint64_t)bytes, byte, size);
}

size_t strlen(const char *s) { return find_byte(s, 0, SIZE_MAX); }
size_t strnlen(const char *s, size_t maxlen) { return min_size(find_byte(s, 0, maxlen), maxlen); }
void *rawmemchr(const void *s, int c) { return (char *)s + find_byte(s, c, SIZE_MAX); }

void *(memchr)(const void *s, int c, size_t n) {
  size_t offset = find_byte(s, c, n);
  return offset < n ? (char *)s + offset : nullptr;
}

int memcmp(const void *s1, const void *s2, size_t n) {
  size_t offset = find_difference_in_prefix((uint64_t)s1, (uint64_t)s2, n);
  if (__builtin_expect(offset >= SEQUENTIAL_PREFIX_BYTES, false))
    offset = find_difference_in_suffix((uint64_t)s1, (uint64_t)s2, n);
  return offset < n ? ((const unsigned char *)s1)[offset] - ((const unsigned char *)s2)[offset] : 0;
}

int bcmp(const void *s1, const void *s2, size_t n) { return memcmp(s1, s2, n); }
