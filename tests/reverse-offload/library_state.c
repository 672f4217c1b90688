// A phase shares the library's state, the addresses of symbols and the flow of control with the device.
// RUN: %enter_empty_directory && compare-policies %s -O2 %openmp
// RUN: grep -o '"function": "[a-z_]*"' always.json | sort -u | FileCheck %s --implicit-check-not=on_device
// CHECK: "check_addresses"
// CHECK: "check_errno"
// CHECK: "check_exit"
// CHECK: "check_longjmp"
// CHECK: "check_signals"
// CHECK: "check_streams"
// CHECK: "check_variadics"
// CHECK: "count_paths"
// CHECK: "fill_row"
// CHECK: "qsort"
#include "check.h"

#include <omp.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int count = 100;

static int negate(int value) { return -value; }
static int square(int value) { return value * value; }
static const char *volatile saved_string;
static int (*volatile saved_function)(int);
static int *volatile saved_errno;
static const char greeting[] = "hello";

NOINLINE static void check_addresses(void) {
  int sum = 0;
  saved_function = negate;
  for (int i = 0; i < count; i++) {
    sum += saved_function(i) + greeting[i % 5];
    saved_function = i % 2 ? square : negate;
    saved_string = greeting + i % 5;
  }
  PRINT_INTEGER(sum);
  PRINT_INTEGER(saved_function == square && saved_string == greeting + 4);
}

NOINLINE static void check_errno(void) {
  saved_errno = &errno;
  errno = EDOM;
  int sum = 0;
  for (int i = 0; i < count; i++) {
    sum += *saved_errno;
    close(-1);
    saved_errno = &errno;
  }
  PRINT_INTEGER(sum);
  PRINT_INTEGER(saved_errno == &errno && errno == EBADF);
}

static jmp_buf jump_buffer;
NOINLINE static void jump_at(int index) {
  if (index == 70) longjmp(jump_buffer, index);
}

NOINLINE static void check_longjmp(void) {
  volatile int sum = 0;
  if (setjmp(jump_buffer)) return (void)PRINT_INTEGER(sum);
  for (int i = 0; i < count; i++) {
    sum += i;
    jump_at(i);
  }
  puts("longjmp was lost");
}

NOINLINE static void check_streams(void) {
  FILE *file = tmpfile();
  for (int i = 0; i < count; i++) fprintf(file, "%d %d\n", i, rand() % 100);
  rewind(file);
  char line[40];
  long sum = atoi(fgets(line, sizeof line, file));
  for (int value; ftell(file) < 400 && fgets(line, sizeof line, file) && fscanf(file, "%d", &value) == 1;)
    sum = sum * 3 % 1000003 + atoi(strtok(line, " ")) + value;
  printf("%ld %d %s", sum, rand(), fgets(line, sizeof line, file));
}

NOINLINE static long check_variadics(int argument_count, ...) {
  va_list arguments;
  va_start(arguments, argument_count);
  long sum = 0;
  for (int i = 0; i < argument_count; i++) sum = sum * 10 + negate(va_arg(arguments, int)) + rand() % 2;
  va_end(arguments);
  return sum;
}

static volatile sig_atomic_t signal_count;
static void count_signal(int) { signal_count++; }

NOINLINE static void check_signals(void) {
  signal(SIGUSR1, count_signal);
  for (int i = 0; i < count / 10; i++) raise(SIGUSR1);
  PRINT_INTEGER(signal_count);
}

NOINLINE static long count_paths(int x, int y) {
  return x && y ? count_paths(x - 1, y) % 1000 + count_paths(x, y - 1) % 999 : 1;
}

static long comparison_count;
static int compare_and_count(const void *a, const void *b) {
  comparison_count++;
  return *(const int *)a - *(const int *)b;
}

// Both a team and sequential code call it.
NOINLINE static void fill_row(int *row, unsigned seed) {
  for (int i = 0; i < count; i++) row[i] = (int)((seed = seed * seed + 12345) >> 20);
}

static int rows[4][100];

NOINLINE static void fork_teams_on_device(void) {
  int thread_count = 0;
  for (int step = 0; step < count / 30; step++) {
#pragma omp parallel num_threads(4) reduction(+ : thread_count)
    {
      fill_row(rows[omp_get_thread_num()], rows[omp_get_thread_num()][step] + omp_get_thread_num());
      thread_count++;
    }
    fill_row(rows[step], rows[3][step]);
  }
  PRINT_INTEGER(thread_count);
}

// The lanes add in another order than one thread, so the result is the same in each run only on the device.
NOINLINE static double add_reciprocals(int term_count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < term_count; i++) sum += 1.0 / (i + 1);
  return sum;
}

NOINLINE static void reduce_on_device(void) {
  double expected = add_reciprocals(count * 100);
  int match_count = 0;
  for (int step = 0; step < count / 30; step++) match_count += add_reciprocals(count * 100) == expected;
  PRINT_INTEGER(match_count);
}

NOINLINE static void write_shared_file_on_device(void) {
  int descriptor = fileno(tmpfile());
  ftruncate(descriptor, 4096);
  unsigned char *bytes = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0), byte = 0;
  for (int i = 0; i < count / 10; i++) {
    bytes[i] = byte + 3;
    pread(descriptor, &byte, 1, i);
  }
  PRINT_INTEGER(byte);
}

NOINLINE static void exit_at(int index) {
  if (index == 50) exit(3);
}

NOINLINE static void check_exit(void) {
  for (int i = 0; i < count; i++) {
    if (i > 47) PRINT_INTEGER(i);
    exit_at(i);
  }
}

// After a shared file mapping, no phase moves to the host, so only one run makes one.
int main(void) {
  check_addresses();
  check_errno();
  check_longjmp();
  check_streams();
  PRINT_INTEGER(check_variadics(count / 20, 1, 2, 3, 4, 5));
  check_signals();
  PRINT_INTEGER(count_paths(count / 12, 7));
  fork_teams_on_device();
  reduce_on_device();
  qsort(rows, 400, sizeof(int), compare_and_count);
  PRINT_INTEGER(compute_checksum(rows, sizeof rows) + comparison_count);
  if (getenv("MAP_SHARED_FILE")) write_shared_file_on_device();
  check_exit();
}

// RUN: env MAP_SHARED_FILE=1 expect-status 3 ./native >expected
// RUN: env MAP_SHARED_FILE=1 OMP_GPU_REVERSE_OFFLOAD=always OMP_GPU_TIME_JSON=mapped.json expect-status 3 ./program | diff expected -
// RUN: not grep 'on_device\|check_exit' mapped.json
