// Compiles and links an invocation.
#pragma once

#include "wrapper/commands/build_record.h"
#include "wrapper/commands/invocation.h"
#include "wrapper/commands/target.h"

// A Clang command with omp-gpu's default flags and the user's flags, but no input or output file.
GPtrArray *create_compiler_command(const struct invocation *invocation);
void add_source(GPtrArray *command, const struct input *source);
// Converts the assembly of an object that Clang has compiled, and instruments it.
void finish_object(const struct invocation *invocation, const struct input *source, const char *object_path);

// Writes the executable, shared library or relocatable object `output`. An error is fatal. `record` may be null.
void build_output(const struct invocation *invocation, const struct target *target, const char *output,
                  struct build_record *record);
