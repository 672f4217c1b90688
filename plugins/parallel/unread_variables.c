// Removes the stores to variables that an OpenMP program never reads, such as a call counter or a threadprivate temporary
// whose loads have all been forwarded. Each such store would be a dependence between iterations.
#include "plugins/analysis/library_functions.h"
#include "plugins/support/ir.h"

// Adds the stores through `address` to `stores`. Returns false if the variable's value or address has any other effect.
static bool collect_stores(Value address, GPtrArray *stores) {
  FOR_EACH_USE (use, address) {
    Value user = LLVMGetUser(use);
    if (LLVMIsAGetElementPtrInst(user) || calls_intrinsic(user, "threadlocal.address")) {
      if (!collect_stores(user, stores)) return false;
    } else if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address && !LLVMGetVolatile(user)) {
      g_ptr_array_add(stores, user);
    } else {
      // The load of `count++`.
      Value sum = LLVMIsALoadInst(user) && !LLVMGetVolatile(user) ? get_only_user(user) : nullptr;
      Value store = sum && LLVMGetInstructionOpcode(sum) == LLVMAdd ? get_only_user(sum) : nullptr;
      if (!store || !LLVMIsAStoreInst(store) || LLVMGetOperand(store, 1) != address) return false;
    }
  }
  return true;
}

void remove_unread_variables(struct pass_context *pass) {
  if (!declares_library_effect(pass->module, EFFECT_FORKS_TEAM) || needs_address_checks(pass->module)) return;
  g_autoptr(GHashTable) forwarded = g_hash_table_new(nullptr, nullptr);
  FOR_EACH_ITEM (call, list_module_calls(pass->module))
    if (calls_intrinsic(call, "threadlocal.address") ||
        has_library_effect(get_direct_callee(call), EFFECT_BINDS_TO_TEAM))
      g_hash_table_add(forwarded, get_parent_function(call));
  FOR_EACH_ITEM (function, list_definitions(pass->module))
    if (g_hash_table_contains(forwarded, function)) optimize_function(function, "sroa,early-cse<memssa>");
  FOR_EACH_GLOBAL (variable, pass->module) {
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    if (LLVMIsDeclaration(variable) ||
        (!LLVMIsThreadLocal(variable) && LLVMGetLinkage(variable) != LLVMInternalLinkage) ||
        LLVMGetSection(variable) || !collect_stores(variable, stores))
      continue;
    FOR_EACH_ITEM (store, g_ptr_array_ref(stores)) {
      Value value = LLVMGetOperand(store, 0);
      LLVMInstructionEraseFromParent(store);
      shim_delete_dead_instructions(value);
    }
  }
}
