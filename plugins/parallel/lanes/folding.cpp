// Folds a region that cannot observe its team: the encountering thread runs it alone, so its loops get the lanes of the whole device,
// and barriers cost nothing.
#include "plugins/analysis/kmpc_operands.h"
#include "plugins/analysis/library_functions.h"
#include "plugins/analysis/loops/directives.h"
#include "plugins/parallel/lanes/pass.h"
#include "plugins/parallel/lanes/runtime.h"
#include "wrapper/abi/openmp_schedules.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace lanes {
namespace {
// The only thread has all iterations. For a chunked schedule, its chunks are adjacent.
void fold_static_initialization(IRBuilder<> &builder, CallInst *call) {
  builder.CreateStore(builder.getInt32(true), call->getArgOperand(STATIC_BOUNDS_OPERAND));
  Value *size = call->getArgOperand(call->arg_size() - 1);
  builder.CreateStore(
      builder.CreateBinaryIntrinsic(Intrinsic::smax, size, ConstantInt::get(size->getType(), 1)),
      call->getArgOperand(STATIC_BOUNDS_OPERAND + 3));
}

// The first request gets all iterations, and the second none. `state` holds the bounds and whether they are pending.
Value *fold_dispatch(IRBuilder<> &builder, CallInst *call) {
  enum { LOWER_OPERAND = 3, UPPER_OPERAND };
  enum { LOWER_OFFSET = 0, UPPER_OFFSET = 8, IS_PENDING_OFFSET = 16 };
  auto get_field = [&](unsigned offset) {
    return builder.CreateConstGEP1_32(builder.getInt8Ty(), call->getArgOperand(0), offset);
  };
  if (is_loop_initialization(call)) {
    builder.CreateStore(call->getArgOperand(LOWER_OPERAND), get_field(LOWER_OFFSET));
    builder.CreateStore(call->getArgOperand(UPPER_OPERAND), get_field(UPPER_OFFSET));
    builder.CreateStore(builder.getInt32(true), get_field(IS_PENDING_OFFSET));
    return nullptr;
  }
  Type *type = cast<AllocaInst>(call->getArgOperand(DISPATCH_BOUNDS_OPERAND + 1))->getAllocatedType();
  Value *is_pending = builder.CreateLoad(builder.getInt32Ty(), get_field(IS_PENDING_OFFSET));
  builder.CreateStore(builder.getInt32(false), get_field(IS_PENDING_OFFSET));
  builder.CreateStore(builder.getInt32(true), call->getArgOperand(DISPATCH_BOUNDS_OPERAND));
  builder.CreateStore(builder.CreateLoad(type, get_field(LOWER_OFFSET)),
                      call->getArgOperand(DISPATCH_BOUNDS_OPERAND + 1));
  builder.CreateStore(builder.CreateLoad(type, get_field(UPPER_OFFSET)),
                      call->getArgOperand(DISPATCH_BOUNDS_OPERAND + 2));
  return is_pending;
}
} // namespace
} // namespace lanes

LLVMValueRef fold_region(LLVMValueRef region) {
  using namespace lanes;
  ValueToValueMapTy unused;
  Function *folded = CloneFunction(unwrap<Function>(region), unused);
  for (Instruction &instruction : make_early_inc_range(instructions(folded))) {
    StringRef name = get_callee_name(&instruction);
    bool queries_kind = name == get_runtime_symbol(RUNTIME_FUNCTION_get_team_kind);
    if (!queries_kind && !calls_library(&instruction, EFFECT_BINDS_TO_TEAM)) continue;
    auto *call = cast<CallInst>(&instruction);
    IRBuilder<> builder(call);
    // The result 1 selects the thread for `single` and `master`, and the code that combines a reduction's private copy.
    Value *result = call->getType()->isVoidTy()
                        ? nullptr
                        : ConstantInt::get(call->getType(), queries_kind ? TEAM_OF_DEFAULT_SIZE : 1);
    if (name.starts_with("__kmpc_for_static_init"))
      fold_static_initialization(builder, call);
    else if (assigns_iterations(call))
      result = fold_dispatch(builder, call);
    if (result) call->replaceAllUsesWith(result);
    call->eraseFromParent();
  }
  return wrap(folded);
}
