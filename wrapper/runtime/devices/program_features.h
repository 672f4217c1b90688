// Constants that the linker defines for each program, so that code which depends on them costs other programs
// nothing.
#pragma once

#pragma GCC visibility push(hidden)

// Whether the program uses POSIX threads or OpenMP teams.
extern const bool uses_threads;
// Whether it uses those or has parallelized loops.
extern const bool has_parallel_code;
// Whether it may observe errno.
extern const bool reads_errno;
// Whether each warp runs its own instance of the program. Each warp then has its own `struct block`.
extern const bool is_ensemble;
// Whether it is linked with -fomp-gpu-reverse-offload.
extern const bool has_reverse_offload;
// Whether it can fork, and whether it can also exec, so that a child first borrows the parent's context.
extern const bool can_fork, lends_context;
// Whether the processor can copy from device memory to shared memory asynchronously.
extern const bool has_async_copies;

#pragma GCC visibility pop
