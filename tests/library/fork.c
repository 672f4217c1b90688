// RUN: env OPT_LEVELS=-O2 compare-with-native %s -std=gnu23 -pthread
// A child of fork continues from a copy of the parent's memory and host state, in its parent's context or in its own.
#include "check.h"

#include <fcntl.h>
#include <pthread.h>
#include <pty.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static void print_status(const char *name, pid_t child) {
  int status = -1;
  pid_t result = waitpid(child, &status, 0);
  printf("%s: waited %d, status %d, signal %d\n", name, result == child,
         WIFEXITED(status) ? WEXITSTATUS(status) : -1, WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

static pid_t flush_and_fork(void) {
  fflush(stdout);
  return fork();
}

static int add_one(int value) { return value + 1; }
static int triple(int value) { return value * 3; }

static int counter = 5;
static const char *const words[] = {"zero", "one", "two"};
static struct node {
  struct node *next;
  int (*function)(int);
} last_node = {&last_node, triple};

static void test_exec(void) {
  int fds[2];
  pipe(fds);
  char *heap_string = strdup("parent"), line[32] = "";
  pid_t child = flush_and_fork();
  if (!child) {
    counter = 0;
    strcpy(heap_string, "child");
    dup2(fds[1], STDOUT_FILENO);
    for (int descriptor = 3; descriptor < 300; descriptor++) close(descriptor);
    setenv("FORK_TEST", heap_string, true);
    execlp("printenv", "printenv", "FORK_TEST", nullptr);
    _exit(127);
  }
  close(fds[1]);
  read(fds[0], line, sizeof line - 1);
  close(fds[0]);
  printf("%s %d %d %s", heap_string, counter, !getenv("FORK_TEST"), line);
  print_status("exec", child);
  free(heap_string);
}

static void test_vfork(void) {
  volatile int exec_error = 0;
  pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
  if (!child) {
    execl("/nonexistent", "nonexistent", nullptr);
    exec_error = errno; // NOLINT(clang-analyzer-unix.Vfork): Linux shares the memory.
    _exit(127);
  }
  PRINT_INTEGER(exec_error);
  print_status("vfork", child);
}

// Each child has output and input before it waits for its parent, and neither may be repeated.
static void test_blocking_child(void) {
  int requests[2], responses[2];
  pipe(requests);
  pipe(responses);
  write(requests[1], "a string of more than 8 bytes", 30);
  struct node *node = malloc(sizeof *node);
  *node = (struct node){&last_node, add_one};
  pid_t child = flush_and_fork();
  char string[30];
  int value = 0;
  if (!child) {
    read(requests[0], string, sizeof string);
    printf("before the wait\n");
    write(responses[1], &value, sizeof value);
    read(requests[0], &value, sizeof value);
    printf("%s %s %d\n", string, words[value], node->next->next->function(node->function(value)));
    exit(++counter);
  }
  read(responses[0], &value, sizeof value);
  value = 2;
  write(requests[1], &value, sizeof value);
  print_status("blocking", child);
  PRINT_INTEGER(counter);
  free(node);
}

// The recursion spills the hardware stack. Each frame has live values of several types, and dynamic stack memory.
NOINLINE static double fork_in_recursion(int depth, pid_t *child) {
  if (!depth) return *child = flush_and_fork(), 1;
  uint64_t bits = get_random_bits();
  long double fraction = (long double)(bits % 1000) / 7;
  unsigned char bytes[1 + bits % 40];
  memset(bytes, depth, sizeof bytes);
  double sum = fork_in_recursion(depth - 1, child);
  return sum / 2 + (double)fraction + (double)(bits >> 50) + compute_checksum(bytes, sizeof bytes);
}

static void test_computing_child(void) {
  static jmp_buf target;
  char *mapping = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  strcpy(mapping, "mapped");
  if (setjmp(target)) exit(7);
  pid_t child;
  errno = EDOM;
  double sum = fork_in_recursion(3000, &child);
  if (child) print_status("computing", child);
  printf("%a %d %s\n", sum, errno, mapping);
  if (child) return;
  for (int i = 0; i < 2000000; i++) get_random_bits();
  enum { ELEMENT_COUNT = 1 << 21 };
  int *elements = malloc(ELEMENT_COUNT * sizeof *elements);
  for (int i = 0; i < ELEMENT_COUNT; i++) elements[i] = i ^ counter;
  printf("%lx %d %d\n", get_random_bits(), elements[get_random_below(ELEMENT_COUNT)], errno);
  free(elements);
  if (!(child = flush_and_fork())) _exit(mapping[0]);
  print_status("grandchild", child);
  PRINT_WITH_ERRNO(wait(nullptr));
  longjmp(target, 1);
}

static volatile sig_atomic_t received_signal;
static void record_signal(int signal) { received_signal = signal; }

static void test_signals(void) {
  signal(SIGUSR1, record_signal);
  pid_t child = flush_and_fork();
  if (!child) {
    while (!received_signal) continue;
    _exit(received_signal);
  }
  kill(child, SIGUSR1);
  print_status("handler", child);
  if (!(child = flush_and_fork()))
    for (;;) pause();
  kill(child, SIGKILL);
  print_status("killed", child);
}

static ucontext_t main_context, coroutine_context;

static void fork_in_coroutine(void) {
  pid_t child = flush_and_fork();
  if (child) print_status("coroutine", child);
  counter = child ? counter : -1;
}

static void test_coroutine(void) {
  static char stack[1 << 16];
  getcontext(&coroutine_context);
  coroutine_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  coroutine_context.uc_link = &main_context;
  makecontext(&coroutine_context, fork_in_coroutine, 0);
  swapcontext(&main_context, &coroutine_context);
  if (counter < 0) _exit(9);
}

static char handler_trace[8];
#define DEFINE_HANDLER(name, letter)                                                                         \
  static void name(void) { strcat(handler_trace, letter); }
DEFINE_HANDLER(prepare_first, "a")
DEFINE_HANDLER(prepare_second, "b")
DEFINE_HANDLER(resume_first, "c")
DEFINE_HANDLER(resume_second, "d")

static thread_local int thread_value;

static void *get_thread_value(void *) { return (void *)(long)thread_value; }

// The child's only thread starts another, and then returns.
static void *fork_in_thread(void *shared) {
  thread_value = 4;
  pid_t child = flush_and_fork();
  if (child) return print_status("thread", child), nullptr;
  pthread_t thread;
  void *result;
  pthread_create(&thread, nullptr, get_thread_value, nullptr);
  pthread_join(thread, &result);
  printf("%s %d %ld\n", handler_trace, thread_value, (long)result);
  strcat(shared, " and child");
  return nullptr;
}

static void test_thread_and_shared_memory(void) {
  pthread_atfork(prepare_first, resume_first, resume_first);
  pthread_atfork(prepare_second, nullptr, resume_second);
  char *shared = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  strcpy(shared, "parent");
  pthread_t thread;
  pthread_create(&thread, nullptr, fork_in_thread, shared);
  pthread_join(thread, nullptr);
  printf("%s %s\n", handler_trace, shared);
}

// The daemon outlives the process whose context it has borrowed.
static void test_daemon(void) {
  int fds[2];
  pipe(fds);
  pid_t child = flush_and_fork();
  char directory[8] = "";
  if (!child) {
    daemon(false, false);
    usleep(10000);
    write(fds[1], getcwd(directory, sizeof directory), sizeof directory);
    _exit(0);
  }
  close(fds[1]);
  read(fds[0], directory, sizeof directory);
  print_status(directory, child);
}

static void test_terminal(void) {
  int master;
  fflush(stdout);
  pid_t child = forkpty(&master, nullptr, nullptr, nullptr);
  if (!child) _exit(isatty(STDIN_FILENO) + 2 * (getsid(0) == getpid()));
  print_status("terminal", child);
  close(master);
}

int main(void) {
  test_exec();
  test_vfork();
  test_blocking_child();
  test_computing_child();
  test_signals();
  test_coroutine();
  test_daemon();
  test_terminal();
  test_thread_and_shared_memory();
}
