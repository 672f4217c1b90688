// A team's barrier is one word that only increases. The threads' increments sum to GENERATION_STEP, so the last
// arrival starts the next generation, and no thread has to forward it.
#include "wrapper/runtime/parallel/openmp/barriers.h"

#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/parallel/openmp/tasks.h"

enum : uint64_t { GENERATION_STEP = 2 * MAX_TEAM_SIZE, CANCELLED_FLAG = (uint64_t)1 << 63 };

static uint64_t get_generation(uint64_t state) { return (state & ~CANCELLED_FLAG) / GENERATION_STEP; }

uint64_t get_barrier_generation(const struct team *team) {
  return get_generation(LOAD_RELAXED(team->barrier_state));
}

// Threads that leave a cancelled barrier may arrive again, so later generations are meaningless.
void cancel_barriers(struct team *team) {
  uint64_t state = LOAD_RELAXED(team->barrier_state);
  if (state & CANCELLED_FLAG) return;
  STORE_RELAXED(team->cancelled_generation, get_generation(state));
  __atomic_fetch_or(&team->barrier_state, CANCELLED_FLAG, __ATOMIC_RELEASE);
}

// Returns the previous state.
[[gnu::always_inline]] static uint64_t arrive_at_barrier(void) {
  const struct warp *warp = get_warp();
  uint64_t *state = &warp->team->barrier_state,
           increment = warp->team_rank ? 1 : GENERATION_STEP - (warp->team_size - 1);
  return device_fetch_add_release(state, increment);
}

[[gnu::noinline]] bool wait_for_other_threads(void) {
  const struct warp *warp = get_warp();
  const struct team *team = warp->team;
  if (has_explicit_tasks) finish_descendant_tasks(get_team_thread());
  uint64_t state;
  RUN_TASKS_UNTIL(get_team_thread(),
                  (state = LOAD_ACQUIRE(team->barrier_state)) % GENERATION_STEP == warp->team_size - 1u ||
                      state & CANCELLED_FLAG);
  return state & CANCELLED_FLAG;
}

[[gnu::always_inline]] void release_other_threads(void) { arrive_at_barrier(); }

[[gnu::noinline]] bool wait_at_team_barrier(void) {
  const struct team *team = get_warp()->team;
  if (has_explicit_tasks) finish_descendant_tasks(get_team_thread());
  uint64_t generation = get_generation(arrive_at_barrier()), state;
  RUN_TASKS_UNTIL(get_team_thread(),
                  (state = LOAD_ACQUIRE(team->barrier_state)) / GENERATION_STEP != generation);
  return state & CANCELLED_FLAG && generation >= LOAD_RELAXED(team->cancelled_generation);
}

[[gnu::always_inline]] void __kmpc_barrier(void) {
  if (get_warp()->team) wait_at_team_barrier();
}
