// The host as the device of a reverse-offloaded phase: one thread, which stands in for the main thread. A function
// that needs a part of the device interface that this file omits, such as a barrier, does not run on the host.
#include "wrapper/abi/host_code.h"
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/devices/clock.h"
#include "wrapper/runtime/devices/costs.h"
#include "wrapper/runtime/devices/cpu_memory_access.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/memory_access.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/devices/thread_lifetime.h"

#include <limits.h>

// The launcher copies these from the device before a phase, and copies the changes back after it.
[[gnu::visibility("hidden")]] struct thread host_thread_state;
[[gnu::visibility("hidden")]] struct block host_block_state;

struct thread *device_get_thread(void) { return &host_thread_state; }
struct block *device_get_block(void) { return &host_block_state; }
unsigned device_get_thread_index(void) { return 0; }
unsigned device_get_block_index(void) { return 0; }
unsigned device_get_block_size(void) { return 1; }
unsigned device_get_warp_size(void) { return 1; }
bool device_has_serial_lanes(void) { return true; }
bool device_is_cpu(void) { return true; }
bool device_has_grid(void) { return false; }

bool device_gains_from_lanes(size_t, size_t) { return false; }
bool device_gains_from_blocks(size_t, size_t) { return false; }
bool device_preempts_threads(void) { return false; }
unsigned device_get_spin_count(void) { return 0; }

// Follows exit or a fault, so the process is about to terminate.
void device_exit_thread(void) {
  for (;;) omp_gpu_host_pause_thread(UINT_MAX);
}

void device_pause_thread(unsigned nanoseconds) { omp_gpu_host_pause_thread(nanoseconds); }
void device_yield_thread(void) { omp_gpu_host_pause_thread(0); }
void device_yield_cpu(void) { omp_gpu_host_pause_thread(0); }
// No other thread of the program runs during a phase.
void device_futex_wait(const uint32_t *, uint32_t) { omp_gpu_host_pause_thread(0); }
void device_futex_wake(const uint32_t *) {}

void device_fence(void) { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
void device_fence_system(void) { __atomic_signal_fence(__ATOMIC_SEQ_CST); }

uint64_t device_get_nanoseconds(void) { return omp_gpu_host_get_device_clock(); }

uint32_t poll_host_loop(void) { return omp_gpu_host_poll_loop(); }
