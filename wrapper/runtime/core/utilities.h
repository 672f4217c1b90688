// Small definitions that C lacks.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef uint64_t aliased_uint64_t [[gnu::may_alias]];

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
