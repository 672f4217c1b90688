// The heap is one address range, which the host extends on request. It is divided into chunks with boundary
// tags.
//
// A memory access costs a GPU thread up to 300 ns, so the common paths make few: small chunks are cached in
// lists by exact size, and are coalesced only when the heap would otherwise grow.
#include "wrapper/runtime/core/heap.h"

#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/channel.h"
#include "wrapper/runtime/core/chunks.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/memory_access.h"
#include "wrapper/runtime/devices/program_features.h"

#include <errno.h>

enum {
  BATCH_BYTES = 2048,
  PREFETCH_BYTES = 256,
  // Free chunks are binned by the top three bits of their size.
  BIN_COUNT = 192,
};
static const size_t MAX_ALLOCATION_BYTES = (size_t)1 << 46;

static struct {
  struct chunk *top; // The unallocated end of the heap. The chunk before it is never free.
  bool has_cached_chunks;
  struct chunk *cache[MAX_CACHED_CHUNK_BYTES / ALIGNMENT + 1];
  uint64_t nonempty_bins[BIN_COUNT / 64];
  struct chunk *bins[BIN_COUNT];
} heap;
struct lock heap_lock;

static size_t compute_chunk_size(size_t size) {
  return size < MIN_CHUNK_BYTES - sizeof(size_t) ? MIN_CHUNK_BYTES
                                                 : __builtin_align_up(size + sizeof(size_t), ALIGNMENT);
}

static unsigned get_bin_index(size_t size) {
  unsigned exponent = 63 - __builtin_clzl(size);
  return exponent * 4 + (size >> (exponent - 2) & 3);
}

static void add_to_bin(struct chunk *chunk, size_t size) {
  unsigned bin = get_bin_index(size);
  chunk->tag = size | PREVIOUS_IN_USE;
  chunk->previous = nullptr;
  chunk->next = heap.bins[bin];
  if (chunk->next) chunk->next->previous = chunk;
  heap.bins[bin] = chunk;
  heap.nonempty_bins[bin / 64] |= (uint64_t)1 << bin % 64;
  get_chunk_at(chunk, size)->previous_size = size;
}

static void remove_from_bin(struct chunk *chunk) {
  unsigned bin = get_bin_index(get_chunk_size(chunk));
  struct chunk *next = chunk->next, *previous = chunk->previous;
  if (next) next->previous = previous;
  *(previous ? &previous->next : &heap.bins[bin]) = next;
  if (!next && !previous) heap.nonempty_bins[bin / 64] &= ~((uint64_t)1 << bin % 64);
}

// Atomic among concurrent threads, since the owner of `chunk` may change its CACHED flag without the lock.
static void set_previous_in_use(struct chunk *chunk, bool is_in_use) {
  if (!has_concurrent_threads())
    chunk->tag = is_in_use ? chunk->tag | PREVIOUS_IN_USE : chunk->tag & ~(size_t)PREVIOUS_IN_USE;
  else if (is_in_use)
    __atomic_fetch_or(&chunk->tag, PREVIOUS_IN_USE, __ATOMIC_RELAXED);
  else
    __atomic_fetch_and(&chunk->tag, ~(size_t)PREVIOUS_IN_USE, __ATOMIC_RELAXED);
}

[[gnu::noinline]] void coalesce_and_free(struct chunk *chunk) {
  size_t size = get_chunk_size(chunk);
  struct chunk *next = get_chunk_at(chunk, size);
  bool is_previous_free = !(chunk->tag & PREVIOUS_IN_USE);
  chunk->tag = 0; // Lets validate_and_lock detect a double free.
  if (is_previous_free) {
    size += chunk->previous_size;
    chunk = get_chunk_at(chunk, -chunk->previous_size);
    remove_from_bin(chunk);
  }
  if (next == heap.top) {
    heap.top = chunk;
    return;
  }
  if (next->tag & IN_USE) {
    set_previous_in_use(next, false);
  } else {
    remove_from_bin(next);
    size += get_chunk_size(next);
  }
  add_to_bin(chunk, size);
}

