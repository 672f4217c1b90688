// Repeated Gaussian blur of an image stored as row pointers. POSIX threads each take a band of rows, and wait at a
// barrier between the passes.
#include "harness.h"

#include <pthread.h>

enum { SIDE_LENGTH = 2048, THREAD_COUNT = 16, PASS_COUNT = 10, RADIUS = 2 };
static const double weights[2 * RADIUS + 1] = {0.0625, 0.25, 0.375, 0.25, 0.0625};
static double *rows[2][SIDE_LENGTH];
static pthread_barrier_t barrier;

static void blur_rows(double **destination, double **source, int first_row, int end_row) {
  for (int y = first_row; y < end_row; y++)
    for (int x = RADIUS; x < SIDE_LENGTH - RADIUS; x++) {
      double sum = 0;
      for (int dy = -RADIUS; dy <= RADIUS; dy++)
        for (int dx = -RADIUS; dx <= RADIUS; dx++)
          sum += weights[dy + RADIUS] * weights[dx + RADIUS] * source[y + dy][x + dx];
      destination[y][x] = sum;
    }
}

static void *filter_band(void *argument) {
  int band = *(int *)argument, row_count = SIDE_LENGTH - 2 * RADIUS;
  for (int pass = 0; pass < PASS_COUNT; pass++) {
    blur_rows(rows[1 - pass % 2], rows[pass % 2], RADIUS + row_count * band / THREAD_COUNT,
              RADIUS + row_count * (band + 1) / THREAD_COUNT);
    pthread_barrier_wait(&barrier);
  }
  return NULL;
}

static void filter_image(void) {
  pthread_t threads[THREAD_COUNT];
  int bands[THREAD_COUNT];
  for (int i = 0; i < THREAD_COUNT; i++) {
    bands[i] = i;
    if (pthread_create(&threads[i], NULL, filter_band, &bands[i])) abort();
  }
  for (int i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], NULL);
}

int main(void) {
  double seconds, *pixels = malloc(2 * sizeof *pixels * SIDE_LENGTH * SIDE_LENGTH);
  if (!pixels) abort();
#pragma omp parallel for
  for (int i = 0; i < 2 * SIDE_LENGTH * SIDE_LENGTH; i++) pixels[i] = hash_integer(i) % 256;
  for (int i = 0; i < 2 * SIDE_LENGTH; i++) rows[i / SIDE_LENGTH][i % SIDE_LENGTH] = pixels + i * SIDE_LENGTH;
  pthread_barrier_init(&barrier, NULL, THREAD_COUNT);
  MEASURE_SECONDS(seconds, 2, filter_image());
  print_result("image_filter", SIDE_LENGTH, seconds, pixels, SIDE_LENGTH * SIDE_LENGTH);
  free(pixels);
  return 0;
}
