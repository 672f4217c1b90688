// A thread allocates from its own free list, which it refills from the blocks that other threads have returned,
// or else from the team's slab.
#include "wrapper/runtime/parallel/openmp/task_pool.h"

#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/faults.h"
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/parallel/openmp/tasks.h"

#include <signal.h>
#include <stdlib.h>

enum { BLOCK_BATCH_SIZE = 8, SLAB_BLOCKS_PER_QUEUE = 4 * BLOCK_BATCH_SIZE };

struct task_slab {
  struct task_slab *previous;
  unsigned claimed_block_count; // May exceed the slab's capacity.
};

static void *check_allocation(void *memory) {
  if (!memory) raise_uncatchable_fault(SIGABRT, "out of memory: cannot allocate OpenMP task data");
  return memory;
}

void *allocate_task_memory(size_t size) { return check_allocation(aligned_alloc(64, size)); }

struct task_pool *create_task_pool(unsigned queue_count) {
  char *allocation = heap_allocate(alignof(struct task_pool) + sizeof(struct task_pool) +
                                   queue_count * sizeof(struct task_queue));
  if (!allocation) return nullptr;
  struct task_pool *pool = (struct task_pool *)__builtin_align_up(allocation, alignof(struct task_pool));
  pool->queue_count = queue_count;
  pool->slab = nullptr;
  pool->heap_allocation = allocation;
  for (unsigned i = 0; i < queue_count; i++) {
    pool->queues[i].state = 0;
    pool->queues[i].returned_blocks = nullptr;
  }
  return pool;
}

void destroy_task_pool(struct task_pool *pool) {
  for (struct task_slab *slab = pool->slab, *previous; slab; slab = previous) {
    previous = slab->previous;
    heap_free(slab);
  }
  heap_free(pool->heap_allocation);
}

void attach_task_pool(struct team_thread *thread, unsigned queue_index) {
  struct task_scheduler *scheduler = &thread->scheduler;
  scheduler->pool = LOAD_ACQUIRE(thread->team->tasks.pool);
  scheduler->queue = &scheduler->pool->queues[queue_index];
  scheduler->queue_index = scheduler->random_state = queue_index;
  scheduler->length_limit = INITIAL_LENGTH_LIMIT;
}

static void create_team_pool(struct team *team) {
  bool is_locked = false;
  WAIT_UNTIL(LOAD_RELAXED(team->tasks.pool) || (is_locked = try_acquire_spin_lock(&team->tasks.lock)));
  if (!is_locked) return;
  if (!team->tasks.pool)
    __atomic_store_n(&team->tasks.pool, check_allocation(create_task_pool(team->size)), __ATOMIC_RELEASE);
  release_spin_lock(&team->tasks.lock);
}

static size_t get_slab_capacity(const struct task_pool *pool) {
  return (size_t)pool->queue_count * SLAB_BLOCKS_PER_QUEUE;
}

// Returns false if another thread holds the team's lock.
static bool try_replace_slab(struct team *team, struct task_pool *pool, struct task_slab *full_slab) {
  if (!try_acquire_spin_lock(&team->tasks.lock)) return false;
  if (pool->slab == full_slab) {
    struct task_slab *slab = check_allocation(
        heap_allocate(sizeof *slab + TASK_BLOCK_ALIGNMENT + get_slab_capacity(pool) * TASK_BLOCK_BYTES));
    *slab = (struct task_slab){full_slab};
    __atomic_store_n(&pool->slab, slab, __ATOMIC_RELEASE);
  }
  release_spin_lock(&team->tasks.lock);
  return true;
}

// Returns BLOCK_BATCH_SIZE consecutive blocks.
static char *claim_block_batch(struct team *team, struct task_pool *pool) {
  size_t capacity = get_slab_capacity(pool);
  for (;;) {
    struct task_slab *slab = LOAD_ACQUIRE(pool->slab);
    size_t index = slab ? FETCH_ADD_RELAXED(slab->claimed_block_count, BLOCK_BATCH_SIZE) : capacity;
    if (index < capacity)
      return __builtin_align_up((char *)(slab + 1), TASK_BLOCK_ALIGNMENT) + index * TASK_BLOCK_BYTES;
    // Waiting for the lock would serialize the threads that only need the new slab.
    WAIT_UNTIL(LOAD_RELAXED(pool->slab) != slab || try_replace_slab(team, pool, slab));
  }
}

// Returns a list of at least one block.
static struct task_block *obtain_free_blocks(struct team_thread *thread) {
  struct task_queue *queue = thread->scheduler.queue;
  if (LOAD_RELAXED(queue->returned_blocks))
    return __atomic_exchange_n(&queue->returned_blocks, nullptr, __ATOMIC_ACQUIRE);
  char *batch = claim_block_batch(thread->team, thread->scheduler.pool);
  struct task_block *list = nullptr;
  for (size_t i = 0; i < BLOCK_BATCH_SIZE; i++) {
    struct task_block *block = (struct task_block *)(batch + i * TASK_BLOCK_BYTES);
    *block = (struct task_block){queue, .next = list};
    list = block;
  }
  return list;
}

[[gnu::noinline]] struct task_block *allocate_uncached_block(struct team_thread *thread, size_t size) {
  if (!thread->scheduler.pool && thread->team->size > 1) {
    create_team_pool(thread->team);
    attach_task_pool(thread, thread->rank);
  }
  struct task_block *block;
  if (thread->scheduler.pool && size <= TASK_BLOCK_BYTES - sizeof *block) {
    block = obtain_free_blocks(thread);
    thread->scheduler.free_blocks = block->next;
    return block;
  }
  char *allocation = check_allocation(heap_allocate(TASK_BLOCK_ALIGNMENT + sizeof *block + size));
  block = (struct task_block *)__builtin_align_up(allocation, TASK_BLOCK_ALIGNMENT);
  *block = (struct task_block){.heap_allocation = allocation};
  return block;
}

// The owner removes only the whole list, so the compare-and-swap has no ABA problem.
[[gnu::noinline]] void free_foreign_block(struct task_block *block) {
  if (!block->owner) return heap_free(block->heap_allocation);
  struct task_block **list = &block->owner->returned_blocks, *head = LOAD_RELAXED(*list);
  do block->next = head;
  while (!__atomic_compare_exchange_n(list, &head, block, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED));
}
