// Groups take the last blocks of the grid. The blocks of rank 0's group, which lack only its leader, come last.
//
// A block answers JOB_START_GROUPS and JOB_LEAVE_GROUP when it has received them, so that their sender knows when it
// may reuse the dispatcher.
#include "wrapper/runtime/core/groups.h"

#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/grid_blocks.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/costs.h"

// The arguments of JOB_START_GROUPS.
struct [[gnu::may_alias]] group_start {
  uint64_t argument[2];
  void (*function)(void *argument, unsigned rank);
  uint32_t blocks_per_group;
  uint32_t end_block; // The rank after that of the last block.
};

// Indexed by the rank of the leader's block plus one, or by zero for the main thread.
enum { GROUP_DISPATCHER_COUNT = 256 };
static struct dispatcher group_dispatchers[GROUP_DISPATCHER_COUNT];

static struct {
  alignas(128) uint32_t count;
} returned_leaders;

// Leaves some blocks for the workers of nested teams, and for the copy agent of shared mappings.
static unsigned subtract_spare_blocks(unsigned block_count) {
  unsigned spare_count = device_get_spare_block_count();
  return block_count > 2 * spare_count ? block_count - spare_count : block_count;
}

unsigned get_max_group_count(void) { return subtract_spare_blocks(device_get_block()->block_count); }

[[gnu::always_inline]] unsigned count_blocks_per_group(unsigned group_count) {
  const struct grid *grid = &device_get_block()->main_grid;
  unsigned block_count = count_available_blocks(grid) + 1, usable_count = subtract_spare_blocks(block_count);
  if (2 * group_count > usable_count || grid->end_block >= GROUP_DISPATCHER_COUNT)
    return group_count <= block_count;
  return usable_count / group_count;
}

// The group's other blocks are the `block_count` from `first_block` on.
static void form_group(unsigned dispatcher_index, unsigned first_block, unsigned block_count) {
  struct block *block = device_get_block();
  if (block_count) block->group.dispatcher = &group_dispatchers[dispatcher_index];
  block->group.first_block = first_block;
  block->group.end_block = first_block + block_count;
  block->is_in_group = true;
}

// The dispatch word has the sequence number of JOB_START_GROUPS, which distinguishes it from an earlier group's.
static void dismiss_group_blocks(unsigned start_sequence) {
  struct grid *group = &device_get_block()->group;
  unsigned block_count = group->end_block - group->first_block;
  if (!block_count) return;
  group->finished_count += block_count;
  publish_job(group->dispatcher, (union dispatch_word){.sequence = start_sequence,
                                                       .kind = JOB_LEAVE_GROUP,
                                                       .first_block = group->first_block,
                                                       .block_count = block_count});
}

static void dissolve_group(void) {
  struct block *block = device_get_block();
  if (block->group.end_block != block->group.first_block) wait_for_blocks(&block->group);
  block->is_in_group = false;
}

[[gnu::always_inline]] void start_groups(unsigned group_count, unsigned blocks_per_group,
                                         void (*function)(void *, unsigned), uint64_t first,
                                         uint64_t second) {
  struct block *block = device_get_block();
  struct grid *grid = &block->main_grid;
  unsigned block_count = group_count * blocks_per_group - 1, end_block = grid->end_block;
  block->job.lane_count = 0;
  *(struct group_start *)block->job.arguments =
      (struct group_start){{first, second}, function, blocks_per_group, end_block};
  grid->end_block -= block_count;
  // The other threads may use shared_grid as soon as they start, so it has the state after send_job.
  shared_grid = *grid;
  shared_grid.sequence = grid->sequence + 1;
  shared_grid.finished_count = grid->finished_count + block_count;
  send_job(grid,
           (union dispatch_word){
               .kind = JOB_START_GROUPS, .first_block = end_block - block_count, .block_count = block_count},
           sizeof(struct group_start));
  grid->end_block = end_block;
  block->has_concurrent_threads = true;
  form_group(0, end_block - (blocks_per_group - 1), blocks_per_group - 1);
}

[[gnu::always_inline]] void join_groups(unsigned group_count) {
  struct block *block = device_get_block();
  struct grid *grid = &block->main_grid;
  dismiss_group_blocks(grid->sequence);
  dissolve_group();
  SPIN_THEN_WAIT_UNTIL(LOAD_ACQUIRE(returned_leaders.count) == group_count - 1);
  STORE_RELAXED(returned_leaders.count, 0);
  unsigned end_block = grid->end_block;
  *grid = shared_grid;
  grid->end_block = end_block;
  block->has_concurrent_threads = false;
  // A block that is not a leader's may be late.
  if (block->group.end_block != block->group.first_block) wait_for_blocks(grid);
}

[[gnu::always_inline]] struct dispatcher *find_group_dispatcher(union dispatch_word word,
                                                                unsigned block_rank) {
  const struct group_start *start = (const struct group_start *)device_get_block()->job.arguments;
  if (start->blocks_per_group == 1) return nullptr;
  unsigned index_in_group = (block_rank - word.first_block) % start->blocks_per_group,
           leader_rank = block_rank - index_in_group;
  if (leader_rank + start->blocks_per_group > start->end_block) return &group_dispatchers[0];
  return index_in_group ? &group_dispatchers[leader_rank + 1] : nullptr;
}

[[gnu::noinline]] void lead_group(unsigned block_rank) {
  struct block *block = device_get_block();
  struct group_start *start = (struct group_start *)block->job.arguments;
  unsigned start_sequence = block->dispatch_word.sequence, blocks_per_group = start->blocks_per_group;
  form_group(block_rank + 1, block_rank + 1, blocks_per_group - 1);
  start->function(start->argument, 1 + (blocks_per_group == 1 ? block->first_warp_rank
                                                              : block->first_warp_rank / blocks_per_group));
  dismiss_group_blocks(start_sequence);
  device_increment_release(&returned_leaders.count);
  dissolve_group();
}
