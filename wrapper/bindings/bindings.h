// Precedes each table of this directory. The build defines LIBRARY_PATH.
#pragma once

#include "wrapper/abi/user_calls.h"

// omp-gpu-cc defines this for the library that it finds.
extern const char LIBRARY_PATH[];

// A program's own definition replaces a binding, as it would replace that of a shared library.
#define BINDING [[gnu::weak]]

// clang-format off
#define DEFINE_BINDING(module, result, name, ...) \
  DEFINE_STUB(BINDING, stub_##name, #name, LIBRARY_PATH, module, #name, result, __VA_ARGS__)
// These are like LIBRARY. The table's host_module, named `module`, serves the calls of the last two.
#define DIRECT(result, name, ...) DEFINE_BINDING(nullptr, RESULT_##result, name, __VA_ARGS__)
#define SERVED(result, name, ...) DEFINE_BINDING(&module, RESULT_##result, name, __VA_ARGS__)
// Defines a static `function`, for a definition of `name` that has more to do.
#define SERVED_AS(function, result, name, ...) \
  DEFINE_STUB(static, function, #function, LIBRARY_PATH, &module, #name, RESULT_##result, __VA_ARGS__)
// clang-format on