// Frees the part of the allocated `chunk` beyond `size`, if that is large enough to be a chunk.
static void trim_chunk(struct chunk *chunk, size_t size) {
  size_t excess_bytes = get_chunk_size(chunk) - size;
  if (excess_bytes < MIN_CHUNK_BYTES) return;
  chunk->tag -= excess_bytes;
  get_chunk_at(chunk, size)->tag = excess_bytes | IN_USE | PREVIOUS_IN_USE;
  coalesce_and_free(get_chunk_at(chunk, size));
}

// Merges `free_chunk` into the preceding allocated `chunk`. If they are the same, this allocates it.
static void absorb_free_chunk(struct chunk *chunk, struct chunk *free_chunk) {
  struct chunk *next = get_chunk_at(free_chunk, get_chunk_size(free_chunk));
  remove_from_bin(free_chunk);
  set_previous_in_use(next, true);
  chunk->tag = ((char *)next - (char *)chunk) | IN_USE | (chunk->tag & PREVIOUS_IN_USE);
}

// Examines at most `search_limit` chunks in the bin of `size`. Any chunk of a higher bin is large enough.
static struct chunk *find_free_chunk(size_t size, unsigned search_limit) {
  unsigned bin = get_bin_index(size);
  for (struct chunk *chunk = heap.bins[bin]; chunk && search_limit--; chunk = chunk->next)
    if (get_chunk_size(chunk) >= size) return chunk;
  uint64_t bin_mask = -((uint64_t)2 << bin % 64);
#pragma nounroll
  for (unsigned mask_index = bin / 64; mask_index < BIN_COUNT / 64; mask_index++, bin_mask = -1)
    if (heap.nonempty_bins[mask_index] & bin_mask)
      return heap.bins[mask_index * 64 + __builtin_ctzl(heap.nonempty_bins[mask_index] & bin_mask)];
  return nullptr;
}

static void flush_cache(void) {
  if (uses_threads) close_slab();
#pragma nounroll
  for (unsigned size_class = 0; size_class <= MAX_CACHED_CHUNK_BYTES / ALIGNMENT; size_class++) {
    for (struct chunk *chunk; (chunk = heap.cache[size_class]);) {
      heap.cache[size_class] = chunk->next;
      coalesce_and_free(chunk);
    }
  }
  heap.has_cached_chunks = false;
}

static bool has_top_capacity(size_t size) {
  return (size_t)(launch_parameters.heap_end - (char *)heap.top) >= size + CHUNK_HEADER_BYTES;
}

static bool grow_top(size_t size) {
  int error = errno;
  char *end = (char *)call_as_any_thread(
      OPCODE_grow_heap, size + CHUNK_HEADER_BYTES - (launch_parameters.heap_end - (char *)heap.top));
  errno = error;
  if (end) launch_parameters.heap_end = end;
  return end;
}

[[gnu::noinline]] struct chunk *allocate_chunk(size_t size) {
  if (!heap.top) heap.top = (struct chunk *)launch_parameters.heap_start;
  struct chunk *chunk;
  for (unsigned search_limit = 2; !(chunk = find_free_chunk(size, search_limit));) {
    if (has_top_capacity(size)) {
      chunk = heap.top;
      heap.top = get_chunk_at(chunk, size);
      chunk->tag = size | IN_USE | PREVIOUS_IN_USE;
      return chunk;
    }
    if (heap.has_cached_chunks)
      flush_cache();
    else if (uses_threads && flush_warp_caches(search_limit == UINT_MAX))
      search_limit = 2;
    else if (search_limit == UINT_MAX)
      return nullptr;
    else if (!grow_top(size))
      search_limit = UINT_MAX;
  }
  absorb_free_chunk(chunk, chunk);
  trim_chunk(chunk, size);
  return chunk;
}

static void *fail_allocation(void) {
  errno = ENOMEM;
  return nullptr;
}

static void add_to_cache(struct chunk *chunk, size_t tag) {
  size_t size_class = tag / ALIGNMENT;
  chunk->tag = tag | CACHED;
  chunk->next = heap.cache[size_class];
  heap.cache[size_class] = chunk;
  heap.has_cached_chunks = true;
}

