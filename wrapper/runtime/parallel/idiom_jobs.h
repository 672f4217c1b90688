// Runs the runtime's part of a loop idiom on lanes.
#pragma once

#include "wrapper/abi/runtime_functions.h"

#define FOR_EACH_LANE_ITERATION(index, count)                                                                \
  for (size_t index = get_first_iteration(); index < (count); index += get_iteration_stride())

// `function` must need no software stack. It runs on the caller if no lanes are available.
#define RUN_IDIOM_JOB(function, arguments, iteration_count, iteration_cost)                                  \
  do {                                                                                                       \
    alignas(16) typeof(arguments) aligned_arguments = (arguments), fallback_arguments;                       \
    if (run_parallel_loop((uint64_t *)&fallback_arguments, function, (const uint64_t *)&aligned_arguments,   \
                          sizeof(arguments), 0, iteration_count, iteration_cost))                            \
      function(&fallback_arguments);                                                                         \
  } while (false)
