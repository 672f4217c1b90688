// The functions behind <obstack.h>'s macros.
#include <obstack.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_CHUNK_BYTES = 4064 };

int obstack_exit_failure = EXIT_FAILURE;

static void report_exhaustion(void) {
  fputs("memory exhausted\n", stderr);
  exit(obstack_exit_failure);
}

void (*obstack_alloc_failed_handler)(void) = report_exhaustion;

static void free_chunk(struct obstack *stack, struct _obstack_chunk *chunk) {
  stack->use_extra_arg ? stack->freefun(stack->extra_arg, chunk)
                       : ((void (*)(void *))(void *)stack->freefun)(chunk);
}

static char *get_chunk_start(const struct obstack *stack, struct _obstack_chunk *chunk) {
  return (char *)(((size_t)chunk->contents + stack->alignment_mask) & ~(size_t)stack->alignment_mask);
}

// Makes a new chunk of `size` bytes the current one, with an empty object.
static void push_chunk(struct obstack *stack, long size) {
  struct _obstack_chunk *chunk = stack->use_extra_arg ? stack->chunkfun(stack->extra_arg, size)
                                                      : ((void *(*)(long))(void *)stack->chunkfun)(size);
  if (!chunk) {
    obstack_alloc_failed_handler();
    abort();
  }
  chunk->prev = stack->chunk;
  stack->chunk = chunk;
  stack->chunk_limit = chunk->limit = (char *)chunk + size;
  stack->object_base = stack->next_free = get_chunk_start(stack, chunk);
  stack->maybe_empty_object = false;
}

static int begin_obstack(struct obstack *stack, int size, int alignment, struct obstack allocator) {
  *stack = allocator;
  stack->chunk_size = size ? size : DEFAULT_CHUNK_BYTES;
  stack->alignment_mask = (alignment ? alignment : (int)alignof(max_align_t)) - 1;
  push_chunk(stack, stack->chunk_size);
  return 1;
}

int _obstack_begin(struct obstack *stack, int size, int alignment, void *(*allocate)(long),
                   void (*release)(void *)) {
  return begin_obstack(stack, size, alignment,
                       (struct obstack){.chunkfun = (void *)allocate, .freefun = (void *)release});
}

int _obstack_begin_1(struct obstack *stack, int size, int alignment, void *(*allocate)(void *, long),
                     void (*release)(void *, void *), void *argument) {
  return begin_obstack(stack, size, alignment,
                       (struct obstack){.chunkfun = (void *)allocate,
                                        .freefun = (void *)release,
                                        .extra_arg = argument,
                                        .use_extra_arg = true});
}

// Moves the growing object to a chunk with room for `length` more bytes.
void _obstack_newchunk(struct obstack *stack, int length) {
  struct _obstack_chunk *old_chunk = stack->chunk;
  const char *object = stack->object_base;
  long object_size = stack->next_free - object;
  long size = object_size + length + object_size / 8 + stack->alignment_mask + 100;
  bool is_only_object = !stack->maybe_empty_object && object == get_chunk_start(stack, old_chunk);
  push_chunk(stack, size < stack->chunk_size ? stack->chunk_size : size);
  stack->next_free = mempcpy(stack->object_base, object, object_size);
  if (!is_only_object) return;
  stack->chunk->prev = old_chunk->prev;
  free_chunk(stack, old_chunk);
}

void(obstack_free)(struct obstack *stack, void *object) {
  struct _obstack_chunk *chunk = stack->chunk;
  while (chunk && ((void *)chunk >= object || (void *)chunk->limit < object)) {
    struct _obstack_chunk *previous = chunk->prev;
    free_chunk(stack, chunk);
    chunk = previous;
    stack->maybe_empty_object = true;
  }
  if (!chunk && object) abort();
  if (!chunk) return;
  stack->object_base = stack->next_free = object;
  stack->chunk_limit = chunk->limit;
  stack->chunk = chunk;
}

int _obstack_memory_used(struct obstack *stack) {
  long size = 0;
  for (const struct _obstack_chunk *chunk = stack->chunk; chunk; chunk = chunk->prev)
    size += chunk->limit - (const char *)chunk;
  return (int)size;
}

int obstack_vprintf(struct obstack *stack, const char *format, va_list ap) {
  char *string;
  int length = vasprintf(&string, format, ap);
  if (length < 0) return length;
  obstack_grow(stack, string, length);
  free(string);
  return length;
}

int obstack_printf(struct obstack *stack, const char *format, ...) {
  va_list ap;
  va_start(ap);
  int length = obstack_vprintf(stack, format, ap);
  va_end(ap);
  return length;
}
