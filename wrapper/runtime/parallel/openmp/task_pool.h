// The memory of a team's tasks: a queue for each thread, and fixed-size blocks for task descriptors.
#pragma once

#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/parallel/openmp/team.h"

#pragma GCC visibility push(hidden)

enum { TASK_QUEUE_CAPACITY = 256, TASK_BLOCK_BYTES = 384, TASK_BLOCK_ALIGNMENT = 64 };

struct task_block {
  struct task_queue *owner; // The queue of the thread that allocates it, or null if it is from the heap.
  union {
    struct task_block *next; // In a free list.
    void *heap_allocation;
  };
  char data[];
};

struct task_queue {
  alignas(128) uint64_t state;        // See task_queues.c.
  struct task_block *returned_blocks; // The thread's blocks that other threads have freed.
  alignas(128) struct task *slots[TASK_QUEUE_CAPACITY];
};

struct task_pool {
  unsigned queue_count;
  struct task_slab *slab; // The latest source of blocks.
  void *heap_allocation;
  struct task_queue queues[];
};

// Returns null if the heap is exhausted.
struct task_pool *create_task_pool(unsigned queue_count);
void destroy_task_pool(struct task_pool *pool);

// Assigns a queue of its team's pool to `thread`.
void attach_task_pool(struct team_thread *thread, unsigned queue_index);

// The slow paths of the two functions below.
struct task_block *allocate_uncached_block(struct team_thread *thread, size_t size);
void free_foreign_block(struct task_block *block);

// Returns `size` bytes, at offset sizeof(struct task_block) from a multiple of TASK_BLOCK_ALIGNMENT. They must
// be freed before the team ends. Terminates the program if the heap is exhausted.
static inline void *allocate_task_block(struct team_thread *thread, size_t size) {
  struct task_block *block = thread->scheduler.free_blocks;
  if (!block || size > TASK_BLOCK_BYTES - sizeof *block) return allocate_uncached_block(thread, size)->data;
  thread->scheduler.free_blocks = block->next;
  return block->data;
}

// `thread` is the caller, which may belong to another team.
static inline void free_task_block(struct team_thread *thread, void *data) {
  struct task_block *block = (struct task_block *)data - 1;
  if (!block->owner || block->owner != thread->scheduler.queue) return free_foreign_block(block);
  block->next = thread->scheduler.free_blocks;
  thread->scheduler.free_blocks = block;
}

#pragma GCC visibility pop
