// Lowers the calls that submit explicit tasks. It matches patterns of unoptimized IR.
//
// Clang splits an untied task at each scheduling point: it stores the number of the next part, resubmits the task
// and returns, and a switch at the entry resumes it. The runtime never migrates a task, so each resubmission becomes
// a branch.
//
// A task that the runtime would run at once is merged: its data is on the stack, and its routine is called directly.
#include "plugins/analysis/kmpc_operands.h"
#include "plugins/support/ir.h"

// The block at which the task resumes after `call`, or null if `call` submits another task.
static Block find_resume_block(Value call, Value dispatch) {
  if (!get_direct_callee(call) || !g_str_equal(get_name(get_direct_callee(call)), "__kmpc_omp_task") ||
      !LLVMIsALoadInst(LLVMGetOperand(call, TASK_OPERAND)))
    return nullptr;
  Value store = call;
  while (store && !LLVMIsAStoreInst(store)) store = LLVMGetPreviousInstruction(store);
  Value part = store ? LLVMIsAConstantInt(LLVMGetOperand(store, 0)) : nullptr;
  // Successor 0 is the default, and the parts are numbered consecutively.
  uint64_t successor_index = part ? LLVMConstIntGetZExtValue(part) + 1 : UINT64_MAX;
  return successor_index < LLVMGetNumSuccessors(dispatch) ? LLVMGetSuccessor(dispatch, successor_index)
                                                          : nullptr;
}

static void join_task_parts(struct pass_context *pass, Value function) {
  Value dispatch = LLVMIsASwitchInst(LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(function)));
  if (!dispatch || !g_str_has_prefix(get_name(function), ".omp_outlined.")) return;
  unsigned joined_count = 0;
  FOR_EACH_ITEM (call, list_function_instructions(function)) {
    Block resume_block = find_resume_block(call, dispatch);
    if (!resume_block) continue;
    Block block = LLVMGetInstructionParent(call);
    shim_split_block(call);
    LLVMSetSuccessor(LLVMGetBasicBlockTerminator(block), 0, resume_block);
    LLVMInstructionEraseFromParent(call);
    joined_count++;
  }
  // Only the default and part 0 have no resubmission.
  if (joined_count && joined_count + 2 == LLVMGetNumSuccessors(dispatch))
    LLVMSetOperand(dispatch, 0, get_int32_constant(pass, 0));
}

static bool is_task_allocation(Value value) {
  return calls_function_with_prefix(value, "__kmpc_omp_task_alloc");
}

// Whether `submission` is the only runtime call that receives the task, which then has no dependences or event.
static bool is_only_submission(Value allocation, Value submission) {
  FOR_EACH_USE (use, allocation)
    if (LLVMGetUser(use) != submission && calls_function_with_prefix(LLVMGetUser(use), "__kmpc_"))
      return false;
  return true;
}

// Makes `instruction` conditional, and positions the builder in a new block that runs instead if `condition` is true.
// Returns the block at which the two paths join.
static Block build_alternative(struct pass_context *pass, Value instruction, Value condition) {
  Block block = LLVMGetInstructionParent(instruction), original = shim_split_block(instruction),
        continuation = shim_split_block(LLVMGetNextInstruction(instruction)),
        alternative = LLVMInsertBasicBlockInContext(pass->context, original, "");
  LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(block));
  LLVMPositionBuilderAtEnd(pass->builder, block);
  LLVMBuildCondBr(pass->builder, condition, alternative, original);
  LLVMPositionBuilderAtEnd(pass->builder, alternative);
  LLVMPositionBuilderBefore(pass->builder, LLVMBuildBr(pass->builder, continuation));
  return continuation;
}

static void add_merged_path(struct pass_context *pass, Value submission) {
  enum { MAX_MERGED_BYTES = 256, TASK_ALIGNMENT = 16 };
  Value allocation = LLVMGetOperand(submission, TASK_OPERAND),
        routine = LLVMIsAFunction(LLVMGetOperand(allocation, TASK_ROUTINE_OPERAND)),
        size = LLVMIsAConstantInt(LLVMGetOperand(allocation, TASK_SIZE_OPERAND)),
        shareds_size = LLVMIsAConstantInt(LLVMGetOperand(allocation, TASK_SHAREDS_SIZE_OPERAND));
  if (!routine || !size || !shareds_size || LLVMGetFirstUse(submission) ||
      !is_only_submission(allocation, submission))
    return;
  uint64_t shareds_offset = __builtin_align_up(LLVMConstIntGetZExtValue(size), TASK_ALIGNMENT),
           total_size = shareds_offset + LLVMConstIntGetZExtValue(shareds_size);
  if (total_size > MAX_MERGED_BYTES) return;

  position_before(pass, allocation);
  // The size of the private data is a multiple of its alignment.
  uint64_t alignment = MAX(LLVMConstIntGetZExtValue(size) & -LLVMConstIntGetZExtValue(size), TASK_ALIGNMENT);
  Value local_task = build_alloca(pass, LLVMArrayType2(pass->int8_type, total_size), alignment),
        is_merged = CALL_RUNTIME(pass, can_merge_task, LLVMGetOperand(allocation, TASK_FLAGS_OPERAND));
  Block continuation = build_alternative(pass, allocation, is_merged),
        merged_block = LLVMGetInsertBlock(pass->builder);
  LLVMBuildStore(pass->builder, build_offset(pass, local_task, shareds_offset), local_task);
  position_before(pass, LLVMGetFirstInstruction(continuation));
  Value task = LLVMBuildPhi(pass->builder, pass->pointer_type, "");
  LLVMReplaceAllUsesWith(allocation, task);
  LLVMAddIncoming(task, (Value[]){local_task, allocation},
                  (Block[]){merged_block, LLVMGetInstructionParent(allocation)}, 2);

  position_before(pass, submission);
  build_alternative(pass, submission, is_merged);
  Value was_merged = CALL_RUNTIME(pass, begin_merged_task);
  build_direct_call(pass, routine, (Value[]){get_int32_constant(pass, 0), local_task});
  CALL_RUNTIME(pass, end_merged_task, was_merged);
}

void lower_task_calls(struct pass_context *pass) {
  if (!LLVMGetNamedFunction(pass->module, "__kmpc_omp_task")) return;
  FOR_EACH_ITEM (function, list_definitions(pass->module)) join_task_parts(pass, function);
  g_autoptr(GPtrArray) submissions = g_ptr_array_new();
  FOR_EACH_ITEM (call, list_library_calls(pass, "__kmpc_omp_task")) {
    Value task = LLVMGetOperand(call, TASK_OPERAND);
    // A merged task cannot resubmit itself, which one from optimized IR may still do.
    if (!LLVMIsACallInst(task)) return;
    if (is_task_allocation(task)) g_ptr_array_add(submissions, call);
  }
  FOR_EACH_ITEM (call, g_ptr_array_ref(submissions)) add_merged_path(pass, call);
}
