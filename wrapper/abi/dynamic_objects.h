// The table behind <dlfcn.h>. omp-gpu-resolve defines it for a program that uses those functions, field by field, so
// every field has 8 bytes.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The implementation of <dlfcn.h>, which omp-gpu-resolve links into the program, and the prefix of its other symbols.
#define LOADER_LIBRARY "loader.bc"
#define LOADER(name) __omp_loader_##name
#define LOADER_PREFIX "__omp_loader_"

enum { BUILD_ID_SIZE = 20, NO_PROVIDER = -1 };

struct object_symbol {
  const char *name; // Null if the symbol is not exported.
  void *address;    // Null for a function that the device library lacks.
  uint64_t size;
  uint64_t
      is_computed; // For an ifunc or a thread-local variable, `address` is a function that returns the address.
};

// A symbol that neither the startup objects nor a library's own dependencies define.
struct object_import {
  const char *name;
  int64_t provider; // The index of another library that defines it, or NO_PROVIDER.
  uint64_t is_function;
};

struct dynamic_object {
  const char *path, *soname; // As they were at link time. `soname` defaults to the file name.
  const unsigned char *build_id;
  const struct object_symbol *symbols;
  uint64_t symbol_count;
  const uint64_t *dependencies; // Indices of objects.
  uint64_t dependency_count;
  const struct object_import *imports;
  uint64_t import_count;
  uint64_t is_interposed; // A startup object preempts a definition that RTLD_DEEPBIND would select.
  // These are null for a startup object. `reset` restores the variables' initial values.
  void (*construct)(int argc, char **argv, char **envp), (*destruct)(void), (*reset)(void);
};

// The objects are the program, the libraries that are loaded at startup, the libraries that only dlopen loads, and
// last the C library.
struct dynamic_objects {
  const struct dynamic_object *objects;
  uint64_t count;
  const char *run_path; // The program's. May be null.
};

extern const struct dynamic_objects LOADER(objects);

// A library's dlsym, and its atexit and __cxa_atexit, pass its index to these.
void *LOADER(find_symbol)(void *handle, const char *name, size_t index);
int LOADER(add_exit_handler)(void (*function)(void *), void *argument, size_t index);
// A constructor and a destructor for a program with libraries that only dlopen loads.
void LOADER(initialize)(int argc, char **argv);
void LOADER(finalize)(void);
