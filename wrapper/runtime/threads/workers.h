// Workers: the device threads that run POSIX threads and the threads of OpenMP teams that have no groups. Each uses one
// lane of its own warp, so workers do not serialize each other by branch divergence.
#pragma once

#include "wrapper/runtime/core/thread_context.h"

#include <stddef.h>

#pragma GCC visibility push(hidden)

struct worker {
  alignas(128) uint32_t start_count;               // start_worker increments it; the worker polls it.
  void (*function)(void *argument, unsigned rank); // It must set the thread's context.
  void *argument;
  unsigned rank, handled_start_count;
  char *stack; // For a POSIX thread.
  size_t stack_size;
  struct worker *next_idle;
};

// Returns an idle worker, or null if the device has no more.
struct worker *acquire_worker(void);
void release_worker(struct worker *worker);
bool reserve_worker_stack(struct worker *worker, size_t size);
// The caller must fence its earlier writes first.
void start_worker(struct worker *worker);
// Discards all stack frames of the calling worker and returns it to the pool.
[[noreturn]] void restart_worker(struct worker *worker);

// Set by the first pthread_create. From then on, other threads may run at any time.
extern bool has_posix_threads;
// Whether the program can call it. The linker defines this.
extern const bool creates_posix_threads;

#pragma GCC visibility pop
