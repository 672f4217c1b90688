#include "rpc-host/write_back.h"

#include "rpc-host/device_memory.h"
#include "rpc-host/hooks.h"
#include "rpc-host/monotonic_time.h"
#include "rpc-host/session.h"
#include "rpc-host/shared_files.h"
#include "rpc-host/signals.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <unistd.h>

enum : uint64_t {
  MIN_PERIOD_NANOSECONDS = 10000000,
  // Periodic synchronization takes at most 1 / DUTY_CYCLE of the time.
  DUTY_CYCLE = 20,
  // After a fault the agent has usually stopped, so the timeout is short. Otherwise it must allow for another
  // context's time slice on the GPU.
  FAULT_TIMEOUT_NANOSECONDS = 200000000,
  AGENT_TIMEOUT_NANOSECONDS = 5 * NANOSECONDS_PER_SECOND,
};

static pthread_mutex_t mappings_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static sem_t termination_requested;
static atomic_int fatal_signal;
static atomic_bool is_started;

// Polls for a device fault, because the lock's owner may be waiting for the copy agent of a faulted device.
void lock_mappings(void) {
  for (;;) {
    struct timespec deadline = get_deadline(MIN_PERIOD_NANOSECONDS);
    if (!pthread_mutex_clocklock(&mappings_lock, CLOCK_MONOTONIC, &deadline)) return;
    if (current_call && hooks->has_device_faulted()) hooks->report_device_fault();
  }
}

void unlock_mappings(void) { pthread_mutex_unlock(&mappings_lock); }

// The lock is never released, so that no write-back can follow the final one.
void perform_final_write_back(enum termination_kind kind) {
  static bool is_finished;
  if (!is_started) return;
  if (kind != TERMINATED_IN_CALL)
    set_agent_timeout(kind == TERMINATED_BY_FAULT ? FAULT_TIMEOUT_NANOSECONDS : AGENT_TIMEOUT_NANOSECONDS);
  // The lock's owner may be a serving thread that is waiting for a faulted device.
  struct timespec deadline = get_deadline(AGENT_TIMEOUT_NANOSECONDS);
  while (pthread_mutex_clocklock(&mappings_lock, CLOCK_MONOTONIC, &deadline)) {
    if (kind != TERMINATED_IN_CALL && !can_access_device()) return;
    deadline = get_deadline(AGENT_TIMEOUT_NANOSECONDS);
  }
  if (is_finished || !has_writable_files()) return;
  is_finished = true;
  fence_device();
  synchronize_all_files(WRITE_BACK);
  if (!can_access_device())
    hooks->log_message(
        "the device's memory can no longer be read, so the last stores to shared file mappings may be lost");
}

[[noreturn]] static void terminate_by_fatal_signal(enum termination_kind kind) {
  perform_final_write_back(kind);
  sigset_t signal_mask = {};
  sigaddset(&signal_mask, fatal_signal);
  sigaction(fatal_signal, &(struct sigaction){.sa_handler = SIG_DFL}, nullptr);
  pthread_sigmask(SIG_UNBLOCK, &signal_mask, nullptr);
  raise(fatal_signal);
  _exit(128 + fatal_signal);
}

void terminate_after_write_back(int signal) {
  // Before the first shared mapping, this is called only for INTERRUPT_SIGNAL of signals.c.
  if (!atomic_compare_exchange_strong(&fatal_signal, &(int){0}, signal)) return;
  if (!is_started) terminate_by_fatal_signal(TERMINATED_ASYNCHRONOUSLY);
  sem_post(&termination_requested);
}

void check_for_termination(void) {
  if (fatal_signal)
    terminate_by_fatal_signal(current_call->header.kind == REQUEST_CALL ? TERMINATED_IN_CALL
                                                                        : TERMINATED_ASYNCHRONOUSLY);
}

// Returns false if termination was requested first.
static bool wait_for_period(uint64_t nanoseconds) {
  struct timespec deadline = get_deadline(nanoseconds);
  return sem_clockwait(&termination_requested, CLOCK_MONOTONIC, &deadline);
}

static void run_write_back(void *) {
  for (uint64_t duration = 0; wait_for_period(MAX(MIN_PERIOD_NANOSECONDS, duration * DUTY_CYCLE));) {
    if (pthread_mutex_trylock(&mappings_lock)) continue;
    uint64_t start = get_monotonic_time();
    synchronize_all_files(WRITE_BACK | REFRESH);
    duration = get_monotonic_time() - start;
    unlock_mappings();
  }
  // Without a copy agent, only a serving thread can write back, so wait for the program to make a call.
  if (!can_access_device()) wait_for_period(FAULT_TIMEOUT_NANOSECONDS);
  terminate_by_fatal_signal(TERMINATED_ASYNCHRONOUSLY);
}

void start_write_back(void) {
  if (is_started) return;
  sem_init(&termination_requested, false, 0);
  is_started = true;
  hooks->start_thread(run_write_back, nullptr);
  intercept_fatal_signals();
}

void reset_write_back_in_child(void) {
  mappings_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  disable_copy_agent();
}

void restart_write_back(void) {
  if (atomic_exchange(&is_started, false)) start_write_back();
}

bool has_mapped_shared_files(void) { return is_started; }
