// REQUIRES: host
// RUN: omp-gpu-cc -std=gnu23 -O0 %s -o %t && %t
// RUN: omp-gpu-cc -std=gnu23 -O2 %s -o %t && %t
// RUN: omp-gpu-cc -std=gnu23 -O2 -g -fomp-gpu-backtrace %s -o %t && %t
// A block has several warps of several threads, which barriers order and which can wait for each other. No portable
// program can observe a block, so this one calls the runtime's internal functions.
#include <assert.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#define INTERNAL(name) name(void) __asm__("__omp_gpu_" #name)
unsigned INTERNAL(device_get_thread_index), INTERNAL(device_get_block_index), INTERNAL(device_get_block_size),
    INTERNAL(device_get_warp_size);
void INTERNAL(device_sync_block), INTERNAL(device_yield_thread);
void device_futex_wait(const atomic_uint *address, unsigned value) __asm__("__omp_gpu_device_futex_wait");
void device_futex_wake(const atomic_uint *address) __asm__("__omp_gpu_device_futex_wake");
void *grid_acquire_local_warps(size_t lane_count,
                               size_t stack_bytes) __asm__("__omp_gpu_grid_acquire_local_warps");
void *grid_acquire_all_blocks(size_t stack_bytes) __asm__("__omp_gpu_grid_acquire_all_blocks");
void grid_run_job(void *grid, void (*function)(void *), size_t argument_bytes,
                  bool is_interruptible) __asm__("__omp_gpu_grid_run_job");

enum { MAX_BLOCKS = 64, MAX_BLOCK_THREADS = 64, ROUND_COUNT = 20, STACK_BYTES = 4096 };

static unsigned values[MAX_BLOCKS][MAX_BLOCK_THREADS];
static atomic_uint thread_count, turns[MAX_BLOCKS];

// Each thread reads the value that its neighbor wrote before the barrier, and keeps its own locals and errno.
static void rotate_values(void *) {
  unsigned index = device_get_thread_index(), next_index = (index + 1) % device_get_block_size();
  unsigned *block_values = values[device_get_block_index()];
  volatile unsigned local = index;
  errno = (int)index;
  for (unsigned round = 1; round <= ROUND_COUNT; round++) {
    block_values[index] = round * 100 + index;
    device_sync_block();
    if (block_values[next_index] != round * 100 + next_index) abort();
    device_sync_block();
  }
  if (local != index || errno != (int)index) abort();
  thread_count++;
}

// The last thread goes first, so every other one must let the rest of its block run.
static void run_in_reverse_order(void *) {
  atomic_uint *turn = &turns[device_get_block_index()];
  unsigned own_turn = device_get_block_size() - 1 - device_get_thread_index();
  while (*turn != own_turn) device_yield_thread();
  ++*turn;
  device_futex_wake(turn);
  for (unsigned value; (value = *turn) != device_get_block_size() + own_turn;) device_futex_wait(turn, value);
  ++*turn;
  device_futex_wake(turn);
}

static void record_thread(void *) { values[device_get_block_index()][device_get_thread_index()]++; }

// Runs a job on block 0 while the main thread has `depth` frames that are live across the barriers.
[[gnu::noinline]] static unsigned run_local_job(unsigned depth) {
  volatile unsigned local = depth;
  if (depth) return run_local_job(depth - 1) + local;
  grid_run_job(grid_acquire_local_warps(SIZE_MAX, STACK_BYTES), record_thread, 0, false);
  return 0;
}

int main(void) {
  assert(device_get_warp_size() > 1 && device_get_block_size() > device_get_warp_size());
  grid_run_job(grid_acquire_all_blocks(STACK_BYTES), rotate_values, 0, false);
  assert(thread_count >= 2 * device_get_block_size());
  grid_run_job(grid_acquire_all_blocks(STACK_BYTES), run_in_reverse_order, 0, false);

  assert(run_local_job(0) == 0 && run_local_job(10000) == 10000 * 10001 / 2);
  // The main thread's warp takes no part.
  for (unsigned index = 0; index < device_get_block_size(); index++)
    assert(values[0][index] == (index < device_get_warp_size() ? 0 : 2));
}
