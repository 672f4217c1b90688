// RUN: env NATIVE_FLAGS=-fno-openmp compare-with-native %s -fopenmp
// Recursive tasks, task dependences, taskloop and task reductions. The reference is the serial program, because
// libomp can livelock when tied and untied tasks wait for each other.
#include <stdio.h>

static long compute_fibonacci(int n) {
  if (n < 2) return n;
  long first = 0, second = 0;
#pragma omp task shared(first) final(n < 8)
  first = compute_fibonacci(n - 1);
#pragma omp task shared(second) untied
  second = compute_fibonacci(n - 2);
#pragma omp taskwait
  return first + second;
}

int main(void) {
  long result = 0, dependent_value = 1, sum = 0, taskgroup_sum = 0, deferred_sum = 0, squares[500];
#pragma omp parallel num_threads(4)
  {
#pragma omp single
    {
      result = compute_fibonacci(14);
      for (int i = 0; i < 20; i++) {
#pragma omp task depend(inout : dependent_value)
        dependent_value = dependent_value * 3 + i;
      }
#pragma omp taskloop grainsize(16)
      for (int i = 0; i < 500; i++) squares[i] = (long)i * i;
#pragma omp taskloop num_tasks(7) reduction(+ : sum)
      for (int i = 499; i >= 0; i -= 2) sum += squares[i];
#pragma omp taskgroup task_reduction(+ : taskgroup_sum)
      for (int i = 0; i < 50; i++) {
#pragma omp task in_reduction(+ : taskgroup_sum)
        taskgroup_sum += i;
      }
    }
    // The implicit barrier at the end of the region waits for these tasks.
#pragma omp for nowait
    for (int i = 0; i < 40; i++) {
#pragma omp task
#pragma omp atomic
      deferred_sum += i;
    }
  }
  printf("%ld %ld %ld %ld %ld %ld\n", result, dependent_value, sum, taskgroup_sum, deferred_sum,
         compute_fibonacci(10));
}
