// Precedes libc++'s atomic.cpp. The kernel cannot wait on device memory, so a wait returns spuriously, as any futex wait
// may, and its caller polls. A wake-up then has no thread to wake.
#pragma once

#include <linux/futex.h>
#include <sched.h>
#include <unistd.h>

static inline void poll_futex(int operation) {
  if (operation == FUTEX_WAIT_PRIVATE) sched_yield();
}

#define syscall(number, address, operation, ...) poll_futex(operation)
