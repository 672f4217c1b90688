// RUN: omp-gpu-cc -O2 -fopenmp -Rpass=spread %s -o %t 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: %t | FileCheck %s
// The threads of a team sort concurrently with a pure comparator, and keep the order of equal elements.
// REMARK: qsort parallelized
// CHECK: 0 inversions
#include <stdio.h>
#include <stdlib.h>

enum { ROW_COUNT = 24, COLUMN_COUNT = 1500 };
static struct element {
  int key, position;
} rows[ROW_COUNT][COLUMN_COUNT];

static int compare_keys(const void *a, const void *b) {
  return ((const struct element *)a)->key - ((const struct element *)b)->key;
}

int main(void) {
  int inversion_count = 0;
#pragma omp parallel for num_threads(4) reduction(+ : inversion_count)
  for (int row = 0; row < ROW_COUNT; row++) {
    struct element *elements = rows[row];
    int count = COLUMN_COUNT >> row % 7;
    for (int i = 0; i < count; i++) elements[i] = (struct element){(i * i + row) % 101, i};
    qsort(elements, count, sizeof *elements, compare_keys);
    for (int i = 1; i < count; i++)
      inversion_count += elements[i - 1].key * COLUMN_COUNT + elements[i - 1].position >=
                         elements[i].key * COLUMN_COUNT + elements[i].position;
  }
  printf("%d inversions\n", inversion_count);
}
