// The stack on which a lane terminates the program. See plugins/parallel/exit_stacks.h.
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/core/stack.h"
#include "wrapper/runtime/devices/state.h"

enum { EXIT_STACK_BYTES = 1 << 20, MIN_FREE_BYTES = EXIT_STACK_BYTES / 4 };

// Only the first thread to call this returns. The lock is never released, so the others wait for the program to end.
[[gnu::visibility("hidden"), gnu::noinline, gnu::cold]] void switch_to_exit_stack(void) {
  static struct lock exit_lock;
  acquire_recursive_lock(&exit_lock);
  if (device_get_thread()->stack_pointer - device_get_thread()->stack_limit >= MIN_FREE_BYTES) return;
  char *bottom = heap_allocate_in_any_thread(EXIT_STACK_BYTES);
  if (bottom) stack_initialize(bottom, bottom + EXIT_STACK_BYTES);
}
