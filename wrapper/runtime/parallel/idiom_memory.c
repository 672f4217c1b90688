// The temporary buffers of loop idioms, and the memory that their speculative loads may read.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/launch.h"

uint64_t *allocate_idiom_buffer(size_t slot_count) {
  return heap_allocate_in_any_thread(slot_count * sizeof(uint64_t));
}

void free_idiom_buffer(uint64_t *buffer) { heap_free_in_any_thread(buffer); }

// The heap follows the main thread's stack, and never shrinks.
bool is_readable_range(uint64_t start, uint64_t end) {
  return (uint64_t)launch_parameters.stack_bottom <= start && start <= end &&
         end <= (uint64_t)launch_parameters.heap_end;
}
