// The functions that the long versions of loops call. See plugins/latency.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/devices/memory_access.h"

// Returns the backedge count from which the caller should run a loop's long version, given that of a single thread.
// A job with few iterations runs on the first warps of each block. More warps hide each other's latency, and their
// prefetched data would not fit the block's L1 cache.
[[gnu::always_inline]] size_t adjust_loop_threshold(size_t threshold) {
  enum { LAST_PREFETCHING_WARP = 3, LANE_FACTOR = 4 };
  if (!is_lane()) return threshold;
  return get_warp_index() <= LAST_PREFETCHING_WARP ? LANE_FACTOR * threshold : SIZE_MAX;
}

[[gnu::always_inline]] void prefetch_to_l1(const char *address, int64_t distance) {
  device_prefetch_to_l1(address, distance);
}

[[gnu::always_inline]] void prefetch_to_l2(const char *address, int64_t distance) {
  device_prefetch(address + distance);
}
