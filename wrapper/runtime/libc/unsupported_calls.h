#pragma once

#include "wrapper/abi/diagnostic_codes.h"

#include <errno.h>
#include <stdio.h>

// Prints why a call of `function_name` fails, sets errno to `error`, and evaluates to -1. `reason` is a format.
#define FAIL_UNSUPPORTED_CALL(error, function_name, reason, ...)                                             \
  (fprintf(stderr, "omp-gpu: " function_name                                                                 \
                   " fails: " reason UNSUPPORTED_CALL(function_name) "\n" __VA_OPT__(, ) __VA_ARGS__),       \
   errno = (error), -1)
