// RUN: env OPT_LEVELS=-O2 compare-with-native %s
// RUN: omp-gpu-cc -O2 -w -Rpass=spread -I%root/tests/tools %s -o %t 2>&1 | FileCheck %s
// LLVM 22's isl crashes on the first nest, and the stencil exceeds the budget. The stencil is then left to the pass
// "lanes", and Polly still parallelizes the loops before and after them.
#include "check.h"

#include <string.h>

enum { DIMENSION = 140 };
typedef double (*row_pointer)[DIMENSION];
static double matrices[4][DIMENSION][DIMENSION];

NOINLINE static void fill_values(double *values, int count) {
  // CHECK-DAG: polly_failures.c:[[@LINE+1]]:{{.*}}loop parallelized
  for (int i = 0; i < count; i++) values[i] = i % 7;
}

NOINLINE static void run_crashing_nest(row_pointer a, row_pointer b, row_pointer c, row_pointer d, int n) {
  [[maybe_unused]] double last_value;
  for (int i = 1; i < n; i++) {
    for (int j = 0; j < n; j++) {
      for (int k = 0; k < n; k++) d[j][k] = i + 0.37 * d[k][j] - 0.37 * d[j + 1][k];
      for (int k = 0; k < n; k++) memset(&b[j][k], 0, 4 * sizeof(double));
    }
    for (int j = n - 1; j >= 0; j--) {
      for (int k = 0; k < j; k++) {
        c[j][k] += i - 0.37 * a[j][k + 2] - 0.37 * c[n - i][j];
        if (k % 3) d[j + 1][k] = k + 0.37 * d[j][k] - 0.37 * b[j][k];
      }
      last_value = a[i][j];
    }
  }
}

#define POINT(row, column) +input[(i + (row)) * n + (j + (column))] * ((row) * 0.25 + (column) + 0.125)
#define POINTS(row, first)                                                                                   \
  POINT(row, first) POINT(row, (first) + 1) POINT(row, (first) + 2) POINT(row, (first) + 3)
#define ROW(row) POINTS(row, -8) POINTS(row, -4) POINTS(row, 0) POINTS(row, 4)
#define ROWS(first) ROW(first) ROW((first) + 1) ROW((first) + 2) ROW((first) + 3)

NOINLINE static void apply_stencil(int i, int n, double *restrict output, const double *restrict input) {
  // CHECK-DAG: polly_failures.c:[[@LINE+1]]:{{.*}}loop parallelized
  for (int j = 8; j < n - 8; j++) output[i * n + j] += ROWS(-8) ROWS(-4) ROWS(0) ROWS(4);
}

NOINLINE static void scale_values(double *values, int count) {
  // CHECK-DAG: polly_failures.c:[[@LINE+1]]:{{.*}}loop parallelized
  for (int i = 0; i < count; i++) values[i] *= 3;
}

int main(void) {
  READ_VOLATILE (&fill_values)(**matrices, 4 * DIMENSION * DIMENSION);
  READ_VOLATILE (&run_crashing_nest)(matrices[0], matrices[1], matrices[2], matrices[3], 20);
  READ_VOLATILE (&apply_stencil)(9, DIMENSION, *matrices[0], *matrices[1]);
  READ_VOLATILE (&scale_values)(**matrices, 4 * DIMENSION * DIMENSION);
  PRINT_INTEGER(compute_checksum(matrices, sizeof matrices));
}
