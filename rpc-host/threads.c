#include "rpc-host/threads.h"

#include "rpc-host/context_loan.h"
#include "rpc-host/errors.h"
#include "rpc-host/hooks.h"
#include "rpc-host/remote.h"
#include "rpc-host/session.h"
#include "rpc-host/signals.h"

#include <assert.h>
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// A call is suspended after one or two intervals in a blocking region.
enum { MONITOR_INTERVAL_NANOSECONDS = 25000, MAX_IDLE_INTERVALS = 400 };

static struct host_thread {
  atomic_uint owns_channel, id;
  bool is_started;
} threads[MAX_PROGRAM_THREADS] = {[MAIN_THREAD].is_started = true};

static struct {
  // Odd while the owner of the channel is in a blocking region. Whichever of that thread and the monitor makes
  // it even owns the channel.
  atomic_uint region_number;
  atomic_uint is_awake;
  bool is_started;
} monitor;

thread_local int current_thread_index = -1;
static thread_local unsigned entered_region_number;
static thread_local volatile sig_atomic_t is_blocking;

static void wait_until_nonzero(atomic_uint *value) {
  while (!*value) syscall(SYS_futex, value, FUTEX_WAIT_PRIVATE, 0, nullptr);
}

static void store_and_wake(atomic_uint *location, unsigned value) {
  *location = value;
  syscall(SYS_futex, location, FUTEX_WAKE_PRIVATE, 1);
}

static void wait_for_channel(void) {
  wait_until_nonzero(&threads[current_thread_index].owns_channel);
  threads[current_thread_index].owns_channel = false;
}

static void run_host_thread(void *thread_index) {
  current_thread_index = (int)(uint64_t)thread_index;
  store_and_wake(&threads[current_thread_index].id, gettid());
  wait_for_channel();
  serve_calls();
}

static struct host_thread *get_thread(uint64_t thread_index) {
  if (thread_index >= MAX_PROGRAM_THREADS) report_protocol_error("invalid thread index");
  if (!threads[thread_index].is_started) hooks->start_thread(run_host_thread, (void *)thread_index);
  threads[thread_index].is_started = true;
  return &threads[thread_index];
}

pid_t get_thread_id(uint64_t thread_index) {
  if (thread_index == MAIN_THREAD) return getpid();
  atomic_uint *id = &get_thread(thread_index)->id;
  wait_until_nonzero(id);
  return (pid_t)*id;
}

void switch_thread(uint64_t thread_index) {
  if (thread_index == (uint64_t)current_thread_index) return;
  store_and_wake(&get_thread(thread_index)->owns_channel, true);
  wait_for_channel();
}

void reset_threads_in_child(void) {
  memset(threads, 0, sizeof threads);
  memset(&monitor, 0, sizeof monitor);
  current_thread_index = MAIN_THREAD;
  threads[MAIN_THREAD].is_started = true;
}

void set_thread_event(enum thread_event event, bool is_set) {
  assert(current_thread_index >= 0);
  // The journal of a loan could not reproduce the time at which the device sees an event.
  if (is_context_borrowed) return;
  uint8_t *events = &channel->thread_events[current_thread_index];
  if (is_set)
    __atomic_fetch_or(events, event, __ATOMIC_SEQ_CST);
  else
    __atomic_fetch_and(events, ~event, __ATOMIC_SEQ_CST);
}

static bool try_end_region(unsigned region_number) {
  return atomic_compare_exchange_strong(&monitor.region_number, &region_number, region_number + 1);
}

static void run_monitor(void *) {
  prctl(PR_SET_TIMERSLACK, 1);
  for (unsigned idle_count = 0;;) {
    unsigned region_number = monitor.region_number;
    nanosleep(&(struct timespec){.tv_nsec = MONITOR_INTERVAL_NANOSECONDS}, nullptr);
    if (region_number % 2 && try_end_region(region_number))
      store_and_wake(&get_thread(suspend_call())->owns_channel, true);
    idle_count = monitor.region_number == region_number ? idle_count + 1 : 0;
    if (idle_count < MAX_IDLE_INTERVALS) continue;
    // enter_blocking_region writes region_number and then reads is_awake, so one side sees the other's store.
    monitor.is_awake = false;
    if (monitor.region_number == region_number) wait_until_nonzero(&monitor.is_awake);
    idle_count = 0;
  }
}

bool is_call_interruptible(void) {
  return current_call->header.kind == REQUEST_CALL && current_thread_index != GRID_THREADS &&
         (current_call->header.may_suspend || has_signal_handlers() || is_context_borrowed);
}

bool is_in_blocking_region(void) { return is_blocking; }

bool may_have_suspended_calls(void) { return monitor.is_started; }

void enter_blocking_region(void) {
  if (!is_call_interruptible()) return;
  int error = errno;
  flush_stores();
  if (current_call->header.may_suspend) {
    if (!monitor.is_started) hooks->start_thread(run_monitor, nullptr);
    monitor.is_started = true;
    entered_region_number = ++monitor.region_number;
    if (!monitor.is_awake) store_and_wake(&monitor.is_awake, true);
  }
  if (is_context_borrowed) begin_revocable_wait();
  is_blocking = true;
  update_interrupt_timer();
  errno = error;
}

void leave_blocking_region(void) {
  if (!is_blocking) return;
  int error = errno;
  is_blocking = false;
  if (is_context_borrowed) end_revocable_wait();
  update_interrupt_timer();
  if (current_call->header.may_suspend && !try_end_region(entered_region_number)) {
    current_call->was_suspended = true;
    set_thread_event(EVENT_CALL_READY, true);
    wait_for_channel();
    set_thread_event(EVENT_CALL_READY, false);
    wait_for_resume();
  }
  errno = error;
}
