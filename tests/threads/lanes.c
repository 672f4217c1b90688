// RUN: omp-gpu-cc -std=gnu23 -O2 -fopenmp %s -o %t && %t
// The interface between outlined loops and the runtime: each iteration runs once, on lanes that may allocate, and
// reduce_lanes combines every lane once. The jobs are written out here, so that each kind of thread runs each size.
#include <assert.h>
#include <omp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/time.h>

#define INTERNAL(name) __asm__("__omp_gpu_" #name)
bool should_parallelize_loop(size_t iteration_count, size_t iteration_cost) INTERNAL(should_parallelize_loop);
bool run_parallel_loop(uint64_t *fallback_arguments, void (*function)(void *), const uint64_t *arguments,
                       size_t argument_bytes, size_t stack_bytes, size_t iteration_count,
                       size_t iteration_cost) INTERNAL(run_parallel_loop);
size_t get_first_iteration(void) INTERNAL(get_first_iteration);
size_t get_iteration_stride(void) INTERNAL(get_iteration_stride);
void reduce_lanes(uint64_t *values, size_t count, void (*combine)(uint64_t *, const uint64_t *),
                  uint64_t *results) INTERNAL(reduce_lanes);
bool can_fold_region(void) INTERNAL(can_fold_region);

enum { ARGUMENT_COUNT = 28, STACK_BYTES = 256, MAX_ALLOCATING_ITERATIONS = 100 };
enum { INDEX_SUM, LANE_COUNT, MAX_STRIDE, VALUE_COUNT };

static void combine(uint64_t *into, const uint64_t *from) {
  into[INDEX_SUM] += from[INDEX_SUM];
  into[LANE_COUNT] += from[LANE_COUNT];
  if (from[MAX_STRIDE] > into[MAX_STRIDE]) into[MAX_STRIDE] = from[MAX_STRIDE];
}

// NOLINTBEGIN(bugprone-signal-handler): the test runs loops in a handler on purpose.
// The arguments are the address of the results and, in the last one, the iteration count.
static void sum_indices(void *argument) {
  const uint64_t *arguments = argument;
  uint64_t values[VALUE_COUNT] = {[LANE_COUNT] = 1, [MAX_STRIDE] = get_iteration_stride()};
  for (size_t index = get_first_iteration(); index < arguments[ARGUMENT_COUNT - 1];
       index += get_iteration_stride()) {
    volatile uint64_t *block = index < MAX_ALLOCATING_ITERATIONS ? malloc(sizeof *block) : nullptr;
    values[INDEX_SUM] += block ? (*block = index, *block) : index;
    free((void *)block);
  }
  reduce_lanes(values, VALUE_COUNT, combine, (uint64_t *)arguments[0]);
}

// Returns the number of lanes.
static uint64_t check_loop(size_t iteration_count, size_t iteration_cost) {
  alignas(16) uint64_t results[VALUE_COUNT] = {}, fallback_arguments[ARGUMENT_COUNT],
                       arguments[ARGUMENT_COUNT] = {(uint64_t)results,
                                                    [ARGUMENT_COUNT - 1] = iteration_count};
  // The job needs no software stack, but an odd count takes the path of one that does.
  size_t stack_bytes = iteration_count % 2 * STACK_BYTES;
  if (run_parallel_loop(fallback_arguments, sum_indices, arguments, sizeof arguments, stack_bytes,
                        iteration_count, iteration_cost))
    sum_indices(fallback_arguments);
  assert(results[INDEX_SUM] == iteration_count * (iteration_count - 1) / 2);
  assert(results[LANE_COUNT] == results[MAX_STRIDE]);
  assert(should_parallelize_loop(iteration_count, iteration_cost) || results[LANE_COUNT] == 1);
  return results[LANE_COUNT];
}
// NOLINTEND(bugprone-signal-handler)

static void check_loops(void) {
  static const size_t iteration_counts[] = {0, 1, 2, 5, 13, 33, 500, 1025, 5000, 200000};
  for (size_t i = 0; i < sizeof iteration_counts / sizeof *iteration_counts; i++)
    for (size_t iteration_cost = 1; iteration_cost <= 1000000; iteration_cost *= 1000)
      check_loop(iteration_counts[i], iteration_cost);
  assert(check_loop(3, 1) == 1 && check_loop(2, 1000000) > 1 && check_loop(1000, 1000000) > 1);
}

static atomic_bool has_job_started, may_job_end;

static void spin_until_released(void *) {
  has_job_started = true;
  while (!get_first_iteration() && !may_job_end) continue;
}

static void run_endless_job(size_t iteration_count, size_t iteration_cost) {
  alignas(16) uint64_t arguments[1] = {};
  assert(
      !run_parallel_loop(arguments, spin_until_released, arguments, 0, 0, iteration_count, iteration_cost));
  has_job_started = may_job_end = false;
}

// One worker's job holds the shared grid until another worker has run its own loop.
static void check_occupied_grid(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 1) run_endless_job(1000, 1000);
    if (omp_get_thread_num() == 2) {
      while (!has_job_started) continue;
      assert(check_loop(1000, 1000) == 1);
      may_job_end = true;
    }
  }
}

static void release_job(int) {
  check_loop(1000, 1000);
  may_job_end = true;
}

static void check_signal_during_job(size_t iteration_count) {
  signal(SIGALRM, release_job);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, nullptr);
  run_endless_job(iteration_count, 2000);
}

int main(void) {
  check_loops();
  assert(can_fold_region() && can_fold_region());
  static const int team_sizes[] = {2, 3, 4, 2, 7, 2};
  for (size_t i = 0; i < sizeof team_sizes / sizeof *team_sizes; i++) {
#pragma omp parallel num_threads(team_sizes[i])
    {
      assert(omp_get_num_threads() == team_sizes[i] && !can_fold_region());
      check_loops();
    }
    check_loops();
  }
  check_occupied_grid();
  check_signal_during_job(2);
  check_signal_during_job(100000);
  assert(can_fold_region());
  omp_set_num_threads(1);
  assert(!can_fold_region());
}
