// Lowers C++ exceptions to branches and returns, before any pass that analyzes calls or loops.
//
// A throw first searches the thread's list of active `try` blocks, and terminates the program if none has a handler.
// Otherwise it sets the thread's pending exception and returns. After each call that may throw, the caller tests that
// variable, and branches to the landing pad or also returns. Code that runs under no handler needs neither tests nor pads.
#include "plugins/analysis/library_functions.h"
#include "plugins/cxx/exception_flow.h"
#include "plugins/cxx/pass.h"
#include "plugins/support/cxx_attributes.h"
#include "wrapper/abi/cxx_runtime.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace cxx {
namespace {
// A function that propagates an exception returns null, even if it is declared noreturn or nonnull.
template <class FunctionOrCall> void drop_result_attributes(FunctionOrCall &value) {
  AttributeMask mask = AttributeFuncs::getUBImplyingAttributes();
  for (Attribute::AttrKind kind : {Attribute::NonNull, Attribute::Range, Attribute::NoFPClass})
    mask.addAttribute(kind);
  value.removeRetAttrs(mask);
  value.removeFnAttr(Attribute::NoReturn);
  for (unsigned i = 0; i < value.arg_size(); i++) value.removeParamAttr(i, Attribute::Returned);
}

// Whether the handlers around `call` must be hidden during it: it may run program code under the library's frames, which do
// not propagate exceptions, or on another stack.
bool hides_handlers(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  if (!callee || !callee->isDeclaration() || callee->isIntrinsic() ||
      has_library_effect(wrap(callee), EFFECT_OPENMP))
    return false;
  return get_library_function(wrap(callee))->callback_parameters[0].value ||
         any_of(call.args(), IsaPred<Function>) ||
         is_contained<StringRef>({"exit", "quick_exit", "swapcontext", "getcontext"}, callee->getName());
}

// Matches functions such as std::__throw_out_of_range, which libc++ calls for a failed check.
bool is_library_throw(const CallBase &call) {
  StringRef name = call.getCalledOperand()->getName();
  return call.doesNotReturn() && (name.starts_with("_ZNSt") || name.starts_with("_ZSt")) &&
         name.contains("__throw_");
}

bool catches_any_type(const InvokeInst &invoke) {
  return any_of(invoke.getLandingPadInst()->operand_values(), IsaPred<ConstantPointerNull>);
}

class ExceptionLowering {
public:
  explicit ExceptionLowering(Module &program)
      : module(program), flow(module), builder(module.getContext()), pointer_type(builder.getPtrTy()),
        null(ConstantPointerNull::get(pointer_type)) {}

  void lower_module() {
    for (Function &function : module)
      if (!function.isDeclaration()) lower_function(function);
    for (Function &function : module)
      if (!flow.has_thread_exits()) function.setDoesNotThrow();
    // The search for a handler fails in a program that has none, so a remaining call cannot execute.
    for (Function *start = module.getFunction(CXX_START_UNWINDING); start && !start->use_empty();)
      changeToUnreachable(cast<Instruction>(start->user_back()));
  }

private:
  // A call after which the caller tests for an exception.
  struct Site {
    CallBase *call;
    bool has_handler, may_exit_thread;
  };

  // Turns the other invokes into calls.
  SmallVector<Site> find_sites(Function &function) {
    SmallVector<Site> sites;
    bool is_unwound = flow.may_be_unwound(function);
    for (Instruction *instruction : to_vector(make_pointer_range(instructions(function)))) {
      auto *call = dyn_cast<CallBase>(instruction);
      if (!call) continue;
      auto *invoke = dyn_cast<InvokeInst>(call);
      Site site{call, flow.has_handler(*call), invoke && flow.may_exit_thread(*call)};
      bool is_fatal = is_library_throw(*call) && (!is_unwound || (invoke && catches_any_type(*invoke)));
      if (site.has_handler || site.may_exit_thread || (is_unwound && flow.may_throw(*call) && !is_fatal)) {
        sites.push_back(site);
        continue;
      }
      if (invoke) call = changeToCall(invoke);
      if (!is_fatal) continue;
      call->addFnAttr(Attribute::get(module.getContext(), FATAL_THROW_ATTRIBUTE));
      call->setIsNoInline();
      if (is_unwound) set_frame_during_call(cast<CallInst>(*call), nullptr);
    }
    return sites;
  }

