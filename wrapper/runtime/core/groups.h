// Groups: whole blocks for each thread of a team. The leader of a group's first block runs the thread's code, and
// the rest of the group runs its jobs. The main thread leads the group of rank 0. All of this needs `uses_threads`.
#pragma once

#include "wrapper/runtime/core/dispatcher.h"

#pragma GCC visibility push(hidden)

// The number of groups that fit a grid from which no block has been detached.
unsigned get_max_group_count(void);

// Requires is_only_thread. Returns the number of blocks in each of `group_count` groups, or 0 if they do not fit.
unsigned count_blocks_per_group(unsigned group_count);

// The leader of each group but the first calls `function`, which has no software stack, with the address of
// a copy of `first` and `second`, which the leader's first job overwrites. The first function also calls grid_set_concurrent. The second waits until every call has
// returned.
void start_groups(unsigned group_count, unsigned blocks_per_group,
                  void (*function)(void *argument, unsigned rank), uint64_t first, uint64_t second);
void join_groups(unsigned group_count);

// For the first warp of a block that has received JOB_START_GROUPS. Returns the dispatcher of the block's group,
// or null if the block has the group's leader.
struct dispatcher *find_group_dispatcher(union dispatch_word word, unsigned block_rank);
// For that leader. Returns when the group has been dissolved.
void lead_group(unsigned block_rank);

#pragma GCC visibility pop
