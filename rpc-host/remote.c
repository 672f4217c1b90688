// Reads device memory from the data that the device pushed with the call, or else with REPLY_FETCH, and
// queues stores.
#include "rpc-host/remote.h"

#include "rpc-host/errors.h"
#include "rpc-host/hooks.h"
#include "rpc-host/session.h"

#include <assert.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { STORE_ALIGNMENT = 16, SECTOR_BYTES = 512 };

static unsigned store_count;
static size_t window_used_bytes;

static size_t get_min_size(size_t a, size_t b) { return a < b ? a : b; }

void *allocate_scratch(size_t size) {
  // An obstack's sizes are ints, so a larger block is allocated with malloc.
  if (size < INT_MAX / 2) return obstack_alloc(&scratch_memory, size);
  struct large_block *block = size < SIZE_MAX / 2 ? malloc(sizeof *block + size) : nullptr;
  if (!block) report_out_of_memory(size);
  block->next = current_call->large_blocks;
  current_call->large_blocks = block;
  return block + 1;
}

void *allocate_zeroed_scratch(size_t size) { return memset(allocate_scratch(size), 0, size); }

// O_DIRECT requires aligned buffers, so the host's copy of such a buffer is aligned too.
static bool is_sector_aligned(uint64_t address, size_t size) {
  return size && !((address | size) % SECTOR_BYTES);
}

void *allocate_transfer_buffer(uint64_t address, size_t size) {
  if (!is_sector_aligned(address, size) || size > SIZE_MAX / 2) return allocate_scratch(size);
  return __builtin_align_up(allocate_scratch(size + PAGE_BYTES), PAGE_BYTES);
}

void flush_stores(void) {
  if (store_count) reply_and_wait(REPLY_CONTINUE, 0, 0);
}

unsigned dequeue_stores(void) {
  unsigned count = store_count;
  store_count = window_used_bytes = 0;
  return count;
}

static const void *find_cached_bytes(uint64_t address, size_t *size) {
  for (const struct cached_range *range = current_call->cached_ranges; range; range = range->next) {
    if (address - range->address >= range->size) continue;
    *size = get_min_size(*size, range->address + range->size - address);
    return range->bytes + (address - range->address);
  }
  return nullptr;
}

// The data has the same offset modulo STORE_ALIGNMENT in the window as `address`, so that the device can use
// vector accesses.
static const void *fetch_into_window(uint64_t address, size_t *size) {
  *size = get_min_size(*size, window_bytes - STORE_ALIGNMENT);
  reply_and_wait(REPLY_FETCH, address, *size);
  return channel->window + address % STORE_ALIGNMENT;
}

static void record_transfer(const void *bytes, size_t size) {
  if (hooks->print_trace && !current_call->transferred_bytes)
    memcpy(current_call->traced_bytes, bytes, get_min_size(current_call->traced_size = size, TRACED_BYTES));
  current_call->transferred_bytes += size;
}

const void *view_remote_bytes(uint64_t address, size_t *size) {
  const void *bytes = find_cached_bytes(address, size);
  if (!bytes) bytes = fetch_into_window(address, size);
  record_transfer(bytes, *size);
  return bytes;
}

void read_remote_into(void *copy, uint64_t address, size_t size) {
  for (size_t completed_bytes = 0, chunk_size; completed_bytes < size; completed_bytes += chunk_size) {
    chunk_size = size - completed_bytes;
    const void *bytes = view_remote_bytes(address + completed_bytes, &chunk_size);
    memcpy((char *)copy + completed_bytes, bytes, chunk_size);
  }
}

void *read_remote_bytes(uint64_t address, size_t size) {
  if (!address) return nullptr;
  void *copy = allocate_transfer_buffer(address, size);
  read_remote_into(copy, address, size);
  return copy;
}

// Returns the cached bytes from `address` on, and sets `*size` to their number. If none are cached, fetches
// the rest of the page, which is safe because memory is mapped in whole pages.
static const unsigned char *get_page_bytes(uint64_t address, size_t *size) {
  *size = SIZE_MAX;
  const unsigned char *bytes = find_cached_bytes(address, size);
  if (bytes) return bytes;
  *size = PAGE_BYTES - address % PAGE_BYTES;
  const void *fetched = fetch_into_window(address, size);
  struct cached_range *range = allocate_scratch(sizeof *range);
  *range = (struct cached_range){address, *size, memcpy(allocate_scratch(*size), fetched, *size),
                                 current_call->cached_ranges};
  current_call->cached_ranges = range;
  return range->bytes;
}

uint64_t read_remote_uint64(uint64_t address) {
  size_t available;
  uint64_t value;
  get_page_bytes(address, &available);
  read_remote_into(&value, address, sizeof value);
  return value;
}

void *read_remote_characters(uint64_t address, size_t character_size, size_t max_length) {
  if (!address) return nullptr;
  size_t length = 0;
  while (length < max_length) {
    size_t size;
    const void *bytes = get_page_bytes(address + length * character_size, &size);
    size_t available = get_min_size(size / character_size, max_length - length);
    size_t found_length = character_size == 1 ? strnlen(bytes, available) : wcsnlen(bytes, available);
    length += found_length;
    if (found_length < available || !available) break;
  }
  unsigned char *copy = allocate_scratch((length + 1) * character_size);
  read_remote_into(copy, address, length * character_size);
  memset(copy + length * character_size, 0, character_size);
  return copy;
}

