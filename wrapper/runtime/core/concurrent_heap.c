// Lock-free allocation of small chunks. A new chunk is split from a slab by one atomic subtraction. A freed
// chunk goes to its warp's cache, which is flushed only when enough bytes may be cached to justify the cost.
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/chunks.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/synchronization.h"

enum { WARP_CACHE_COUNT = 2048, SIZE_CLASS_COUNT = MAX_CACHED_CHUNK_BYTES / ALIGNMENT + 1 };
enum { SMALL_SLAB_BYTES = 256 << 10, LARGE_SLAB_BYTES = 16 << 20, MAX_UNFLUSHED_BYTES = 256 << 20 };

// A chunk's index in the heap fits the low INDEX_BITS of a uint64_t. The high bits hold a count.
enum : uint64_t { INDEX_BITS = 37, COUNT_UNIT = (uint64_t)1 << INDEX_BITS };

static uint64_t encode_chunk(const struct chunk *chunk) {
  return chunk ? ((char *)chunk - launch_parameters.heap_start) / ALIGNMENT + 1 : 0;
}
static struct chunk *decode_chunk(uint64_t encoded) {
  return encoded % COUNT_UNIT
             ? (struct chunk *)(launch_parameters.heap_start + (encoded % COUNT_UNIT - 1) * ALIGNMENT)
             : nullptr;
}

// The count in each list head is a version number, which prevents the ABA problem.
static uint64_t warp_caches[WARP_CACHE_COUNT][SIZE_CLASS_COUNT];

static uint64_t *get_warp_cache(size_t size) {
  return &warp_caches[(get_thread_id() - 1) / device_get_warp_size() % WARP_CACHE_COUNT][size / ALIGNMENT];
}

static bool replace_head(uint64_t *list, uint64_t *head, const struct chunk *chunk) {
  return __atomic_compare_exchange_n(list, head, (*head & -COUNT_UNIT) + COUNT_UNIT + encode_chunk(chunk),
                                     false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static struct chunk *pop_chunk(uint64_t *list) {
  for (uint64_t head; decode_chunk(head = LOAD_ACQUIRE(*list));)
    if (replace_head(list, &head, LOAD_RELAXED(decode_chunk(head)->next))) return decode_chunk(head);
  return nullptr;
}

[[gnu::noinline]] bool free_small_chunk(struct chunk *chunk) {
  if (!is_cacheable(LOAD_RELAXED(chunk->tag))) return false;
  size_t tag = __atomic_fetch_or(&chunk->tag, CACHED, __ATOMIC_RELAXED);
  if (tag & CACHED) return false;
  uint64_t *list = get_warp_cache(tag), head = LOAD_RELAXED(*list);
  do {
    STORE_RELAXED(chunk->next, decode_chunk(head));
    device_fence();
  } while (!replace_head(list, &head, chunk));
  return true;
}

// The slab is a chunk that is split from its end downward. Its remainder stays a valid chunk.
static struct {
  alignas(128) uint64_t cursor; // Its index, and the signed count of unused ALIGNMENT units. Initially 0.
  alignas(128) size_t completed_bytes; // The bytes whose tags are written, or that will not be allocated.
  alignas(128) struct chunk *chunk;
  size_t capacity, remaining_bytes, unflushed_bytes;
} slab;

static struct chunk *allocate_from_slab(size_t size) {
  if ((int64_t)LOAD_RELAXED(slab.cursor) <= 0) return nullptr;
  uint64_t cursor = __atomic_fetch_sub(&slab.cursor, size / ALIGNMENT * COUNT_UNIT, __ATOMIC_ACQUIRE);
  if ((int64_t)cursor < 0) return nullptr;
  size_t remaining_bytes = cursor / COUNT_UNIT * ALIGNMENT;
  struct chunk *chunk = size <= remaining_bytes
                            ? get_chunk_at(decode_chunk(cursor), MIN_CHUNK_BYTES + remaining_bytes - size)
                            : nullptr;
  if (chunk)
    chunk->tag = size | IN_USE | PREVIOUS_IN_USE;
  else
    slab.remaining_bytes = remaining_bytes;
  // The thread that finds fewer than `size` bytes completes the remainder plus 1, which close_slab waits for.
  __atomic_fetch_add(&slab.completed_bytes, chunk ? size : remaining_bytes + 1, __ATOMIC_RELEASE);
  return chunk;
}

[[gnu::noinline]] void close_slab(void) {
  if (!slab.chunk) return;
  allocate_from_slab(slab.capacity + ALIGNMENT);
  WAIT_UNTIL(LOAD_ACQUIRE(slab.completed_bytes) > slab.capacity);
  slab.chunk->tag -= slab.capacity - slab.remaining_bytes;
  coalesce_and_free(slab.chunk);
  slab.unflushed_bytes += slab.capacity - slab.remaining_bytes;
  slab.chunk = nullptr;
}

// Returns false if the heap cannot supply a slab.
[[gnu::noinline]] static bool refill_slab(void) {
  if ((int64_t)LOAD_RELAXED(slab.cursor) > 0) return true;
  close_slab();
  struct chunk *chunk = allocate_chunk(
      grid_get_thread_count() > device_get_block_size() * 8 ? LARGE_SLAB_BYTES : SMALL_SLAB_BYTES);
  if (!chunk) return false;
  slab.chunk = chunk;
  slab.capacity = get_chunk_size(chunk) - MIN_CHUNK_BYTES;
  slab.completed_bytes = 0;
  __atomic_store_n(&slab.cursor, slab.capacity / ALIGNMENT * COUNT_UNIT + encode_chunk(chunk),
                   __ATOMIC_RELEASE);
  return true;
}

// Only the thread that gets `heap_lock` refills the slab. The others poll the slab, since waiting for the
// lock would serialize them.
static bool has_refill_failed(void) {
  if (LOAD_RELAXED(heap_lock.owner) == get_thread_id()) return true;
  if (!try_acquire_spin_lock(&heap_lock.owner)) return false;
  heap_lock.depth = 1;
  bool is_refilled = refill_slab();
  release_recursive_lock(&heap_lock);
  return !is_refilled;
}

[[gnu::noinline]] void *allocate_small_chunk(size_t size) {
  struct chunk *chunk = pop_chunk(get_warp_cache(size));
  if (chunk)
    __atomic_fetch_and(&chunk->tag, ~(size_t)CACHED, __ATOMIC_RELAXED);
  else
    WAIT_UNTIL((chunk = allocate_from_slab(size)) || has_refill_failed());
  return chunk ? &chunk->next : nullptr;
}

[[gnu::noinline]] bool flush_warp_caches(bool is_out_of_memory) {
  if (!is_out_of_memory && slab.unflushed_bytes < MAX_UNFLUSHED_BYTES) return false;
  bool has_freed = slab.chunk;
  close_slab();
  slab.unflushed_bytes = 0;
#pragma nounroll
  for (uint64_t *list = (uint64_t *)warp_caches;
       list < (uint64_t *)warp_caches + WARP_CACHE_COUNT * SIZE_CLASS_COUNT; list++)
    for (struct chunk *chunk; decode_chunk(*list) && (chunk = pop_chunk(list)); has_freed = true)
      coalesce_and_free(chunk);
  return has_freed;
}
