// The resources of the OpenMP teams that one thread forks at one nesting depth. They are retained between
// regions, so that the thread of each rank keeps its context, whether a group or a worker runs it.
#pragma once

#include "wrapper/runtime/threads/workers.h"

#pragma GCC visibility push(hidden)

// The arrays are indexed by a thread's rank minus one, except `slots`.
struct thread_pool {
  alignas(16) struct thread_context **contexts;
  void **slots; // One for each rank, for reductions and copyprivate.
  char *stacks;
  size_t stacks_size;
  unsigned context_count, worker_count;
  struct worker **workers;
  struct thread_pool *next; // That of the next nesting depth.
};

// The calling thread's pool for its next team, or null if memory is exhausted. It returns the pool, in reverse
// order, when that team has ended.
struct thread_pool *acquire_thread_pool(void);
void release_thread_pool(struct thread_pool *pool);

// Each returns for how many of `count` threads it has reserved the resources.
unsigned reserve_pool_threads(struct thread_pool *pool, unsigned count, size_t stack_size);
unsigned reserve_pool_workers(struct thread_pool *pool, unsigned count);

// For a thread that terminates.
void destroy_thread_pools(struct thread_context *context);

#pragma GCC visibility pop
