// Which of a linked module's functions the main thread may run outside a parallel region.
#pragma once

#include "plugins/support/ir.h"
#include "plugins/support/pass_attributes.h"

// Whether only the runtime calls `function`, for a parallel loop or an OpenMP construct. The names of the functions
// that Clang generates for OpenMP contain ".omp", which a C identifier cannot.
static inline bool is_job_function(Value function) {
  return has_string_attribute(function, JOB_ATTRIBUTE) ||
         (strstr(get_name(function), ".omp") && is_address_taken(function));
}

static inline bool is_sequential_program_function(Value function) {
  return has_string_attribute(function, PROGRAM_ATTRIBUTE) && !is_job_function(function);
}
