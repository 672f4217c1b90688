// The inputs and options of one link, grouped by the step that uses them.
#pragma once

#include "wrapper/commands/input_files.h"
#include "wrapper/common/paths.h"
#include "wrapper/common/subprocess.h"

struct link_plan {
  const struct invocation *invocation;
  struct build_record *record; // May be null.
  GPtrArray *link_arguments;   // For LLD, to resolve objects and archives into one module.
  GPtrArray *edit_arguments;   // For "omp-gpu-resolve edit", on that module.
  GPtrArray *export_arguments; // For LLD, to write the dynamic symbol table.
  GPtrArray *wrapped_symbols, *required_symbols;
  GPtrArray *shared_libraries;   // The paths of the shared libraries on the command line.
  GPtrArray *search_directories; // For their dependencies, from -rpath-link and -rpath.
  GPtrArray *input_files;        // For --dependency-file.
  bool forbids_undefined, allows_library_undefined;
};

static inline GPtrArray *create_tool_command(char *(*find_tool)(const char *name), const char *name) {
  g_autofree char *path = find_tool(name);
  return create_command(path);
}

static inline GPtrArray *create_resolver_command(const char *step) {
  GPtrArray *command = create_tool_command(get_library_path, "omp-gpu-resolve");
  append_arguments(command, step, nullptr);
  return command;
}

// symbol_wrapping.c
// Applies --wrap to a copy of an object or an archive. Returns the copy's path, or `path` if the file
// contains no wrapped symbol. The caller frees it.
char *wrap_input_file(const struct link_plan *plan, const char *path, enum file_format format);

// shared_libraries.c
// Whether the C library, or a shared library on the command line, defines `name`.
bool is_defined_by_library(const struct link_plan *plan, const char *name);
// False if the bitcode file `module` names no function of <dlfcn.h>.
bool may_use_loader(const char *module);
// Each returns the path of a temporary file, which the caller frees: a shared library that contains `module`,
// or a module that links `program` with every library that it loads.
char *create_shared_library(const struct link_plan *plan, const char *module);
char *load_shared_libraries(const struct link_plan *plan, const char *program);