  void lower_function(Function &function) {
    return_block = nullptr;
    frame = nullptr;
    SmallVector<Site> sites = find_sites(function);
    bool has_frames = flow.may_be_unwound(function) || !sites.empty();
    SmallVector<std::pair<CallInst *, BasicBlock *>> exiting_calls;
    for (Site site : sites) {
      BasicBlock *pad = site.may_exit_thread ? cast<InvokeInst>(site.call)->getUnwindDest() : nullptr;
      CallInst *call = lower_site(site);
      if (pad) exiting_calls.push_back({call, pad});
    }
    for (Instruction *instruction : to_vector(make_pointer_range(instructions(function)))) {
      auto *call = dyn_cast<CallInst>(instruction);
      // A longjmp may have left `try` blocks.
      if (call && (has_library_effect(wrap(call->getCalledFunction()), EFFECT_RETURNS_TWICE) ||
                   (has_frames && hides_handlers(*call))))
        set_frame_during_call(*call, nullptr);
      if (call && call->getIntrinsicID() == Intrinsic::eh_typeid_for)
        replace_instruction(*call, builder.getInt32(get_selector(cast<Constant>(call->getArgOperand(0)))));
      else if (auto *pad = dyn_cast<LandingPadInst>(instruction))
        lower_landing_pad(*pad);
      else if (auto *resume = dyn_cast<ResumeInst>(instruction))
        lower_resume(*resume);
    }
    for (auto [call, pad] : exiting_calls) catch_forced_unwind(*call, *pad);
    if (return_block && !exiting_calls.empty()) resume_forced_unwind();
    if (function.hasPersonalityFn()) EliminateUnreachableBlocks(function);
    if (exiting_calls.empty()) function.setPersonalityFn(nullptr);
    if (return_block) drop_result_attributes(function);
  }

  Type *get_landing_pad_type() { return StructType::get(pointer_type, builder.getInt32Ty()); }

  // Makes `call` an invoke again, for the pass "unwinding". Its landing pad enters `lowered_pad` with CXX_FORCED_UNWIND.
  void catch_forced_unwind(CallInst &call, BasicBlock &lowered_pad) {
    BasicBlock *pad = BasicBlock::Create(module.getContext(), "forced_unwind", call.getFunction());
    for (PHINode &phi : lowered_pad.phis())
      phi.addIncoming(phi.getIncomingValueForBlock(call.getParent()), pad);
    builder.SetInsertPoint(pad);
    builder.SetCurrentDebugLocation(call.getDebugLoc());
    builder.CreateLandingPad(get_landing_pad_type(), 0)->setCleanup(true);
    builder.CreateStore(null, build_address(CXX_INNERMOST_FRAME));
    builder.CreateStore(module.getNamedGlobal(CXX_FORCED_UNWIND), build_address(CXX_PENDING_EXCEPTION));
    builder.CreateBr(&lowered_pad);
    changeToInvokeAndSplitBasicBlock(&call, pad);
  }

  void resume_forced_unwind() {
    builder.SetInsertPoint(return_block->getTerminator());
    Value *address = build_address(CXX_PENDING_EXCEPTION);
    Value *is_forced = builder.CreateICmpEQ(builder.CreateLoad(pointer_type, address),
                                            module.getNamedGlobal(CXX_FORCED_UNWIND));
    Instruction *placeholder =
        SplitBlockAndInsertIfThen(is_forced, builder.GetInsertPoint(), /*Unreachable=*/true);
    builder.SetInsertPoint(placeholder);
    builder.CreateStore(null, address);
    builder.CreateResume(Constant::getNullValue(get_landing_pad_type()));
    placeholder->eraseFromParent();
  }

  static void replace_instruction(Instruction &instruction, Value *value) {
    instruction.replaceAllUsesWith(value);
    instruction.eraseFromParent();
  }

  Value *build_address(StringRef variable) {
    return builder.CreateThreadLocalAddress(module.getNamedGlobal(variable));
  }

  int get_selector(const Constant *type) {
    return selectors.try_emplace(type, static_cast<int>(selectors.size()) + 1).first->second;
  }

  Constant *define_array(Type *element_type, ArrayRef<Constant *> elements) {
    Constant *initializer = ConstantArray::get(ArrayType::get(element_type, elements.size()), elements);
    GlobalVariable *&array = arrays[initializer];
    if (!array)
      array = new GlobalVariable(module, initializer->getType(), true, GlobalValue::PrivateLinkage,
                                 initializer, "clauses");
    return array;
  }

  // An array of struct handler_clause.
  Constant *get_clauses(const LandingPadInst &pad) {
    auto *clause_type = StructType::get(pointer_type, builder.getInt32Ty());
    SmallVector<Constant *> clauses;
    for (unsigned i = 0; i < pad.getNumClauses(); i++) {
      Constant *type = pad.getClause(i);
      if (pad.isFilter(i)) {
        SmallVector<Constant *> allowed_types;
        for (const Use &operand : type->operands()) allowed_types.push_back(cast<Constant>(operand));
        allowed_types.push_back(null);
        type = define_array(pointer_type, allowed_types);
      }
      int selector = pad.isFilter(i) ? FILTER_SELECTOR : get_selector(type);
      clauses.push_back(
          ConstantStruct::get(clause_type, type, ConstantInt::getSigned(builder.getInt32Ty(), selector)));
    }
    clauses.push_back(Constant::getNullValue(clause_type));
    return define_array(clause_type, clauses);
  }

