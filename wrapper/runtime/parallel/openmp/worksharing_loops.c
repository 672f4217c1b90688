// Worksharing loops. Clang has normalized each loop to a lower bound, an upper bound and a step of 1.
#include "wrapper/abi/openmp_schedules.h"
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/faults.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/parallel/openmp/team.h"

#include <omp.h>
#include <signal.h>
#include <stdlib.h>

// A chunk assigned to a thread. `first` is relative to the loop's lower bound, and `stride` is the distance
// to the thread's next chunk.
struct chunk {
  uint64_t first, iteration_count, stride;
  bool has_last_iteration;
};

static struct chunk get_block_chunk(uint64_t trip_count, unsigned rank, unsigned team_size) {
  uint64_t base_count = trip_count / team_size, remainder = trip_count % team_size;
  uint64_t iteration_count = base_count + (rank < remainder);
  uint64_t first = rank * base_count + min_size(rank, remainder);
  return (struct chunk){first, iteration_count, 1, iteration_count && first + iteration_count == trip_count};
}

[[gnu::always_inline]] static struct chunk get_static_chunk(int schedule, uint64_t trip_count,
                                                            uint64_t chunk_size) {
  bool is_distribute = schedule == OPENMP_DISTRIBUTE_CHUNKED || schedule == OPENMP_DISTRIBUTE;
  unsigned rank = is_distribute ? (unsigned)omp_get_team_num() : get_team_rank();
  unsigned team_size = is_distribute ? (unsigned)omp_get_num_teams() : get_team_size();
  if (schedule == OPENMP_DISTRIBUTE) {
    // Clang's loop adds the stride to reach the team's next chunk, so the stride must reach the end of the
    // loop.
    struct chunk assigned = get_block_chunk(trip_count, rank, team_size);
    assigned.stride = trip_count - assigned.first;
    return assigned;
  }
  if (schedule == OPENMP_STATIC_CHUNKED || schedule == OPENMP_STATIC_SIMD ||
      schedule == OPENMP_DISTRIBUTE_CHUNKED) {
    chunk_size = chunk_size < 1 ? 1 : min_size(chunk_size, trip_count);
    uint64_t chunk_count = (trip_count - 1) / chunk_size + 1;
    return (struct chunk){rank * chunk_size, rank < chunk_count ? chunk_size : 0,
                          chunk_size * min_size(team_size, chunk_count),
                          (chunk_count - 1) % team_size == rank};
  }
  return get_block_chunk(trip_count, rank, team_size);
}

// One thread's state for a loop whose chunks are assigned at run time.
struct dispatch_state {
  uint64_t lower, trip_count, chunk_size;
  uint64_t static_cursor;     // The position of a static schedule's next chunk.
  uint64_t current_iteration; // The iteration that an ordered construct refers to.
  struct shared_loop *shared;
  int schedule;
  bool is_ordered;
};
static_assert(sizeof(struct dispatch_state) <= OPENMP_LOOP_BYTES);

static struct shared_loop *acquire_shared_loop(struct team_thread *thread) {
  unsigned loop_index = thread->started_loop_count++;
  struct shared_loop *shared = &thread->team->shared_loops[loop_index % SHARED_LOOP_COUNT];
  SPIN_THEN_WAIT_UNTIL(LOAD_ACQUIRE(shared->generation) == loop_index / SHARED_LOOP_COUNT);
  return shared;
}

// The last thread to finish resets `shared` for a later loop. The caller must first fence any access to it whose
// result it has not awaited.
static void release_shared_loop(struct shared_loop *shared) {
  if (__atomic_add_fetch(&shared->finished_thread_count, 1, __ATOMIC_RELAXED) != get_team_size()) return;
  // This load acquires the fenced accesses of the other threads.
  LOAD_ACQUIRE(shared->finished_thread_count);
  free(shared->posted_flags);
  shared->next_iteration = shared->next_ordered_iteration = shared->finished_thread_count = 0;
  shared->posted_flags = nullptr;
  __atomic_fetch_add(&shared->generation, 1, __ATOMIC_RELEASE);
}

// Replaces the schedule of `loop` with a dynamic one whose chunks are batches of the original chunks.
static void batch_chunks(struct dispatch_state *loop) {
  enum { BATCHES_PER_THREAD = 4, MIN_CHUNKS_PER_LANE = 4 };
  uint64_t chunk_count = (loop->trip_count - 1) / loop->chunk_size + 1,
           chunks_per_thread = (chunk_count - 1) / get_team_size() + 1,
           batch_size = max_size(chunks_per_thread / BATCHES_PER_THREAD,
                                 (size_t)MIN_CHUNKS_PER_LANE * grid_estimate_lane_count());
  loop->chunk_size *= get_team_size() == 1 ? chunk_count : min_size(batch_size, chunks_per_thread);
  loop->schedule = OPENMP_DYNAMIC;
}

