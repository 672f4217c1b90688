#include "wrapper/runtime/threads/workers.h"

#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/core/memory.h"
#include "wrapper/runtime/core/stack.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/devices/thread_lifetime.h"

static struct worker *idle_workers;
static unsigned pool_lock, acquired_worker_count;

bool has_posix_threads;

[[noreturn, gnu::noinline]] static void run_worker_loop(struct worker *self) {
  for (;;) {
    uint32_t handled_count = self->handled_start_count++;
    BACKOFF_UNTIL(LOAD_RELAXED(self->start_count) != handled_count ||
                  (device_futex_wait(&self->start_count, handled_count), false));
    device_fence();
    stack_initialize(self->stack, self->stack + self->stack_size);
    initialize_warp();
    self->function(self->argument, self->rank);
  }
}

void run_worker(struct worker *workers, unsigned warp) {
  stack_initialize(nullptr, nullptr);
  run_worker_loop(&workers[warp]);
}

static void release_and_run_worker_loop(void *argument) {
  struct worker *worker = argument;
  stack_restore(worker->stack + worker->stack_size);
  release_worker(worker);
  run_worker_loop(worker);
}

void restart_worker(struct worker *worker) { stack_reset_and_call(release_and_run_worker_loop, worker); }

static void grow_worker_pool(void) {
  unsigned count = device_get_block_size() / device_get_warp_size();
  struct worker *workers = heap_allocate_aligned(count * sizeof *workers, alignof(struct worker));
  if (!workers) return;
  fill_memory(workers, 0, count * sizeof *workers);
  if (!grid_detach_worker_block(workers)) return heap_free(workers);
  while (count--) {
    workers[count].next_idle = idle_workers;
    idle_workers = &workers[count];
  }
}

struct worker *acquire_worker(void) {
  acquire_spin_lock(&pool_lock);
  if (!idle_workers) grow_worker_pool();
  struct worker *worker = idle_workers;
  if (worker) {
    idle_workers = worker->next_idle;
    if (++acquired_worker_count > peak_worker_count) STORE_RELAXED(peak_worker_count, acquired_worker_count);
  }
  release_spin_lock(&pool_lock);
  return worker;
}

void release_worker(struct worker *worker) {
  BACKOFF_UNTIL(try_acquire_spin_lock(&pool_lock));
  worker->next_idle = idle_workers;
  idle_workers = worker;
  acquired_worker_count--;
  release_spin_lock(&pool_lock);
}

bool reserve_worker_stack(struct worker *worker, size_t size) {
  if (size <= worker->stack_size) return true;
  heap_free(worker->stack);
  size = __builtin_align_up(size, 16);
  worker->stack = heap_allocate(size);
  worker->stack_size = worker->stack ? size : 0;
  return worker->stack;
}

void start_worker(struct worker *worker) {
  FETCH_ADD_RELAXED(worker->start_count, 1);
  device_futex_wake(&worker->start_count);
}
