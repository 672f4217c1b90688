// Starting a thread's software stack and resetting its hardware stack. The functions that passes call are in
// runtime_functions.def.
#pragma once

#include "wrapper/abi/runtime_functions.h"

#pragma GCC visibility push(hidden)

// Makes [bottom, top) the calling thread's software stack.
void stack_initialize(char *bottom, char *top);

// Whether some software stacks grow on demand. The linker defines it.
extern const bool has_segmented_stacks;

// A part of such a stack. The first is in the thread's context, and the others are allocated from the heap.
struct stack_segment {
  struct stack_segment *next;
  char *top;
  char bottom[];
};

// Frees the segments after `first`.
void stack_free_segments(struct stack_segment *first);

// Discards all frames of the hardware stack, and calls `function`, which must not return.
[[noreturn]] void stack_reset_and_call(void (*function)(void *), void *argument);

#pragma GCC visibility pop
