// RUN: env OPT_LEVELS=-O2 compare-with-native %s -std=gnu23
// RUN: omp-gpu-cc -O2 -std=gnu23 -I%root/tests/tools -Rpass=spread %s -o %t 2>&1 | FileCheck %s
// Nests over tables of row pointers, for every layout of the rows: those that let the outer loop run on lanes, and those
// in which rows overlap.
#include "check.h"

#include <stdlib.h>

enum { ROW_COUNT = 40, COLUMN_COUNT = 150, ROUND_COUNT = 300 };
static double storage[8 * ROW_COUNT * COLUMN_COUNT];

NOINLINE static void smooth_rows(double **output, double **input, int row_count, int column_count) {
  // CHECK-DAG: :[[@LINE+1]]:3: remark: loop parallelized{{.*}}the rows of 'input' must be evenly spaced
  for (int i = 1; i < row_count - 1; i++)
    for (int j = 1; j < column_count - 1; j++)
      output[i][j] = (input[i - 1][j] + input[i + 1][j] + input[i][j - 1] + input[i][j + 1]) / 4 + i;
}

NOINLINE static void eliminate_column(double **rows, int pivot, int row_count, int column_count) {
  // CHECK-DAG: :[[@LINE+1]]:3: remark: loop parallelized{{.*}}the rows of 'rows' must be evenly spaced
  for (int i = pivot + 1; i < row_count; i++)
    for (int j = pivot + 1; j < column_count; j++) rows[i][j] -= rows[pivot][j] / (i + 1);
}

// The table's range includes an entry that the loop does not read.
NOINLINE static void add_previous_rows(double **output, double **input, int row_count, int column_count) {
  for (int i = 0; i < row_count; i++)
    for (int j = 0; j < column_count; j++)
      if (i > column_count % 2) output[i][j] += input[i - 1][j] / 2;
}

// Each row depends on the previous one.
NOINLINE static void accumulate_rows(double **rows, int row_count, int column_count) {
  for (int i = 1; i < row_count; i++)
    for (int j = 0; j < column_count; j++) rows[i][j] += rows[i - 1][j] / 2;
}

// The nest changes the table, so that its rows overlap only after the check.
NOINLINE static void redirect_rows(double **rows, double **table, int row_count, int column_count) {
  for (int i = 0; i < row_count; i++) {
    table[i] = storage + i;
    for (int j = 0; j < column_count; j++) rows[i][j] += j;
  }
}

static void lay_out_rows(double **rows, int offset, int stride) {
  for (int i = 0; i < ROW_COUNT; i++)
    rows[i] = storage + offset + (stride < 0 ? (i - ROW_COUNT) * stride : i * stride);
  if (!get_random_below(4)) rows[1 + get_random_below(ROW_COUNT - 2)] = rows[get_random_below(ROW_COUNT)] + 1;
}

int main(void) {
  static const int strides[] = {
      0, 1, COLUMN_COUNT - 3, COLUMN_COUNT, 2 * COLUMN_COUNT - 3, 2 * COLUMN_COUNT, -COLUMN_COUNT};
  static const int offsets[] = {
      0, 1, COLUMN_COUNT - 3, COLUMN_COUNT, COLUMN_COUNT + 3, 2 * COLUMN_COUNT, 4 * ROW_COUNT * COLUMN_COUNT};
  double **first = malloc(ROW_COUNT * sizeof *first), **second = malloc(ROW_COUNT * sizeof *second);
  int row_count = READ_VOLATILE(+ROW_COUNT), column_count = READ_VOLATILE(+COLUMN_COUNT);
  for (int round = 0; round < ROUND_COUNT; round++) {
    for (size_t i = 0; i < ARRAY_LENGTH(storage); i++) storage[i] = (double)(i * i % 1009);
    int stride = strides[get_random_below(ARRAY_LENGTH(strides))];
    lay_out_rows(first, offsets[get_random_below(ARRAY_LENGTH(offsets))], stride);
    if (!get_random_below(4)) stride = strides[get_random_below(ARRAY_LENGTH(strides))];
    lay_out_rows(second, offsets[get_random_below(ARRAY_LENGTH(offsets))], stride);
    smooth_rows(first, second, row_count, column_count);
    eliminate_column(second, round % 3, row_count, column_count);
    add_previous_rows(second, first, row_count, column_count);
    accumulate_rows(first, row_count, column_count);
    redirect_rows(first, round % 2 ? first : second, row_count, column_count);
    PRINT_INTEGER(compute_checksum(storage, sizeof storage));
  }
}
