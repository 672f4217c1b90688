// The time limit of --timeout.
#pragma once

#include <stdatomic.h>

// `*counter` is the number of contexts that time-slice the program's GPU. Their slices do not count toward the timeout.
void set_context_counter(const atomic_uint *counter);
// Starts a thread that terminates the run with EXIT_TIMEOUT after `seconds`.
void start_timeout(double seconds);
