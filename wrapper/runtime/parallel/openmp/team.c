// Forking and joining teams.
#include "wrapper/runtime/parallel/openmp/team.h"

#include "wrapper/abi/openmp_schedules.h"
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/faults.h"
#include "wrapper/runtime/core/groups.h"
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/stack.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/program_features.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/parallel/openmp/barriers.h"
#include "wrapper/runtime/parallel/openmp/task_pool.h"
#include "wrapper/runtime/parallel/openmp/tasks.h"

#include <omp.h>
#include <signal.h>

// Allocated in the stack frame of the function that forks.
struct region {
  alignas(16) uint64_t arguments[JOB_ARGUMENT_BYTES / sizeof(uint64_t)];
  struct team team;
  struct team_thread primary_thread;
  bool was_in_parallel;
};
static_assert(sizeof(struct region) <= OPENMP_TEAM_BYTES);

// 128 fits the fixed-size arrays that programs index by thread number.
unsigned get_default_team_size(void) { return min_size(get_max_group_count(), 128); }

// `thread` may be null, in which case get_team_thread creates it. Most regions never need it.
static void set_team(struct team *team, unsigned size, unsigned rank, struct team_thread *thread) {
  struct warp *warp = get_warp();
  warp->team_thread = thread;
  warp->team = team;
  warp->team_rank = rank;
  warp->team_size = size;
  warp->fork_outcome = FORK_UNKNOWN;
}

void enter_team(struct team_thread *thread, struct team *team, unsigned rank, const struct icvs *icvs) {
  *thread = (struct team_thread){team, rank, .task = &thread->implicit_task,
                                 .implicit_task = {.icvs = *icvs, .team = team}};
  const struct openmp_list *thread_counts = &launch_parameters.openmp.thread_counts;
  if ((int)team->level < thread_counts->length)
    thread->implicit_task.icvs.thread_count = thread_counts->values[team->level];
  set_team(team, team->size, rank, thread);
}

// The state of a thread other than the primary thread is above its software stack.
static struct team_thread *get_thread_storage(struct team *team, unsigned rank) {
  if (!rank) return &((struct region *)((char *)team - offsetof(struct region, team)))->primary_thread;
  return (struct team_thread *)(team->stacks + rank * team->stack_size) - 1;
}

// A thread outside any parallel region forms a team of size 1.
static struct team_thread *create_initial_team(void) {
  const struct openmp_settings *settings = &launch_parameters.openmp;
  struct region *region = heap_allocate(sizeof *region);
  if (!region) raise_uncatchable_fault(SIGABRT, "out of memory: cannot allocate the initial OpenMP team");
  region->team = (struct team){.size = 1};
  enter_team(&region->primary_thread, &region->team, 0,
             &(struct icvs){.max_active_levels = settings->max_active_levels,
                            .schedule = settings->schedule,
                            .chunk_size = settings->chunk,
                            .default_device = settings->default_device,
                            .team_count = 1,
                            .thread_limit = settings->thread_limit,
                            .is_dynamic = settings->dynamic,
                            .group_worker_count = &region->primary_thread.implicit_task.group_worker_count});
  return &region->primary_thread;
}

[[gnu::noinline]] static struct team_thread *create_team_thread(void) {
  struct team *team = get_warp()->team;
  if (!team) return create_initial_team();
  struct team_thread *thread = get_thread_storage(team, get_warp()->team_rank);
  enter_team(thread, team, get_warp()->team_rank, &team->encountering_thread->task->icvs);
  return thread;
}

struct team_thread *get_team_thread(void) {
  // The caller may modify an ICV, which invalidates the cached outcome.
  get_warp()->fork_outcome = FORK_UNKNOWN;
  struct team_thread *thread = get_warp()->team_thread;
  if (has_explicit_tasks && thread && thread->scheduler.is_task_merged) materialize_task(thread);
  return thread ? thread : create_team_thread();
}

