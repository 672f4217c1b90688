// Lowers getcontext and swapcontext, which return again when their context is set, to calls of setjmp. See
// wrapper/runtime/libc/ucontext.c.
#include "plugins/lowering/stack_roots.h"
#include "plugins/support/ir.h"

// Builds the setjmp for the context that `call` saves, and positions the builder in a block that runs only after its
// first return. `call` still has to be replaced.
static void build_first_return(struct pass_context *pass, Value call) {
  position_before(pass, call);
  Value buffer = CALL_RUNTIME(pass, get_context_buffer, LLVMGetOperand(call, 0));
  Value result = CALL_LIBRARY(pass, "_setjmp", pass->int32_type, buffer);
  add_attribute(result, LLVMAttributeFunctionIndex, "returns_twice");
  Block continuation = build_unlikely_branch(pass, call, LLVMBuildIsNull(pass->builder, result, ""));
  position_before(pass, LLVMBuildBr(pass->builder, continuation));
}

static void replace_with_success(Value call) {
  Type type = LLVMTypeOf(call);
  if (!has_kind(type, LLVMVoidTypeKind)) LLVMReplaceAllUsesWith(call, LLVMConstNull(type));
  LLVMInstructionEraseFromParent(call);
}

void lower_user_contexts(struct pass_context *pass) {
  // A program that never sets a context saves one to read its registers, as a conservative garbage collector does.
  Value getcontext = LLVMGetNamedFunction(pass->module, "getcontext");
  if (getcontext && LLVMIsDeclaration(getcontext) && !LLVMGetNamedFunction(pass->module, "setcontext") &&
      !LLVMGetNamedFunction(pass->module, "swapcontext"))
    expose_stack_roots(pass, getcontext);
  FOR_EACH_ITEM (call, list_library_calls(pass, "getcontext")) {
    if (LLVMGetNumArgOperands(call) < 1) continue;
    build_first_return(pass, call);
    CALL_RUNTIME(pass, save_context, LLVMGetOperand(call, 0));
    replace_with_success(call);
  }
  FOR_EACH_ITEM (call, list_library_calls(pass, "swapcontext")) {
    if (LLVMGetNumArgOperands(call) < 2) continue;
    build_first_return(pass, call);
    CALL_RUNTIME(pass, swap_context, LLVMGetOperand(call, 0), LLVMGetOperand(call, 1));
    replace_with_success(call);
  }
}
