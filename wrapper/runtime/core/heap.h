// The allocator. These set errno to ENOMEM and return null when the device's memory is exhausted.
#pragma once

#include <stddef.h>

#pragma GCC visibility push(hidden)

void *heap_allocate(size_t size);
void *heap_allocate_aligned(size_t size, size_t alignment);
void heap_free(void *block);
// These two may also be called in a parallel loop, whose threads otherwise take no locks. They preserve errno.
void *heap_allocate_in_any_thread(size_t size);
void heap_free_in_any_thread(void *block);
// Like heap_allocate, for a block that replaces one of `old_size` bytes and may grow further.
void *heap_allocate_for_growth(size_t old_size, size_t size);
// Whether `block` is allocated and holds `size` bytes, without so much excess that it should be trimmed.
bool heap_has_capacity(void *block, size_t size);
// Resizes `block` in place. Returns false if it cannot.
bool heap_resize(void *block, size_t size);
size_t heap_get_block_size(void *block);

#pragma GCC visibility pop
