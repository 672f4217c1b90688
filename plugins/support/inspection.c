#include "plugins/support/inspection.h"

#include "plugins/support/iteration.h"
#include "plugins/support/shim.h"

const char *get_name(Value value) { return LLVMGetValueName2(value, &(size_t){0}); }
Value get_parent_function(Value instruction) {
  return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

Value get_direct_callee(Value call) {
  return LLVMIsACallInst(call) ? LLVMIsAFunction(LLVMGetCalledValue(call)) : nullptr;
}

bool is_indirect_call(Value instruction) {
  return LLVMIsACallInst(instruction) && !get_direct_callee(instruction) &&
         !LLVMIsAInlineAsm(LLVMGetCalledValue(instruction));
}

bool calls_intrinsic(Value call, const char *prefix) {
  Value callee = get_direct_callee(call);
  return callee && LLVMGetIntrinsicID(callee) && g_str_has_prefix(get_name(callee) + strlen("llvm."), prefix);
}

bool calls_function_with_prefix(Value instruction, const char *prefix) {
  Value callee = get_direct_callee(instruction);
  return callee && g_str_has_prefix(get_name(callee), prefix);
}

Value get_only_user(Value value) {
  LLVMUseRef use = LLVMGetFirstUse(value);
  return use && !LLVMGetNextUse(use) ? LLVMGetUser(use) : nullptr;
}

bool is_callee_use(LLVMUseRef use) {
  Value user = LLVMGetUser(use);
  return LLVMIsACallInst(user) && use == LLVMGetOperandUse(user, LLVMGetNumOperands(user) - 1);
}

bool is_address_taken(Value function) {
  shim_drop_dead_users(function);
  FOR_EACH_USE (use, function) {
    Value user = LLVMGetUser(use);
    bool is_assembly_operand = LLVMIsACallInst(user) && LLVMIsAInlineAsm(LLVMGetCalledValue(user));
    if (!is_callee_use(use) && !is_assembly_operand) return true;
  }
  return false;
}
