// RUN: env OPT_LEVELS=-O2 compare-with-native %s
// qsort gives glibc's result on generated arrays, whether or not a pure comparator is a consistent order.
#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COUNT = 20000, MAX_ELEMENT_BYTES = 48 };
static _Alignas(16) unsigned char storage[MAX_COUNT * MAX_ELEMENT_BYTES + 1];
static size_t element_size;
static unsigned char *array;

static int load_int(const void *element) {
  int value;
  memcpy(&value, element, sizeof value);
  return value;
}

static float load_float(const void *element) {
  int value = load_int(element);
  return value % 97 ? (float)(value % 1000) : NAN;
}

static int compare_few_keys(const void *a, const void *b) { return load_int(a) % 8 - load_int(b) % 8; }
static int compare_with_overflow(const void *a, const void *b) { return load_int(a) - load_int(b); }
static int compare_greater(const void *a, const void *b) { return load_int(a) % 50 > load_int(b) % 50; }
static int compare_with_nans(const void *a, const void *b) {
  return (load_float(a) > load_float(b)) - (load_float(a) < load_float(b));
}
static int compare_arbitrarily(const void *a, const void *b) { return (load_int(a) ^ load_int(b)) >> 7 & 1; }
static int compare_indices(const void *a, const void *b) {
  return ((const unsigned char *)a - array) / element_size % 5 -
         ((const unsigned char *)b - array) / element_size % 3;
}
// The first element changes during the sort.
static int compare_with_pivot(const void *a, const void *b) {
  return (load_int(a) ^ load_int(array)) % 64 - (load_int(b) ^ load_int(array)) % 64;
}
static int compare_roots(const void *a, const void *b) {
  return sqrt(load_int(a) % 1000 + 998) > sqrt(load_int(b) % 1000 + 998);
}
static int compare_local_strings(const void *a, const void *b) {
  char strings[2][8] = {};
  for (size_t i = 0; i < element_size % 7; i++) {
    strings[0][i] = ((const char *)a)[i] & 3;
    strings[1][i] = ((const char *)b)[i] & 3;
  }
  return strcmp(strings[0], strings[1]);
}
static unsigned call_checksum;
static int compare_with_side_effect(const void *a, const void *b) {
  call_checksum = call_checksum * 31 + load_int(a);
  return compare_few_keys(a, b);
}
static int compare_remainders(const void *a, const void *b, void *divisor) {
  return load_int(a) % *(int *)divisor - load_int(b) % *(int *)divisor;
}

static int (*const comparators[])(const void *, const void *) = {
    compare_few_keys,      compare_with_overflow,   compare_greater,    compare_with_nans,
    compare_arbitrarily,   compare_indices,         compare_with_pivot, compare_roots,
    compare_local_strings, compare_with_side_effect};

int main(void) {
  static const size_t sizes[] = {4, 8, 5, 12, 32, 48, 33};
  for (unsigned iteration = 0; iteration < 3 * (ARRAY_LENGTH(comparators) + 1) * ARRAY_LENGTH(sizes);
       iteration++) {
    size_t count =
        iteration % 23 ? get_random_below(iteration % 3 ? 1500 : 70) : MAX_COUNT - get_random_below(99);
    element_size = sizes[iteration % ARRAY_LENGTH(sizes)];
    array = storage + !get_random_below(4);
    for (size_t i = 0; i < count * element_size; i++) array[i] = (unsigned char)get_random_bits();
    unsigned index = iteration % (ARRAY_LENGTH(comparators) + 1);
    errno = 0;
    if (index < ARRAY_LENGTH(comparators))
      qsort(array, count, element_size, comparators[index]);
    else
      qsort_r(array, count, element_size, compare_remainders, &(int){(int)iteration});
    int error = errno;
    printf("comparator %u, %zu of %zu bytes: %x %x, errno %d\n", index, count, element_size,
           compute_checksum(array, count * element_size), call_checksum, error);
  }
}
