// The device's cost model. `iteration_cost` is in instructions of one thread, and each argument is below 2^32.
#pragma once

#include <stddef.h>

#pragma GCC visibility push(hidden)

// Whether a job on the local warps is expected to be faster than one thread.
bool device_gains_from_lanes(size_t iteration_count, size_t iteration_cost);
// Whether a job on several blocks is expected to be faster than one on the local warps.
bool device_gains_from_blocks(size_t iteration_count, size_t iteration_cost);
// The instructions that a thread could run while an empty job occupies the shared grid.
size_t device_get_shared_job_cost(void);

// The blocks that groups should leave free, because the device cannot add any.
unsigned device_get_spare_block_count(void);
// Whether a thread that is ready may have to wait for a processor.
bool device_preempts_threads(void);
// How often a leader should poll for another thread before it starts to pause.
unsigned device_get_spin_count(void);

#pragma GCC visibility pop
