// The layout of the temporary buffer of one recurrence of a loop idiom, in 64-bit slots: a prefix, one slot for each
// value and one for the value after the last, and scratch space.
#pragma once

enum {
  // A loop is strip-mined to at most this many iterations.
  MAX_STRIP_LENGTH = 1 << 20,
  IDIOM_PREFIX_SLOTS = 32,
  IDIOM_SCRATCH_SLOTS = 6 << 10,
  // The consecutive states from which predict_generator_states infers a generator's parameters.
  GENERATOR_SAMPLE_COUNT = 16,
};
