// Decides when a phase moves to the host. Trip counts and working sets are unknown, so the model measures: a loop
// starts on the device, and moves once it has run for about as long as a move costs. The outcome of each move
// adjusts that threshold for its site. All times are in nanoseconds.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/job_timing.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/profile.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/clock.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/offload/mailbox.h"

enum {
  MIN_THRESHOLD = 30000,
  // A loop that the estimates favor on the device is tried on the host if one host iteration takes less than
  // 1 / TRIAL_DIVISOR of the loop's time so far, and likewise the loss of the last trial.
  TRIAL_DIVISOR = 16,
  // By how much the host may fall behind the device before it returns a loop, in addition to the threshold's share.
  MIN_TIME_LIMIT = 2000000,
  // A recursion has no iteration count by which to compare, so a GPU thread is assumed to be this much slower.
  ASSUMED_SLOWDOWN = 10,
  CALLS_PER_POLL = 32,
  MAX_BALANCE = 2000000,
  NO_MORE_POLLS = INT32_MAX,
};

struct phase_site {
  // The current measurement on the device: its start, host_equivalent_time then, and the iterations since.
  uint64_t start_time, start_equivalent_time, iteration_count;
  int32_t poll_interval;     // In iterations or calls.
  float host_iteration_time; // Without transfers. Zero until the host has run the loop.
  uint64_t threshold_excess; // The threshold minus MIN_THRESHOLD.
  uint64_t loss;             // By how much the last phase was slower than the device would have been.
  int64_t balance;           // While it is positive, each call of a recursive function moves to the host.
};
static_assert(sizeof(struct phase_site) <= PHASE_SITE_BYTES);

static bool can_offload(void) { return is_only_thread() && can_acquire_lanes(); }

static uint64_t get_threshold(const struct phase_site *site) {
  return MIN_THRESHOLD + site->threshold_excess;
}

static void start_measurement(struct phase_site *site) {
  site->start_time = device_get_nanoseconds();
  site->start_equivalent_time = host_equivalent_time;
  site->iteration_count = 0;
}

static bool is_host_faster(const struct phase_site *site, float device_time) {
  float iteration_count = (float)site->iteration_count;
  float host_time = site->host_iteration_time ? site->host_iteration_time * iteration_count
                                              : (float)(host_equivalent_time - site->start_equivalent_time);
  return host_time < 0.75f * device_time ||
         (host_time / iteration_count + (float)site->loss) * TRIAL_DIVISOR < device_time;
}

// `first_interval` is nonzero in the first poll of a loop's execution. Returns the number of iterations until the
// next poll, or zero if the rest of the loop should run on the host.
[[gnu::noinline]] uint32_t poll_loop(struct phase_site *site, uint32_t first_interval) {
  enum phase_policy policy = launch_parameters.phase_policy;
  if (!can_offload() || policy == POLICY_NEVER) return NO_MORE_POLLS;
  if (first_interval) {
    start_measurement(site);
    return site->poll_interval = policy == POLICY_ALWAYS ? 0 : (int32_t)first_interval;
  }
  if (policy != POLICY_AUTO) return 0;
  uint64_t iteration_count = site->iteration_count += site->poll_interval;
  uint64_t device_time = device_get_nanoseconds() - site->start_time;
  if (device_time >= get_threshold(site) && is_host_faster(site, (float)device_time)) return 0;
  // The intervals grow geometrically, and more slowly near the threshold.
  uint64_t interval = device_time < get_threshold(site) / 4 ? 2 * iteration_count : iteration_count / 2 + 1;
  return site->poll_interval = (int32_t)min_size(interval, NO_MORE_POLLS);
}

struct phase_cost {
  uint64_t iteration_count, compute_time, total_time;
};

static struct phase_cost run_phase(unsigned site_index, uint64_t time_limit, double iteration_time_limit) {
  uint64_t start_time = device_get_nanoseconds(), equivalent_time = host_equivalent_time;
  profile_set_on_host(true);
  const struct phase_result *result = request_phase(site_index, time_limit, iteration_time_limit);
  profile_set_on_host(false);
  struct phase_cost cost = {result->iteration_count, result->compute_time,
                            device_get_nanoseconds() - start_time};
  cost.total_time -= min_size(result->setup_time, cost.total_time);
  if (result->is_rejected) launch_parameters.phase_policy = POLICY_NEVER;
  // The jobs that performed the transfers do not count.
  host_equivalent_time = equivalent_time + cost.compute_time;
  return cost;
}

static void lower_threshold(struct phase_site *site) { site->threshold_excess /= 2; }

static void raise_threshold(struct phase_site *site, struct phase_cost cost) {
  uint64_t overhead = cost.total_time - min_size(cost.compute_time, cost.total_time);
  site->threshold_excess = 2 * (overhead > get_threshold(site) ? overhead : get_threshold(site));
}

static float get_mean(uint64_t time, uint64_t iteration_count) {
  return (float)time / (float)max_size(iteration_count, 1);
}

[[gnu::noinline]] void offload_loop(struct phase_site *site, unsigned site_index) {
  float device_iteration_time = get_mean(device_get_nanoseconds() - site->start_time, site->iteration_count);
  struct phase_cost cost =
      run_phase(site_index, MIN_TIME_LIMIT + 4 * get_threshold(site), 1.5 * device_iteration_time);
  site->host_iteration_time = get_mean(cost.compute_time, cost.iteration_count);
  uint64_t device_time = (uint64_t)(device_iteration_time * (float)cost.iteration_count);
  site->loss = cost.total_time - min_size(device_time, cost.total_time);
  // A loss may only mean that the loop moved too late.
  float missed_gain = (device_iteration_time - site->host_iteration_time) * (float)site->iteration_count;
  !site->loss || (float)site->loss < missed_gain ? lower_threshold(site) : raise_threshold(site, cost);
}

// A call that is chosen at random is likely to be near a leaf of the recursion. So a burst of consecutive calls
// moves to the host, each closer to the root, until their losses exhaust `balance`.
[[gnu::noinline]] static bool should_offload_call(struct phase_site *site) {
  enum phase_policy policy = launch_parameters.phase_policy;
  site->poll_interval = policy == POLICY_NEVER ? NO_MORE_POLLS : policy == POLICY_ALWAYS ? 0 : CALLS_PER_POLL;
  if (policy != POLICY_AUTO) return policy != POLICY_NEVER;
  if (site->balance > 0) return true;
  if (!site->start_time) start_measurement(site);
  uint64_t device_time = device_get_nanoseconds() - site->start_time;
  if (device_time < get_threshold(site)) return false;
  if (host_equivalent_time - site->start_equivalent_time < device_time / 2)
    site->balance = (int64_t)min_size(get_threshold(site) / 4, MAX_BALANCE);
  site->start_time = 0;
  return site->balance > 0;
}

[[gnu::always_inline]] bool poll_recursion(struct phase_site *site) {
  return can_offload() && --site->poll_interval < 0 && should_offload_call(site);
}

[[gnu::noinline]] void offload_call(struct phase_site *site, unsigned site_index) {
  struct phase_cost cost = run_phase(site_index, 0, 0);
  if (launch_parameters.phase_policy != POLICY_AUTO) return;
  site->balance += (int64_t)(cost.compute_time * (device_is_cpu() ? 1 : ASSUMED_SLOWDOWN) - cost.total_time);
  if (site->balance > MAX_BALANCE) {
    site->balance = MAX_BALANCE;
    lower_threshold(site);
  }
  if (site->balance > 0)
    site->poll_interval = 0;
  else
    raise_threshold(site, cost);
}
