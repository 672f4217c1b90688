#include "wrapper/linker/x86_library.h"

#include "plugins/lowering/x86_intrinsics.h"
#include "wrapper/abi/x86_library.h"
#include "wrapper/common/paths.h"
#include "wrapper/linker/support/module.h"
#include "wrapper/linker/support/symbols.h"
#include "wrapper/linker/support/workarounds.h"

static bool is_library_name(const char *name) {
  return g_str_has_prefix(name, X86_PREFIX) || g_str_has_prefix(name, "__cpu_");
}

static bool needs_library(LLVMModuleRef program) {
  FOR_EACH_FUNCTION (function, program)
    if (g_str_has_prefix(get_name(function), "llvm.x86.")) return true;
  FOR_EACH_ITEM (symbol, list_symbols(program))
    if (LLVMIsDeclaration(symbol) && is_library_name(get_name(symbol))) return true;
  return false;
}

static void link_implementations(LLVMModuleRef program) {
  g_autofree char *path = get_library_path(X86_LIBRARY);
  LLVMModuleRef library = load_module(path, true);
  // LLVM links a linkonce definition only if `program` declares its name.
  FOR_EACH_ITEM (symbol, list_symbols(library))
    if (is_library_name(get_name(symbol))) LLVMSetLinkage(symbol, LLVMLinkOnceODRLinkage);
  FOR_EACH_FUNCTION (intrinsic, program) {
    g_autofree char *name = get_x86_implementation_name(intrinsic);
    Value implementation = name ? LLVMGetNamedFunction(library, name) : nullptr;
    if (implementation && !find_symbol(program, name))
      LLVMAddFunction(program, name, LLVMGlobalGetValueType(implementation));
  }
  shim_drop_module_flags(library);
  LLVMSetTarget(library, LLVMGetTarget(program));
  link_modules(program, library);
}

void emulate_x86_instructions(LLVMModuleRef program) {
  run_passes(program, "processor-queries", nullptr);
  if (needs_library(program)) link_implementations(program);
  run_passes(program, "x86-intrinsics", nullptr);
}
