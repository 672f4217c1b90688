// Access to device memory for shared mappings. One block of the grid acts as a copy agent, which serves any host
// thread at any time. Without an agent, as in an ensemble, only the thread that serves a call has access.
#pragma once

#include <stddef.h>
#include <stdint.h>

void disable_copy_agent(void);
bool has_copy_agent(void);
// Whether the calling thread can access device memory.
bool can_access_device(void);
// Whether all threads of the program are stopped.
bool is_device_stopped(void);
// Orders the calling program thread's memory accesses with respect to the copy agent's.
void fence_device(void);
// Like view_remote_bytes. Returns null if the device no longer responds.
const void *view_device_memory(uint64_t address, size_t *size);
void write_device_memory(uint64_t address, const void *data, size_t size);
// After this call, the agent is considered lost if a request takes longer than `nanoseconds`.
void set_agent_timeout(uint64_t nanoseconds);
