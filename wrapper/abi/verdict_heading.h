// The wording of a verdict that has a detail, for remarks and profiles. This header is valid C and C++.
#pragma once

#include "wrapper/abi/loop_verdicts.h"

// The text that precedes a verdict's detail. A list of obstacles replaces the description of the first one.
static inline const char *get_verdict_heading(enum loop_verdict verdict, bool has_detail) {
  return has_detail && verdict < LOOP_INSIDE_PARALLEL && verdict != LOOP_ON_THREADS
             ? "not parallelized"
             : loop_verdict_strings[verdict].description;
}
