// Estimates what the grid's jobs would cost on the host, so that reverse offload leaves parallel work on the device.
#pragma once

#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/devices/clock.h"
#include "wrapper/runtime/devices/program_features.h"

#pragma GCC visibility push(hidden)

// The nanoseconds that one host core would have needed for the main thread's jobs and offloaded phases so far.
extern uint64_t host_equivalent_time;

// Precedes a job that runs on other blocks. Returns the argument for end_job_timing.
static inline uint64_t begin_job_timing(void) { return has_reverse_offload ? device_get_nanoseconds() : 0; }

static inline void end_job_timing(uint64_t start_time, unsigned block_count) {
  // A multiprocessor has about the throughput of CORES_PER_BLOCK cores. A job that leaves blocks idle has few
  // iterations, so its first microseconds are memory latency, which a core does not have.
  enum { FORK_JOIN_NANOSECONDS = 2000, LATENCY_NANOSECONDS = 3000, CORES_PER_BLOCK = 4 };
  if (!has_reverse_offload || has_concurrent_threads()) return;
  bool leaves_blocks_idle = block_count < launch_parameters.block_count * 3 / 4;
  uint64_t duration = device_get_nanoseconds() - start_time,
           overhead = FORK_JOIN_NANOSECONDS + (leaves_blocks_idle ? LATENCY_NANOSECONDS : 0);
  if (duration > overhead)
    host_equivalent_time += (duration - overhead) * block_count * (device_is_cpu() ? 1 : CORES_PER_BLOCK);
}

#pragma GCC visibility pop
