// Reverse offload: lists the variables, and the functions whose address is taken, in a table from which the host
// learns their device addresses. The table also keeps the optimizer from changing a variable's layout on one side.
#include "plugins/offload/phase_names.h"
#include "plugins/support/ir.h"
#include "wrapper/abi/host_code.h"

void define_symbol_table(struct pass_context *pass) {
  g_autoptr(GPtrArray) symbols = g_ptr_array_new();
  // The main thread's state has no constant address, so each request includes it.
  for (int i = 0; i < STATE_SYMBOL_COUNT; i++) g_ptr_array_add(symbols, LLVMConstNull(pass->pointer_type));
  // A variable that is thread-local or in another address space belongs to the device interface.
  FOR_EACH_GLOBAL (global, pass->module)
    if (!LLVMIsDeclaration(global) && !LLVMIsThreadLocal(global) &&
        LLVMTypeOf(global) == pass->pointer_type && !g_str_has_prefix(get_name(global), "llvm."))
      g_ptr_array_add(symbols, global);
  FOR_EACH_ITEM (function, list_definitions(pass->module))
    if (is_address_taken(function)) g_ptr_array_add(symbols, function);
  Value table = define_global(
      pass, SYMBOL_TABLE, LLVMConstArray2(pass->pointer_type, (Value *)symbols->pdata, symbols->len), true);
  DEFINE_RUNTIME(pass, get_symbol_table);
  LLVMBuildRet(pass->builder, table);
}
