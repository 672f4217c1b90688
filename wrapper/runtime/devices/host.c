// libomptarget's host device. Each block runs on one CPU thread of the launcher, and its threads are fibers,
// which switch at barriers and in waits. Worker warps, whose code may spin without calling the runtime, get a
// CPU thread each.
//
// As on a GPU, the hardware stacks of a block's threads have the same addresses: a switch copies the live
// frames.
#include "wrapper/abi/host_device.h"
#include "wrapper/abi/yield.h"
#include "wrapper/runtime/devices/clock.h"
#include "wrapper/runtime/devices/costs.h"
#include "wrapper/runtime/devices/cpu_memory_access.h"
#include "wrapper/runtime/devices/hardware_stack.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/memory_access.h"
#include "wrapper/runtime/devices/program_features.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/devices/thread_lifetime.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

// Access checks would read an instance's variables before they exist.
#pragma clang attribute push([[clang::disable_sanitizer_instrumentation]], apply_to = function)

enum { BLOCK_THREADS = HOST_BLOCK_WARPS * HOST_WARP_THREADS };
// A GPU's limit on the hardware stack of a thread.
enum { MAX_SAVED_FRAME_BYTES = 512 << 10 };

enum fiber_state { FIBER_READY, FIBER_POLLING, FIBER_SLEEPING, FIBER_AT_BARRIER, FIBER_EXITED };

// Each warp has its own barrier, from FIRST_WARP_BARRIER on.
enum barrier { BLOCK_BARRIER, WARPS_BARRIER, LEADER_BARRIER, FIRST_WARP_BARRIER };

struct fiber {
  struct thread thread;
  enum fiber_state state;
  unsigned pause_nanoseconds;    // If FIBER_POLLING.
  const uint32_t *sleep_address; // If FIBER_SLEEPING, and the value that it held.
  uint32_t sleep_value;
  enum barrier barrier; // If FIBER_AT_BARRIER.
  uint64_t shuffled_value;
  size_t frame_bytes; // Zero until the fiber is first suspended.
};

// On the CPU thread's stack, above the scheduler's frames. Only the pages that are used become resident.
struct fiber_storage {
  alignas(16) char frames[BLOCK_THREADS][MAX_SAVED_FRAME_BYTES];
  struct fiber fibers[BLOCK_THREADS];
  struct block block;
  uint64_t reduction_buffer[HOST_BLOCK_WARPS * MAX_LANE_REDUCTION_VALUES];
};

// Static TLS is scarce, and each image that a warm context loads takes more.
static thread_local struct {
  struct thread thread; // The running fiber's, so that its address is a constant.
  unsigned block_index, thread_index;
  const struct launch *launch;
  struct worker *workers; // Null until the block's warps are detached.
  bool is_worker_warp;
  struct fiber_storage *storage;
  uint64_t scheduler_stack_pointer, sleep_until;
  struct timespec now;
} cpu_thread [[gnu::tls_model("initial-exec")]];

struct thread *device_get_thread(void) { return &cpu_thread.thread; }
struct block *device_get_block(void) { return &cpu_thread.storage->block; }
uint64_t *device_get_reduction_buffer(void) { return cpu_thread.storage->reduction_buffer; }
unsigned device_get_thread_index(void) { return cpu_thread.thread_index; }
unsigned device_get_block_index(void) { return cpu_thread.block_index; }
unsigned device_get_block_size(void) { return BLOCK_THREADS; }
unsigned device_get_warp_size(void) { return HOST_WARP_THREADS; }
bool device_has_serial_lanes(void) { return true; }
bool device_is_cpu(void) { return true; }
bool device_has_grid(void) { return true; }

// The local warps gain no speed on a CPU, but cost little from MIN_LANE_WORK on, and tests without a GPU then
// cover them.
enum { MIN_LANE_WORK = 2000, MIN_BLOCK_WORK = 200000, SHARED_JOB_COST = 10000 };

bool device_gains_from_lanes(size_t iteration_count, size_t iteration_cost) {
  return iteration_count > 1 && iteration_count * iteration_cost >= MIN_LANE_WORK;
}
bool device_gains_from_blocks(size_t iteration_count, size_t iteration_cost) {
  return iteration_count * iteration_cost >= MIN_BLOCK_WORK;
}
size_t device_get_shared_job_cost(void) { return SHARED_JOB_COST; }
unsigned device_get_spare_block_count(void) { return 0; }
unsigned device_get_spin_count(void) { return 16; }
bool device_preempts_threads(void) { return true; }

