// Removes the locale facets that a program cannot look up. libc++'s classic locale installs all thirty, whose virtual
// functions would be most of the code of a program that uses a stream. A look-up needs the facet's static member `id`.
#include "plugins/support/ir.h"

// The two member templates of std::locale::__imp that take a facet's type.
static bool is_installer(Value function) {
  return g_str_has_prefix(get_name(function), "_ZNSt3__16locale5__imp7installI") ||
         g_str_has_prefix(get_name(function), "_ZNSt3__16locale5__imp12install_fromI");
}

static Value find_facet_id(Value installer) {
  FOR_EACH_ITEM (call, list_function_instructions(installer))
    if (calls_function_with_prefix(call, "_ZNSt3__16locale2id5__getEv")) return LLVMGetOperand(call, 0);
  return nullptr;
}

static bool is_looked_up(Value facet_id) {
  FOR_EACH_USE (use, facet_id) {
    Value user = LLVMGetUser(use);
    if (!LLVMIsAInstruction(user) || !is_installer(get_parent_function(user))) return true;
  }
  return false;
}

// Removes the body of `function`, and defines it to return at once.
static void clear_function(struct pass_context *pass, Value function) {
  Block entry = LLVMInsertBasicBlockInContext(pass->context, LLVMGetEntryBasicBlock(function), "");
  position_at_end(pass, entry);
  Type type = LLVMGetReturnType(LLVMGlobalGetValueType(function));
  shim_drop_return_attributes(function);
  LLVMBuildRet(pass->builder, type == pass->void_type ? nullptr : LLVMConstNull(type));
  optimize_function(function, "unreachableblockelim");
}

void remove_unused_facets(struct pass_context *pass) {
  FOR_EACH_ITEM (installer, list_definitions(pass->module)) {
    Value facet_id = is_installer(installer) ? find_facet_id(installer) : nullptr;
    if (!facet_id || is_looked_up(facet_id)) continue;
    // The argument is the result of make<Facet>, which constructs the facet in static storage.
    FOR_EACH_USE (use, installer) {
      Value call = LLVMGetUser(use), facet = LLVMGetOperand(call, 1);
      if (!LLVMIsACallInst(facet) && !LLVMIsAInvokeInst(facet)) continue;
      Value factory = LLVMGetCalledValue(facet);
      if (!g_str_has_prefix(get_name(factory), "_ZNSt3__112_GLOBAL__N_14makeI")) continue;
      shim_drop_return_attributes(facet);
      clear_function(pass, factory);
    }
    clear_function(pass, installer);
  }
}
