// RUN: env OPT_LEVELS='-O2 -O1,-fexceptions' OFFLOAD_ARCH= compare-with-native %s -std=gnu23 -pthread
// pthread_cancel acts at each kind of cancellation point, and runs the cleanup handlers and the key destructors.
#include "check.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_key_t key;
static sem_t has_started, has_request, never_posted;
static int fds[2];
static FILE *input_stream;
static pthread_t main_thread;

static void print_message(void *message) {
  // A thread that is exiting is not cancelled again.
  pthread_testcancel();
  printf(" %s", (char *)message);
}

static void unlock_mutex(void *) { printf(" unlock=%d", pthread_mutex_unlock(&mutex)); }

static void block_in_read(void) { read(fds[0], &(char){}, 1); }
static void block_in_sleep(void) { sleep(1000); }
static void block_in_semaphore(void) { sem_wait(&never_posted); }
static void block_in_join(void) { pthread_join(main_thread, nullptr); }
static void block_in_stream(void) { fgets((char[8]){}, 8, input_stream); }
static void block_in_scan(void) { fscanf(input_stream, "%c", &(char){}); }

static void block_with_signals_masked(void) {
  sigset_t mask;
  sigfillset(&mask);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  pause();
}

static void block_in_condition(void) {
  pthread_mutex_lock(&mutex);
  pthread_cleanup_push(unlock_mutex, nullptr);
  for (;;) pthread_cond_wait(&condition, &mutex);
  pthread_cleanup_pop(false);
}

static void poll_for_request(void) {
  for (;;) pthread_testcancel();
}

static void spin_asynchronously(void) {
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
  for (static atomic_uint counter;;) counter++;
}

static void write_forever(void) {
  for (FILE *stream = fopen("/dev/null", "w");;) fprintf(stream, "%d\n", key);
}

static void postpone_request(void) {
  printf(" sleep=%d", usleep(30000));
  sem_wait(&has_request);
  int state;
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state);
  printf(" state=%d", state);
  usleep(1);
}

static void *run_case(void *function) {
  pthread_setspecific(key, "destructor");
  if (function == postpone_request) pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  pthread_cleanup_push(print_message, "outer");
  pthread_cleanup_push(print_message, "inner");
  sem_post(&has_started);
  ((void (*)(void))function)();
  pthread_cleanup_pop(false);
  pthread_cleanup_pop(false);
  return nullptr;
}

// The request arrives after up to `delay` microseconds, so either before the thread blocks or while it is blocked.
static void cancel_case(const char *name, void (*function)(void), unsigned delay) {
  printf("%s:", name);
  pthread_t thread;
  void *result;
  pthread_create(&thread, nullptr, run_case, function);
  sem_wait(&has_started);
  if (delay) usleep(get_random_below(delay));
  int error = pthread_cancel(thread);
  if (function == postpone_request) sem_post(&has_request);
  pthread_join(thread, &result);
  printf(" error=%d cancelled=%d\n", error, result == PTHREAD_CANCELED);
}

static void *cancel_main_thread(void *) {
  pthread_cancel(main_thread);
  return nullptr;
}

int main(void) {
  main_thread = pthread_self();
  pthread_key_create(&key, print_message);
  sem_init(&has_started, false, 0);
  sem_init(&has_request, false, 0);
  sem_init(&never_posted, false, 0);
  pipe(fds);
  input_stream = fdopen(fds[0], "r");
  for (unsigned delay = 0; delay <= 20000; delay += 20000) {
#define CANCEL_CASE(function) cancel_case(#function, function, delay)
    CANCEL_CASE(block_in_read);
    CANCEL_CASE(block_in_sleep);
    CANCEL_CASE(block_in_semaphore);
    CANCEL_CASE(block_in_join);
    CANCEL_CASE(block_in_stream);
    CANCEL_CASE(block_in_scan);
    CANCEL_CASE(block_with_signals_masked);
    CANCEL_CASE(block_in_condition);
    CANCEL_CASE(poll_for_request);
    CANCEL_CASE(spin_asynchronously);
    CANCEL_CASE(write_forever);
    CANCEL_CASE(postpone_request);
  }
  write(fds[1], "x", 1);
  PRINT_INTEGER(fgetc(input_stream));
  PRINT_INTEGER(fclose(input_stream));
  PRINT_INTEGER(pthread_cond_destroy(&condition));

  pthread_t thread;
  pthread_cleanup_push(print_message, "main");
  pthread_create(&thread, nullptr, cancel_main_thread, nullptr);
  pause();
  pthread_cleanup_pop(false);
  return 1;
}
