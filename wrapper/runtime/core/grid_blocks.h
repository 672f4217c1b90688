// What the files of the grid share: who owns the blocks, and how an owner sends a job to them.
#pragma once

#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/dispatcher.h"
#include "wrapper/runtime/devices/synchronization.h"

#pragma GCC visibility push(hidden)

// While threads run concurrently: the blocks that are in no group and not detached, and their lock.
extern struct grid shared_grid;
extern unsigned shared_grid_lock;

// The blocks that poll main_dispatcher.
static inline struct grid *get_main_grid(void) {
  return has_concurrent_threads() ? &shared_grid : &device_get_block()->main_grid;
}

void wait_for_registration(void);

[[gnu::always_inline]] static inline void ensure_registration(const struct grid *grid) {
  if (!grid->has_block_count) wait_for_registration();
}

[[gnu::always_inline]] static inline unsigned count_available_blocks(const struct grid *grid) {
  ensure_registration(grid);
  return grid->end_block - grid->first_block;
}

// Sends the calling block's job to the blocks that `word` selects. Returns the value that the dispatcher's
// `finished_count` reaches when all have answered.
[[gnu::always_inline]] static inline uint32_t send_job(struct grid *grid, union dispatch_word word,
                                                       size_t argument_bytes) {
  word.sequence = ++grid->sequence;
  word.word_count = (offsetof(struct job, arguments) + argument_bytes) / sizeof(uint64_t);
  struct dispatcher *dispatcher = grid->dispatcher;
  uint32_t expected_count = grid->finished_count += word.block_count;
  publish_job(dispatcher, word);
  release_job(dispatcher, word);
  return expected_count;
}

// Waits until every job of `grid` has been answered. The holder of shared_grid_lock calls it before it sends a
// job, because the blocks of a group may not have received their first yet.
[[gnu::always_inline]] static inline void wait_for_blocks(const struct grid *grid) {
  struct dispatcher *dispatcher = grid->dispatcher;
  for (uint32_t expected_count = grid->finished_count;
       LOAD_ACQUIRE(dispatcher->finished_count) != expected_count;)
    device_yield_cpu();
}

#pragma GCC visibility pop
