// Device objects that stand for host objects whose addresses the program compares or dereferences. A list has one
// proxy for each host handle.
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct proxy {
  struct proxy *next;
  uint64_t handle;
  size_t reference_count;
  uint64_t object[];
};

// Adds a reference to the object for `handle`, and returns it. A new object has `size` zero bytes. Returns null if
// the heap is exhausted.
void *acquire_proxy(struct proxy **list, uint64_t handle, size_t size);
// Returns the object for `handle`, or null.
void *find_proxy(struct proxy **list, uint64_t handle);
// Frees `object` with its last reference. Returns its handle.
uint64_t release_proxy(struct proxy **list, void *object);

static inline uint64_t get_proxy_handle(const void *object) {
  return ((const struct proxy *)object - 1)->handle;
}

#pragma GCC visibility pop
