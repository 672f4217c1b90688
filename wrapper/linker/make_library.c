// Builds the device library, one bitcode module from which a program links only what it uses:
//
//   make-library OUTPUT UPSTREAM RUNTIME...
//   make-library OUTPUT INTERFACE
//
// The second form prepares one implementation of the device interface. OUTPUT's file name selects the target.
// UPSTREAM holds LLVM's GPU libc and compiler-rt's builtins. Where the runtime defines the same
// function, the upstream one is kept as libc_NAME for the runtime to call.
#include "wrapper/abi/c23_symbols.h"
#include "wrapper/common/error.h"
#include "wrapper/linker/retarget.h"
#include "wrapper/linker/support/module.h"
#include "wrapper/linker/support/symbols.h"
#include "wrapper/linker/support/workarounds.h"

#include <glib.h>

#include <llvm-c/BitWriter.h>

static void add_prefix(Value symbol, const char *prefix) {
  g_autofree char *name = g_strconcat(prefix, get_name(symbol), nullptr);
  set_name(symbol, name);
}

static void replace_prefixes(LLVMModuleRef module, const char *old_prefix, const char *new_prefix) {
  FOR_EACH_ITEM (symbol, list_symbols(module)) {
    if (!g_str_has_prefix(get_name(symbol), old_prefix)) continue;
    g_autofree char *name = g_strconcat(new_prefix, get_name(symbol) + strlen(old_prefix), nullptr);
    set_name(symbol, name);
  }
}

static LLVMModuleRef load_runtime_file(const char *path, const struct target *target) {
  LLVMModuleRef module = load_module(path, false);
  // glibc's headers prefix some functions that the runtime defines and calls with the version of the C
  // standard.
  replace_prefixes(module, "__isoc99_", "");
  replace_prefixes(module, "__isoc23_", "");
  replace_prefixes(module, C23_SYMBOL_PREFIX, "__isoc23_");
  FOR_EACH_ITEM (symbol, list_symbols(module)) {
    bool is_internal = has_local_linkage(symbol) || LLVMGetVisibility(symbol) == LLVMHiddenVisibility;
    if (is_internal && !g_str_has_prefix(get_name(symbol), RUNTIME_PREFIX))
      add_prefix(symbol, RUNTIME_PREFIX);
    LLVMSetVisibility(symbol, LLVMDefaultVisibility);
    // The attribute preserves the runtime's null checks despite glibc's nonnull declarations, but it prevents
    // inlining.
    if (LLVMIsAFunction(symbol))
      remove_attribute(symbol, LLVMAttributeFunctionIndex, "null_pointer_is_valid");
  }
  detach_from_host(module, target);
  return module;
}

static LLVMModuleRef load_upstream(const char *path, LLVMModuleRef runtime, const struct target *target) {
  LLVMModuleRef module = load_module(path, false);
  run_passes(module, "symbols", nullptr);
  detach_from_host(module, target);
  FOR_EACH_ITEM (symbol, list_symbols(module)) {
    Value runtime_symbol = find_symbol(runtime, get_name(symbol));
    if (runtime_symbol && !LLVMIsDeclaration(runtime_symbol) && !LLVMIsDeclaration(symbol))
      add_prefix(symbol, RUNTIME_PREFIX "libc_");
  }
  return module;
}

static LLVMModuleRef build_interface(const char *path, const struct target *target) {
  LLVMModuleRef interface = load_runtime_file(path, target);
  optimize_at_level(interface, "2");
  return interface;
}

static LLVMModuleRef build_library(const char *upstream_path, char **runtime_paths,
                                   const struct target *target) {
  LLVMModuleRef library = load_runtime_file(*runtime_paths, target);
  while (*++runtime_paths) link_modules(library, load_runtime_file(*runtime_paths, target));
  const char *mismatch = find_runtime_mismatch(library);
  if (mismatch) fail("the device runtime does not define %s as runtime_functions.def declares it", mismatch);
  run_passes(library, "calls", nullptr);
  optimize_at_level(library, "2");

  link_modules(library, load_upstream(upstream_path, library, target));
  run_passes(library, "intrinsics", "wide-arithmetic", "calls", nullptr);
  run_llvm_pipeline(library, "globaldce");
  // A program may override a weak definition; internalize_program recognizes those by linkonce_any linkage.
  FOR_EACH_ITEM (symbol, list_symbols(library))
    if (!LLVMIsDeclaration(symbol) && !has_local_linkage(symbol))
      LLVMSetLinkage(symbol, LLVMGetLinkage(symbol) == LLVMWeakAnyLinkage ? LLVMLinkOnceAnyLinkage
                                                                          : LLVMLinkOnceODRLinkage);
  return library;
}

int main(int argc, char **argv) {
  if (argc < 3) fail("usage: make-library OUTPUT UPSTREAM RUNTIME..., or make-library OUTPUT INTERFACE");
  g_autofree char *library_name = g_path_get_basename(argv[1]);
  const struct target *target = get_target_of_library(library_name);
  initialize_llvm_context();
  LLVMModuleRef library =
      argc == 3 ? build_interface(argv[2], target) : build_library(argv[2], argv + 3, target);
  verify_module(library, "in the device library");
  if (LLVMWriteBitcodeToFile(library, argv[1])) fail("cannot write %s", argv[1]);
}