// Splits one allocation into several chunks of `size`, to amortize the search. Returns the first and caches
// the rest.
static struct chunk *allocate_batch(size_t size) {
  unsigned count = BATCH_BYTES / (unsigned)size;
  struct chunk *first = count > 1 ? allocate_chunk(count * size) : nullptr;
  if (!first) return allocate_chunk(size);
  size_t excess_bytes = get_chunk_size(first) - count * size;
  // The list's head stays in a register, so the loop has no load to wait for.
  struct chunk *head = heap.cache[size / ALIGNMENT];
#pragma nounroll
  for (struct chunk *chunk = get_chunk_at(first, excess_bytes + (count - 1) * size); --count;
       head = chunk, chunk = get_chunk_at(chunk, -size)) {
    chunk->tag = size | IN_USE | PREVIOUS_IN_USE | CACHED;
    chunk->next = head;
  }
  heap.cache[size / ALIGNMENT] = head;
  heap.has_cached_chunks = true;
  first->tag = (size + excess_bytes) | (first->tag & (IN_USE | PREVIOUS_IN_USE));
  return first;
}

[[gnu::noinline]] static void *allocate_uncached(size_t size) {
  if (size > MAX_ALLOCATION_BYTES) return fail_allocation();
  size = compute_chunk_size(size);
  acquire_if_concurrent(&heap_lock);
  struct chunk *chunk = size <= MAX_CACHED_CHUNK_BYTES && !has_concurrent_threads() ? allocate_batch(size)
                                                                                    : allocate_chunk(size);
  release_if_concurrent(&heap_lock);
  return chunk ? &chunk->next : fail_allocation();
}

// This and try_free_to_cache are leaf functions, so they save no registers.
[[gnu::noinline]] static void *allocate_from_cache(size_t size) {
  struct chunk **list = &heap.cache[compute_chunk_size(size) / ALIGNMENT];
  struct chunk *chunk = *list;
  if (chunk) {
    *list = chunk->next;
    chunk->tag &= ~(size_t)CACHED;
  }
  return chunk ? &chunk->next : nullptr;
}

void *heap_allocate(size_t size) {
  void *block = size > MAX_SMALL_BLOCK_BYTES ? nullptr
                : has_concurrent_threads()   ? allocate_small_chunk(compute_chunk_size(size))
                                             : allocate_from_cache(size);
  return __builtin_expect(block != nullptr, true) ? block : allocate_uncached(size);
}

void *heap_allocate_aligned(size_t size, size_t alignment) {
  if (alignment <= ALIGNMENT) return heap_allocate(size);
  if (size > MAX_ALLOCATION_BYTES || alignment > MAX_ALLOCATION_BYTES) return fail_allocation();
  // The chunk will be split, so it must be too large to come from the concurrent allocator's slab.
  char *block = allocate_uncached(size + alignment + MAX_CACHED_CHUNK_BYTES);
  if (!block) return nullptr;
  char *aligned = __builtin_align_up(block + MIN_CHUNK_BYTES, alignment);
  struct chunk *leading_chunk = get_chunk(block), *chunk = get_chunk(aligned);
  acquire_if_concurrent(&heap_lock);
  chunk->tag = (get_chunk_size(leading_chunk) - (aligned - block)) | IN_USE | PREVIOUS_IN_USE;
  leading_chunk->tag -= get_chunk_size(chunk);
  coalesce_and_free(leading_chunk);
  trim_chunk(chunk, compute_chunk_size(size));
  release_if_concurrent(&heap_lock);
  return aligned;
}

static bool is_in_heap(void *block) {
  return !((uint64_t)block % ALIGNMENT) &&
         (uint64_t)block - (uint64_t)launch_parameters.heap_start - 1 <
             (uint64_t)(launch_parameters.heap_end - launch_parameters.heap_start) - 1;
}

// Acquires `heap_lock`, and returns the chunk of `block`. Raises SIGABRT unless `block` is currently
// allocated.
static struct chunk *validate_and_lock(void *block) {
  if (!is_in_heap(block)) raise_fault(SIGABRT, "free or realloc of a pointer that malloc did not return");
  acquire_if_concurrent(&heap_lock);
  struct chunk *chunk = get_chunk(block);
  if ((chunk->tag & (IN_USE | CACHED)) != IN_USE || get_chunk_size(chunk) < MIN_CHUNK_BYTES ||
      get_chunk_size(chunk) > (uint64_t)heap.top - (uint64_t)chunk || chunk >= heap.top)
    raise_fault(SIGABRT, "double free or heap corruption");
  return chunk;
}