  BasicBlock *get_return_block(Function &function) {
    if (return_block) return return_block;
    return_block = BasicBlock::Create(module.getContext(), "unwind", &function);
    Type *type = function.getReturnType();
    ReturnInst::Create(module.getContext(), type->isVoidTy() ? nullptr : Constant::getNullValue(type),
                       return_block);
    return return_block;
  }

  // Pushes a struct try_frame with `clauses` for the duration of `call`. If `clauses` is null, empties the list instead.
  void set_frame_during_call(CallInst &call, Constant *clauses) {
    if (clauses && !frame) {
      builder.SetInsertPointPastAllocas(call.getFunction());
      frame = builder.CreateAlloca(ArrayType::get(pointer_type, sizeof(try_frame) / sizeof(void *)), nullptr,
                                   "try_frame");
    }
    builder.SetInsertPoint(&call);
    Value *address = build_address(CXX_INNERMOST_FRAME),
          *outer_frame = builder.CreateLoad(pointer_type, address);
    if (clauses) {
      builder.CreateStore(outer_frame, frame);
      builder.CreateStore(clauses, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), frame,
                                                                      offsetof(try_frame, clauses)));
    }
    builder.CreateStore(clauses ? frame : null, address);
    builder.SetInsertPoint(call.getNextNode());
    builder.CreateStore(outer_frame, address);
  }

  // Returns the call that replaces `site.call`, or null if it has been removed.
  CallInst *lower_site(Site site) {
    CallBase *call = site.call;
    drop_result_attributes(*call);
    // The caller of this function tests for the exception.
    if (call->isMustTailCall()) return get_return_block(*call->getFunction()), cast<CallInst>(call);
    BasicBlock *block = call->getParent(), *normal_block, *unwind_block;
    if (auto *invoke = dyn_cast<InvokeInst>(call)) {
      normal_block = invoke->getNormalDest();
      unwind_block = invoke->getUnwindDest();
      call = createCallMatchingInvoke(invoke);
      call->insertBefore(invoke->getIterator());
      call->takeName(invoke);
      invoke->replaceAllUsesWith(call);
      if (site.has_handler)
        set_frame_during_call(cast<CallInst>(*call), get_clauses(*invoke->getLandingPadInst()));
    } else {
      normal_block = block->splitBasicBlock(call->getNextNode());
      unwind_block = get_return_block(*call->getFunction());
    }
    block->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(block);
    builder.SetCurrentDebugLocation(call->getDebugLoc());
    Value *address = build_address(CXX_PENDING_EXCEPTION);
    if (call->getCalledOperand()->getName() == CXX_START_UNWINDING) {
      builder.CreateStore(call->getArgOperand(0), address);
      std::exchange(call, nullptr)->eraseFromParent();
    }
    builder.CreateCondBr(builder.CreateIsNotNull(builder.CreateLoad(pointer_type, address)), unwind_block,
                         normal_block, MDBuilder(module.getContext()).createUnlikelyBranchWeights());
    return cast_or_null<CallInst>(call);
  }

  void lower_landing_pad(LandingPadInst &pad) {
    builder.SetInsertPoint(&pad);
    Value *address = build_address(CXX_PENDING_EXCEPTION),
          *exception = builder.CreateLoad(pointer_type, address);
    builder.CreateStore(null, address);
    Value *selector = builder.getInt32(0);
    if (pad.getNumClauses())
      selector = builder.CreateCall(module.getFunction(CXX_SELECT_HANDLER), {exception, get_clauses(pad)});
    for (User *user : make_early_inc_range(pad.users()))
      if (auto *field = dyn_cast<ExtractValueInst>(user))
        replace_instruction(*field, field->getIndices()[0] ? selector : exception);
    Value *pair = PoisonValue::get(pad.getType());
    if (!pad.use_empty())
      pair = builder.CreateInsertValue(builder.CreateInsertValue(pair, exception, 0), selector, 1);
    replace_instruction(pad, pair);
  }

  void lower_resume(ResumeInst &resume) {
    builder.SetInsertPoint(&resume);
    if (flow.may_be_unwound(*resume.getFunction())) {
      Value *exception = FindInsertedValue(resume.getValue(), 0u);
      if (!exception) exception = builder.CreateExtractValue(resume.getValue(), 0);
      builder.CreateStore(exception, build_address(CXX_PENDING_EXCEPTION));
      builder.CreateBr(get_return_block(*resume.getFunction()));
    } else {
      builder.CreateUnreachable();
    }
    resume.eraseFromParent();
  }

  Module &module;
  ExceptionFlow flow;
  IRBuilder<> builder;
  PointerType *pointer_type;
  Constant *null;
  DenseMap<const Constant *, int> selectors;
  DenseMap<const Constant *, GlobalVariable *> arrays;
  // These two belong to the current function, and are null until it needs them.
  BasicBlock *return_block = nullptr;
  Value *frame = nullptr;
};
} // namespace
} // namespace cxx

void lower_module_exceptions(LLVMModuleRef module) {
  cxx::ExceptionLowering(*llvm::unwrap(module)).lower_module();
}