char *read_remote_string(uint64_t address) { return read_remote_characters(address, 1, SIZE_MAX); }

char **read_remote_string_array(uint64_t address) {
  if (!address) return nullptr;
  size_t count = 0;
  while (read_remote_uint64(address + count * sizeof(uint64_t))) count++;
  const uint64_t *addresses = read_remote_bytes(address, (count + 1) * sizeof(uint64_t));
  char **strings = allocate_scratch((count + 1) * sizeof *strings);
  for (size_t i = 0; i <= count; i++) strings[i] = read_remote_string(addresses[i]);
  return strings;
}

static size_t get_window_offset(uint64_t address) {
  return __builtin_align_up(window_used_bytes, STORE_ALIGNMENT) + address % STORE_ALIGNMENT;
}

void *reserve_store(uint64_t address, size_t *size) {
  if (store_count == MAX_STORES || window_used_bytes > window_bytes / 2) flush_stores();
  if (is_sector_aligned(address, *size))
    window_used_bytes = __builtin_align_up(window_used_bytes, PAGE_BYTES);
  *size = get_min_size(*size, window_bytes - get_window_offset(address));
  return channel->window + get_window_offset(address);
}

void commit_store(uint64_t address, size_t size) {
  if (!size) return;
  assert(store_count < MAX_STORES && get_window_offset(address) + size <= window_bytes);
  record_transfer(channel->window + get_window_offset(address), size);
  struct store store = {get_window_offset(address), address, size};
  if (size <= sizeof store.data)
    memcpy(&store.data, channel->window + get_window_offset(address), size);
  else
    window_used_bytes = store.data + size;
  channel->stores[store_count++] = store;
}

// A store's source is an offset from the window, which wraps around.
void queue_remote_copy(uint64_t destination, uint64_t source, size_t size) {
  assert(size > sizeof channel->stores->data);
  if (store_count == MAX_STORES) flush_stores();
  current_call->transferred_bytes += size;
  uint64_t window_address = hooks->get_channel_address() + offsetof(struct channel, window);
  channel->stores[store_count++] = (struct store){source - window_address, destination, size};
}

void write_remote_bytes(uint64_t address, const void *data, size_t size) {
  for (size_t completed_bytes = 0, chunk_size; completed_bytes < size; completed_bytes += chunk_size) {
    chunk_size = size - completed_bytes;
    void *buffer = reserve_store(address + completed_bytes, &chunk_size);
    memcpy(buffer, (const char *)data + completed_bytes, chunk_size);
    commit_store(address + completed_bytes, chunk_size);
  }
}

void write_remote_changes(uint64_t address, const void *before, const void *after, size_t size) {
  const unsigned char *old_bytes = before, *new_bytes = after;
  size_t start = 0;
  while (start < size && old_bytes[start] == new_bytes[start]) start++;
  while (size > start && old_bytes[size - 1] == new_bytes[size - 1]) size--;
  write_remote_bytes(address + start, new_bytes + start, size - start);
}

void write_remote_uint64(uint64_t address, uint64_t value) {
  write_remote_bytes(address, &value, sizeof value);
}

static uint64_t run_on_device(enum reply_kind kind, uint64_t function, uint32_t value,
                              const uint64_t arguments[4]) {
  memcpy(channel->callback, arguments, sizeof channel->callback);
  current_call->cached_ranges = nullptr; // The device may now modify its memory.
  return reply_and_wait(kind, function, value);
}

uint64_t reallocate_remote(uint64_t old_address, size_t size) {
  return run_on_device(REPLY_ALLOCATE, 0, 0, (uint64_t[4]){old_address, size});
}

uint64_t run_memory_operation(enum memory_operation operation, uint64_t argument0, uint64_t argument1,
                              uint64_t argument2) {
  return run_on_device(REPLY_MEMORY, 0, operation, (uint64_t[4]){argument0, argument1, argument2});
}

uint64_t call_remote_function(uint64_t function, uint64_t argument0, uint64_t argument1, uint64_t argument2,
                              uint64_t argument3) {
  return run_on_device(REPLY_CALLBACK, function, 0,
                       (uint64_t[4]){argument0, argument1, argument2, argument3});
}

uint64_t copy_to_remote_heap(const void *data, size_t size) {
  uint64_t address = reallocate_remote(0, size);
  if (address) write_remote_bytes(address, data, size);
  return address;
}

struct interned_string {
  uint64_t address;
  char string[];
};

static int compare_interned_strings(const void *a, const void *b) {
  return strcmp(((const struct interned_string *)a)->string, ((const struct interned_string *)b)->string);
}

uint64_t intern_remote_string(const char *string) {
  static void *interned_strings;
  if (!string) return 0;
  size_t size = strlen(string) + 1;
  struct interned_string *entry = malloc(sizeof *entry + size);
  if (!entry) report_out_of_memory(size);
  entry->address = 0;
  memcpy(entry->string, string, size);
  struct interned_string **node = tsearch(entry, &interned_strings, compare_interned_strings);
  if (!node) report_out_of_memory(size);
  if (*node != entry) free(entry);
  if (!(*node)->address) (*node)->address = copy_to_remote_heap(string, size);
  return (*node)->address;
}
