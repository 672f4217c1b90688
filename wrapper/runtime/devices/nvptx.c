// NVIDIA GPUs from sm_70 on, which have independent thread scheduling.
#include "wrapper/runtime/devices/clock.h"
#include "wrapper/runtime/devices/costs.h"
#include "wrapper/runtime/devices/hardware_stack.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/memory_access.h"
#include "wrapper/runtime/devices/program_features.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/devices/thread_lifetime.h"

#define SHARED [[clang::address_space(3)]]
#define LOCAL [[clang::address_space(5)]]

typedef uint64_t uint64x2_t [[gnu::vector_size(16)]];

[[clang::loader_uninitialized]] static struct thread SHARED full_block_threads[GPU_FULL_BLOCK_THREADS];
[[clang::loader_uninitialized]] static struct thread SHARED small_block_threads[GPU_BLOCK_THREADS];
[[clang::loader_uninitialized]] static struct thread SHARED single_thread;
[[clang::loader_uninitialized]] static struct block SHARED block, instance_blocks[GPU_BLOCK_THREADS / 32];

struct thread *device_get_thread(void) {
  if (!has_parallel_code && !is_ensemble) return (struct thread *)&single_thread;
  return (struct thread *)&(uses_threads ? full_block_threads
                                         : small_block_threads)[device_get_thread_index()];
}
struct block *device_get_block(void) {
  return (struct block *)(is_ensemble ? &instance_blocks[device_get_thread_index() / 32] : &block);
}
unsigned device_get_thread_index(void) { return __nvvm_read_ptx_sreg_tid_x(); }
unsigned device_get_block_index(void) { return __nvvm_read_ptx_sreg_ctaid_x(); }
unsigned device_get_block_size(void) { return uses_threads ? GPU_FULL_BLOCK_THREADS : GPU_BLOCK_THREADS; }
unsigned device_get_warp_size(void) { return 32; }
bool device_has_serial_lanes(void) { return false; }
bool device_is_cpu(void) { return false; }
bool device_has_grid(void) { return true; }

uint64_t *device_get_reduction_buffer(void) {
  [[clang::loader_uninitialized]] static uint64_t SHARED
      buffer[GPU_FULL_BLOCK_THREADS / 32 * MAX_LANE_REDUCTION_VALUES];
  return (uint64_t *)buffer;
}

// In instructions of one thread. The job costs are those of starting a job and waiting for it. A
// multiprocessor runs CONCURRENT_WARPS warps at the speed of one.
enum {
  LOCAL_JOB_COST = 300,
  GRID_JOB_COST = 750,
  SHARED_JOB_COST = 1500,
  MEMORY_LATENCY = 100,
  CONCURRENT_WARPS = 8
};

bool device_gains_from_lanes(size_t iteration_count, size_t iteration_cost) {
  return iteration_count * iteration_cost >= LOCAL_JOB_COST + iteration_cost;
}

bool device_gains_from_blocks(size_t iteration_count, size_t iteration_cost) {
  size_t extra_warp_count = (iteration_count - 1) / 32;
  return extra_warp_count * iteration_cost / CONCURRENT_WARPS +
             iteration_count / device_get_block_size() * MEMORY_LATENCY >=
         GRID_JOB_COST;
}

size_t device_get_shared_job_cost(void) { return SHARED_JOB_COST; }
unsigned device_get_spare_block_count(void) { return 4; }
unsigned device_get_spin_count(void) { return 64; }
bool device_preempts_threads(void) { return false; }

// Unlike bar.sync, barrier.sync lets a warp's threads arrive separately. bar.warp.sync reconverges them
// first, since on an H100 a warp that passes the barrier diverged can fault in a later call.
void device_sync_block(void) { __asm__ volatile("bar.warp.sync 0xffffffff; barrier.sync 0;" ::: "memory"); }

