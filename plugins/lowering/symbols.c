// Removes aliases, ifuncs, sections, comdats and weak linkage, which a GPU lacks. The module is the whole
// program, so each symbol has exactly one definition.
#include "plugins/lowering/ifuncs.h"

#include <llvm-c/Comdat.h>

static void simplify_linkage(Value symbol) {
  if (!g_str_has_prefix(get_name(symbol), "llvm.")) LLVMSetSection(symbol, "");
  LLVMSetComdat(symbol, nullptr);
  LLVMLinkage linkage = LLVMGetLinkage(symbol);
  if (linkage == LLVMCommonLinkage || linkage == LLVMWeakAnyLinkage || linkage == LLVMWeakODRLinkage ||
      linkage == LLVMLinkOnceAnyLinkage || linkage == LLVMLinkOnceODRLinkage)
    LLVMSetLinkage(symbol, LLVMExternalLinkage);
  if (linkage == LLVMExternalLinkage) LLVMSetVisibility(symbol, LLVMDefaultVisibility);
}

void resolve_aliases(struct pass_context *pass) {
  for (Value alias; (alias = LLVMGetFirstGlobalAlias(pass->module));) {
    LLVMReplaceAllUsesWith(alias, LLVMAliasGetAliasee(alias));
    shim_erase_alias(alias);
  }
}

void resolve_symbols(struct pass_context *pass) {
  resolve_aliases(pass);
  lower_ifuncs(pass);

  FOR_EACH_FUNCTION (function, pass->module) simplify_linkage(function);
  FOR_EACH_GLOBAL (global, pass->module) simplify_linkage(global);
}
