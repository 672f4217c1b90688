// The blocks are in pinned memory, which the grid reads and writes directly. Pinning is 20 times slower than a
// transfer, so the cache evicts in FIFO order, and grows only when evicted blocks are fetched again.
#include "wrapper/launcher/host_cache.h"

#include "rpc-host/monotonic_time.h"
#include "wrapper/abi/host_code.h"
#include "wrapper/launcher/allocation.h"
#include "wrapper/launcher/memory_map.h"
#include "wrapper/launcher/phase_mailbox.h"
#include "wrapper/launcher/termination.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>

enum : size_t {
  // In blocks.
  MIN_CAPACITY = 2 * MAX_LOCKED_BLOCKS + 4, // A block may need a second buffer, for its baseline.
  INITIAL_CAPACITY = 128,
  MAX_GROWTH = 512,
  MAX_READ_AHEAD = 16,
  MAX_UNCACHED_RANGES = 4,
};

struct buffer {
  unsigned char *bytes;
  uint64_t device_alias; // The address at which the device accesses `bytes`.
  // These describe the block that the buffer holds.
  uint64_t address;
  struct block_contents contents;
  bool is_dirty;
  // For a dirty block that is not exclusive: its original bytes, so that only changed bytes are written back.
  struct buffer *baseline;
  STAILQ_ENTRY(buffer) link;
};

struct directory_entry {
  struct buffer *buffer;
  uint64_t eviction_phase; // The last phase during which the block was evicted.
};

uint64_t *omp_gpu_host_load_table, *omp_gpu_host_store_table;
uint64_t omp_gpu_host_locked_addresses[MAX_LOCKED_BLOCKS];
struct cache_statistics cache_statistics;

static struct {
  const struct device *device;
  struct directory_entry *directory;
  STAILQ_HEAD(, buffer) free_buffers, resident_buffers;
  size_t capacity, max_capacity, free_count;
  size_t refetch_count; // Since the cache last grew.
  uint64_t phase_number;
  bool has_exclusive_blocks;
  struct uncached_range {
    uint64_t address;
    size_t size;
    unsigned char *bytes;
  } uncached_ranges[MAX_UNCACHED_RANGES];
  size_t uncached_range_count;
} cache;

// An access that crosses the end of a block goes through `bytes`.
static struct {
  unsigned char *bytes;
  size_t capacity;
  uint64_t store_address;
  size_t store_size; // Zero unless a store awaits omp_gpu_host_commit_store.
} bounce_buffer;

