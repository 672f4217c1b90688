// Defines the table of wrapper/abi/dynamic_objects.h, for a program that uses <dlfcn.h>.
#pragma once

#include "wrapper/common/shared_object.h"
#include "wrapper/resolver/resolver.h"

struct import {
  const char *name;
  int provider;
  bool is_function;
};

// One of the objects that are linked into the program.
struct linked_object {
  const struct shared_object *file;
  LLVMModuleRef module;
  GArray *dependencies; // Indices of objects.
  GArray *imports;      // Of struct import.
  GHashTable *exports;  // From the name of each definition that dlsym can find to that definition.
  bool is_deferred;     // Only dlopen loads it.
  bool is_interposed;
};

// What a program's calls can look up. The table has nothing else, because an entry keeps its symbol in the program.
struct loader_usage {
  GHashTable *names;   // The string literals that are passed to dlsym.
  GHashTable *strings; // Every string literal.
  bool uses_loader, uses_dlclose, uses_dladdr, has_computed_name, searches_c_library;
};

// Call these on each object's module before its symbols are bound.
void collect_loader_usage(struct loader_usage *usage, LLVMModuleRef module);
void adapt_to_loader(const struct loader_usage *usage, const struct linked_object *object, unsigned index);

// Call this once the symbols are bound, before the modules are linked.
void define_object_symbols(const struct loader_usage *usage, const struct linked_object *object,
                           unsigned index);

// Defines the table in `program`, the linked module, and links the functions of <dlfcn.h> that it uses.
void link_loader(const struct loader_usage *usage, LLVMModuleRef program, const struct linked_object *objects,
                 unsigned object_count);
