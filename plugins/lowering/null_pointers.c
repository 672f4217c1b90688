// LLVM's address space inference turns a choice between null and an address in shared memory into the cast of a choice
// between two shared addresses. The cast of shared address 0 is not null, so this pass hides such a null from it.
#include "plugins/support/ir.h"

static bool may_be_cast_address(Value pointer, GHashTable *visited) {
  if (!g_hash_table_add(visited, pointer)) return false;
  LLVMOpcode opcode = LLVMIsAConstantExpr(pointer)  ? LLVMGetConstOpcode(pointer)
                      : LLVMIsAInstruction(pointer) ? LLVMGetInstructionOpcode(pointer)
                                                    : 0;
  if (opcode != LLVMGetElementPtr && opcode != LLVMPHI && opcode != LLVMSelect)
    return opcode == LLVMAddrSpaceCast;
  for (int i = 0; i < LLVMGetNumOperands(pointer); i++)
    if (may_be_cast_address(LLVMGetOperand(pointer, i), visited)) return true;
  return false;
}

static Value build_opaque_null(struct pass_context *pass, Value function) {
  static const char code[] = "mov.b64 $0, 0;", constraints[] = "=l";
  Type type = LLVMFunctionType(pass->pointer_type, nullptr, 0, false);
  position_in_entry(pass, function);
  return LLVMBuildCall2(pass->builder, type,
                        LLVMGetInlineAsm(type, code, strlen(code), constraints, strlen(constraints), false,
                                         false, LLVMInlineAsmDialectATT, false),
                        nullptr, 0, "");
}

void hide_null_pointers(struct pass_context *pass) {
  FOR_EACH_ITEM (choice, list_module_instructions(pass->module)) {
    if ((!LLVMIsAPHINode(choice) && !LLVMIsASelectInst(choice)) || LLVMTypeOf(choice) != pass->pointer_type)
      continue;
    Value opaque_null = nullptr;
    for (int i = 0; i < LLVMGetNumOperands(choice); i++) {
      if (!LLVMIsAConstantPointerNull(LLVMGetOperand(choice, i))) continue;
      g_autoptr(GHashTable) visited = g_hash_table_new(nullptr, nullptr);
      if (!may_be_cast_address(choice, visited)) break;
      if (!opaque_null) opaque_null = build_opaque_null(pass, get_parent_function(choice));
      LLVMSetOperand(choice, i, opaque_null);
    }
  }
}
