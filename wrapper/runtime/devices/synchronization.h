// Barriers, waits and fences.
#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden)

// Waits for every thread of the block that has not exited.
void device_sync_block(void);
// Waits until `warp_count` whole warps of the block have called it.
void device_sync_warps(unsigned warp_count);
// Every thread of the warp must call these. The second returns the `value` of the lane whose index is
// `offset` higher, or the caller's own if there is none.
void device_sync_warp(void);
uint64_t device_shuffle_down(uint64_t value, unsigned offset);

// The handshake between a block's leader and its local warps, which orders their memory accesses. The leader
// calls the first function, and then the second until it returns true. The local warps call the other two.
void device_start_local_warps(void);
bool device_poll_local_warps(void);
void device_wait_for_leader(void);
void device_notify_leader(void);

// For a loop that polls for another thread, which may be in the same block.
void device_yield_thread(void);
void device_pause_thread(unsigned nanoseconds);
// For a loop that polls for the host or for another block. It does nothing on a GPU.
void device_yield_cpu(void);
// May block, until device_futex_wake, if `*address` still equals `value`. It may also return spuriously.
void device_futex_wait(const uint32_t *address, uint32_t value);
void device_futex_wake(const uint32_t *address);

// Orders the calling thread's accesses as other device threads observe them. The second includes the host.
void device_fence(void);
void device_fence_system(void);
// Atomic additions with release ordering. Unlike device_fence, they do not invalidate a GPU's L1 cache.
uint64_t device_fetch_add_release(uint64_t *address, uint64_t value);
void device_increment_release(uint32_t *address);

#pragma GCC visibility pop
