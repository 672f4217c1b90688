// Defines global variables, and merges several into one.
#pragma once

#include "plugins/support/pass_context.h"

// Adds a variable with the type of `initializer`.
Value define_global(struct pass_context *pass, const char *name, Value initializer, bool is_constant);
Value define_internal_global(struct pass_context *pass, const char *name, Value initializer,
                             bool is_constant);
// Lays `variables` out in one structure, each followed by at least `min_padding` bytes, and returns its
// initializer. Fills in `offsets`, and raises `*alignment` to the largest alignment of any variable.
Value compute_global_layout(struct pass_context *pass, const GPtrArray *variables, uint64_t min_padding,
                            uint64_t *offsets, unsigned *alignment);
// Replaces `variables` with offsets into one new internal variable, and returns that.
Value merge_globals(struct pass_context *pass, const GPtrArray *variables, uint64_t min_padding,
                    uint64_t *offsets, const char *name);
