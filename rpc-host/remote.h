// Access to the program's memory and functions from the host, during a call.
#pragma once

#include "wrapper/abi/channel.h"

#include <stddef.h>

// Allocate host memory that is freed at the end of the call.
void *allocate_scratch(size_t size);
void *allocate_zeroed_scratch(size_t size);
// Like allocate_scratch, for a copy of the device's buffer at `address`. If that buffer is aligned for
// O_DIRECT, so is the result.
void *allocate_transfer_buffer(uint64_t address, size_t size);

// No object has a lower address.
enum { MIN_OBJECT_ADDRESS = 1 << 16 };

// Linux transfers at most this many bytes in one call, whatever size the caller passes.
enum : size_t { MAX_TRANSFER_BYTES = 0x7ffff000 };
static inline size_t clamp_transfer_size(size_t size) {
  return size < MAX_TRANSFER_BYTES ? size : MAX_TRANSFER_BYTES;
}

// These return a copy of device memory that is freed at the end of the call, or null if `address` is zero.
void *read_remote_bytes(uint64_t address, size_t size);
char *read_remote_string(uint64_t address);
// Reads at most `max_length` characters of `character_size` bytes each, and appends a terminator.
void *read_remote_characters(uint64_t address, size_t character_size, size_t max_length);
// Reads a null-terminated array of strings.
char **read_remote_string_array(uint64_t address);
uint64_t read_remote_uint64(uint64_t address);
void read_remote_into(void *copy, uint64_t address, size_t size);

// Returns up to `*size` bytes without copying them, and sets `*size` to their number. They are valid until
// the next access to device memory.
const void *view_remote_bytes(uint64_t address, size_t *size);

void write_remote_bytes(uint64_t address, const void *data, size_t size);
// Writes only from the first to the last byte in which `after` differs from `before`.
void write_remote_changes(uint64_t address, const void *before, const void *after, size_t size);
void write_remote_uint64(uint64_t address, uint64_t value);

// Returns window space for up to `*size` bytes that are to be stored at `address`, and sets `*size` to its
// capacity. commit_store then queues the first `size` bytes.
void *reserve_store(uint64_t address, size_t *size);
void commit_store(uint64_t address, size_t size);

// Queues a copy of more than 8 bytes between two device addresses, either of which may be that of pinned host memory.
void queue_remote_copy(uint64_t destination, uint64_t source, size_t size);

// Makes the device apply the queued stores.
void flush_stores(void);
// Empties the queue of stores, which the next reply carries, and returns their number.
unsigned dequeue_stores(void);

// These require an ALLOCATING result in calls.def, and return zero if the device's heap is exhausted.
uint64_t reallocate_remote(uint64_t old_address, size_t size);
uint64_t copy_to_remote_heap(const void *data, size_t size);
// Returns a device copy of `string` that is never freed. Equal strings share one copy.
uint64_t intern_remote_string(const char *string);

// Requires a CALLING_BACK result in calls.def.
uint64_t call_remote_function(uint64_t function, uint64_t argument0, uint64_t argument1, uint64_t argument2,
                              uint64_t argument3);

// Available only after the program has called mmap.
uint64_t run_memory_operation(enum memory_operation operation, uint64_t argument0, uint64_t argument1,
                              uint64_t argument2);
