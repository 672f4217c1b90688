// Polling loops with exponential backoff, so that many waiters do not saturate the memory system.
#pragma once

#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/devices/costs.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/synchronization.h"

static inline unsigned increase_pause(unsigned nanoseconds) {
  enum { MAX_BACKOFF_NANOSECONDS = 30000 };
  return nanoseconds + (nanoseconds < MAX_BACKOFF_NANOSECONDS ? nanoseconds / 16 : 0);
}

#define BACKOFF_UNTIL(condition)                                                                             \
  for (unsigned pause_ = 32; !(condition); pause_ = increase_pause(pause_)) device_pause_thread(pause_)

// The same, but also runs signal handlers. Each poll counts as WORK_PER_WAIT toward the next signal poll.
enum { WORK_PER_WAIT = 1 << 11 };
#define WAIT_UNTIL(condition) BACKOFF_UNTIL((condition) || (count_work(WORK_PER_WAIT), false))

// The same for a wait that is often short. Only leaders spin, because there may be thousands of workers.
#define SPIN_THEN_WAIT_UNTIL(condition)                                                                      \
  for (unsigned spin_count_ = device_get_block()->has_leader ? device_get_spin_count() : 0, pause_ = 32;     \
       !(condition);)                                                                                        \
  spin_count_                                                                                                \
      ? (void)spin_count_--                                                                                  \
      : (count_work(WORK_PER_WAIT), device_pause_thread(pause_), (void)(pause_ = increase_pause(pause_)))
