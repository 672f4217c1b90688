// Reductions over the lanes of a job: within each warp, then each block, and then across the blocks. The tree's
// shape depends only on the numbers of lanes and blocks.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/dispatcher.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/synchronization.h"

typedef void combine_function(uint64_t *into, const uint64_t *from);

// Unrolled with a constant bound, so that the values stay in registers once `count` is known.
#define FOR_EACH_VALUE(index)                                                                                \
  _Pragma("unroll") for (unsigned index = 0; index < MAX_LANE_REDUCTION_VALUES; index++) if (index < count)

// The partial results of each block, by its rank. A slot's header is nonzero until its value has been read, so
// the value needs no fence.
enum { MAX_REDUCING_BLOCKS = 1024 };
static alignas(128) struct channel_slot block_results[MAX_LANE_REDUCTION_VALUES][MAX_REDUCING_BLOCKS];

// Combines the values of the warp's first `lane_count` lanes in its first lane.
[[gnu::always_inline]] static void reduce_warp(uint64_t *values, size_t count, combine_function *combine,
                                               unsigned lane_count) {
#pragma nounroll
  for (unsigned offset = 1; offset < lane_count; offset *= 2) {
    uint64_t other_values[MAX_LANE_REDUCTION_VALUES];
    FOR_EACH_VALUE(i) other_values[i] = device_shuffle_down(values[i], offset);
    if (get_lane_index() + offset < lane_count) combine(values, other_values);
  }
}

// Returns true in the warp whose first lane has the block's result.
[[gnu::always_inline]] static bool reduce_block(uint64_t *values, size_t count, combine_function *combine) {
  const struct block *block = device_get_block();
  reduce_warp(values, count, combine, grid_get_warp_size());
  unsigned block_count = block->job_block_count, is_local = (int)block->first_warp_rank < 0,
           position = is_local ? block_count - 1 : block->first_warp_rank, warp = get_warp_index() - is_local,
           warp_count = (grid_get_thread_count() / grid_get_warp_size() - position - 1) / block_count + 1;
  if (warp_count == 1) return true;
  uint64_t *buffer = device_get_reduction_buffer();
  unsigned stride = device_get_block_size() / device_get_warp_size();
  if (!get_lane_index()) FOR_EACH_VALUE(i) buffer[i * stride + warp] = values[i];
  device_sync_warps(warp_count);
  if (warp) return false;
  if (get_lane_index() < warp_count) FOR_EACH_VALUE(i) values[i] = buffer[i * stride + get_lane_index()];
  reduce_warp(values, count, combine, warp_count);
  return true;
}

[[gnu::always_inline]] static void receive_block_result(uint64_t *values, size_t count, unsigned block_rank) {
  for (bool is_complete = false; !is_complete;) {
    is_complete = true;
    FOR_EACH_VALUE(i) {
      struct channel_slot slot = device_read_slot(&block_results[i][block_rank]);
      values[i] = slot.payload;
      is_complete &= slot.header != 0;
    }
    if (!is_complete) device_yield_cpu();
  }
  FOR_EACH_VALUE(i) device_write_slot(&block_results[i][block_rank], 0, 0);
}

// The job's last block receives the results of the others. Returns true in that block.
[[gnu::always_inline]] static bool reduce_blocks(uint64_t *values, size_t count, combine_function *combine) {
  const struct block *block = device_get_block();
  unsigned sender_count = block->job_block_count - 1, first_block = block->dispatch_word.first_block,
           lane = get_lane_index();
  if (block->first_warp_rank < sender_count) {
    if (!lane) FOR_EACH_VALUE(i)
    device_write_slot(&block_results[i][first_block + block->first_warp_rank], values[i], 1);
    return false;
  }
  // The block's own result has the index 0.
#pragma nounroll
  for (unsigned index = lane ? lane : grid_get_warp_size(); index <= sender_count;
       index += grid_get_warp_size()) {
    uint64_t received_values[MAX_LANE_REDUCTION_VALUES];
    receive_block_result(received_values, count, first_block + index - 1);
    if (index != lane)
      combine(values, received_values);
    else {
      FOR_EACH_VALUE(i) values[i] = received_values[i];
    }
  }
  reduce_warp(values, count, combine, min_size(sender_count + 1, grid_get_warp_size()));
  return true;
}

// `count` and `combine` are constants.
[[gnu::always_inline]] void reduce_lanes(uint64_t *values, size_t count, combine_function *combine,
                                         uint64_t *results) {
  if (!grid_get_thread_count() ||
      (reduce_block(values, count, combine) && reduce_blocks(values, count, combine) && !get_lane_index()))
    FOR_EACH_VALUE(i) results[i] = values[i];
}