void device_sync_warps(unsigned warp_count) {
  __asm__ volatile("bar.warp.sync 0xffffffff; barrier.sync 1, %0;" ::"r"(warp_count * 32) : "memory");
}

void device_sync_warp(void) { __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

uint64_t device_shuffle_down(uint64_t value, unsigned offset) {
  __asm__ volatile("{ .reg .b32 low, high; mov.b64 {low, high}, %0;"
                   "shfl.sync.down.b32 low, low, %1, 31, 0xffffffff;"
                   "shfl.sync.down.b32 high, high, %1, 31, 0xffffffff; mov.b64 %0, {low, high}; }"
                   : "+l"(value)
                   : "r"(offset));
  return value;
}

// A barrier waits for the whole warp of each thread, so a leader can use one only if the rest of its warp has
// exited, and cannot poll for signals in it. In a program with threads, one thread of the local warps
// therefore polls a flag, and the others wait for it at a barrier.
enum { POLLING_THREAD = 32 };

static void sync_local_warps(void) {
  __asm__ volatile("bar.warp.sync 0xffffffff; barrier.sync 2, %0;" ::"n"(GPU_FULL_BLOCK_THREADS - 32)
                   : "memory");
}

static void set_local_job_running(uint32_t is_running) {
  __asm__ volatile("st.release.cta.shared.u32 [%0], %1;" ::"l"((uint64_t)&block.is_local_job_running),
                   "r"(is_running)
                   : "memory");
}

static bool is_local_job_running(void) {
  uint32_t is_running;
  __asm__ volatile("ld.acquire.cta.shared.u32 %0, [%1];"
                   : "=r"(is_running)
                   : "l"((uint64_t)&block.is_local_job_running)
                   : "memory");
  return is_running;
}

void device_start_local_warps(void) { uses_threads ? set_local_job_running(true) : device_sync_block(); }

bool device_poll_local_warps(void) {
  if (uses_threads) return !is_local_job_running();
  device_sync_block();
  return true;
}

void device_wait_for_leader(void) {
  if (!uses_threads) return device_sync_block();
  if (device_get_thread_index() == POLLING_THREAD)
    while (!is_local_job_running()) continue;
  sync_local_warps();
}

void device_notify_leader(void) {
  if (!uses_threads) return device_sync_block();
  sync_local_warps();
  if (device_get_thread_index() == POLLING_THREAD) set_local_job_running(false);
}

void device_exit_thread(void) {
  __asm__ volatile("exit;" ::: "memory");
  __builtin_unreachable();
}

[[gnu::always_inline]] void device_detach_warp(struct worker *workers) {
  run_worker(workers, device_get_thread_index() / 32);
}

void device_yield_thread(void) { __asm__ volatile("nanosleep.u32 32;" ::: "memory"); }

void device_pause_thread(unsigned nanoseconds) {
  __asm__ volatile("nanosleep.u32 %0;" ::"r"(nanoseconds) : "memory");
}

// Each poll already has the latency of the interconnect.
void device_yield_cpu(void) {}

void device_futex_wait(const uint32_t *, uint32_t) { device_yield_thread(); }
void device_futex_wake(const uint32_t *) {}

void device_fence(void) { __asm__ volatile("fence.acq_rel.gpu;" ::: "memory"); }
void device_fence_system(void) { __asm__ volatile("fence.acq_rel.sys;" ::: "memory"); }

uint64_t device_fetch_add_release(uint64_t *address, uint64_t value) {
  __asm__ volatile("atom.release.gpu.add.u64 %0, [%1], %0;" : "+l"(value) : "l"(address) : "memory");
  return value;
}

void device_increment_release(uint32_t *address) {
  __asm__ volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(address) : "memory");
}

// A .b128 access is atomic, whereas a .v2.u64 one may be two.
void device_write_slot(struct channel_slot *slot, uint64_t payload, uint64_t header) {
  __asm__ volatile(
      "{ .reg .b128 cell; mov.b128 cell, {%1, %2}; st.volatile.global.b128 [%0], cell; }" ::"l"(slot),
      "l"(payload), "l"(header));
}

