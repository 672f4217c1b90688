// Thread attributes and properties, robust mutexes, waits on a chosen clock, and named semaphores match glibc.
// RUN: env OPT_LEVELS=-O2 compare-with-native %s -std=gnu23
#include "check.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static sem_t *named_semaphore;
static pthread_mutex_t robust_mutexes[2];

static void print_thread_name(pthread_t thread) {
  char name[16] = "";
  PRINT_INTEGER(pthread_getname_np(thread, name, sizeof name));
  PRINT_STRING(name);
}

static void *check_properties(void *new_name) {
  PRINT_INTEGER(gettid() != getpid());
  print_thread_name(pthread_self());
  PRINT_INTEGER(pthread_setname_np(pthread_self(), new_name));
  cpu_set_t affinity;
  PRINT_INTEGER(pthread_getaffinity_np(pthread_self(), sizeof affinity, &affinity));
  PRINT_INTEGER(CPU_COUNT(&affinity));
  pthread_attr_t attributes;
  void *stack;
  size_t stack_size;
  PRINT_INTEGER(pthread_getattr_np(pthread_self(), &attributes));
  pthread_attr_getstack(&attributes, &stack, &stack_size);
  PRINT_INTEGER((uintptr_t)&affinity - (uintptr_t)stack < stack_size);
  pthread_attr_destroy(&attributes);
  return nullptr;
}

static void run_thread(const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
  pthread_t thread;
  int error = pthread_create(&thread, attributes, function, argument);
  PRINT_INTEGER(error ? error : pthread_join(thread, nullptr));
}

// The second thread reuses the first one's host thread, and must not inherit its name or affinity.
static void test_properties(void) {
  PRINT_INTEGER(gettid() == getpid());
  PRINT_INTEGER(pthread_setname_np(pthread_self(), "a name that is too long"));
  PRINT_INTEGER(pthread_setname_np(pthread_self(), "main"));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  cpu_set_t affinity = {};
  CPU_SET(sched_getcpu(), &affinity);
  PRINT_INTEGER(pthread_attr_setaffinity_np(&attributes, sizeof affinity, &affinity));
  run_thread(&attributes, check_properties, "first");
  run_thread(nullptr, check_properties, "second");
  check_properties("renamed");
  pthread_attr_setaffinity_np(&attributes, sizeof affinity, &(cpu_set_t){});
  run_thread(&attributes, check_properties, "never started");

  size_t size;
  int value;
  struct sched_param parameters = {5};
  PRINT_INTEGER(pthread_attr_getguardsize(&attributes, &size) + size);
  PRINT_INTEGER(pthread_attr_setstacksize(&attributes, 1));
  PRINT_INTEGER(pthread_attr_setschedparam(&attributes, &parameters));
  PRINT_INTEGER(pthread_attr_setschedpolicy(&attributes, SCHED_FIFO));
  PRINT_INTEGER(pthread_attr_setschedparam(&attributes, &parameters));
  PRINT_INTEGER(pthread_attr_setinheritsched(&attributes, 7));
  pthread_attr_destroy(&attributes);
  PRINT_INTEGER(pthread_getschedparam(pthread_self(), &value, &parameters));
  PRINT_INTEGER(value * 100 + parameters.sched_priority);
  PRINT_INTEGER(pthread_setschedprio(pthread_self(), 50));
}

static void *lock_robust_mutexes(void *) {
  for (int i = 0; i < 3; i++) PRINT_INTEGER(pthread_mutex_lock(&robust_mutexes[i % 2]));
  return nullptr;
}

static void test_robust_mutexes(void) {
  pthread_mutexattr_t attributes;
  int value;
  pthread_mutexattr_init(&attributes);
  PRINT_INTEGER(pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST));
  PRINT_INTEGER(pthread_mutexattr_setpshared(&attributes, 5));
  PRINT_INTEGER(pthread_mutexattr_getprioceiling(&attributes, &value) + value);
  pthread_mutex_init(&robust_mutexes[1], &attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(&robust_mutexes[0], &attributes);
  PRINT_INTEGER(pthread_mutex_unlock(&robust_mutexes[1]));
  run_thread(nullptr, lock_robust_mutexes, nullptr);
  for (int i = 0; i < 2; i++) {
    PRINT_INTEGER(pthread_mutex_lock(&robust_mutexes[i]));
    if (!i) PRINT_INTEGER(pthread_mutex_consistent(&robust_mutexes[i]));
    PRINT_INTEGER(pthread_mutex_unlock(&robust_mutexes[i]));
    PRINT_INTEGER(pthread_mutex_lock(&robust_mutexes[i]));
  }
  // The first is still locked.
  pthread_mutex_init(&robust_mutexes[0], &attributes);
  run_thread(nullptr, lock_robust_mutexes, nullptr);
  PRINT_INTEGER(pthread_mutex_lock(&robust_mutexes[0]));
}

static void *wait_for_semaphore(void *) {
  sigset_t signals;
  siginfo_t info;
  sem_wait(named_semaphore);
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigwaitinfo(&signals, &info);
  return info.si_value.sival_ptr;
}

static void test_waits(void) {
  char name[32];
  snprintf(name, sizeof name, "/omp-gpu-test-%d", getpid());
  named_semaphore = sem_open(name, O_CREAT | O_EXCL, 0600, 1);
  PRINT_INTEGER(sem_open(name, 0) == named_semaphore);
  PRINT_WITH_ERRNO(sem_close(named_semaphore));
  PRINT_WITH_ERRNO(sem_unlink(name));
  PRINT_WITH_ERRNO(sem_open(name, 0));
  int value;
  PRINT_INTEGER(sem_getvalue(named_semaphore, &value) + value);
  PRINT_WITH_ERRNO(sem_trywait(named_semaphore));
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  PRINT_WITH_ERRNO(sem_clockwait(named_semaphore, CLOCK_MONOTONIC, &now));

  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  PRINT_INTEGER(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &now));
  PRINT_INTEGER(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &now));
  PRINT_INTEGER(pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, &now));
  PRINT_INTEGER(pthread_cond_clockwait(&condition, &mutex, CLOCK_PROCESS_CPUTIME_ID, &now));
  PRINT_INTEGER(pthread_rwlock_clockrdlock(&lock, CLOCK_MONOTONIC, &now));
  PRINT_INTEGER(pthread_rwlock_clockwrlock(&lock, CLOCK_MONOTONIC, &now));

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  pthread_t thread;
  void *result;
  pthread_create(&thread, nullptr, wait_for_semaphore, nullptr);
  PRINT_INTEGER(pthread_tryjoin_np(thread, &result));
  PRINT_INTEGER(pthread_clockjoin_np(thread, &result, CLOCK_MONOTONIC, &now));
  PRINT_INTEGER(pthread_sigqueue(thread, SIGUSR1, (union sigval){.sival_ptr = &value}));
  PRINT_WITH_ERRNO(sem_post(named_semaphore));
  PRINT_INTEGER(pthread_timedjoin_np(thread, &result, &(struct timespec){.tv_sec = time(nullptr) + 100}));
  PRINT_INTEGER(result == &value);
  PRINT_WITH_ERRNO(sem_close(named_semaphore));
}

int main(void) {
  test_properties();
  test_robust_mutexes();
  test_waits();
}