[[gnu::noinline]] static void begin_loop(struct dispatch_state *loop, int schedule, uint64_t lower,
                                         uint64_t trip_count, int64_t chunk_size) {
  struct team_thread *thread = get_team_thread();
  bool may_batch = schedule & OPENMP_RUNS_ON_LANES;
  schedule &= OPENMP_SCHEDULE_MASK;
  bool is_ordered = schedule > OPENMP_STATIC_SIMD + 2;
  *loop = (struct dispatch_state){lower, trip_count, chunk_size > 0 ? chunk_size : 1,
                                  .schedule = schedule - (is_ordered ? OPENMP_ORDERED : 0),
                                  .is_ordered = is_ordered};
  if (loop->schedule == OPENMP_RUNTIME) {
    const struct icvs *icvs = &thread->task->icvs;
    int kind = icvs->schedule & OPENMP_SCHEDULE_MASK;
    loop->chunk_size = icvs->chunk_size > 0 ? icvs->chunk_size : 1;
    loop->schedule = kind == omp_sched_dynamic  ? OPENMP_DYNAMIC
                     : kind != omp_sched_static ? OPENMP_GUIDED
                     : icvs->chunk_size > 0     ? OPENMP_STATIC_CHUNKED
                                                : OPENMP_STATIC;
    may_batch &= loop->chunk_size == 1;
  }
  if (may_batch && loop->trip_count && loop->schedule != OPENMP_STATIC &&
      loop->schedule != OPENMP_STATIC_CHUNKED)
    batch_chunks(loop);
  loop->shared = acquire_shared_loop(thread);
  thread->loop = loop;
}

static void end_loop(struct dispatch_state *loop) {
  if (loop->is_ordered) device_fence();
  if (loop->shared) release_shared_loop(loop->shared);
  loop->shared = nullptr;
}

static struct chunk assign_chunk(struct dispatch_state *loop) {
  unsigned rank = get_team_rank(), team_size = get_team_size();
  uint64_t first, iteration_count = loop->chunk_size;
  if (loop->schedule == OPENMP_STATIC)
    return loop->static_cursor++ ? (struct chunk){} : get_block_chunk(loop->trip_count, rank, team_size);
  if (loop->schedule == OPENMP_STATIC_CHUNKED) {
    first = (loop->static_cursor++ * team_size + rank) * iteration_count;
  } else if (loop->schedule == OPENMP_DYNAMIC) {
    first = FETCH_ADD_RELAXED(loop->shared->next_iteration, iteration_count);
  } else {
    first = LOAD_RELAXED(loop->shared->next_iteration);
    do {
      iteration_count = first < loop->trip_count ? (loop->trip_count - first) / (2 * team_size) : 0;
      if (iteration_count < loop->chunk_size) iteration_count = loop->chunk_size;
    } while (!__atomic_compare_exchange_n(&loop->shared->next_iteration, &first, first + iteration_count,
                                          false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  }
  return (struct chunk){first,
                        first < loop->trip_count ? min_size(iteration_count, loop->trip_count - first) : 0};
}

[[gnu::noinline]] static struct chunk get_next_chunk(struct dispatch_state *loop) {
  struct chunk assigned = assign_chunk(loop);
  loop->current_iteration = assigned.first;
  if (!assigned.iteration_count) end_loop(loop);
  return assigned;
}

void __kmpc_ordered(void) {
  const struct dispatch_state *loop = get_team_thread()->loop;
  if (!loop || !loop->is_ordered || !loop->shared) return;
  SPIN_THEN_WAIT_UNTIL(LOAD_ACQUIRE(loop->shared->next_ordered_iteration) == loop->current_iteration);
}

void __kmpc_end_ordered(void) {}

// Called by the code that plugins/parallel/openmp.c inserts.
void wait_for_ordered_turn(void) { __kmpc_ordered(); }

static void end_ordered_iteration(struct dispatch_state *loop) {
  get_team_thread()->loop = loop;
  __kmpc_ordered();
  __atomic_store_n(&loop->shared->next_ordered_iteration, ++loop->current_iteration, __ATOMIC_RELEASE);
}

[[gnu::always_inline]] void __kmpc_dispatch_deinit(struct dispatch_state *loop) {
  end_loop(loop);
  get_team_thread()->loop = nullptr;
}

void __kmpc_for_static_fini(void) {}

#define DEFINE_LOOP_ENTRY_POINTS(suffix, type, signed_type)                                                  \
  [[gnu::always_inline]] void __kmpc_for_static_init_##suffix(void *, int, int schedule, int *is_last,       \
                                                              type *lower, type *upper, signed_type *stride, \
                                                              signed_type, signed_type chunk_size) {         \
    if (*upper < *lower) return (void)(*is_last = false);                                                    \
    uint64_t trip_count = (uint64_t)*upper - (uint64_t)*lower + 1;                                           \
    struct chunk assigned = get_static_chunk(schedule & OPENMP_SCHEDULE_MASK, trip_count, chunk_size);       \
    *is_last = assigned.has_last_iteration;                                                                  \
    *stride = (signed_type)assigned.stride;                                                                  \
    *lower = assigned.iteration_count ? (type)(*lower + assigned.first) : (type)((uint64_t)*upper + 1);      \
    if (assigned.iteration_count) *upper = (type)(*lower + assigned.iteration_count - 1);                    \
  }                                                                                                          \
  [[gnu::always_inline]] void __kmpc_dispatch_init_##suffix(struct dispatch_state *loop, int, int schedule,  \
                                                            type lower, type upper, signed_type,             \
                                                            signed_type chunk_size) {                        \
    begin_loop(loop, schedule, lower, upper < lower ? 0 : (uint64_t)upper - (uint64_t)lower + 1,             \
               chunk_size);                                                                                  \
  }                                                                                                          \
  [[gnu::always_inline]] int __kmpc_dispatch_next_##suffix(struct dispatch_state *loop, int, int *is_last,   \
                                                           type *lower, type *upper) {                       \
    struct chunk assigned = get_next_chunk(loop);                                                            \
    if (!assigned.iteration_count) return false;                                                             \
    *is_last = assigned.first + assigned.iteration_count == loop->trip_count;                                \
    *lower = (type)(loop->lower + assigned.first);                                                           \
    *upper = (type)(*lower + assigned.iteration_count - 1);                                                  \
    return true;                                                                                             \
  }                                                                                                          \
  void __kmpc_dispatch_fini_##suffix(struct dispatch_state *loop) { end_ordered_iteration(loop); }

