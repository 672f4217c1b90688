// RUN: env OFFLOAD_ARCH= compare-with-native %s %openmp
// RUN: list-teams %build/lib/omp-gpu/passes.so %s -O0 >%t
// RUN: list-teams %build/lib/omp-gpu/passes.so %s -O2 -g >>%t
// RUN: FileCheck %s --input-file %t --implicit-check-not '{{^test_folded_.* team|^test_team_.* folded}}'
// CHECK: test_folded_sums folded
// A region is folded into the encountering thread only if the program cannot observe its team. Each function's name
// contains the expected mapping, and its result does not depend on the number of threads.
#include "check.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 4096, CHUNK_SIZE = 16 };
static int input[LENGTH], output[LENGTH];

#define PRAGMA(directive) _Pragma(#directive)
#define PARALLEL_LOOP(...) PRAGMA(omp parallel for __VA_ARGS__) for (int i = 0; i < LENGTH; i++)

static int compute_gcd(int first, int second) { return second ? compute_gcd(second, first % second) : first; }
static void add_to_sum(long *sum, int value) { *sum += value; }

static long test_folded_sums(void) {
  long sum = 0, difference = 0, nested = 0;
  float narrowed = 0;
  double fused = 0;
  short small = 0;
  PARALLEL_LOOP(reduction(+ : sum, difference, nested, narrowed, fused, small)) {
    if (input[i] % 3) add_to_sum(&sum, compute_gcd(input[i], 360));
    difference -= input[i];
    for (int j = 0; j < i % 5; j++) nested += j;
    narrowed += 0.5;
    fused += input[i] * (double)input[i];
    small += i % 2;
  }
  return sum + difference + nested + (long)narrowed + (long)fused + small;
}

static long test_folded_min_max(void) {
  int minimum = 1 << 30, guarded = 0;
  double maximum = 0, root = 0;
  unsigned char byte = 0;
  PARALLEL_LOOP(reduction(min : minimum) reduction(max : maximum, root, guarded, byte) schedule(guided, 3)) {
    minimum = input[i] < minimum ? input[i] : minimum;
    maximum = fmax(maximum, input[i]);
    if (sqrt(input[i]) > root) root = sqrt(input[i]);
    if (i % 2 && i > guarded) guarded = i;
    if (byte < ((unsigned char *)input)[i]) byte = ((unsigned char *)input)[i];
  }
  return minimum + (long)maximum + (long)root + guarded + byte;
}

static long test_folded_logical_reductions(void) {
  int all = 1, any = 0, found = 0, bits = 0, is_sorted = 1;
  _Bool is_valid = 1;
  unsigned product = 1;
  PARALLEL_LOOP(reduction(&& : all, is_valid, is_sorted) reduction(|| : any) reduction(| : found)
                    reduction(^ : bits) reduction(* : product)) {
    all = all && input[i] >= 0;
    any = any || input[i] == 7;
    is_valid &= input[i] < 1000;
    if (i && input[i] < input[i - 1]) is_sorted = 0;
    if (input[i] == 9) found = 1;
    bits ^= input[i];
    product *= input[i] | 1;
  }
  return all + 2 * any + 4 * found + 8 * is_valid + 16 * is_sorted + 32 * bits + product;
}

static long test_folded_search(void) {
  int found = 0;
  PARALLEL_LOOP(reduction(|| : found)) {
    if (found) continue;
    if (input[i] == input[LENGTH / 2]) found = 1;
  }
  return found;
}

static long test_folded_partial_sums(void) {
  long sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
    long partial = 0;
#pragma omp for nowait
    for (int i = 0; i < LENGTH; i++) partial += input[i];
    sum += partial;
  }
  return sum;
}

static long test_folded_scratch_arrays(void) {
  int scratch[8], table[4] = {3, 1, 4, 1}, temporary;
  PARALLEL_LOOP(private(scratch, temporary) firstprivate(table) schedule(static)) {
    unsigned seed = i;
    for (int j = 0; j < 8; j++) scratch[j] = rand_r(&seed) % 100;
    if (i % 2) temporary = table[i % 4];
    output[i] = scratch[i % 8] + (i % 2 ? temporary : 0);
  }
  return compute_checksum(output, sizeof output);
}

static long test_folded_chunk_prefix_sums(void) {
  PARALLEL_LOOP(schedule(dynamic, CHUNK_SIZE)) output[i] = input[i] + (i % CHUNK_SIZE ? output[i - 1] : 0);
  int sums[2];
  PARALLEL_LOOP(schedule(dynamic, CHUNK_SIZE) private(sums))
  output[i] = sums[i % 2] = output[i] + (i % CHUNK_SIZE ? sums[1 - i % 2] : 0);
  return compute_checksum(output, sizeof output);
}

static long test_folded_atomic_updates(void) {
  long count = 0;
  double product = 1;
  PARALLEL_LOOP() {
#pragma omp atomic
    count++;
#pragma omp atomic
    product *= i % 512 ? 1 : 2;
  }
  return count + (long)product;
}

static long test_folded_last_values(void) {
  int last = 0, position = 5;
  PARALLEL_LOOP(lastprivate(last)) last = input[i] + i;
  PARALLEL_LOOP(linear(position : 2)) output[i] = position, position += 2;
  return last + position + output[LENGTH - 1];
}

