// The runtime's hooks for the sampling profiler.
#pragma once

#pragma GCC visibility push(hidden)

// Whether the program is linked with -fomp-gpu-profile. The linker defines it.
extern const bool is_profiled;

// Records whether the main thread is waiting for the host. Does nothing on other threads.
void profile_set_waiting(bool is_waiting);
// During a reverse-offloaded phase, the host code writes the host's record itself.
void profile_set_on_host(bool is_on_host);
void profile_copy_to_host(void);

#pragma GCC visibility pop