// The implicit barrier at the end of a region, which also applies after cancellation. Threads wait here only
// to execute tasks.
static void wait_at_join_barrier(struct team *team) {
  if (!has_explicit_tasks) return;
  struct team_thread *thread = get_team_thread();
  finish_descendant_tasks(thread);
  FETCH_ADD_RELAXED(team->join_arrival_count, 1);
  RUN_TASKS_UNTIL(thread, LOAD_RELAXED(team->join_arrival_count) >= team->size);
}

// This and its callers must have no software stack frame, because they start and end without that stack.
[[gnu::always_inline]] static void run_team_thread(struct team *team, unsigned rank,
                                                   struct thread_context *const *contexts) {
  // Each of these loads misses the cache, so they are issued together.
  struct thread_context *context = contexts[rank - 1];
  void (*function)(void *) = team->function;
  void *argument = team->argument;
  unsigned size = team->size;
  char *stack_top = (char *)get_thread_storage(team, rank);
  stack_initialize(team->stacks + (rank - 1) * team->stack_size, stack_top);
  device_get_thread()->context = context;
  set_team(team, size, rank, nullptr);
  inherit_float_controls(&team->float_environment);
  function(argument);
  wait_at_join_barrier(team);
}

// `argument` holds the team's region and its contexts.
static void run_group_leader(void *argument, unsigned rank) {
  struct region *region = (struct region *)((uint64_t *)argument)[0];
  __builtin_assume(rank);
  run_team_thread(&region->team, rank, (struct thread_context **)((uint64_t *)argument)[1]);
}

static void run_team_worker(void *argument, unsigned rank) {
  struct team *team = argument;
  run_team_thread(team, rank, team->pool->contexts);
  __atomic_fetch_add(&team->exited_worker_count, 1, __ATOMIC_RELEASE);
}

