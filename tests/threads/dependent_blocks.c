// Iterations depend on each other inside the block that a static schedule gives to one thread, through accesses that the
// dependence test cannot relate.
// RUN: env OFFLOAD_ARCH= OPT_LEVELS=-O2 compare-with-native %s %openmp
#include "check.h"

#include <omp.h>

enum { ROW_COUNT = 512, ROW_LENGTH = 8, THREAD_COUNT = 4, BLOCK_SIZE = ROW_COUNT / THREAD_COUNT };
static unsigned elements[ROW_COUNT * ROW_LENGTH], *row_pointers[ROW_COUNT], predecessors[ROW_COUNT];

NOINLINE static void update_rows(unsigned **rows) {
#pragma omp parallel for schedule(static) num_threads(THREAD_COUNT)
  for (int i = 0; i < ROW_COUNT; i++)
    if (i % BLOCK_SIZE)
      for (int j = 0; j < ROW_LENGTH; j++) rows[i][j] += rows[i - 1][j] * 3;
}

NOINLINE static void update_through_alias(unsigned *destination, const unsigned *source) {
  omp_set_schedule(omp_sched_static, BLOCK_SIZE);
#pragma omp parallel for schedule(runtime)
  for (int i = 0; i < ROW_COUNT; i++) destination[i] += source[predecessors[i]] * 3;
}

NOINLINE static unsigned get_element(const unsigned *array, int index) { return array[index]; }

NOINLINE static void update_through_callee(unsigned *array) {
#pragma omp parallel for schedule(static) num_threads(THREAD_COUNT)
  for (int i = 0; i < ROW_COUNT; i++)
    if (i % BLOCK_SIZE) array[i] += get_element(array, i - 1) * 3;
}

int main(void) {
  for (int i = 0; i < ROW_COUNT * ROW_LENGTH; i++) elements[i] = i * 7 + 1;
  for (int i = 0; i < ROW_COUNT; i++) {
    row_pointers[i] = elements + i * ROW_LENGTH;
    predecessors[i] = i % BLOCK_SIZE ? i - 1 : i;
  }
  update_rows(READ_VOLATILE(&row_pointers[0]));
  PRINT_INTEGER(compute_checksum(elements, sizeof elements));
  update_through_alias(READ_VOLATILE(&elements[0]), READ_VOLATILE(&elements[0]));
  PRINT_INTEGER(compute_checksum(elements, sizeof elements));
  update_through_callee(READ_VOLATILE(&elements[0]));
  PRINT_INTEGER(compute_checksum(elements, sizeof elements));
}
