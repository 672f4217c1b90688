// RUN: env OPT_LEVELS=-O2 compare-with-native %s
// RUN: omp-gpu-cc -O2 -Rpass -I%root/tests/tools %s -o %t 2>&1 | FileCheck %s
// RUN: omp-gpu-cc -O2 -Rpass -fno-omp-gpu-spread -I%root/tests/tools %s -o %t 2>&1 | count 0
// RUN: omp-gpu-cc -O1 -Rpass -I%root/tests/tools %s -o %t 2>&1 | count 0
// Each form of loop gets the expected remark, and computes the same result as the native build.
#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { DIMENSION = 300, LENGTH = DIMENSION * DIMENSION };
static double first_values[LENGTH], second_values[LENGTH], table[DIMENSION][DIMENSION];

static double damp_value(double value) { return value / (1 + value * value); }

// The array `digits` needs a software stack.
NOINLINE static int sum_digits(int number) {
  int digits[100], count = 0, sum = 0;
  for (; number; number /= 10) digits[count++] = number % 10;
  while (count) sum += digits[--count];
  return sum;
}

void fill_values(double *values, int count, int divisor) {
  // CHECK-DAG: loop_forms.c:[[@LINE+1]]:3: remark: loop parallelized
  for (int i = 0; i < count; i++) values[i] = damp_value(sqrt(i % divisor)) + sum_digits(i);
}

void copy_incremented(double *destination, const double *source, int count) {
  // CHECK-DAG: loop_forms.c:[[@LINE+1]]:3: remark: loop parallelized
  for (int i = 0; i < count; i++) destination[i] = source[i] + 1;
}

void square_matrix(int dimension, double result[dimension][dimension], double a[dimension][dimension]) {
  // CHECK-DAG: loop_forms.c:[[@LINE+1]]:3: remark: loop parallelized
  for (int i = 0; i < dimension; i++)
    // CHECK-DAG: loop_forms.c:[[@LINE+1]]:5: remark: loop parallelized
    for (int j = 0; j < dimension; j++) {
      double sum = 0;
      // CHECK-DAG: loop_forms.c:[[@LINE+1]]:7: remark: loop runs sequentially inside
      for (int k = 0; k < dimension; k++) sum += a[i][k] * a[k][j];
      result[i][j] += sum;
    }
}

// Only the iterations on one antidiagonal are independent.
void sweep_wavefront(void) {
  // CHECK-DAG: loop_forms.c:[[@LINE+1]]:3: remark: loop parallelized
  for (int i = 1; i < DIMENSION; i++)
    for (int j = 1; j < DIMENSION; j++) table[i][j] = (table[i - 1][j] + table[i][j - 1]) / 3 + j;
}

double sum_values(const double *values, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += values[i];
  return sum;
}

void run_rejected_loops(double *values) {
  // CHECK-DAG: loop_forms.c:[[@LINE+1]]:3: remark: loop not parallelized: its trip count is too small
  for (int i = 0; i < 20; i++) values[i] *= 2;
  puts("between");
  // CHECK-DAG: loop_forms.c:[[@LINE+1]]:3: remark: loop not parallelized: it calls 'clock' at line [[@LINE+1]]
  for (int i = 0; i < 200; i++) values[i] += (double)(clock() < 0);
}

// The label addresses of a computed goto must stay valid.
NOINLINE static void interpret_bytecode(const char *code, double *values, int count) {
  static const void *const labels[] = {&&stop, &&add_indices};
  goto *labels[*code++];
add_indices:
  puts("before");
  // CHECK-DAG: loop_forms.c:[[@LINE+1]]:3: remark: loop not parallelized: its function takes the address of a label
  for (int i = 0; i < count; i++) values[i] += i;
  if (READ_VOLATILE(1)) puts("after");
  goto *labels[*code++];
stop:;
}

int main(void) {
  fill_values(first_values, READ_VOLATILE(LENGTH + 0), READ_VOLATILE(97));
  copy_incremented(second_values, first_values, READ_VOLATILE(LENGTH + 0));
  // The arrays overlap, so the run-time alias check must fail.
  copy_incremented(first_values + 1, first_values, READ_VOLATILE(LENGTH - 1));
  square_matrix(READ_VOLATILE(DIMENSION / 2), (void *)table, (void *)second_values);
  sweep_wavefront();
  run_rejected_loops(second_values);
  interpret_bytecode(READ_VOLATILE(&*"\1\1"), second_values, READ_VOLATILE(LENGTH + 0));
  PRINT_FLOAT(sum_values(first_values, LENGTH));
  PRINT_FLOAT(sum_values(second_values, LENGTH));
  PRINT_INTEGER(compute_checksum(table, sizeof table));
}
