// RUN: omp-gpu-cc -O2 -fopenmp -Rpass -I%root/tests/tools %s -o %t 2>&1 | FileCheck %s
// RUN: env OFFLOAD_ARCH= OPT_LEVELS=-O2 compare-with-native %s %openmp
// Each loop and region has a remark with its mapping, or with every obstacle.
#include "check.h"

#include <omp.h>
#include <stdlib.h>

enum { SIZE = 96, MAX_THREAD_COUNT = 4096, BIN_COUNT = 8 };
static double cube[SIZE][SIZE][SIZE];
static long thread_sums[MAX_THREAD_COUNT];

static void sweep_planes(int size) {
  for (int i = 1; i < size; i++)
  // CHECK-DAG: remarks.c:[[@LINE+1]]:{{.*}} loops at lines [[@LINE+1]], [[@LINE+3]], and adjacent lanes for line [[@LINE+3]]
#pragma omp for
    for (int j = 0; j < size; j++)
      for (int k = 0; k < size; k++) cube[i][j][k] = cube[i - 1][j][k] / 2 + j * k;
}

NOINLINE static void run_orphaned_loops(int size) {
  // CHECK-DAG: remarks.c:[[@LINE+1]]:{{.*}} parallel region runs on the encountering thread
#pragma omp parallel
  sweep_planes(size);
}

NOINLINE static long sum_by_thread(const int *values, int count) {
  long total = 0;
  // CHECK-DAG: remarks.c:[[@LINE+1]]:{{.*}} parallel region runs on {{.*}} it calls 'omp_get_thread_num' at line [[@LINE+7]]
#pragma omp parallel
  {
    long local_sum = 0;
    // CHECK-DAG: remarks.c:[[@LINE+1]]:{{.*}} loop parallelized {{.*}} 'local_sum' is reduced
#pragma omp for nowait
    for (int i = 0; i < count; i++) local_sum += values[i];
    thread_sums[omp_get_thread_num()] = local_sum;
  }
  for (int i = 0; i < MAX_THREAD_COUNT; i++) total += thread_sums[i];
  return total;
}

NOINLINE static void use_thread_buffers(int *values, int count, int length) {
#pragma omp parallel
  {
    int *buffer = malloc(length * sizeof *buffer);
    // CHECK-DAG: remarks.c:[[@LINE+1]]:{{.*}} not by their lanes: the write of 'buffer' at line [[@LINE+4]] may carry thread-specific state
#pragma omp for
    for (int i = 0; i < count; i++) {
      // CHECK-DAG: remarks.c:[[@LINE+1]]:{{.*}} loop parallelized
      for (int j = 0; j < length; j++) buffer[j] = i * j;
      values[i] = buffer[i % length];
    }
    free(buffer);
  }
}

NOINLINE static long count_bins(const int *values, int count) {
  long bins[BIN_COUNT] = {};
  // CHECK-DAG: remarks.c:[[@LINE+1]]:{{.*}} loop parallelized {{.*}} 'bins' is updated atomically
#pragma omp parallel for reduction(+ : bins) schedule(dynamic, 50)
  for (int i = 0; i < count; i++) bins[values[i] % BIN_COUNT]++;
  return bins[1] * 1000 + bins[BIN_COUNT - 1];
}

NOINLINE static unsigned hash_and_print(const int *values) {
  unsigned hash = 0;
  // The reasons are this loop's own: its trip count is known.
  // CHECK-DAG: remarks.c:[[@LINE+1]]:{{.*}} not parallelized: it calls 'printf' at line [[@LINE+3]]; 'hash' carries a value between iterations at line [[@LINE+2]] [
  for (int k = 0; k < SIZE; k++) {
    hash = (hash ^ values[k]) * 31;
    printf("%u\n", hash);
  }
  return hash;
}

int main(void) {
  static int values[SIZE * SIZE];
  run_orphaned_loops(READ_VOLATILE(SIZE));
  use_thread_buffers(values, READ_VOLATILE(SIZE * SIZE), READ_VOLATILE(SIZE));
  PRINT_INTEGER(compute_checksum(cube, sizeof cube));
  PRINT_INTEGER(sum_by_thread(values, READ_VOLATILE(SIZE * SIZE)));
  PRINT_INTEGER(count_bins(values, READ_VOLATILE(SIZE * SIZE)));
  PRINT_INTEGER(hash_and_print(values));
}