#pragma omp declare reduction(add_from_one:int : omp_out += omp_in) initializer(omp_priv = 1)

static long test_team_thread_count(void) {
  int count = 0, initial = 0, doubled = 1;
#pragma omp parallel reduction(+ : count)
  {
    count++;
#pragma omp for
    for (int i = 0; i < LENGTH; i++) count += 2;
  }
  PARALLEL_LOOP(reduction(add_from_one : initial)) initial += 2;
#pragma omp parallel reduction(^ : doubled)
  doubled = 1;
  return (count == 2 * LENGTH + omp_get_max_threads()) + (initial == count) +
         (doubled != omp_get_max_threads() % 2);
}

static long test_team_assigned_sum(void) {
  int assigned = 0, first = 0, is_first = 1, longest = 0, length = 0;
  PARALLEL_LOOP(reduction(+ : assigned)) assigned = 1;
  PARALLEL_LOOP(reduction(+ : first) firstprivate(is_first)) first += is_first, is_first = 0;
  PARALLEL_LOOP(reduction(max : longest) firstprivate(length)) if (++length > longest) longest = length;
  int thread_count = omp_get_max_threads();
  return (assigned == thread_count) + (first == thread_count) +
         (longest == (LENGTH + thread_count - 1) / thread_count);
}

static long test_team_visible_partial_sum(void) {
  int sum = 0, start_count = 0;
  PARALLEL_LOOP(reduction(+ : sum)) output[i] = sum++;
  for (int i = 0; i < LENGTH; i++) start_count += !output[i];
  return start_count == omp_get_max_threads();
}

static long test_team_private_array(void) {
  int counts[2] = {0, 0}, start_count = 0;
  PARALLEL_LOOP(firstprivate(counts)) output[i] = counts[input[i] < 0]++;
  for (int i = 0; i < LENGTH; i++) start_count += !output[i];
  return start_count == omp_get_max_threads();
}

static long test_team_private_address(void) {
  static uintptr_t addresses[LENGTH];
  int variable, distinct_count = 1;
  PARALLEL_LOOP(private(variable) schedule(static)) addresses[i] = (uintptr_t)&variable;
  for (int i = 1; i < LENGTH; i++) distinct_count += addresses[i] != addresses[i - 1];
  return distinct_count == omp_get_max_threads();
}

static long test_team_last_count(void) {
  int count = 0;
  PARALLEL_LOOP(firstprivate(count) lastprivate(count) schedule(static)) count++;
  return count == LENGTH / omp_get_max_threads();
}

static long test_team_atomic_capture(void) {
  int next = 0, descent_count = 0;
  PARALLEL_LOOP(schedule(static)) {
#pragma omp atomic capture
    output[i] = next++;
  }
  for (int i = 1; i < LENGTH; i++) descent_count += output[i] < output[i - 1];
  return descent_count < omp_get_max_threads();
}

static long test_team_known_partition(void) {
  int thread_count = omp_get_max_threads(), length = LENGTH / thread_count;
#pragma omp parallel for schedule(static)
  for (int i = 0; i < length * thread_count; i++) output[i] = i % length ? output[i - 1] + 1 : i;
  PARALLEL_LOOP(schedule(static, 1)) input[i] = i < thread_count ? i : input[i - thread_count] + thread_count;
  return (output[length * thread_count - 1] == length * thread_count - 1) + input[LENGTH - 1];
}

// With a requested size, a dependence within a thread's block may be hidden from any subscript test.
static long test_team_hidden_dependences(void) {
  enum { THREAD_COUNT = 4, BLOCK_SIZE = LENGTH / THREAD_COUNT };
  static int previous[LENGTH];
  int *alias = READ_VOLATILE(&output[0]);
  for (int i = 0; i < LENGTH; i++) previous[i] = i % BLOCK_SIZE ? i - 1 : i;
  PARALLEL_LOOP(schedule(static) num_threads(THREAD_COUNT))
  output[i] = (output[i] + alias[previous[i]]) % 1000;
  return compute_checksum(output, sizeof output);
}

int main(void) {
  for (int i = 0; i < LENGTH; i++) input[i] = (int)get_random_below(1000);
  PRINT_INTEGER(test_folded_sums());
  PRINT_INTEGER(test_folded_min_max());
  PRINT_INTEGER(test_folded_logical_reductions());
  PRINT_INTEGER(test_folded_search());
  PRINT_INTEGER(test_folded_partial_sums());
  PRINT_INTEGER(test_folded_scratch_arrays());
  PRINT_INTEGER(test_folded_chunk_prefix_sums());
  PRINT_INTEGER(test_folded_atomic_updates());
  PRINT_INTEGER(test_folded_last_values());
  PRINT_INTEGER(test_team_thread_count());
  PRINT_INTEGER(test_team_assigned_sum());
  PRINT_INTEGER(test_team_visible_partial_sum());
  PRINT_INTEGER(test_team_private_array());
  PRINT_INTEGER(test_team_private_address());
  PRINT_INTEGER(test_team_last_count());
  PRINT_INTEGER(test_team_atomic_capture());
  PRINT_INTEGER(test_team_known_partition());
  PRINT_INTEGER(test_team_hidden_dependences());
}
