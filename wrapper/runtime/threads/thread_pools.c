#include "wrapper/runtime/threads/thread_pools.h"

#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/threads/contexts.h"

[[gnu::noinline]] static struct thread_pool *create_thread_pool(void) {
  struct thread_pool *pool = heap_allocate(sizeof *pool);
  if (pool) *pool = (struct thread_pool){};
  return pool;
}

[[gnu::always_inline]] struct thread_pool *acquire_thread_pool(void) {
  struct thread_context *context = get_thread_context();
  struct thread_pool *pool = context->thread_pools;
  if (!pool) return create_thread_pool();
  context->thread_pools = pool->next;
  return pool;
}

[[gnu::always_inline]] void release_thread_pool(struct thread_pool *pool) {
  struct thread_context *context = get_thread_context();
  pool->next = context->thread_pools;
  context->thread_pools = pool;
}

// `array` is the address of an array of pointers.
static bool grow_array(void *array, unsigned old_length, unsigned new_length) {
  void *elements = heap_allocate(new_length * sizeof(void *));
  if (!elements) return false;
  copy_memory(elements, *(void **)array, old_length * sizeof(void *));
  heap_free(*(void **)array);
  *(void **)array = elements;
  return true;
}

[[gnu::noinline]] static unsigned grow_pool(struct thread_pool *pool, unsigned count, size_t stack_size) {
  if (count > pool->context_count && grow_array(&pool->slots, 0, count + 1) &&
      grow_array(&pool->contexts, pool->context_count, count))
    while (pool->context_count < count && (pool->contexts[pool->context_count] = acquire_context()))
      pool->context_count++;
  for (count = min_size(count, pool->context_count); count * stack_size > pool->stacks_size; count /= 2) {
    heap_free(pool->stacks);
    pool->stacks = heap_allocate(count * stack_size);
    pool->stacks_size = pool->stacks ? count * stack_size : 0;
    if (pool->stacks) break;
  }
  return count;
}

[[gnu::always_inline]] unsigned reserve_pool_threads(struct thread_pool *pool, unsigned count,
                                                     size_t stack_size) {
  return count <= pool->context_count && count * stack_size <= pool->stacks_size
             ? count
             : grow_pool(pool, count, stack_size);
}

[[gnu::noinline]] unsigned reserve_pool_workers(struct thread_pool *pool, unsigned count) {
  if (count > pool->worker_count && grow_array(&pool->workers, pool->worker_count, count))
    while (pool->worker_count < count && (pool->workers[pool->worker_count] = acquire_worker()))
      pool->worker_count++;
  return min_size(count, pool->worker_count);
}

// The pools of the released contexts remain with them.
void destroy_thread_pools(struct thread_context *context) {
  for (struct thread_pool *pool; (pool = context->thread_pools);) {
    context->thread_pools = pool->next;
    while (pool->worker_count) release_worker(pool->workers[--pool->worker_count]);
    while (pool->context_count) release_context(pool->contexts[--pool->context_count]);
    heap_free(pool->workers);
    heap_free(pool->contexts);
    heap_free(pool->slots);
    heap_free(pool->stacks);
    heap_free(pool);
  }
}
