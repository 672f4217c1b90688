// RUN: env NATIVE_FLAGS=-fno-openmp compare-with-native %s -fopenmp
// Pseudo-random trees of tasks, on a task team and on ordinary teams with and without the scheduling constraint.
// The reference is the sequential program.
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_fulfill_event(event)
typedef int omp_event_handle_t;
#endif
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t leaf_total, locked_total;

static uint64_t mix_bits(uint64_t value) {
  value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
  return value ^ value >> 29;
}

// Uses about 600 KiB of stack, which is several of a task team's segments.
[[gnu::noinline]] static uint64_t sum_frames(uint64_t seed, int depth, const uint64_t *caller_values) {
  uint64_t values[256];
  values[0] = values[255] = mix_bits(seed + caller_values[0]);
  return (depth ? sum_frames(seed, depth - 1, values) : 0) + values[0] + values[255];
}

// No task waits for these, so they outlive their parents.
static void spawn_unawaited_tasks(uint64_t seed, int depth) {
#pragma omp atomic
  leaf_total += seed;
  for (int i = 0; depth && i < 2; i++) {
#pragma omp task if (mix_bits(seed + i) % 3)
    spawn_unawaited_tasks(mix_bits(seed + i), depth - 1);
  }
}

static void fill_subtree(uint64_t *values, int count, uint64_t seed) {
  *values = seed;
  if (count == 1) return;
#pragma omp task if (seed % 4)
  fill_subtree(values + 1, count - 1, mix_bits(seed));
}

static uint64_t evaluate_tree(uint64_t seed, int depth) {
  if (!depth) return seed % 512 ? seed : sum_frames(seed, 300, &seed);
  uint64_t results[6] = {}, sum = 0;
  int count = 2 + (int)(seed >> 8 & 3);
  switch (seed % 6) {
  case 0: spawn_unawaited_tasks(seed, 3); [[fallthrough]];
  case 1:
    for (int i = 0; i < count; i++) {
#pragma omp task shared(results) if (i != 1) final(seed % 64 == 1)
      results[i] = evaluate_tree(mix_bits(seed + i), depth - 1);
    }
    break;
  case 2:
#pragma omp task untied shared(results)
    for (int i = 0; i < count; i++) {
#pragma omp task untied shared(results)
      results[i] = evaluate_tree(mix_bits(seed + i), depth - 1) + (i > 1 ? results[i - 2] : 0);
      if (i % 2 || i == count - 1) {
#pragma omp taskwait
      }
    }
    break;
  case 3:
    // A taskgroup also waits for the descendants of its tasks.
#pragma omp taskgroup
    fill_subtree(results, 6, evaluate_tree(mix_bits(seed), depth - 1));
    sum = results[5];
    break;
  case 4:
    for (int i = 0; i < count; i++) {
#pragma omp task shared(results) depend(in : results[i % 2]) depend(inout : results[1 - i % 2])
      results[1 - i % 2] += results[i % 2] * 3 + evaluate_tree(mix_bits(seed + i), depth - 1);
    }
    break;
  default: {
    // Too large for a task block.
    uint64_t large[64] = {[63] = seed};
#pragma omp task shared(results) firstprivate(large)
    results[0] = evaluate_tree(mix_bits(large[63]), depth - 1) + large[0];
    results[1] = evaluate_tree(mix_bits(seed + 1), depth - 1);
  }
  }
#pragma omp taskwait
  for (int i = 0; i < 6; i++) sum = sum * 5 + results[i];
  return sum;
}

int main(void) {
  enum { DEPTH = 7, TASK_COUNT = 3000 };
  for (uint64_t seed = 1; seed <= 4; seed++) {
    uint64_t result;
#pragma omp parallel
#pragma omp single
    result = evaluate_tree(mix_bits(seed), DEPTH);
    printf("%lx %lx", result, leaf_total);

#pragma omp parallel for reduction(+ : result) num_threads(5)
    for (int i = 0; i < 5; i++) result += evaluate_tree(mix_bits(seed * 8 + i), DEPTH - 1);
    printf(" %lx %lx", result, leaf_total);

    // A thread that ran a sibling task while it waits in the critical section would deadlock.
#pragma omp parallel num_threads(4)
#pragma omp single
    for (int i = 0; i < 12; i++) {
#pragma omp task
#pragma omp critical
      locked_total += evaluate_tree(mix_bits(seed * 16 + i), DEPTH - 3);
    }
    printf(" %lx %lx\n", locked_total, leaf_total);
  }

  // One write releases more readers than a queue holds.
  uint64_t value = 0, *copies = calloc(TASK_COUNT, sizeof *copies), sum = 0;
#pragma omp parallel num_threads(3)
#pragma omp single
  {
    omp_event_handle_t event;
#pragma omp task detach(event) depend(out : copies)
    value = 1;
#pragma omp task depend(inout : copies)
    value += 6;
    for (int i = 0; i < TASK_COUNT; i++) {
#pragma omp task depend(in : copies)
      copies[i] = value * i;
    }
    omp_fulfill_event(event);
  }
  for (int i = 0; i < TASK_COUNT; i++) sum += copies[i];
  printf("%lu\n", sum);
  free(copies);
}