// Returns how many of `requested_count` workers fit within the contention group's thread_limit, and adds them
// to its count.
static unsigned reserve_thread_quota(const struct icvs *icvs, unsigned requested_count) {
  if (!icvs->thread_limit) return requested_count;
  unsigned used_count = LOAD_RELAXED(*icvs->group_worker_count), granted_count;
  do granted_count = min_size(requested_count, icvs->thread_limit - 1 - used_count);
  while (!__atomic_compare_exchange_n(icvs->group_worker_count, &used_count, used_count + granted_count,
                                      false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  return granted_count;
}

static void release_thread_quota(const struct team_thread *encountering_thread, unsigned count) {
  if (encountering_thread->task->icvs.thread_limit)
    FETCH_ADD_RELAXED(*encountering_thread->task->icvs.group_worker_count, -count);
}

[[gnu::always_inline]] static void begin_region(struct region *region,
                                                struct team_thread *encountering_thread, unsigned size) {
  struct team *team = &region->team;
  unsigned level = encountering_thread->team->level, active_level = encountering_thread->team->active_level;
  // A plain initialization of this size would become a call of fill_memory.
  typedef uint64_t uint64x2_t [[gnu::vector_size(16), gnu::may_alias]];
#pragma unroll
  for (size_t i = 0; i < sizeof *team / sizeof(uint64x2_t); i++)
    ((volatile uint64x2_t *)team)[i] = (uint64x2_t){};
  team->size = size;
  team->level = level + 1;
  team->active_level = active_level + (size > 1);
  team->encountering_thread = encountering_thread;
  region->was_in_parallel = has_concurrent_threads();
  encountering_thread->requested_thread_count = 0;
  set_team(team, size, 0, nullptr);
}

// Returns zero if the size is unlimited.
static unsigned get_team_size_limit(const struct team_thread *encountering_thread) {
  const struct icvs *icvs = &encountering_thread->task->icvs;
  if ((int)encountering_thread->team->active_level >= icvs->max_active_levels) return 1;
  return icvs->thread_limit ? icvs->thread_limit - LOAD_RELAXED(*icvs->group_worker_count) : 0;
}

unsigned count_available_threads(void) {
  unsigned limit = get_team_size_limit(get_team_thread());
  return limit ? min_size(limit, MAX_TEAM_SIZE) : MAX_TEAM_SIZE;
}

unsigned choose_team_size(const struct team_thread *encountering_thread, bool *is_default_size) {
  const struct icvs *icvs = &encountering_thread->task->icvs;
  unsigned size = encountering_thread->requested_thread_count ? encountering_thread->requested_thread_count
                                                              : icvs->thread_count;
  // A request for omp_get_num_procs() threads means the whole device.
  *is_default_size = !size || size == get_default_team_size();
  if (*is_default_size) size = get_default_team_size();
  unsigned limit = get_team_size_limit(encountering_thread);
  if (!limit || limit >= size) return size;
  *is_default_size = false;
  return min_size(size, limit);
}

[[gnu::noinline]] static bool compute_fork_outcome(void) {
  struct team_thread *thread = get_team_thread();
  bool is_default_size, is_concurrent = choose_team_size(thread, &is_default_size) > 1 && is_default_size;
  // The other cases depend on state that may change without a call of get_team_thread.
  if (!thread->requested_thread_count && thread->task == &thread->implicit_task &&
      !thread->task->icvs.thread_limit)
    get_warp()->fork_outcome = is_concurrent ? FORK_CONCURRENT : FORK_SERIAL;
  if (is_concurrent) thread->requested_thread_count = 0;
  return is_concurrent;
}

[[gnu::always_inline]] bool can_fold_region(void) {
  unsigned outcome = get_warp()->fork_outcome;
  return __builtin_expect(outcome == FORK_UNKNOWN, false) ? compute_fork_outcome()
                                                          : outcome == FORK_CONCURRENT;
}

[[gnu::always_inline]] int get_team_kind(void) {
  unsigned size = get_warp()->team_size;
  return size == 1                         ? TEAM_INACTIVE
         : size == get_default_team_size() ? TEAM_OF_DEFAULT_SIZE
                                           : TEAM_OF_REQUESTED_SIZE;
}

// Returns zero if the team must run on workers. Groups would leave few blocks for the workers of nested teams
// and POSIX threads.
static unsigned choose_blocks_per_thread(const struct team_thread *encountering_thread, unsigned size) {
  return !creates_posix_threads && is_only_thread() && encountering_thread->task->icvs.max_active_levels == 1
             ? count_blocks_per_group(size)
             : 0;
}

[[gnu::noinline]] static void start_team_workers(struct team *team) {
  struct worker **workers = team->pool->workers;
  unsigned worker_count = team->size - 1;
  for (unsigned i = 0; i < worker_count; i++) {
    struct worker *worker = workers[i];
    worker->function = run_team_worker;
    worker->argument = team;
    worker->rank = i + 1;
  }
  grid_set_concurrent(true);
  device_fence();
  for (unsigned i = 0; i < worker_count; i++) start_worker(workers[i]);
}

static size_t choose_stack_size(size_t required_size) {
  // Tasks run on the stacks of waiting threads, so required_size is no bound if the program has tasks.
  size_t size = has_explicit_tasks ? launch_parameters.thread_stack_bytes
                                   : min_size(required_size, launch_parameters.thread_stack_bytes);
  enum { RUNTIME_FRAME_BYTES = 1024 };
  return __builtin_align_up(size + RUNTIME_FRAME_BYTES, 16) + sizeof(struct team_thread);
}

// The last join has emptied a GPU's L1 cache, and the branches of a fork would serialize the misses. A prefetch
// fills only the L2 cache, so this loads a field from each 32-byte sector that a fork reads.
[[gnu::always_inline]] static void load_fork_state(const struct team_thread *thread) {
  const struct thread_pool *pool = get_thread_context()->thread_pools;
  size_t checksum = (size_t)thread->team + (size_t)thread->task + thread->implicit_task.icvs.thread_count +
                    thread->implicit_task.icvs.thread_limit +
                    (size_t)thread->implicit_task.icvs.group_worker_count + get_warp()->team->level +
                    launch_parameters.thread_stack_bytes;
  if (pool) checksum += (size_t)pool->contexts + pool->stacks_size + (size_t)pool->next;
  *(volatile uint8_t *)&get_warp()->load_sink = checksum;
}

[[gnu::noinline]] static void start_team(struct region *region, void (*function)(void *),
                                         size_t required_stack_size) {
  struct team_thread *encountering_thread = get_team_thread();
  load_fork_state(encountering_thread);
  bool is_default_size;
  size_t stack_size = choose_stack_size(required_stack_size);
  unsigned granted_count = reserve_thread_quota(
      &encountering_thread->task->icvs,
      min_size(choose_team_size(encountering_thread, &is_default_size), MAX_TEAM_SIZE) - 1);
  struct thread_pool *pool = granted_count ? acquire_thread_pool() : nullptr;
  unsigned other_count = pool ? reserve_pool_threads(pool, granted_count, stack_size) : 0,
           blocks_per_thread =
               other_count ? choose_blocks_per_thread(encountering_thread, other_count + 1) : 0;
  if (other_count && !blocks_per_thread) other_count = reserve_pool_workers(pool, other_count);
  if (other_count < granted_count) release_thread_quota(encountering_thread, granted_count - other_count);
  begin_region(region, encountering_thread, other_count + 1);
  if (!other_count) return pool ? release_thread_pool(pool) : (void)0;

  struct team *team = &region->team;
  team->function = function;
  team->argument = region->arguments;
  if (uses_float_environment()) team->float_environment = *get_float_environment();
  team->stacks = pool->stacks;
  team->stack_size = stack_size;
  team->pool = pool;
  team->slots = pool->slots;
  team->has_groups = blocks_per_thread;
  team->has_primary_lanes = can_acquire_lanes() && has_local_warps();
  if (blocks_per_thread)
    start_groups(other_count + 1, blocks_per_thread, run_group_leader, (uint64_t)region,
                 (uint64_t)pool->contexts);
  else
    start_team_workers(team);
}

[[gnu::always_inline]] void fork_team(struct region *region, const uint64_t *arguments, size_t arguments_size,
                                      void (*function)(void *), size_t required_stack_size) {
  __builtin_memcpy(region->arguments, __builtin_assume_aligned(arguments, 16), arguments_size);
  start_team(region, function, required_stack_size);
}

[[gnu::noinline]] void join_team(struct region *region) {
  struct team *team = &region->team;
  wait_at_join_barrier(team);
  // These precede the wait, which hides the latency of their loads.
  struct team_thread *encountering_thread = team->encountering_thread;
  unsigned size = team->size;
  if (size > 1) release_thread_pool(team->pool);
  bool has_thread_limit = encountering_thread->task->icvs.thread_limit;
  set_team(encountering_thread->team, encountering_thread->team->size, encountering_thread->rank,
           encountering_thread);
  if (team->has_groups) {
    join_groups(size);
  } else if (size > 1) {
    SPIN_THEN_WAIT_UNTIL(LOAD_ACQUIRE(team->exited_worker_count) == size - 1);
    if (!region->was_in_parallel && !has_posix_threads) grid_set_concurrent(false);
  }
  if (has_thread_limit) release_thread_quota(encountering_thread, size - 1);
  if (has_explicit_tasks && team->tasks.pool) destroy_task_pool(team->tasks.pool);
}

void __kmpc_serialized_parallel(struct region *region) { begin_region(region, get_team_thread(), 1); }
void __kmpc_end_serialized_parallel(struct region *region) { join_team(region); }
void __kmpc_push_num_threads(void *, int, int num_threads) {
  get_team_thread()->requested_thread_count = num_threads;
}
int __kmpc_global_thread_num(void) { return 0; }

// Threads are not bound to places.
void __kmpc_push_proc_bind(void) {}
