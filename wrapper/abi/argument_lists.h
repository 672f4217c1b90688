// Macros over the arguments of a .def entry, each of which has expanded to `(fields...) name`. The name is optional.
#pragma once

// The build generates this, with APPLY_FROM_1 to APPLY_FROM_127.
#include "wrapper/abi/argument_loop.h"

// clang-format off
#define SPLIT_ARGUMENT(...) __VA_ARGS__,
#define APPLY_TO_LIST(apply, ...) apply(__VA_ARGS__)
#define APPLY_TO_FIELDS(apply, index, argument) APPLY_TO_LIST(apply, index, SPLIT_ARGUMENT argument, , , )
// Expands `apply(index, fields..., name, ...)` for each argument, counting from 1.
#define FOR_EACH_ARGUMENT(apply, ...) __VA_OPT__(APPLY_FROM_1(APPLY_TO_FIELDS, apply, __VA_ARGS__))
#define REMOVE_PARENTHESES(...) __VA_ARGS__
#define DROP_FIRST(first, ...) __VA_ARGS__
#define EXPAND_AND_DROP_FIRST(...) DROP_FIRST(__VA_ARGS__)
// An int becomes a long, so that a product of sizes cannot overflow.
#define WIDEN_TYPE(type) typeof(_Generic(type, int: 0L, default: (type)0))
// clang-format on
