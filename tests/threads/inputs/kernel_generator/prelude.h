// The start of each generated program: input data, checksums, and the functions that kernels call.
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define MIN(left, right) ((left) < (right) ? (left) : (right))

enum { MAX_FIXED_TEAM_SIZE = 16, TABLE_LENGTH = 4096, RUN_COUNT = 3 };

struct thread_argument {
  void *inputs;
  int thread;
};

// Kernels only read these tables. `permutation` permutes each aligned group of four indexes.
static int keys[TABLE_LENGTH], permutation[TABLE_LENGTH];
static volatile int opaque_one = 1;
static uint64_t checksum, thread_checksums[MAX_FIXED_TEAM_SIZE];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static omp_lock_t lock;

static inline uint32_t hash_integer(uint64_t value) {
  return (value ^ value >> 31) * 0x9e3779b97f4a7c15 >> 32;
}

static inline uint32_t hash_double(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return hash_integer(bits);
}

#define HASH(value) _Generic(value, float: hash_double, double: hash_double, default: hash_integer)(value)

static inline void record_hash(uint64_t *destination, uint64_t hash) {
  *destination = *destination * 1000003 + hash;
}

static inline int get_max_team_size(void) { return omp_get_max_threads() + MAX_FIXED_TEAM_SIZE; }

// A linear congruential generator.
static inline uint32_t generate_random(uint32_t *state) {
  return (*state = *state * 1664525 + 1013904223) >> 8;
}

// Floating-point elements are positive, so that no kernel computes a NaN, whose payload depends on the target.
#define DEFINE_ELEMENT_FUNCTIONS(T, divisor)                                                                 \
  NOINLINE static void fill_##T(T *elements, int count) {                                                    \
    _Pragma("omp parallel for") for (int i = 0; i < count; i++) elements[i] =                                \
        (T)(hash_integer(i + count) % 100003 + 1) / (divisor);                                               \
  }                                                                                                          \
  NOINLINE static void record_##T(const T *elements, int count) {                                            \
    uint64_t sum = 0;                                                                                        \
    _Pragma("omp parallel for reduction(+ : sum)") for (int i = 0; i < count; i++) sum +=                    \
        HASH(elements[i]) * (2ul * i + 1);                                                                   \
    record_hash(&checksum, sum);                                                                             \
  }                                                                                                          \
  NOINLINE static uint32_t hash_sequence_##T(const T *elements, int count) {                                 \
    uint32_t hash = count;                                                                                   \
    for (int i = 0; i < count; i++) hash += HASH(elements[i]) * (2 * i + 1);                                 \
    return hash;                                                                                             \
  }                                                                                                          \
  NOINLINE static T combine_##T(T left, T right) { return left / 2 + right / 4 + 1; }                        \
  NOINLINE static T select_minimum_##T(T left, T right) { return MIN(left, right); }                         \
  static T (*binary_functions_##T[])(T, T) = {combine_##T, select_minimum_##T};                              \
  NOINLINE static T load_##T(const T *source) { return *source; }                                            \
  NOINLINE static void store_##T(T *destination, T value) { *destination = value; }                          \
  NOINLINE static void update_##T(T *destination, T value) { *destination = *destination / 2 + value; }      \
  static void (*store_functions_##T[])(T *, T) = {store_##T, update_##T};                                    \
  NOINLINE static void update_row_##T(T *destination, const T *source, int count) {                          \
    for (int i = 0; i < count; i++) destination[i] = destination[i] / 4 + source[i] / 2 + 1;                 \
  }

DEFINE_ELEMENT_FUNCTIONS(uint8_t, 1)
DEFINE_ELEMENT_FUNCTIONS(uint16_t, 1)
DEFINE_ELEMENT_FUNCTIONS(uint32_t, 1)
DEFINE_ELEMENT_FUNCTIONS(uint64_t, 1)
DEFINE_ELEMENT_FUNCTIONS(float, 977)
DEFINE_ELEMENT_FUNCTIONS(double, 977)

// Prints a line for each kernel from `start_seed`, with the checksum of each run.
static void run_kernels(void (*const *kernels)(int), int first_seed, int end_seed, int start_seed) {
  for (int i = 0; i < TABLE_LENGTH; i++) {
    keys[i] = hash_integer(i + 1) % 10007;
    permutation[i] = i ^ hash_integer(i / 4) % 4;
  }
  omp_init_lock(&lock);
  for (int seed = start_seed > first_seed ? start_seed : first_seed; seed < end_seed; seed++) {
    printf("kernel %d:", seed);
    for (int run = 0; run < RUN_COUNT; run++) {
      checksum = 0;
      memset(thread_checksums, 0, sizeof thread_checksums);
      kernels[seed - first_seed](run);
      for (int i = 0; i < MAX_FIXED_TEAM_SIZE; i++) record_hash(&checksum, thread_checksums[i]);
      printf(" %08x", hash_integer(checksum));
    }
    putchar('\n');
    fflush(stdout);
  }
}
