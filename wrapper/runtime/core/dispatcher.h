// Dispatchers, through which one thread sends jobs to a range of blocks.
//
// A job may start only after the sender's fence, which takes as long as receiving the job. So the sender publishes
// the job first, and releases it after the fence. Each word of a job is in a slot with the dispatch word, which
// validates it without a fence.
#pragma once

#include "wrapper/runtime/devices/memory_access.h"
#include "wrapper/runtime/devices/state.h"

#pragma GCC visibility push(hidden)

enum { JOB_WORD_COUNT = sizeof(struct job) / sizeof(uint64_t), MAX_BLOCK_COUNT = (1 << 12) - 1 };

// Each member has its own cache lines, so that polling one does not delay updates of another.
struct dispatcher {
  alignas(128) struct channel_slot slots[JOB_WORD_COUNT];
  alignas(128) uint32_t released_sequence;
  alignas(128) uint32_t finished_count;
};

extern struct dispatcher main_dispatcher;

// The blocks that have started, other than the main thread's. A block's rank is its position among them.
extern uint32_t registered_block_count;

// Sends the calling block's job.
void publish_job(struct dispatcher *dispatcher, union dispatch_word word);

// Makes the sender's earlier writes visible to each block that then returns from wait_for_release.
void release_job(struct dispatcher *dispatcher, union dispatch_word word);
void wait_for_release(struct dispatcher *dispatcher, union dispatch_word word);

// The first warp of the block of rank `block_rank` calls this. Waits for a job for that block whose dispatch
// word is not `last_word`, and copies it to the block's state.
union dispatch_word receive_job(struct dispatcher *dispatcher, union dispatch_word last_word,
                                unsigned block_rank);

#pragma GCC visibility pop
