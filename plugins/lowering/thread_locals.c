// Lowers thread-local variables. In a program that starts threads, they are merged into one block, of which
// each thread has a copy. In any other program they become ordinary globals.
#include "plugins/analysis/library_functions.h"
#include "plugins/support/ir.h"

// Clang omits llvm.threadlocal.address where C++ initializes or destroys a thread-local object.
static void add_address_intrinsics(struct pass_context *pass, Value variable) {
  shim_expand_constant_users(variable);
  FOR_EACH_USE (use, variable) {
    Value user = LLVMGetUser(use);
    if (!LLVMIsAInstruction(user) || calls_intrinsic(user, "threadlocal.address")) continue;
    position_in_entry(pass, get_parent_function(user));
    for (int i = 0; i < LLVMGetNumOperands(user); i++)
      if (LLVMGetOperandUse(user, i) == use)
        LLVMSetOperand(user, i,
                       build_intrinsic(pass, "llvm.threadlocal.address", pass->pointer_type, &variable, 1));
  }
}

// Replaces each llvm.threadlocal.address of `variable` with the address at `offset` in the thread's block.
static void move_to_tls_block(struct pass_context *pass, Value variable, uint64_t offset) {
  add_address_intrinsics(pass, variable);
  FOR_EACH_USE (use, variable) {
    Value call = LLVMGetUser(use);
    if (!calls_intrinsic(call, "threadlocal.address")) continue;
    position_before(pass, call);
    Value block = CALL_RUNTIME(pass, get_thread_locals);
    // The result is constant for the duration of a function, so memory(none) lets the optimizer reuse it.
    add_attribute(block, LLVMAttributeFunctionIndex, "memory");
    add_attribute(block, LLVMAttributeFunctionIndex, "willreturn");
    add_attribute(block, LLVMAttributeFunctionIndex, "nounwind");
    add_attribute(block, LLVMAttributeReturnIndex, "nonnull");
    LLVMSetInstrParamAlignment(block, LLVMAttributeReturnIndex, 16);
    replace_instruction(call, build_offset(pass, block, offset));
  }
}

void merge_thread_locals(struct pass_context *pass) {
  bool has_threads = declares_library_effect(pass->module, EFFECT_STARTS_THREADS);
  g_autoptr(GPtrArray) variables = g_ptr_array_new();
  FOR_EACH_GLOBAL (variable, pass->module) {
    if (!LLVMIsThreadLocal(variable)) continue;
    if (has_threads && !LLVMIsDeclaration(variable)) g_ptr_array_add(variables, variable);
    LLVMSetThreadLocal(variable, false);
  }
  g_autofree uint64_t *offsets = g_new(uint64_t, variables->len);
  unsigned alignment = 16;
  Value block = compute_global_layout(pass, variables, 0, offsets, &alignment);
  for (unsigned i = 0; i < variables->len; i++) move_to_tls_block(pass, variables->pdata[i], offsets[i]);
  FOR_EACH_ITEM (call, list_module_calls(pass->module))
    if (calls_intrinsic(call, "threadlocal.address")) replace_instruction(call, LLVMGetOperand(call, 0));

  LLVMSetAlignment(define_global(pass, RUNTIME_PREFIX "initial_locals", block, true), alignment);
  LLVMSetAlignment(define_global(pass, RUNTIME_PREFIX "main_thread_locals", block, false), alignment);
  define_global(pass, RUNTIME_PREFIX "locals_size",
                get_int64_constant(pass, LLVMABISizeOfType(pass->layout, LLVMTypeOf(block))), true);
  define_global(pass, RUNTIME_PREFIX "locals_alignment", get_int64_constant(pass, alignment), true);
}
