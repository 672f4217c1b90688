// The thread hierarchy: a device runs blocks, which consist of warps. Thread 0 of block 0 is the program's
// main thread.
//
// Each device implements the headers of this directory in one source file.
#pragma once

#pragma GCC visibility push(hidden)

unsigned device_get_thread_index(void); // Within the block.
unsigned device_get_block_index(void);
unsigned device_get_block_size(void);
// The threads of a warp run in lockstep, so the rest of the main thread's warp cannot take part in jobs.
unsigned device_get_warp_size(void);
// Whether a block's threads run one after another, so that each would load every cache line again.
bool device_has_serial_lanes(void);
// For cost models: a CPU thread is far faster than a GPU thread, is slow to wake, and accesses host memory
// directly.
bool device_is_cpu(void);
// False in a phase that reverse offload runs on the host.
bool device_has_grid(void);

#pragma GCC visibility pop