static void *allocate_sparse_table(size_t element_size) {
  void *table = mmap(nullptr, TRANSLATION_TABLE_LENGTH * element_size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (table == MAP_FAILED)
    fail("reverse offload cannot reserve %zu GiB of address space: %s",
         TRANSLATION_TABLE_LENGTH * element_size >> 30, strerror(errno));
  madvise(table, TRANSLATION_TABLE_LENGTH * element_size, MADV_NOHUGEPAGE);
  return table;
}

static struct directory_entry *get_entry(uint64_t address) {
  return &cache.directory[(address >> CACHE_BLOCK_SHIFT) % TRANSLATION_TABLE_LENGTH];
}

static void release_buffer(struct buffer *buffer) {
  STAILQ_INSERT_HEAD(&cache.free_buffers, buffer, link);
  cache.free_count++;
}

static struct buffer *acquire_buffer(void) {
  struct buffer *buffer = STAILQ_FIRST(&cache.free_buffers);
  STAILQ_REMOVE_HEAD(&cache.free_buffers, link);
  cache.free_count--;
  return buffer;
}

// Does nothing if the host has no memory left.
static void grow_cache(size_t block_count) {
  uint64_t start_time = get_monotonic_time();
  size_t size = block_count * CACHE_BLOCK_BYTES;
  unsigned char *bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cache.refetch_count = 0;
  if (bytes == MAP_FAILED) return;
  madvise(bytes, size, MADV_HUGEPAGE);
  uint64_t device_alias = cache.device->share_memory(bytes, size);
  struct buffer *buffers = allocate_zeroed(block_count * sizeof *buffers);
  for (size_t i = block_count; i--;) {
    buffers[i] = (struct buffer){bytes + i * CACHE_BLOCK_BYTES, device_alias + i * CACHE_BLOCK_BYTES};
    release_buffer(&buffers[i]);
  }
  cache.capacity += block_count;
  cache_statistics.setup_time += get_monotonic_time() - start_time;
}

void initialize_host_cache(const struct device *device, size_t max_bytes) {
  omp_gpu_host_load_table = allocate_sparse_table(sizeof *omp_gpu_host_load_table);
  omp_gpu_host_store_table = allocate_sparse_table(sizeof *omp_gpu_host_store_table);
  cache = (typeof(cache)){device, allocate_sparse_table(sizeof *cache.directory),
                          .max_capacity = MAX(max_bytes / CACHE_BLOCK_BYTES, MIN_CAPACITY), .phase_number = 1,
                          .has_exclusive_blocks = true};
  STAILQ_INIT(&cache.free_buffers);
  STAILQ_INIT(&cache.resident_buffers);
  grow_cache(MIN(INITIAL_CAPACITY, cache.max_capacity));
  if (!cache.capacity) fail("out of memory");
}

void add_uncached_range(uint64_t device_address, void *host_address, size_t size) {
  assert(cache.uncached_range_count < MAX_UNCACHED_RANGES);
  cache.uncached_ranges[cache.uncached_range_count++] =
      (struct uncached_range){device_address, size, host_address};
}

void disable_exclusive_blocks(void) { cache.has_exclusive_blocks = false; }

// Returns the first uncached range that overlaps the `size` bytes at `address`, or null.
static const struct uncached_range *find_uncached_range(uint64_t address, size_t size) {
  for (const struct uncached_range *range = cache.uncached_ranges;
       range < cache.uncached_ranges + cache.uncached_range_count; range++)
    if (address < range->address + range->size && range->address < address + size) return range;
  return nullptr;
}

// Queues a transfer for each run of mapped pages.
static void queue_block_transfers(const struct buffer *buffer, bool is_write_back) {
  for (uint32_t mask = buffer->contents.page_mask; mask; mask &= mask + (mask & -mask)) {
    unsigned first_page = __builtin_ctz(mask);
    size_t offset = (size_t)first_page * PAGE_BYTES,
           size = (size_t)__builtin_ctz(~(mask >> first_page)) * PAGE_BYTES;
    uint64_t address = buffer->address + offset, alias = buffer->device_alias + offset;
    queue_transfer(is_write_back
                       ? (struct transfer){address, alias,
                                           buffer->baseline ? buffer->baseline->device_alias + offset : 0,
                                           size}
                       : (struct transfer){alias, address, 0, size});
    *(is_write_back ? &cache_statistics.bytes_to_device : &cache_statistics.bytes_to_host) += size;
  }
}

static bool is_locked(const struct buffer *buffer) {
  for (size_t i = 0; i < MAX_LOCKED_BLOCKS; i++)
    if (omp_gpu_host_locked_addresses[i] - buffer->address < CACHE_BLOCK_BYTES) return true;
  return false;
}

// Evicts the oldest `block_count` blocks that are not locked, or as many as there are.
static void evict_blocks(size_t block_count) {
  uint64_t start_time = get_monotonic_time();
  typeof(cache.resident_buffers) locked_buffers = STAILQ_HEAD_INITIALIZER(locked_buffers);
  for (struct buffer *buffer; block_count && (buffer = STAILQ_FIRST(&cache.resident_buffers));) {
    STAILQ_REMOVE_HEAD(&cache.resident_buffers, link);
    if (is_locked(buffer)) {
      STAILQ_INSERT_TAIL(&locked_buffers, buffer, link);
      continue;
    }
    block_count--;
    if (buffer->is_dirty) queue_block_transfers(buffer, true);
    *get_entry(buffer->address) = (struct directory_entry){nullptr, cache.phase_number};
    omp_gpu_host_load_table[buffer->address >> CACHE_BLOCK_SHIFT] = 0;
    if (buffer->is_dirty) omp_gpu_host_store_table[buffer->address >> CACHE_BLOCK_SHIFT] = 0;
    if (buffer->baseline) release_buffer(buffer->baseline);
    release_buffer(buffer);
  }
  STAILQ_CONCAT(&cache.resident_buffers, &locked_buffers);
  perform_transfers();
  cache_statistics.transfer_time += get_monotonic_time() - start_time;
}

void flush_host_cache(void) {
  memset(omp_gpu_host_locked_addresses, 0, sizeof omp_gpu_host_locked_addresses);
  evict_blocks(SIZE_MAX);
  cache.phase_number++;
}

// May evict any block that is not locked. Afterward, at least the smaller of `count` and 4 buffers are free.
static void reserve_buffers(size_t count) {
  if (cache.free_count >= count) return;
  // The cache grows once refetches have taken about as long as the pinning will.
  size_t growth = MIN(MIN(cache.capacity, MAX_GROWTH), cache.max_capacity - cache.capacity);
  if (growth && cache.refetch_count >= growth / 4) grow_cache(growth);
  if (cache.free_count < count) evict_blocks(MAX(count, MIN(cache.capacity / 4, 2 * MAX_READ_AHEAD)));
}

// The number of consecutive resident blocks next to the one at `address`, in the direction of `stride`.
static size_t count_resident_neighbors(uint64_t address, int64_t stride) {
  size_t count = 0;
  while (count < MIN(MAX_READ_AHEAD, cache.capacity / 4) && get_entry(address += stride)->buffer) count++;
  return count;
}

// Also reads ahead by as many blocks as were accessed in sequence before the one at `address`.
static void fetch_blocks(uint64_t address) {
  size_t preceding_count = count_resident_neighbors(address, -CACHE_BLOCK_BYTES),
         following_count = count_resident_neighbors(address, CACHE_BLOCK_BYTES);
  int64_t stride = preceding_count >= following_count ? CACHE_BLOCK_BYTES : -CACHE_BLOCK_BYTES;
  size_t block_count = 1 + MAX(preceding_count, following_count);
  cache.refetch_count += get_entry(address)->eviction_phase == cache.phase_number;
  // One buffer stays free, for a baseline.
  reserve_buffers(block_count + 1);
  block_count = MIN(block_count, cache.free_count - 1);
  uint64_t start_time = get_monotonic_time();
  for (; block_count-- && !get_entry(address)->buffer; address += stride) {
    struct block_contents contents = get_block_contents(address);
    if (!contents.page_mask) break;
    struct buffer *buffer = get_entry(address)->buffer = acquire_buffer();
    *buffer = (struct buffer){buffer->bytes, buffer->device_alias, address, contents};
    STAILQ_INSERT_TAIL(&cache.resident_buffers, buffer, link);
    queue_block_transfers(buffer, false);
  }
  perform_transfers();
  cache_statistics.transfer_time += get_monotonic_time() - start_time;
}

// Returns the buffer of the block that contains `address`.
static struct buffer *load_block(uint64_t address, bool is_store) {
  uint64_t block_address = __builtin_align_down(address, CACHE_BLOCK_BYTES);
  for (;; reserve_buffers(1)) {
    if (!get_entry(address)->buffer) fetch_blocks(block_address);
    struct buffer *buffer = get_entry(address)->buffer;
    if (!buffer || buffer->address != block_address ||
        !(buffer->contents.page_mask >> (address - block_address) / PAGE_BYTES & 1))
      send_device_fault(SIGSEGV, "invalid memory access", true);
    if (!is_store || buffer->is_dirty) return buffer;
    if (!buffer->contents.is_exclusive || !cache.has_exclusive_blocks) {
      if (!cache.free_count) continue;
      buffer->baseline = acquire_buffer();
      memcpy(buffer->baseline->bytes, buffer->bytes, CACHE_BLOCK_BYTES);
    }
    buffer->is_dirty = true;
    return buffer;
  }
}

static void set_translation(uint64_t block_address, const unsigned char *bytes, bool is_writable) {
  uint64_t element = (uint64_t)bytes - block_address + TRANSLATION_BIAS;
  omp_gpu_host_load_table[block_address >> CACHE_BLOCK_SHIFT] = element;
  if (is_writable) omp_gpu_host_store_table[block_address >> CACHE_BLOCK_SHIFT] = element;
}

// The result is valid up to the end of the block, and until the next call. A block that is partly uncached gets no
// entry in the tables.
static unsigned char *translate_byte(uint64_t address, bool is_store) {
  uint64_t block_address = __builtin_align_down(address, CACHE_BLOCK_BYTES);
  const struct uncached_range *range = find_uncached_range(address, 1);
  if (range) {
    if (block_address >= range->address && block_address + CACHE_BLOCK_BYTES <= range->address + range->size)
      set_translation(block_address, range->bytes + (block_address - range->address), true);
    return range->bytes + (address - range->address);
  }
  const struct buffer *buffer = load_block(address, is_store);
  if (!find_uncached_range(block_address, CACHE_BLOCK_BYTES))
    set_translation(block_address, buffer->bytes, buffer->is_dirty);
  return buffer->bytes + (address - block_address);
}

static void copy_cached_memory(unsigned char *bytes, uint64_t address, size_t size, bool is_store) {
  for (size_t part_size; size; bytes += part_size, address += part_size, size -= part_size) {
    part_size = MIN(size, CACHE_BLOCK_BYTES - address % CACHE_BLOCK_BYTES);
    unsigned char *cached_bytes = translate_byte(address, is_store);
    memcpy(is_store ? cached_bytes : bytes, is_store ? bytes : cached_bytes, part_size);
  }
}

void read_cached_memory(void *destination, uint64_t device_address, size_t size) {
  copy_cached_memory(destination, device_address, size, false);
}

void *omp_gpu_host_translate_address(uint64_t address, size_t size, bool is_store) {
  enum { MAX_ALIGNMENT = 64 };
  if (address % CACHE_BLOCK_BYTES + size <= CACHE_BLOCK_BYTES) return translate_byte(address, is_store);
  if (size > bounce_buffer.capacity) {
    free(bounce_buffer.bytes);
    bounce_buffer.capacity = __builtin_align_up(size, MAX_ALIGNMENT);
    if (!(bounce_buffer.bytes = aligned_alloc(MAX_ALIGNMENT, bounce_buffer.capacity))) fail("out of memory");
  }
  // A store of a structure may leave its padding unchanged, so it needs the old bytes too.
  read_cached_memory(bounce_buffer.bytes, address, size);
  bounce_buffer.store_address = address;
  bounce_buffer.store_size = is_store ? size : 0;
  return bounce_buffer.bytes;
}

void omp_gpu_host_commit_store(void) {
  copy_cached_memory(bounce_buffer.bytes, bounce_buffer.store_address, bounce_buffer.store_size, true);
  bounce_buffer.store_size = 0;
}