#define PUSH_CALLEE_SAVED "push %%rbx; push %%rbp; push %%r12; push %%r13; push %%r14; push %%r15;"
#define POP_CALLEE_SAVED "pop %%r15; pop %%r14; pop %%r13; pop %%r12; pop %%rbp; pop %%rbx;"

// Copies the running fiber's frames to `frames`, and returns from switch_to_fiber. Traps if they do not fit.
[[gnu::naked, gnu::noinline]] static void switch_to_scheduler(char *frames, size_t *frame_bytes,
                                                              uint64_t scheduler_stack_pointer) {
  __asm__(PUSH_CALLEE_SAVED "mov %%rdx, %%rcx; sub %%rsp, %%rcx; cmp %0, %%rcx; jbe 1f; ud2;"
                            "1: mov %%rcx, (%%rsi); mov %%rsp, %%rsi; rep movsb;"
                            "mov %%rdx, %%rsp;" POP_CALLEE_SAVED "ret" ::"i"(MAX_SAVED_FRAME_BYTES));
}

static struct fiber *get_running_fiber(void) { return &cpu_thread.storage->fibers[cpu_thread.thread_index]; }

[[gnu::noinline]] static void suspend_fiber(enum fiber_state state) {
  get_running_fiber()->state = state;
  switch_to_scheduler(cpu_thread.storage->frames[cpu_thread.thread_index], &get_running_fiber()->frame_bytes,
                      cpu_thread.scheduler_stack_pointer);
}

// Makes the fibers at `barrier` runnable if there are `thread_count` of them.
static void try_release_barrier(enum barrier barrier, unsigned thread_count) {
  struct fiber *fibers = cpu_thread.storage->fibers;
  for (unsigned index = 0; index < BLOCK_THREADS; index++)
    thread_count -= fibers[index].state == FIBER_AT_BARRIER && fibers[index].barrier == barrier;
  for (unsigned index = 0; !thread_count && index < BLOCK_THREADS; index++)
    if (fibers[index].state == FIBER_AT_BARRIER && fibers[index].barrier == barrier)
      fibers[index].state = FIBER_READY;
}

[[gnu::noinline]] static void wait_at_barrier(enum barrier barrier, unsigned thread_count) {
  struct fiber *fiber = get_running_fiber();
  fiber->state = FIBER_AT_BARRIER;
  fiber->barrier = barrier;
  try_release_barrier(barrier, thread_count);
  if (fiber->state == FIBER_AT_BARRIER) suspend_fiber(FIBER_AT_BARRIER);
}

static unsigned count_live_fibers(void) {
  unsigned count = 0;
  for (unsigned index = 0; index < BLOCK_THREADS; index++)
    count += cpu_thread.storage->fibers[index].state != FIBER_EXITED;
  return count;
}

void device_sync_block(void) { wait_at_barrier(BLOCK_BARRIER, count_live_fibers()); }
void device_sync_warps(unsigned warp_count) {
  wait_at_barrier(WARPS_BARRIER, warp_count * HOST_WARP_THREADS);
}
void device_sync_warp(void) { wait_at_barrier(FIRST_WARP_BARRIER + get_warp_index(), HOST_WARP_THREADS); }

uint64_t device_shuffle_down(uint64_t value, unsigned offset) {
  get_running_fiber()->shuffled_value = value;
  device_sync_warp();
  if (get_lane_index() + offset < HOST_WARP_THREADS) value = get_running_fiber()[offset].shuffled_value;
  device_sync_warp();
  return value;
}

static void sync_with_leader(void) { wait_at_barrier(LEADER_BARRIER, BLOCK_THREADS - HOST_WARP_THREADS + 1); }

void device_start_local_warps(void) { sync_with_leader(); }
void device_wait_for_leader(void) { sync_with_leader(); }
void device_notify_leader(void) { sync_with_leader(); }

bool device_poll_local_warps(void) {
  sync_with_leader();
  return true;
}

void device_exit_thread(void) {
  get_running_fiber()->state = FIBER_EXITED;
  __asm__ volatile("mov %0, %%rsp;" POP_CALLEE_SAVED "ret" ::"r"(cpu_thread.scheduler_stack_pointer)
                   : "memory");
  __builtin_unreachable();
}

// The launcher starts the CPU threads when enter_region returns `workers`.
void device_detach_warp(struct worker *workers) {
  cpu_thread.workers = workers;
  device_exit_thread();
}

