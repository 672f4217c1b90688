// RUN: env OPT_LEVELS=-O2 OFFLOAD_ARCH= compare-with-native %s -std=gnu23 -pthread
// Coroutines keep their frames across seeded random switches, and a context can be set more than once.
#include "check.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { COROUTINE_COUNT = 4, STACK_BYTES = 1 << 20 };

static ucontext_t main_context, contexts[COROUTINE_COUNT];
static bool is_finished[COROUTINE_COUNT];
static int current_index;
static uint64_t trace_hash;

static void initialize_context(ucontext_t *context, ucontext_t *link) {
  getcontext(context);
  context->uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
  context->uc_link = link;
}

// Switches to a random coroutine, possibly the caller, or to main.
static void yield(void) {
  int index = current_index, next_index = (int)get_random_below(COROUTINE_COUNT);
  trace_hash = trace_hash * 31 + index;
  current_index = next_index;
  swapcontext(&contexts[index], is_finished[next_index] ? &main_context : &contexts[next_index]);
}

static int compare_and_yield(const void *first, const void *second) {
  yield();
  return *(const int *)first - *(const int *)second;
}

typedef float float4 [[gnu::vector_size(16)]];
struct triple {
  long values[3];
};

NOINLINE static struct triple descend(int depth, struct triple argument) {
  if (!depth) return yield(), argument;
  unsigned __int128 wide = (unsigned __int128)get_random_bits() * get_random_bits();
  float4 vector = {(float)depth, (float)(wide % 9), 2, 3};
  bool is_odd = wide % 2;
  argument.values[depth % 3] += depth;
  struct triple result = descend(depth - 1, argument);
  if (!get_random_below(100)) yield();
  result.values[is_odd] ^=
      (long)(wide >> 70) + (long)(vector * vector)[get_random_below(4)] + argument.values[2];
  return result;
}

static void run_random_steps(int index, uint64_t *result, int c, int d, int e, int f, int g, int h) {
  uint64_t hash = c + 2 * d + 3 * e + 4 * f + 5 * g + 6 * h;
  for (int step = 0; step < 12; step++) {
    int values[2 + get_random_below(5)];
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++) values[i] = (int)get_random_below(100);
    if (get_random_below(2)) qsort(values, ARRAY_LENGTH(values), sizeof *values, compare_and_yield);
    struct triple triple = descend((int)get_random_below(step ? 20 : 2000), (struct triple){{step, index}});
    hash = hash * 131 + compute_checksum(values, sizeof values) + compute_checksum(&triple, sizeof triple);
  }
  *result = hash;
  is_finished[index] = true;
}

static void test_random_switches(void) {
  uint64_t results[COROUTINE_COUNT];
  for (int index = 0; index < COROUTINE_COUNT; index++) {
    initialize_context(&contexts[index], &main_context);
    makecontext(&contexts[index], (void (*)(void))run_random_steps, 8, index, &results[index], 1, 2, 3, 4, 5,
                index);
  }
  for (int index = 0; index < COROUTINE_COUNT; index++) {
    while (!is_finished[index]) swapcontext(&main_context, &contexts[current_index = index]);
    printf("%lx %lx\n", results[index], trace_hash);
  }
}

NOINLINE static void set_context_in_callee(void) { setcontext(&main_context); }

static void test_repeated_return(void) {
  volatile int return_count = 0;
  PRINT_INTEGER(getcontext(&main_context));
  if (++return_count < 3) set_context_in_callee();
}

static bool is_signal_blocked(void) {
  sigset_t mask;
  sigprocmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, SIGUSR1);
}

static jmp_buf escape_target;

static void print_mask_and_escape(void) {
  for (int step = 0; step < 3; step++) {
    errno = step;
    swapcontext(contexts, &main_context);
    printf("step %d: blocked %d, errno %d\n", step, is_signal_blocked(), errno);
  }
  longjmp(escape_target, 1);
}

static void *resume_coroutine(void *) {
  swapcontext(&main_context, contexts);
  return nullptr;
}

static void test_mask_and_escape(void) {
  initialize_context(contexts, nullptr);
  sigaddset(&contexts->uc_sigmask, SIGUSR1);
  makecontext(contexts, print_mask_and_escape, 0);
  resume_coroutine(nullptr);
  resume_coroutine(nullptr);
  PRINT_INTEGER(is_signal_blocked());
  if (!setjmp(escape_target))
    for (;;) resume_coroutine(nullptr);
  puts("escaped");
}

static void print_steps(void) {
  for (int step = 0;; step++) {
    PRINT_INTEGER(step);
    swapcontext(contexts, &main_context);
  }
}

static void test_other_thread(void) {
  initialize_context(contexts, nullptr);
  makecontext(contexts, print_steps, 0);
  resume_coroutine(nullptr);
  pthread_t thread;
  pthread_create(&thread, nullptr, resume_coroutine, nullptr);
  pthread_join(thread, nullptr);
  resume_coroutine(nullptr);
}

// The first coroutine's link is the second, which has none and so ends the program.
static void test_links(void) {
  initialize_context(&contexts[0], &contexts[1]);
  initialize_context(&contexts[1], nullptr);
  makecontext(&contexts[0], (void (*)(void))puts, 1, "first");
  makecontext(&contexts[1], (void (*)(void))puts, 1, "second");
  setcontext(contexts);
}

int main(void) {
  test_random_switches();
  test_repeated_return();
  test_mask_and_escape();
  test_other_thread();
  test_links();
  return 1;
}
