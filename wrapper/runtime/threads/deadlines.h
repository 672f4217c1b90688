// The deadlines of timed waits.
#pragma once

#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/signals.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/clock.h"

#include <errno.h>
#include <time.h>

static inline bool is_wait_clock(clockid_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}
static inline bool is_valid_time(const struct timespec *time) { return (uint64_t)time->tv_nsec < 1000000000; }

// Converts `abstime` to the device's clock, so that a timed wait makes only one host call.
static inline uint64_t compute_deadline(const struct timespec *abstime, clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  // tv_sec is clamped, because a very distant `abstime`, meant as no timeout, would overflow.
  long remaining_nanoseconds =
      ((long)min_size(abstime->tv_sec < 0 ? 0 : abstime->tv_sec, now.tv_sec + INT32_MAX) - now.tv_sec) *
          1000000000 +
      abstime->tv_nsec - now.tv_nsec;
  return device_get_nanoseconds() + (remaining_nanoseconds > 0 ? remaining_nanoseconds : 0);
}

static inline uint64_t compute_relative_deadline(const struct timespec *timeout) {
  return device_get_nanoseconds() + min_size(timeout->tv_sec, INT32_MAX) * 1000000000 + timeout->tv_nsec;
}

static inline bool has_timed_out(uint64_t deadline, int *error) {
  return *error = deadline != UINT64_MAX && device_get_nanoseconds() > deadline ? ETIMEDOUT : 0;
}

// Repeats `attempt` while its value is EBUSY. Evaluates to its first other value, or to ETIMEDOUT at `abstime`.
#define TRY_UNTIL(attempt, clock, abstime)                                                                   \
  ({                                                                                                         \
    int error = is_wait_clock(clock) ? (attempt) : EINVAL;                                                   \
    if (error == EBUSY && !is_valid_time(abstime)) error = EINVAL;                                           \
    if (error == EBUSY) {                                                                                    \
      uint64_t deadline = compute_deadline(abstime, clock);                                                  \
      WAIT_UNTIL((error = (attempt)) != EBUSY || has_timed_out(deadline, &error));                           \
    }                                                                                                        \
    error;                                                                                                   \
  })

// Evaluates to zero when `condition` holds, to ETIMEDOUT at `deadline`, or to EINTR if a handler has run whose outcome
// is among `interrupting_outcomes`.
#define WAIT_INTERRUPTIBLY(condition, deadline, interrupting_outcomes)                                       \
  ({                                                                                                         \
    int wait_result = 0;                                                                                     \
    BACKOFF_UNTIL((condition) || has_timed_out(deadline, &wait_result) ||                                    \
                  (run_signal_handlers && is_poll_due(WORK_PER_WAIT) &&                                      \
                   poll_signals() & (interrupting_outcomes) && (wait_result = EINTR)));                      \
    wait_result;                                                                                             \
  })
