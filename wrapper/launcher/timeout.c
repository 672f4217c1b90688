#include "wrapper/launcher/timeout.h"

#include "rpc-host/monotonic_time.h"
#include "rpc-host/write_back.h"
#include "wrapper/abi/timing_report.h"
#include "wrapper/common/error.h"
#include "wrapper/launcher/allocation.h"
#include "wrapper/launcher/log.h"
#include "wrapper/launcher/probes.h"
#include "wrapper/launcher/termination.h"
#include "wrapper/launcher/threads.h"

#include <semaphore.h>
#include <stdio.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

static double timeout_seconds;
static const atomic_uint *context_count;

struct shutdown_step {
  void (*function)(void);
  sem_t finished;
};

static void run_step(void *argument) {
  struct shutdown_step *step = argument;
  step->function();
  sem_post(&step->finished);
}

// `function` can block if it writes to a pipe that is not read, or needs a lock that a blocked thread holds.
static void run_with_deadline(void (*function)(void)) {
  enum { STEP_TIMEOUT_SECONDS = 1 };
  struct shutdown_step *step = allocate_zeroed(sizeof *step);
  step->function = function;
  sem_init(&step->finished, false, 0);
  start_thread(run_step, step);
  struct timespec deadline = get_deadline(STEP_TIMEOUT_SECONDS * NANOSECONDS_PER_SECOND);
  sem_clockwait(&step->finished, CLOCK_MONOTONIC, &deadline);
}

static void flush_output(void) { fcloseall(); }
static void log_timeout(void) { log_message("timed out after %g s", timeout_seconds); }
static void report_timeout(void) { write_timing_report(TERMINATION_TIMEOUT, EXIT_TIMEOUT, nullptr); }

// Contexts time-slice a GPU, so each interval counts in inverse proportion to their number.
static void wait_for_timeout(void) {
  static const double MAX_INTERVAL_SECONDS = 0.05;
  uint64_t time = get_monotonic_time();
  for (double remaining_seconds = timeout_seconds; remaining_seconds > 0;) {
    unsigned divisor = context_count ? MAX(*context_count, 1) : 1;
    double interval = MIN(remaining_seconds * divisor, MAX_INTERVAL_SECONDS);
    nanosleep(&(struct timespec){.tv_nsec = (long)(interval * NANOSECONDS_PER_SECOND)}, nullptr);
    uint64_t previous_time = time;
    time = get_monotonic_time();
    remaining_seconds -= (double)(time - previous_time) / NANOSECONDS_PER_SECOND / divisor;
  }
}

static void run_watchdog(void *) {
  wait_for_timeout();
  acquire_termination();
  perform_final_write_back(TERMINATED_ASYNCHRONOUSLY);
  run_with_deadline(flush_output);
  run_with_deadline(log_timeout);
  run_with_deadline(report_timeout);
  _exit(EXIT_TIMEOUT);
}

void set_context_counter(const atomic_uint *counter) { context_count = counter; }

void start_timeout(double seconds) {
  timeout_seconds = seconds;
  start_thread(run_watchdog, nullptr);
}
