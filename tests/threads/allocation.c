// RUN: env OPT_LEVELS=-O2 compare-with-native %s %openmp
// Lanes and the threads of teams allocate small blocks, which other threads free and reuse for other sizes.
#include "check.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_COUNT = 150000 };
static unsigned char *blocks[BLOCK_COUNT];

static size_t get_block_size(int i, int iteration) { return 1 + ((i * 37 + iteration) & 255); }

static long check_and_free_blocks(int iteration) {
  long error_count = 0;
#pragma omp parallel for reduction(+ : error_count)
  for (int i = 0; i < BLOCK_COUNT; i++) {
    int block_index = BLOCK_COUNT - 1 - i;
    error_count +=
        blocks[block_index][0] != (unsigned char)block_index ||
        blocks[block_index][get_block_size(block_index, iteration) - 1] != (unsigned char)block_index;
    free(blocks[block_index]);
  }
  return error_count;
}

int main(void) {
  for (int iteration = 0; iteration < 4; iteration++) {
#pragma omp parallel for
    for (int i = 0; i < BLOCK_COUNT; i++)
      blocks[i] = memset(malloc(1 + ((i * 37 + iteration) & 255)), i, get_block_size(i, iteration));
    // One thread, and then a team, reallocate some of the blocks.
    for (int i = 0; i < BLOCK_COUNT; i += 501) blocks[i] = realloc(blocks[i], 300 + i % 2000);
#pragma omp parallel for
    for (int i = 1; i < BLOCK_COUNT; i += 29) blocks[i] = realloc(blocks[i], 300 + i % 2000);
    PRINT_INTEGER(check_and_free_blocks(iteration));
  }
}