void device_pause_thread(unsigned nanoseconds) {
  get_running_fiber()->pause_nanoseconds = nanoseconds;
  suspend_fiber(FIBER_POLLING);
}

void device_yield_thread(void) { device_pause_thread(0); }

// No other fiber of the block can end this wait, and the caller may hold a lock that they need.
void device_yield_cpu(void) { yield_processor(&cpu_thread.sleep_until); }

void device_futex_wait(const uint32_t *address, uint32_t value) {
  get_running_fiber()->sleep_address = address;
  get_running_fiber()->sleep_value = value;
  suspend_fiber(FIBER_SLEEPING);
}

void device_futex_wake(const uint32_t *address) {
  make_system_call(SYS_futex, (uint64_t)address, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void device_fence(void) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void device_fence_system(void) { __asm__ volatile("" ::: "memory"); }

uint64_t device_fetch_add_release(uint64_t *address, uint64_t value) {
  return __atomic_fetch_add(address, value, __ATOMIC_RELEASE);
}

void device_increment_release(uint32_t *address) { __atomic_fetch_add(address, 1, __ATOMIC_RELEASE); }

// A real load, as on a GPU, so that tests without one detect an invalid `address`.
void device_prefetch_to_l1(const char *address, int64_t distance) {
  enum { PAGE_BYTES = 4096 };
  (void)((const volatile char *)__builtin_align_down(
      address, PAGE_BYTES))[((uint64_t)address + distance) % PAGE_BYTES];
}

uint64_t device_get_nanoseconds(void) {
  make_system_call(SYS_clock_gettime, CLOCK_MONOTONIC, (uint64_t)&cpu_thread.now, 0);
  return cpu_thread.now.tv_sec * 1000000000ul + cpu_thread.now.tv_nsec;
}

uint64_t device_get_stack_pointer(void) {
  uint64_t pointer;
  __asm__ volatile("mov %%rsp, %0" : "=r"(pointer));
  return pointer;
}

// In assembly, since a compiler would keep values in the frame that `function` overwrites.
[[gnu::naked, gnu::noinline]] void device_call_on_stack(uint64_t top, void (*function)(void *),
                                                        void *argument, void *spill_buffer) {
  __asm__("push %rbx; push %r12; push %r13;"
          "mov %rsp, %rbx; mov %rcx, %r12; mov %rdi, %r8; mov %rsi, %rax; mov %rdi, %r13; sub %rsp, %r13;"
          "test %r12, %r12; jz 1f; mov %r12, %rdi; mov %rbx, %rsi; mov %r13, %rcx; rep movsb;"
          "1: mov %r8, %rsp; mov %rdx, %rdi; call *%rax;"
          "mov %rbx, %rsp; mov %rbx, %rdi; mov %r12, %rsi; mov %r13, %rcx; rep movsb;"
          "pop %r13; pop %r12; pop %rbx; ret");
}

[[gnu::always_inline]] void device_clear_stack(size_t size) {
  // Starts below the caller's red zone of 128 bytes.
  __asm__ volatile("lea -128(%%rsp), %%rdi; sub %%rcx, %%rdi; rep stosb"
                   : "+c"(size)
                   : "a"(0)
                   : "rdi", "memory");
}

bool device_is_private(const void *address) {
  return (uint64_t)address - (uint64_t)&cpu_thread < sizeof cpu_thread ||
         ((uint64_t)address < (uint64_t)(cpu_thread.storage + 1) &&
          (uint64_t)address + 4096 > device_get_stack_pointer());
}

static void start_fiber(void) {
  if (!uses_threads || !cpu_thread.is_worker_warp) run_thread(cpu_thread.launch);
  *device_get_block() =
      (struct block){.hardware_stack_top = __builtin_align_down(device_get_stack_pointer(), 16),
                     .block_count = cpu_thread.launch->block_count,
                     .has_concurrent_threads = true};
  device_clear_stack(cpu_thread.launch->stale_stack_bytes);
  run_worker(cpu_thread.workers, cpu_thread.thread_index / HOST_WARP_THREADS);
}

// Returns when the fiber is suspended or exits. With no frames to restore, it starts in start_fiber.
[[gnu::naked, gnu::noinline]] static void switch_to_fiber(const char *frames, size_t frame_bytes,
                                                          uint64_t *scheduler_stack_pointer) {
  __asm__(PUSH_CALLEE_SAVED "mov %%rsp, (%%rdx); test %%rsi, %%rsi; jnz 1f; push %%rax; call %P0;"
                            "1: mov %%rsi, %%rcx; sub %%rsi, %%rsp; mov %%rdi, %%rsi; mov %%rsp, %%rdi;"
                            "rep movsb;" POP_CALLEE_SAVED "ret" ::"X"(start_fiber));
}

// The only caller of switch_to_fiber, so that every fiber's frames have the same addresses each time.
[[gnu::noinline]] static void resume_fiber(unsigned thread_index) {
  struct fiber *fiber = &cpu_thread.storage->fibers[thread_index];
  cpu_thread.thread_index = thread_index;
  cpu_thread.thread = fiber->thread;
  switch_to_fiber(cpu_thread.storage->frames[thread_index], fiber->frame_bytes,
                  &cpu_thread.scheduler_stack_pointer);
  fiber->thread = cpu_thread.thread;
}

static bool is_runnable(const struct fiber *fiber) { return fiber->state < FIBER_AT_BARRIER; }

// Blocks the CPU thread for as long as all of the runnable `fibers` can wait.
static void wait_for_fibers(const struct fiber *fibers) {
  static const struct timespec sleep_time = {.tv_nsec = 20000};
  const struct fiber *first = nullptr;
  bool can_wait_on_futex = true, can_sleep = true;
  for (const struct fiber *fiber = fibers; fiber < fibers + BLOCK_THREADS; fiber++) {
    if (fiber->state == FIBER_READY) return;
    if (!is_runnable(fiber)) continue;
    if (!first) first = fiber;
    can_wait_on_futex &= fiber->state == FIBER_SLEEPING && fiber->sleep_address == first->sleep_address &&
                         fiber->sleep_value == first->sleep_value;
    can_sleep &= fiber->state == FIBER_POLLING && fiber->pause_nanoseconds >= sleep_time.tv_nsec;
  }
  if (first && can_wait_on_futex)
    make_system_call(SYS_futex, (uint64_t)first->sleep_address, FUTEX_WAIT_PRIVATE, first->sleep_value);
  else if (can_sleep)
    make_system_call(SYS_nanosleep, (uint64_t)&sleep_time, 0, 0);
  else
    yield_processor(&cpu_thread.sleep_until);
}

// Runs the fibers in turn until all have exited. As on a GPU, a barrier does not wait for a thread that has
// exited.
static void schedule_fibers(struct fiber *fibers) {
  while (count_live_fibers()) {
    for (unsigned index = 0; index < BLOCK_THREADS; index++)
      if (is_runnable(&fibers[index])) resume_fiber(index);
    try_release_barrier(BLOCK_BARRIER, count_live_fibers());
    if (count_live_fibers()) wait_for_fibers(fibers);
  }
}

static struct worker *run_block(uint64_t block_index, const struct launch *launch, struct worker *workers,
                                unsigned warp_index, struct fiber_storage *storage) {
  // For block 0, libomptarget passes its launch environment, which is null or an address, and no `workers`.
  if (!block_index || block_index >= MAX_HOST_BLOCKS) {
    block_index = 0;
    workers = nullptr;
  }
  cpu_thread.block_index = block_index;
  cpu_thread.launch = launch;
  cpu_thread.storage = storage;
  cpu_thread.workers = workers;
  cpu_thread.is_worker_warp = workers;
  for (unsigned index = 0; index < BLOCK_THREADS; index++) {
    bool is_started = !workers || index == warp_index * HOST_WARP_THREADS;
    storage->fibers[index] = (struct fiber){.state = is_started ? FIBER_READY : FIBER_EXITED};
  }
  // The server, which created this thread, may be in the program's rounding mode. A GPU rounds to nearest.
  static const unsigned default_mxcsr = 0x1f80;
  __asm__ volatile("ldmxcsr %0" ::"m"(default_mxcsr));
  schedule_fibers(storage->fibers);
  return cpu_thread.workers;
}

// A host_region_entry. It is in assembly because the passes would move a local of this size to the software
// stack.
[[gnu::naked]] void enter_region(void) __asm__(REGION_ENTRY);
[[gnu::naked]] void enter_region(void) {
  __asm__("sub %1, %%rsp; mov %%rsp, %%r8; call %P0; add %1, %%rsp; ret" ::"X"(run_block),
          "i"(sizeof(struct fiber_storage) + sizeof(uint64_t)));
}

#pragma clang attribute pop
