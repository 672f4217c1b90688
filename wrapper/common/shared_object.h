// The output of -shared: an ELF shared object whose symbols are stubs, with the library's bitcode in a
// section. Its dynamic tables are valid, so LLD, readelf and nm treat it as they would the native library.
#pragma once

#include <glib.h>

#define BITCODE_SECTION ".omp_gpu.bitcode"
// The stub refers to this undefined variable, so that the host's dynamic loader rejects the library.
#define NATIVE_LOAD_GUARD "__omp_gpu_library_cannot_be_loaded_by_a_native_program"

struct dynamic_symbol {
  const char *name, *version; // `version` is null if there is none.
  bool is_defined, is_weak;
  bool is_preemptible; // The object's own references bind to the first definition in the lookup scope.
};

// Its strings point into `contents`.
struct shared_object {
  char *path;
  GBytes *contents, *bitcode;
  const char *soname, *run_path; // Either may be null.
  GPtrArray *needed_names;
  struct dynamic_symbol *symbols;
  unsigned symbol_count;
  GHashTable *symbols_by_name;
};

// Whether an ELF file has BITCODE_SECTION.
bool is_shared_object(GBytes *contents);
// Fails if the file is malformed.
struct shared_object *read_shared_object(const char *path);
// Reads the dynamic tables of any ELF file, which may have none.
struct shared_object *read_native_object(const char *path);
void free_shared_object(struct shared_object *object);
bool defines_symbol(const struct shared_object *object, const char *name);

// The first object of `scope` that exports `name` with `version` or with none. A null `version` matches any.
struct shared_object *find_exporter(const GPtrArray *scope, const char *name, const char *version);

// Whether a native link would find `name` in the C library, the compiler's runtimes or the start files.
bool is_system_symbol(const char *name);