[[gnu::noinline]] static bool try_free_to_cache(void *block) {
  if (!is_in_heap(block)) return !block;
  // Blocks are often freed in allocation order, and a cache miss on the tag is most of the cost.
  device_prefetch((char *)block + PREFETCH_BYTES);
  size_t tag = get_chunk(block)->tag;
  if (is_cacheable(tag)) add_to_cache(get_chunk(block), tag);
  return is_cacheable(tag);
}

[[gnu::noinline]] static void free_uncached(void *block) {
  coalesce_and_free(validate_and_lock(block));
  release_if_concurrent(&heap_lock);
}

void heap_free(void *block) {
  bool is_freed = !has_concurrent_threads() ? try_free_to_cache(block)
                  : is_in_heap(block)       ? free_small_chunk(get_chunk(block))
                                            : !block;
  if (__builtin_expect(!is_freed, false)) free_uncached(block);
}

static bool is_in_parallel_loop(void) { return !is_only_thread() && !has_concurrent_threads(); }

void *heap_allocate_in_any_thread(size_t size) {
  int saved_errno = errno;
  if (is_in_parallel_loop()) acquire_recursive_lock(&heap_lock);
  void *block = heap_allocate(size);
  if (is_in_parallel_loop()) release_recursive_lock(&heap_lock);
  errno = saved_errno;
  return block;
}

void heap_free_in_any_thread(void *block) {
  if (is_in_parallel_loop()) acquire_recursive_lock(&heap_lock);
  heap_free(block);
  if (is_in_parallel_loop()) release_recursive_lock(&heap_lock);
}

// The unused capacity that a resized block of `size` bytes may have. A block that grows in small steps then seldom
// needs the lock or a copy.
static size_t compute_growth_bytes(size_t size) {
  enum { MAX_GROWTH_BYTES = 1 << 20 };
  return min_size(size / 2, MAX_GROWTH_BYTES) & -(size_t)ALIGNMENT;
}

void *heap_allocate_for_growth(size_t old_size, size_t size) {
  size_t capacity = old_size + compute_growth_bytes(old_size);
  int saved_errno = errno;
  void *block = capacity > size ? heap_allocate(capacity) : nullptr;
  errno = saved_errno;
  return block ? block : heap_allocate(size);
}

bool heap_has_capacity(void *block, size_t size) {
  size_t tag = is_in_heap(block) ? LOAD_RELAXED(get_chunk(block)->tag) : 0,
         capacity = (tag & -(size_t)ALIGNMENT) - sizeof(size_t);
  return (tag & (IN_USE | CACHED)) == IN_USE && size <= capacity &&
         capacity - size < compute_growth_bytes(size) + MIN_CHUNK_BYTES;
}

bool heap_resize(void *block, size_t size) {
  if (size > MAX_ALLOCATION_BYTES) return false;
  size = compute_chunk_size(size);
  // The slab next to a small chunk may have no valid tag yet.
  if (uses_threads && is_in_heap(block) && is_cacheable(LOAD_RELAXED(get_chunk(block)->tag))) {
    if (has_concurrent_threads()) return size <= get_chunk_size(get_chunk(block));
    close_slab();
  }
  struct chunk *chunk = validate_and_lock(block), *next = get_chunk_at(chunk, get_chunk_size(chunk));
  bool grows = size > get_chunk_size(chunk);
  if (grows) {
    size_t missing_bytes = size - get_chunk_size(chunk);
    if (next != heap.top) {
      if (!(next->tag & IN_USE) && get_chunk_size(next) >= missing_bytes) absorb_free_chunk(chunk, next);
    } else if (has_top_capacity(missing_bytes) || grow_top(missing_bytes)) {
      heap.top = get_chunk_at(chunk, size);
      chunk->tag += missing_bytes;
    }
  }
  bool fits = size <= get_chunk_size(chunk);
  if (fits)
    trim_chunk(chunk, grows ? min_size(size + compute_growth_bytes(size), get_chunk_size(chunk)) : size);
  release_if_concurrent(&heap_lock);
  return fits;
}

size_t heap_get_block_size(void *block) { return get_chunk_size(get_chunk(block)) - sizeof(size_t); }
