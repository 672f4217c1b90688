// RUN: compare-with-native %s %openmp -std=gnu23
// A thread keeps its identity by rank, whether a team has one block for each thread, several, or only workers.
// Nested teams, shared mappings and large copies work in each.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_TEAM_SIZE = 7, COPY_BYTES = 5 << 20, RECURSION_DEPTH = 3000 };

static int region_count;
#pragma omp threadprivate(region_count)

[[gnu::noinline]] static long copy_below_recursion(char *destination, const char *source, int depth) {
  volatile int local = depth;
  if (depth) return copy_below_recursion(destination, source, depth - 1) + local;
  memcpy(destination, source, COPY_BYTES);
  return destination[0] + destination[COPY_BYTES / 2] + destination[COPY_BYTES - 1];
}

static long run_team(int size) {
  long sum = 0;
  int critical_count = 0;
#pragma omp parallel num_threads(size) reduction(+ : sum)
  {
    char *buffer = malloc(2 * COPY_BYTES);
    memset(buffer, omp_get_thread_num() + 1, COPY_BYTES);
#pragma omp barrier
    sum += copy_below_recursion(buffer + COPY_BYTES, buffer, RECURSION_DEPTH);
    free(buffer);
    // The specification guarantees persistence only for a constant team size, and libgomp for the ranks that
    // remain.
    if (omp_get_thread_num() < 2) sum += 1000 * ++region_count;
#pragma omp critical
    critical_count++;
  }
  return sum + critical_count;
}

static int run_nested_teams(void) {
  int thread_count = 0;
#pragma omp parallel num_threads(2)
  {
    FILE *file = tmpfile();
    fputc(1, file);
    fflush(file);
    const char *increment = mmap(nullptr, 1, PROT_READ, MAP_SHARED, fileno(file), 0);
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3)
#pragma omp atomic
    thread_count += *increment * (omp_get_active_level() == 2);
  }
  return thread_count;
}

int main(void) {
  static const int sizes[] = {2, 4, 2, 3, MAX_TEAM_SIZE, 2};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
    printf("%d threads: %ld\n", sizes[i], run_team(sizes[i]));
  printf("nested: %d\n", run_nested_teams());
  printf("afterwards: %ld\n", run_team(2));
  omp_set_max_active_levels(2);
  printf("on workers: %ld\n", run_team(2));
}
