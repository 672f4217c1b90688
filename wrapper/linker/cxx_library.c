#include "wrapper/linker/cxx_library.h"

#include "plugins/support/cxx_attributes.h"
#include "wrapper/abi/cxx_runtime.h"
#include "wrapper/common/build_stages.h"
#include "wrapper/common/paths.h"
#include "wrapper/linker/support/module.h"
#include "wrapper/linker/support/symbols.h"
#include "wrapper/linker/support/workarounds.h"

#include <llvm-c/Comdat.h>

static bool is_mangled(Value symbol) { return g_str_has_prefix(get_name(symbol), "_Z"); }

// Clang also mangles the static C functions of <tgmath.h>, so a local symbol does not count.
static bool contains_cxx(LLVMModuleRef program) {
  FOR_EACH_ITEM (symbol, list_symbols(program)) {
    const char *name = get_name(symbol);
    if ((is_mangled(symbol) && !has_local_linkage(symbol)) || g_str_has_prefix(name, "__cxa_") ||
        g_str_has_prefix(name, "__gxx_"))
      return true;
  }
  return false;
}

// Includes the aliases, which Clang emits for constructors and destructors.
static GPtrArray *list_exported_definitions(LLVMModuleRef module) {
  GPtrArray *definitions = g_ptr_array_new();
  g_autoptr(GPtrArray) symbols = list_symbols(module);
  FOR_EACH_LINKED(Value, alias, LLVMGetFirstGlobalAlias(module), LLVMGetNextGlobalAlias)
  g_ptr_array_add(symbols, alias);
  FOR_EACH_ITEM (symbol, g_ptr_array_ref(symbols))
    if (!LLVMIsDeclaration(symbol) && !has_local_linkage(symbol) &&
        LLVMGetLinkage(symbol) != LLVMAvailableExternallyLinkage)
      g_ptr_array_add(definitions, symbol);
  return definitions;
}

static void set_linkage(Value symbol, LLVMLinkage linkage) {
  if (!LLVMIsAGlobalAlias(symbol)) LLVMSetComdat(symbol, nullptr);
  LLVMSetLinkage(symbol, linkage);
}

// LLVM links a linkonce definition only if `program` declares its name.
static void request_symbol(LLVMModuleRef program, LLVMModuleRef library, const char *name) {
  Value definition = find_symbol(library, name);
  if (!definition) return;
  Type type = LLVMGlobalGetValueType(definition);
  if (LLVMIsAFunction(definition))
    LLVMAddFunction(program, name, type);
  else
    LLVMAddGlobal(program, type, name);
}

// The library has the same members of its `extern template` classes, and its own copies of what they call.
static void drop_external_templates(LLVMModuleRef program) {
  FOR_EACH_ITEM (function, list_definitions(program)) {
    if (LLVMGetLinkage(function) != LLVMAvailableExternallyLinkage || !is_mangled(function)) continue;
    g_autofree char *name = g_strdup(get_name(function));
    Value declaration = LLVMAddFunction(program, "", LLVMGlobalGetValueType(function));
    LLVMReplaceAllUsesWith(function, declaration);
    LLVMDeleteFunction(function);
    set_name(declaration, name);
  }
}

// Returns the names of the library's definitions that `program` does not override.
static GHashTable *link_cxx_library(LLVMModuleRef program) {
  g_autofree char *path = get_library_path("library-cxx.bc");
  LLVMModuleRef library = load_module(path, true);
  GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  FOR_EACH_ITEM (symbol, list_exported_definitions(library)) {
    set_linkage(symbol, LLVMLinkOnceODRLinkage);
    if (!is_mangled(symbol)) g_hash_table_add(names, g_strdup(get_name(symbol)));
  }
  FOR_EACH_ITEM (function, list_definitions(library)) {
    add_string_attribute(function, TYPED_CXX_ATTRIBUTE);
    add_string_attribute(function, CXX_LIBRARY_ATTRIBUTE);
    add_attribute(function, LLVMAttributeFunctionIndex, "optsize");
  }
  FOR_EACH_GLOBAL (variable, program) {
    if (!LLVMIsDeclaration(variable) || !is_mangled(variable)) continue;
    g_autofree char *initializer = g_strconcat(CXX_INITIALIZER_PREFIX, get_name(variable), nullptr);
    request_symbol(program, library, initializer);
  }
  static const char *const lowering_symbols[] = {CXX_PENDING_EXCEPTION, CXX_FORCED_UNWIND,
                                                 CXX_INNERMOST_FRAME, CXX_SELECT_HANDLER};
  for (size_t i = 0; i < G_N_ELEMENTS(lowering_symbols); i++)
    request_symbol(program, library, lowering_symbols[i]);
  link_modules(program, library);
  return names;
}

// Only C++ refers to a mangled name or to the library's `names`, so those that `program` does not use can be deleted. The
// symbols with CXX_PREFIX have no users until the passes have run.
static void internalize_cxx(LLVMModuleRef program, GHashTable *names, bool keeps_runtime) {
  FOR_EACH_ITEM (symbol, list_exported_definitions(program)) {
    const char *name = get_name(symbol), *section = LLVMGetSection(symbol);
    if ((section && *section) || (keeps_runtime && g_str_has_prefix(name, CXX_PREFIX)))
      set_linkage(symbol, LLVMExternalLinkage);
    else if (is_mangled(symbol) || g_hash_table_contains(names, name))
      set_linkage(symbol, LLVMInternalLinkage);
  }
  run_llvm_pipeline(program, "globaldce");
}

static unsigned count_symbols(LLVMModuleRef module) {
  g_autoptr(GPtrArray) symbols = list_symbols(module);
  return symbols->len;
}

void lower_cxx(LLVMModuleRef program) {
  if (!contains_cxx(program)) return;
  drop_external_templates(program);
  run_llvm_pipeline(program, "coro-cond(coro-early,cgscc(coro-split),coro-cleanup),globaldce");
  g_autoptr(GHashTable) names = link_cxx_library(program);
  run_passes(program, "aliases", nullptr);
  internalize_cxx(program, names, true);
  // One facet may be the only user of another.
  for (unsigned symbol_count = 0; symbol_count != count_symbols(program);) {
    symbol_count = count_symbols(program);
    run_passes(program, "facets", nullptr);
    run_llvm_pipeline(program, "globaldce");
  }
  end_build_stage("link libc++");
  run_passes(program, "wrappers", nullptr);
  run_llvm_pipeline(program, "globaldce");
  run_passes(program, "exceptions", nullptr);
  internalize_cxx(program, names, false);
  end_build_stage("lower C++");
}
