// Names each pointer after the local that it is assigned to, so that remarks can name it once the local is a register.
#include "plugins/support/ir.h"

void name_assigned_pointers(struct pass_context *pass) {
  FOR_EACH_ITEM (store, list_module_instructions(pass->module)) {
    Value pointer = LLVMIsAStoreInst(store) ? LLVMGetOperand(store, 0) : nullptr;
    if (!pointer || LLVMTypeOf(pointer) != pass->pointer_type || !LLVMIsAInstruction(pointer) ||
        LLVMIsAAllocaInst(pointer) || !LLVMIsAAllocaInst(LLVMGetOperand(store, 1)))
      continue;
    g_autofree char *name = g_strconcat(get_name(LLVMGetOperand(store, 1)), ".value", nullptr);
    LLVMSetValueName2(pointer, name, strlen(name));
  }
}