DEFINE_LOOP_ENTRY_POINTS(4, int32_t, int32_t)
DEFINE_LOOP_ENTRY_POINTS(4u, uint32_t, int32_t)
DEFINE_LOOP_ENTRY_POINTS(8, int64_t, int64_t)
DEFINE_LOOP_ENTRY_POINTS(8u, uint64_t, int64_t)

// Doacross loops. Each dimension iterates from 0 to `trip_count`.
struct loop_dimension {
  int64_t lower, trip_count, step;
};

struct doacross {
  struct shared_loop *shared;
  int depth;
  int64_t extents[];
};

void __kmpc_doacross_init(void *, int, int depth, const struct loop_dimension *dimensions) {
  struct team_thread *thread = get_team_thread();
  struct doacross *nest = thread->doacross = malloc(sizeof *nest + depth * sizeof *nest->extents);
  size_t flag_count = 1;
  for (int i = 0; nest && i < depth; i++) flag_count *= nest->extents[i] = dimensions[i].trip_count + 1;
  unsigned char *posted_flags = thread->rank ? nullptr : calloc(flag_count, 1);
  if (!nest || (!thread->rank && !posted_flags))
    raise_uncatchable_fault(SIGABRT, "out of memory: cannot allocate the state of a doacross loop");
  nest->depth = depth;
  nest->shared = acquire_shared_loop(thread);
  if (posted_flags) __atomic_store_n(&nest->shared->posted_flags, posted_flags, __ATOMIC_RELEASE);
  WAIT_UNTIL(__atomic_load_n(&nest->shared->posted_flags, __ATOMIC_ACQUIRE));
}

// Returns null if `indices` is outside the iteration space.
static unsigned char *get_iteration_flag(const int64_t *indices) {
  const struct doacross *nest = get_team_thread()->doacross;
  size_t flag_index = 0;
  for (int i = 0; i < nest->depth; i++) {
    if (indices[i] < 0 || indices[i] >= nest->extents[i] - 1) return nullptr;
    flag_index = flag_index * nest->extents[i] + indices[i];
  }
  return nest->shared->posted_flags + flag_index;
}

void __kmpc_doacross_wait(void *, int, const int64_t *indices) {
  const unsigned char *flag = get_iteration_flag(indices);
  if (flag) SPIN_THEN_WAIT_UNTIL(__atomic_load_n(flag, __ATOMIC_ACQUIRE));
}

void __kmpc_doacross_post(void *, int, const int64_t *indices) {
  unsigned char *flag = get_iteration_flag(indices);
  if (flag) __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
}

void __kmpc_doacross_fini(void) {
  device_fence();
  release_shared_loop(get_team_thread()->doacross->shared);
  free(get_team_thread()->doacross);
}