struct channel_slot device_read_slot(const struct channel_slot *slot) {
  struct channel_slot value;
  __asm__ volatile("{ .reg .b128 cell; ld.volatile.global.b128 cell, [%2]; mov.b128 {%0, %1}, cell; }"
                   : "=l"(value.payload), "=l"(value.header)
                   : "l"(slot));
  return value;
}

void device_prefetch(const void *address) { __asm__ volatile("prefetch.global.L1 [%0];" ::"l"(address)); }

// Unlike a load, an asynchronous copy has no destination register for which the thread would wait.
[[gnu::always_inline]] void device_prefetch_to_l1(const char *address, int64_t distance) {
  // CUDA maps device memory in multiples of 2 MiB.
  enum { PAGE_BYTES = 64 << 10 };
  [[clang::loader_uninitialized]] static uint32_t SHARED discarded[32];
  // Unlike a prefetch, the copy can fault.
  if (!has_async_copies || is_ensemble) return device_prefetch(address + distance);
  uint32_t low = (uint32_t)(uint64_t)address;
  uint64_t source = (uint64_t)address >> 32 << 32 |
                    ((low & -PAGE_BYTES) | ((low + (uint32_t)distance) & (PAGE_BYTES - sizeof *discarded)));
  __asm__ volatile(
      "cp.async.ca.shared.global [%0], [%1], 4;" ::"l"((uint64_t)&discarded[device_get_thread_index() % 32]),
      "l"(source));
}

uint64_t device_get_nanoseconds(void) {
  uint64_t now;
  __asm__ volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

uint64_t device_get_stack_pointer(void) {
  uint64_t pointer;
  __asm__ volatile("stacksave.u64 %0;" : "=l"(pointer));
  return pointer;
}

// `function` overwrites this frame, so the values that are live across the call must stay in registers.
[[gnu::always_inline]] void device_call_on_stack(uint64_t top, void (*function)(void *), void *argument,
                                                 void *spill_buffer) {
  uint64_t saved_pointer = device_get_stack_pointer(),
           bottom = __builtin_align_down(saved_pointer, sizeof(uint64x2_t));
  uint64x2_t LOCAL *frames = (uint64x2_t LOCAL *)bottom;
  unsigned vector_count = spill_buffer ? (unsigned)(top - bottom) / sizeof(uint64x2_t) : 0;
#pragma unroll 4
  for (unsigned i = 0; i < vector_count; i++) ((uint64x2_t *)spill_buffer)[i] = frames[i];
  __asm__ volatile("stackrestore.u64 %0;" ::"l"(top) : "memory");
  function(argument);
  __asm__ volatile("stackrestore.u64 %0;" ::"l"(saved_pointer) : "memory");
#pragma unroll 4
  for (unsigned i = 0; i < vector_count; i++) frames[i] = ((const uint64x2_t *)spill_buffer)[i];
}

[[gnu::always_inline]] void device_clear_stack(size_t size) {
  uint64_t top = __builtin_align_down(device_get_stack_pointer(), sizeof(uint64x2_t));
#pragma nounroll
  for (size_t offset = sizeof(uint64x2_t); offset <= size; offset += sizeof(uint64x2_t))
    *(volatile uint64x2_t LOCAL *)(top - offset) = (uint64x2_t){};
}

bool device_is_private(const void *address) {
  return __nvvm_isspacep_local(address) || __nvvm_isspacep_shared(address);
}

// libomptarget passes its launch environment before the target region's own arguments. Access checks would read
// an instance's variables before they exist.
[[clang::device_kernel]] void enter_region(void *, const struct launch *launch) __asm__(REGION_ENTRY);
[[clang::device_kernel, clang::disable_sanitizer_instrumentation]] void
enter_region(void *, const struct launch *launch) {
  run_thread(launch);
}
