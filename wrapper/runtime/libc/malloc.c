// The malloc family. The definitions are weak, so a program's own definitions replace them in the library
// too.
#include "wrapper/abi/channel.h"
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/memory.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

// Returns SIZE_MAX on overflow, so that the allocation fails.
static size_t multiply_saturating(size_t count, size_t size) {
  size_t total;
  return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

[[gnu::weak]] void *malloc(size_t size) { return heap_allocate(size); }

[[gnu::weak]] void free(void *ptr) { heap_free(ptr); }

[[gnu::weak]] void *calloc(size_t nmemb, size_t size) {
  void *ptr = heap_allocate(multiply_saturating(nmemb, size));
  // If calloc is inlined with a short constant size, this becomes a few stores.
  if (ptr)
    __builtin_memset(__builtin_assume_aligned(ptr, alignof(max_align_t)), 0,
                     __builtin_align_up(nmemb * size, sizeof(uint64_t)));
  return ptr;
}

[[gnu::noinline]] static void *resize_or_move(void *ptr, size_t size) {
  if (!ptr) return heap_allocate(size);
  if (size && heap_resize(ptr, size)) return ptr;
  void *new_ptr = size ? heap_allocate_for_growth(heap_get_block_size(ptr), size) : nullptr;
  if (new_ptr) copy_memory(new_ptr, ptr, heap_get_block_size(ptr));
  if (new_ptr || !size) heap_free(ptr);
  return new_ptr;
}

[[gnu::weak]] void *realloc(void *ptr, size_t size) {
  return size && heap_has_capacity(ptr, size) ? ptr : resize_or_move(ptr, size);
}

void *reallocarray(void *ptr, size_t nmemb, size_t size) {
  return realloc(ptr, multiply_saturating(nmemb, size));
}

[[gnu::weak]] void *memalign(size_t alignment, size_t size) {
  if (alignment > SIZE_MAX / 2 + 1) {
    errno = EINVAL;
    return nullptr;
  }
  return heap_allocate_aligned(size, alignment > 1 ? (size_t)2 << (63 - __builtin_clzl(alignment - 1)) : 1);
}

[[gnu::weak]] void *aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }
[[gnu::weak]] void *valloc(size_t size) { return memalign(PAGE_BYTES, size); }
[[gnu::weak]] void *pvalloc(size_t size) {
  return valloc(size > SIZE_MAX - PAGE_BYTES ? SIZE_MAX : __builtin_align_up(size, PAGE_BYTES));
}

[[gnu::weak]] int posix_memalign(void **memptr, size_t alignment, size_t size) {
  if (alignment < sizeof(void *) || (alignment & (alignment - 1))) return EINVAL;
  void *ptr = memalign(alignment, size);
  if (!ptr) return ENOMEM;
  *memptr = ptr;
  return 0;
}

[[gnu::weak]] size_t malloc_usable_size(void *ptr) { return ptr ? heap_get_block_size(ptr) : 0; }

// The heap never returns memory to the system.
[[gnu::weak]] int malloc_trim(size_t) { return 0; }

// The parameters that only tune glibc's heap are accepted. Those that a program could observe are not.
[[gnu::weak]] int mallopt(int param, int) { return param != M_PERTURB && param != M_CHECK_ACTION; }

static void *duplicate_bytes(const void *bytes, size_t size, size_t terminator_size) {
  char *ptr = malloc(size + terminator_size);
  if (!ptr) return nullptr;
  copy_memory(ptr, bytes, size);
  fill_memory(ptr + size, 0, terminator_size);
  return ptr;
}

char *strdup(const char *s) { return duplicate_bytes(s, strlen(s) + 1, 0); }
char *strndup(const char *s, size_t size) { return duplicate_bytes(s, strnlen(s, size), 1); }
wchar_t *wcsdup(const wchar_t *s) { return duplicate_bytes(s, (wcslen(s) + 1) * sizeof *s, 0); }
