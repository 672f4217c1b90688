// The parts of symbol resolution that LLD does not apply to bitcode.
#pragma once

#include "wrapper/linker/support/module.h"
#include "wrapper/linker/support/symbols.h"
#include "wrapper/linker/support/workarounds.h"
#include "wrapper/linker/targets/target.h"

// Priorities below those that a program may use: shared libraries are initialized first, and then -init runs.
enum { LIBRARY_PRIORITY = 0, INIT_OPTION_PRIORITY = 1 };
#define CONSTRUCTOR_LIST "llvm.global_ctors"
#define DESTRUCTOR_LIST "llvm.global_dtors"

// symbols.c
// The functions, variables, aliases and ifuncs that other modules can refer to.
GPtrArray *list_global_symbols(LLVMModuleRef module);
// The function, variable, alias or ifunc `name`, or null.
Value find_any_symbol(LLVMModuleRef module, const char *name);
// The non-local symbol `name`, or null.
Value find_global_symbol(LLVMModuleRef module, const char *name);
bool is_definition(Value symbol);
// Gives `symbol` exactly `name`. A local symbol of that name is renamed.
void force_symbol_name(Value symbol, const char *name);
// The global symbol `name` in `prototype`'s module. If there is none, it is declared with `prototype`'s type.
Value get_or_declare_symbol(Value prototype, const char *name);
// Redirects references to `symbol`. Its aliases still name its own definition.
void redirect_references(Value symbol, Value target);
// Appends to an array with appending linkage, and returns the new array.
Value append_element(LLVMModuleRef module, const char *list_name, Value element);
// Appends to CONSTRUCTOR_LIST or DESTRUCTOR_LIST.
void append_to_list(LLVMModuleRef module, const char *list_name, Value function, unsigned priority);
// The name of a symbol that the resolver generates for the object at `index`, such as its "constructors". The caller
// frees it.
char *get_object_symbol_name(const char *role, unsigned index);
// Parses bitcode or IR. `name` is for messages.
LLVMModuleRef parse_module(LLVMContextRef context, const void *bytes, size_t size, const char *name);

// wrap.c
void wrap_symbols(LLVMModuleRef object, char *const *names);

// definitions.c
// `assignment` is the value of --defsym.
void define_symbol(LLVMModuleRef module, const char *assignment);
// Makes the runtime call the function `name` in place of main.
void replace_main(LLVMModuleRef module, const char *name);

// assembled_data.c
// Adds the data of an ELF object to `module`. Returns false, and changes nothing, if the object has instructions.
// `source_path` is for messages.
bool import_assembled_data(LLVMModuleRef module, const char *object_path, const char *source_path);

// stub.c
// Writes assembly that has the symbols of `module`, and includes the file `bitcode_path`.
void write_stub(LLVMModuleRef module, const char *bitcode_path, const char *assembly_path);

// exit_handlers.c
// Gives a library its own atexit, which defers handlers until END_INITIALIZATION, if defined, has been called.
void defer_exit_handlers(LLVMModuleRef library);
#define END_INITIALIZATION "omp_gpu.end_initialization"

// load.c
// The indices in these lists are decimal, and refer to the paths of load_libraries.
struct load_options {
  char **initialization_order; // The libraries that are loaded at startup. Only dlopen loads the others.
  char **dependencies;         // "INDEX:INDEX", an object and then a library that it needs.
  gboolean allows_undefined, exports_all;
};
// `paths` has the program's stub, its libraries in lookup order, and then those that only dlopen loads. Returns the one
// module.
LLVMModuleRef load_libraries(LLVMContextRef context, char *const *paths, const struct load_options *options);
