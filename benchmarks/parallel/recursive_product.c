// A matrix product by recursive tasks. Each task halves its block, and the smallest blocks have a plain loop nest.
#include "harness.h"

enum { SIDE_LENGTH = 1024, LEAF_LENGTH = 64 };
static double left[SIDE_LENGTH][SIDE_LENGTH], right[SIDE_LENGTH][SIDE_LENGTH],
    product[SIDE_LENGTH][SIDE_LENGTH];

// Adds the product of two blocks of `length` rows and columns to the block of `product` at `row` and `column`.
static void multiply_blocks(int row, int column, int inner, int length) {
  if (length <= LEAF_LENGTH) {
    for (int i = row; i < row + length; i++)
      for (int k = inner; k < inner + length; k++)
        for (int j = column; j < column + length; j++) product[i][j] += left[i][k] * right[k][j];
    return;
  }
  int half = length / 2;
  for (int quadrant = 0; quadrant < 4; quadrant++) {
#pragma omp task
    for (int offset = 0; offset < length; offset += half)
      multiply_blocks(row + quadrant / 2 * half, column + quadrant % 2 * half, inner + offset, half);
  }
#pragma omp taskwait
}

static void multiply_matrices(void) {
#pragma omp parallel
#pragma omp single
  multiply_blocks(0, 0, 0, SIDE_LENGTH);
}

int main(void) {
  double seconds;
#pragma omp parallel for
  for (int i = 0; i < SIDE_LENGTH; i++)
    for (int j = 0; j < SIDE_LENGTH; j++) left[i][j] = right[j][i] = hash_integer(i * SIDE_LENGTH + j) % 8;
  MEASURE_SECONDS(seconds, 2, multiply_matrices());
  print_result("recursive_product", SIDE_LENGTH, seconds, (double *)product, SIDE_LENGTH * SIDE_LENGTH);
  return 0;
}
