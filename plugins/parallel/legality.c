#include "plugins/parallel/legality.h"

#include "plugins/analysis/library_functions.h"
#include "plugins/parallel/canonicalization.h"

struct legality_check {
  const struct pass_context *pass;
  bool handles_signals;
  GHashTable *visited_callees;
};

// Checks `instruction` and, transitively, the instructions of its callee.
static bool is_instruction_legal(const struct legality_check *check, Value instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  bool is_division = opcode == LLVMSDiv || opcode == LLVMUDiv || opcode == LLVMSRem || opcode == LLVMURem;
  if (is_division && check->handles_signals && !LLVMIsAConstantInt(LLVMGetOperand(instruction, 1)))
    return false;
  if (opcode == LLVMLoad || opcode == LLVMStore) {
    Type type = LLVMTypeOf(opcode == LLVMLoad ? instruction : LLVMGetOperand(instruction, 0));
    if (LLVMGetAlignment(instruction) < LLVMABIAlignmentOfType(check->pass->layout, type)) return false;
    if (calls_function_with_prefix(
            shim_get_underlying_object(LLVMGetOperand(instruction, opcode == LLVMStore)), "__errno_location"))
      return false;
  }
  if (is_indirect_call(instruction)) return false;
  Value callee = get_direct_callee(instruction);
  if (!callee || LLVMGetIntrinsicID(callee) || !g_hash_table_add(check->visited_callees, callee)) return true;
  if (LLVMIsDeclaration(callee))
    return has_library_effect(callee, EFFECT_PURE) || g_str_equal(get_name(callee), BRANCHLESS_SIZE_CHECK);
  FOR_EACH_ITEM (callee_instruction, list_function_instructions(callee)) {
    if (!is_instruction_legal(check, callee_instruction)) return false;
  }
  return true;
}

// A blockaddress constant would still refer to the original body after the clone replaces it.
static bool has_label_address(Value function) {
  FOR_EACH_BLOCK (block, function)
    FOR_EACH_USE (use, LLVMBasicBlockAsValue(block))
      if (LLVMIsABlockAddress(LLVMGetUser(use))) return true;
  return false;
}

bool is_nest_legal(const struct pass_context *pass, Value function, const struct loop_nest *nest,
                   bool handles_signals) {
  if (has_label_address(function)) return false;
  if (nest->has_inconsistent_shape) return false;
  g_autoptr(GHashTable) visited_callees = g_hash_table_new(nullptr, nullptr);
  struct legality_check check = {pass, handles_signals, visited_callees};
  for (unsigned i = 0; i < nest->block_count; i++)
    FOR_EACH_IN_BLOCK (instruction, nest->blocks[i]) {
      if (!is_instruction_legal(&check, instruction)) return false;
    }
  return true;
}
