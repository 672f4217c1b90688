// Computes the sequences of linear pseudorandom number generators in parallel.
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

// x' = (multiplier * x + addend) mod (max_state + 1). The modulus is a power of two, or is below 2^32.
struct affine_map {
  uint64_t multiplier, addend, max_state;
};

// Stores `first_state` and its `count` - 1 successors, as doubles if `is_double`.
void fill_affine_states(uint64_t *states, size_t count, struct affine_map map, uint64_t first_state,
                        bool is_double);

// x[i] = x[i - FIBONACCI_DEGREE] + x[i - FIBONACCI_SEPARATION] mod 2^32, which is the default of random().
enum { FIBONACCI_DEGREE = 31, FIBONACCI_SEPARATION = 3 };
// Extends the first FIBONACCI_DEGREE values to `count`. Only one thread at a time may call it.
void extend_fibonacci_sequence(uint64_t *values, size_t count);

#pragma GCC visibility pop
