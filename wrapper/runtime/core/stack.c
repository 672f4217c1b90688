// A GPU reserves a hardware stack for every thread that can be resident, so that stack is small. It holds
// only return addresses, register spills and locals whose address does not escape. When a recursion fills it,
// its frames are spilled to the software stack, and the recursion continues from its top.
#include "wrapper/runtime/core/stack.h"

#include "wrapper/runtime/core/address_sanitizer.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/continuations.h"
#include "wrapper/runtime/core/faults.h"
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/thread_context.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/hardware_stack.h"
#include "wrapper/runtime/devices/state.h"

#include <signal.h>

// Spilling is slow, and a loop whose calls cross the limit would spill in every iteration. So each crossing
// picks a new random limit, which stays longest at a depth that the program seldom crosses. Any one frame
// fits in half of `capacity`.
static void randomize_hardware_limit(void) {
  static uint32_t last_seed;
  uint32_t seed = LOAD_RELAXED(last_seed) * 1664525 + 1013904223;
  STORE_RELAXED(last_seed, seed);
  uint32_t capacity = launch_parameters.recursion_stack_bytes;
  device_get_thread()->hardware_stack_limit =
      device_get_block()->hardware_stack_top - capacity + (seed >> 16) * (capacity / 2) / 65536;
}

void stack_initialize(char *bottom, char *top) {
  device_get_thread()->stack_pointer = top;
  device_get_thread()->stack_limit = bottom;
  device_get_thread()->hardware_stack_limit =
      device_get_block()->hardware_stack_top - launch_parameters.recursion_stack_bytes;
}

[[noreturn, gnu::noinline, gnu::cold]] static void report_overflow(void) {
  raise_uncatchable_fault(SIGSEGV, "stack overflow; --stack increases the stack size");
}

[[gnu::always_inline]] void *stack_save(void) { return device_get_thread()->stack_pointer; }

static bool has_capacity(ptrdiff_t capacity, size_t size, size_t alignment) {
  return size <= PTRDIFF_MAX / 2 && (ptrdiff_t)(size + (alignment > 16 ? alignment : 0)) <= capacity;
}

// Moves the stack pointer to a segment in which the allocation fits. stack_restore does not know the segment that
// it returns to, so outside the first one, stack_limit is a value that makes every allocation call this.
[[gnu::noinline, gnu::cold]] static void select_stack_segment(size_t size, size_t alignment) {
  enum { GROWTH_FACTOR = 4 };
  struct thread *thread = device_get_thread();
  struct stack_segment *first = thread->context ? thread->context->stack_segments : nullptr, *segment = first;
  if (!first) report_overflow();
  while (thread->stack_pointer < segment->bottom || thread->stack_pointer > segment->top)
    segment = segment->next;
  while (!has_capacity(thread->stack_pointer - segment->bottom, size, alignment)) {
    if (!segment->next) {
      size_t previous_bytes = segment->top - (char *)segment;
      if (previous_bytes >= launch_parameters.thread_stack_bytes) report_overflow();
      size_t bytes = __builtin_align_up(
          min_size(GROWTH_FACTOR * previous_bytes, launch_parameters.thread_stack_bytes), 16);
      if (!(segment->next = heap_allocate(bytes))) report_overflow();
      *segment->next = (struct stack_segment){.top = (char *)segment->next + bytes};
    }
    segment = segment->next;
    thread->stack_pointer = segment->top;
  }
  thread->stack_limit = segment == first ? first->bottom : (char *)(PTRDIFF_MAX / 2);
}

void stack_free_segments(struct stack_segment *first) {
  for (struct stack_segment *segment = first->next, *next; segment; segment = next) {
    next = segment->next;
    heap_free(segment);
  }
}

[[gnu::always_inline]] void *stack_allocate(size_t size, size_t alignment) {
  struct thread *thread = device_get_thread();
  if (!has_capacity(thread->stack_pointer - thread->stack_limit, size, alignment)) {
    if (!has_segmented_stacks) report_overflow();
    select_stack_segment(size, alignment);
  }
  return thread->stack_pointer =
             __builtin_align_down(thread->stack_pointer - size, alignment > 16 ? alignment : 16);
}

[[gnu::always_inline]] void stack_restore(void *saved_pointer) {
  if (checks_addresses)
    set_shadow(device_get_thread()->stack_pointer, (char *)saved_pointer - device_get_thread()->stack_pointer,
               0);
  device_get_thread()->stack_pointer = saved_pointer;
}

[[gnu::always_inline]] bool stack_is_exhausted(void) {
  return __builtin_expect(
      (int32_t)((uint32_t)device_get_stack_pointer() - device_get_thread()->hardware_stack_limit) < 0, false);
}

[[gnu::noinline, clang::disable_sanitizer_instrumentation]] void
stack_spill_and_call(void (*function)(void *), void *argument) {
  uint64_t top = device_get_block()->hardware_stack_top;
  // No pass can make this function resumable, so it saves and restores its own record.
  struct spill {
    void *saved_pointer, *frames;
  } spill = has_continuations && continuation_is_resuming() ? *(struct spill *)continuation_pop(sizeof spill)
                                                            : (struct spill){stack_save()};
  if (!spill.frames) spill.frames = stack_allocate(top - device_get_stack_pointer() + STACK_SPILL_MARGIN, 16);
  randomize_hardware_limit();
  device_call_on_stack(top, function, argument, spill.frames);
  if (has_continuations && continuation_is_suspending())
    *(struct spill *)allocate_record(sizeof spill) = spill;
  else
    stack_restore(spill.saved_pointer);
  randomize_hardware_limit();
}

[[gnu::noinline]] void stack_reset_and_call(void (*function)(void *), void *argument) {
  device_call_on_stack(device_get_block()->hardware_stack_top, function, argument, nullptr);
  __builtin_unreachable();
}
