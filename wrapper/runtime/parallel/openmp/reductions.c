// The reduction clause on parallel and worksharing constructs.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/address_sanitizer.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/parallel/openmp/barriers.h"

typedef void combine_function(void *destination, void *source);

// The arguments are the team's slots, its size and the combine_function. The tree is that of reduce_in_threads.
static void run_reduction_job(void *arguments) {
  const uint64_t *values = arguments;
  void **slots = (void **)values[0];
  unsigned size = values[1], lane_count = grid_get_thread_count();
#pragma nounroll
  for (unsigned stride = 1; stride < size; stride *= 2) {
#pragma nounroll
    for (unsigned rank = 2 * stride * grid_get_rank(); rank + stride < size; rank += 2 * stride * lane_count)
      ((combine_function *)values[2])(slots[rank], slots[rank + stride]);
    device_sync_warps(lane_count / device_get_warp_size());
  }
}

// The primary thread's local warps combine all the values while the other threads wait at a barrier. If
// `precedes_barrier`, that is the caller's next one.
[[gnu::always_inline]] static bool reduce_on_lanes(void **slots, combine_function *combine,
                                                   bool precedes_barrier) {
  if (get_team_rank()) {
    // The optimizer must not delete the stores to the private copies.
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (!precedes_barrier) wait_at_team_barrier();
    return false;
  }
  if (wait_for_other_threads()) return false;
  grid_acquire_local_warps(get_team_size() / 2, 0);
  uint64_t *arguments = device_get_block()->job.arguments;
  arguments[0] = (uint64_t)slots;
  arguments[1] = get_team_size();
  arguments[2] = (uint64_t)combine;
  grid_run_local_job(run_reduction_job, false);
  if (!precedes_barrier) release_other_threads();
  return true;
}

[[gnu::always_inline]] static bool reduce_in_threads(void **slots, combine_function *combine) {
  unsigned rank = get_team_rank(), size = get_team_size();
#pragma nounroll
  for (unsigned stride = 1; stride < size; stride *= 2) {
    if (wait_at_team_barrier()) return false;
    if (rank % (2 * stride) == 0 && rank + stride < size) combine(slots[rank], slots[rank + stride]);
  }
  wait_at_team_barrier();
  return rank == 0;
}

// The reduction tree has a fixed shape, so the result is deterministic. Returns true in the thread that holds
// the result. plugins/parallel/openmp.c sets `is_scalar`, in place of the thread ID, if `combine` has no loop
// or call. Inlined, so that `combine` is a constant.
[[gnu::always_inline]] static bool reduce_team(bool is_scalar, void *private_data, combine_function *combine,
                                               bool precedes_barrier) {
  if (get_team_size() == 1) return true;
  const struct team *team = get_warp()->team;
  void **slots = team->slots;
  bool uses_lanes =
      is_scalar && team->has_primary_lanes && !get_stack_requirement((void (*)(void *))(void *)combine);
  slots[get_team_rank()] = private_data;
  return uses_lanes ? reduce_on_lanes(slots, combine, precedes_barrier) : reduce_in_threads(slots, combine);
}

[[gnu::always_inline]] int __kmpc_reduce_nowait(void *, int is_scalar, int, size_t, void *private_data,
                                                combine_function *combine) {
  return reduce_team(is_scalar, private_data, combine, false);
}

// Clang emits a barrier after this call. The private copies are out of scope by then, but still in their frame,
// which only the address sanitizer notices.
[[gnu::always_inline]] int __kmpc_reduce(void *, int is_scalar, int, size_t, void *private_data,
                                         combine_function *combine) {
  return reduce_team(is_scalar, private_data, combine, !checks_addresses);
}

void __kmpc_end_reduce_nowait(void) {}
void __kmpc_end_reduce(void) {}
