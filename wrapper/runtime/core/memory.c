#include "wrapper/runtime/core/memory.h"

#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/mapping.h"

#include <string.h>

typedef uint64_t uint64x2_t [[gnu::vector_size(16), gnu::may_alias]];

static size_t get_min_parallel_bytes(void) {
  return 2 * get_bytes_per_thread() * (device_is_cpu() ? device_get_block_size() : 1);
}

// A range as aligned 16-byte vectors, and the bytes before and after them. `edge_bytes` includes
// `head_bytes`.
struct range_split {
  size_t head_bytes, vector_count, edge_bytes;
};

static struct range_split split_range(uint64_t start, size_t size) {
  size_t head_bytes = min_size(-start % sizeof(uint64x2_t), size),
         vector_count = (size - head_bytes) / sizeof(uint64x2_t);
  return (struct range_split){head_bytes, vector_count, size - vector_count * sizeof(uint64x2_t)};
}

static size_t get_edge_offset(struct range_split split, size_t edge_index) {
  return edge_index < split.head_bytes ? edge_index : edge_index + split.vector_count * sizeof(uint64x2_t);
}

// Uses only aligned 8-byte loads that overlap the 16 bytes at `address`, so it cannot fault.
static uint64x2_t load_unaligned_vector(uint64_t address) {
  const aliased_uint64_t *words = (const aliased_uint64_t *)__builtin_align_down(address, sizeof(uint64_t));
  unsigned shift = address % sizeof(uint64_t) * 8;
  uint64_t low = words[0], middle = words[1], high = words[shift ? 2 : 1];
  return (uint64x2_t){low >> shift | middle << 1 << (63 - shift),
                      middle >> shift | high << 1 << (63 - shift)};
}

[[gnu::noinline]] void copy_partition(uint64_t destination, uint64_t source, uint64_t size, unsigned rank,
                                      unsigned thread_count) {
  struct range_split split = split_range(destination, size);
  // The highest ranks copy the edges, so that in a short copy no thread waits for two loads in sequence.
#pragma nounroll
  for (size_t edge_index = thread_count - 1 - rank; edge_index < split.edge_bytes; edge_index += thread_count)
    ((char *)destination)[get_edge_offset(split, edge_index)] =
        ((const char *)source)[get_edge_offset(split, edge_index)];

  uint64x2_t *destination_body = (uint64x2_t *)(destination + split.head_bytes);
  uint64_t source_body = source + split.head_bytes;
  size_t i = rank;
  // Two outstanding loads for each thread saturate the memory pipeline.
  if (source_body % sizeof(uint64x2_t) == 0) {
#pragma nounroll
    for (; i + thread_count < split.vector_count; i += 2 * (size_t)thread_count) {
      uint64x2_t first = ((const uint64x2_t *)source_body)[i],
                 second = ((const uint64x2_t *)source_body)[i + thread_count];
      destination_body[i] = first;
      destination_body[i + thread_count] = second;
    }
  }
#pragma nounroll
  for (; i < split.vector_count; i += thread_count)
    destination_body[i] = load_unaligned_vector(source_body + i * sizeof(uint64x2_t));
}

[[gnu::noinline]] static void fill_partition(uint64_t destination, uint64_t byte, uint64_t size,
                                             unsigned rank, unsigned thread_count) {
  struct range_split split = split_range(destination, size);
#pragma nounroll
  for (size_t edge_index = rank; edge_index < split.edge_bytes; edge_index += thread_count)
    ((char *)destination)[get_edge_offset(split, edge_index)] = (char)byte;
  uint64_t pattern = byte * 0x0101010101010101;
#pragma nounroll
  for (size_t i = rank; i < split.vector_count; i += thread_count)
    ((uint64x2_t *)(destination + split.head_bytes))[i] = (uint64x2_t){pattern, pattern};
}

static void run_copy_job(void *arguments) {
  const uint64_t *values = arguments;
  copy_partition(values[0], values[1], values[2], grid_get_rank(), grid_get_thread_count());
}

static void run_fill_job(void *arguments) {
  const uint64_t *values = arguments;
  fill_partition(values[0], values[1], values[2], grid_get_rank(), grid_get_thread_count());
}

// Stores the low `count` bytes of `bytes`.
[[gnu::always_inline]] static void store_bytes(char *destination, uint64_t bytes, unsigned count) {
#pragma unroll
  for (unsigned i = 0; i < count; i++) destination[i] = (char)(bytes >> 8 * i);
}

// copy_short and fill_short are leaf functions, so they save no registers.
enum { MAX_SHORT_COPY_BYTES = 64 };

[[gnu::noinline]] static void copy_short(char *destination, const char *source, unsigned size) {
  // Stores do not stall, so only the loads of unaligned bytes are combined.
#pragma nounroll
  for (; size >= sizeof(uint64_t);
       size -= sizeof(uint64_t), source += sizeof(uint64_t), destination += sizeof(uint64_t)) {
    uint64_t bytes = read_unaligned_word((uint64_t)source, sizeof bytes);
    if ((uint64_t)destination % sizeof bytes == 0)
      *(aliased_uint64_t *)destination = bytes;
    else
      store_bytes(destination, bytes, sizeof bytes);
  }
  if (!size) return;
  uint64_t bytes = read_unaligned_word((uint64_t)source, size);
#pragma unroll
  for (unsigned count = sizeof bytes / 2; count; count /= 2) {
    unsigned offset = size & -2 * count;
    if (size & count) store_bytes(destination + offset, bytes >> 8 * offset, count);
  }
}

