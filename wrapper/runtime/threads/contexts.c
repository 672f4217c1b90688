#include "wrapper/runtime/threads/contexts.h"

#include "wrapper/abi/channel.h"
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/continuations.h"
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/devices/state.h"

// Defined by plugins/lowering/thread_locals.c.
#pragma GCC visibility push(hidden)
extern const char initial_locals[];
extern char main_thread_locals[];
extern const size_t locals_size, locals_alignment;
#pragma GCC visibility pop

static struct thread_context *unused_contexts;
static unsigned context_lock, context_count;

char *get_thread_locals(void) {
  return device_get_thread()->context ? device_get_thread()->context->thread_locals : main_thread_locals;
}

static struct thread_context *create_context(void) {
  if (FIRST_WORKER_THREAD + context_count == MAX_PROGRAM_THREADS) return nullptr;
  size_t locals_offset = __builtin_align_up(sizeof(struct thread_context), locals_alignment);
  struct thread_context *context = heap_allocate_aligned(locals_offset + locals_size, locals_alignment);
  if (!context) return nullptr;
  fill_memory(context, 0, sizeof *context);
  context->thread_index = FIRST_WORKER_THREAD + context_count++;
  context->thread_locals = (char *)context + locals_offset;
  return context;
}

struct thread_context *acquire_context(void) {
  acquire_spin_lock(&context_lock);
  struct thread_context *context = unused_contexts ? unused_contexts : create_context();
  if (context) unused_contexts = context->next_unused;
  release_spin_lock(&context_lock);
  if (!context) return nullptr;
  context->posix_thread = nullptr;
  if (has_continuations) context->coroutine = nullptr;
  context->cancellation_flags = context->cancelled_output_count = 0;
  context->blocked_stream = nullptr;
  copy_memory(context->thread_locals, initial_locals, locals_size);
  return context;
}

// Runs no signal handler, because the caller's host thread may have ended.
void release_context(struct thread_context *context) {
  BACKOFF_UNTIL(try_acquire_spin_lock(&context_lock));
  context->next_unused = unused_contexts;
  unused_contexts = context;
  release_spin_lock(&context_lock);
}
