// The launcher's threads.
#pragma once

#include <stddef.h>

// Starts a detached thread that blocks all signals except faults.
void start_thread(void (*function)(void *), void *argument);
// The same, with a stack of at least `stack_bytes`.
void start_thread_with_stack(void (*function)(void *), void *argument, size_t stack_bytes);

// Whether the calling thread runs the program's code, as on the host device, so that a crash is a fault of the program.
bool is_program_thread(void);
void set_program_thread(bool is_program);