[[gnu::noinline]] static void copy_long(void *destination, const void *source, size_t size) {
  if (size < get_min_parallel_bytes() || !grid_try_run(run_copy_job, (uint64_t)destination, (uint64_t)source,
                                                       size, size / get_bytes_per_thread()))
    copy_partition((uint64_t)destination, (uint64_t)source, size, 0, 1);
}

[[gnu::always_inline]] void copy_memory(void *destination, const void *source, size_t size) {
  size <= MAX_SHORT_COPY_BYTES ? copy_short(destination, source, size) : copy_long(destination, source, size);
}

[[gnu::noinline]] void copy_host_memory(void *destination, const void *source, size_t size) {
  size_t thread_count = device_is_cpu() ? 0 : size / (2 * sizeof(uint64x2_t)) + 1;
  if (!thread_count ||
      !grid_try_run(run_copy_job, (uint64_t)destination, (uint64_t)source, size, thread_count))
    copy_partition((uint64_t)destination, (uint64_t)source, size, 0, 1);
}

// Stores do not stall, so the first and last 8 bytes are stored bytewise regardless of alignment.
[[gnu::noinline]] static void fill_short(char *destination, char byte, unsigned size) {
  if (size < sizeof(uint64_t)) {
#pragma nounroll
    for (unsigned i = 0; i < size; i++) destination[i] = byte;
    return;
  }
#pragma unroll
  for (unsigned i = 0; i < sizeof(uint64_t); i++) destination[i] = byte;
  if (size == sizeof(uint64_t)) return;
  char *last = destination + size - sizeof(uint64_t);
#pragma unroll
  for (unsigned i = 0; i < sizeof(uint64_t); i++) last[i] = byte;
#pragma nounroll
  for (unsigned offset = -(unsigned)(uint64_t)destination % sizeof(uint64_t);
       offset < size - sizeof(uint64_t); offset += sizeof(uint64_t))
    *(aliased_uint64_t *)(destination + offset) = (unsigned char)byte * 0x0101010101010101;
}

[[gnu::noinline]] static void fill_long(void *destination, unsigned char byte, size_t size) {
  if (size < 2 * get_min_parallel_bytes() ||
      !grid_try_run(run_fill_job, (uint64_t)destination, byte, size, size / get_bytes_per_thread()))
    fill_partition((uint64_t)destination, byte, size, 0, 1);
}

[[gnu::always_inline]] void fill_memory(void *destination, int byte, size_t size) {
  size <= 2 * MAX_SHORT_COPY_BYTES ? fill_short(destination, (char)byte, size)
                                   : fill_long(destination, byte, size);
}

// Copies on one thread, in the direction that reads each byte before it is overwritten.
static void move_sequentially(char *destination, const char *source, size_t size) {
  size_t width = ((uint64_t)destination | (uint64_t)source | size) % sizeof(uint64_t) ? 1 : sizeof(uint64_t);
#pragma nounroll
  for (size_t moved_bytes = 0; moved_bytes < size; moved_bytes += width) {
    size_t offset = destination < source ? moved_bytes : size - moved_bytes - width;
    if (width == 1)
      destination[offset] = source[offset];
    else
      *(aliased_uint64_t *)(destination + offset) = *(const aliased_uint64_t *)(source + offset);
  }
}

[[gnu::noinline]] void move_memory(void *destination, const void *source, size_t size) {
  // Overlapping ranges are copied in parts of `distance` bytes or, if that is small, through `buffer`.
  static uint64x2_t buffer[1 << 14];
  size_t distance = destination < source ? (uint64_t)source - (uint64_t)destination
                                         : (uint64_t)destination - (uint64_t)source;
  if (distance >= size) return copy_memory(destination, source, size);
  if (!distance) return;
  if (size < 128 || !is_only_thread()) return move_sequentially(destination, source, size);
  bool is_direct = distance >= sizeof buffer;
  for (size_t moved_bytes = 0, part_size; moved_bytes < size; moved_bytes += part_size) {
    part_size = min_size(size - moved_bytes, is_direct ? distance : sizeof buffer);
    size_t offset = destination < source ? moved_bytes : size - moved_bytes - part_size;
    const void *part_source = (const char *)source + offset;
    if (!is_direct) copy_memory(buffer, part_source, part_size);
    copy_memory((char *)destination + offset, is_direct ? part_source : buffer, part_size);
  }
}

void *memcpy(void *destination, const void *source, size_t size) {
  copy_memory(destination, source, size);
  return destination;
}

void *memmove(void *destination, const void *source, size_t size) {
  move_memory(destination, source, size);
  return destination;
}

void *memset(void *destination, int byte, size_t size) {
  fill_memory(destination, byte, size);
  return destination;
}

void *mempcpy(void *destination, const void *source, size_t size) {
  return (char *)memcpy(destination, source, size) + size;
}
void bcopy(const void *source, void *destination, size_t size) { move_memory(destination, source, size); }
void bzero(void *destination, size_t size) { fill_memory(destination, 0, size); }
void explicit_bzero(void *destination, size_t size) { fill_memory(destination, 0, size); }
