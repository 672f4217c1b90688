#include "plugins/cxx/exception_flow.h"

#include "plugins/analysis/library_functions.h"
#include "wrapper/abi/cxx_runtime.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/InstIterator.h>

namespace cxx {
namespace {
const Function *get_callee(const CallBase &call) { return dyn_cast<Function>(call.getCalledOperand()); }
} // namespace

ExceptionFlow::ExceptionFlow(Module &module) {
  for (const Function &function : module) {
    if (function.hasAddressTaken()) indirect_callees[function.getFunctionType()].push_back(&function);
    if (function.hasPersonalityFn()) find_handlers(function);
  }
  throwing_functions.add_functions(module, [&](const Function &function) {
    return function.isDeclaration() ? function.getName() == CXX_START_UNWINDING : may_propagate(function);
  });
  find_thread_exits(module);

  SmallVector<const Function *> worklist;
  for (const Function &function : module)
    for (const BasicBlock &block : function)
      if (const auto *invoke = dyn_cast<InvokeInst>(block.getTerminator()); invoke && has_handler(*invoke))
        add_unwound_callees(*invoke, worklist);
  while (!worklist.empty())
    for (const Instruction &instruction : instructions(worklist.pop_back_val()))
      if (const auto *call = dyn_cast<CallBase>(&instruction)) add_unwound_callees(*call, worklist);
}

// An indirect call reaches the functions of its own type.
bool ExceptionFlow::CalleeSet::may_be_called_by(const CallBase &call) const {
  if (call.getAttributes().hasFnAttr(Attribute::NoUnwind) || call.isInlineAsm()) return false;
  const Function *callee = get_callee(call);
  return callee ? contains(callee) : indirect_types.contains(call.getFunctionType());
}

void ExceptionFlow::CalleeSet::add_functions(const Module &module,
                                             function_ref<bool(const Function &)> should_add) {
  for (size_t count = -1; std::exchange(count, size()) != size();)
    for (const Function &function : reverse(module)) {
      if (contains(&function) || !should_add(function)) continue;
      insert(&function);
      if (function.hasAddressTaken()) indirect_types.insert(function.getFunctionType());
    }
}

// glibc declares no cancellation point nounwind.
void ExceptionFlow::find_thread_exits(const Module &module) {
  bool may_cancel = module.getFunction("pthread_cancel");
  if (!may_cancel && !module.getFunction("pthread_exit") && !module.getFunction("thrd_exit")) return;
  exiting_functions.add_functions(module, [&](const Function &function) {
    if (function.isDeclaration())
      return is_contained<StringRef>({"pthread_exit", "thrd_exit"}, function.getName()) ||
             (may_cancel && !function.doesNotThrow() && function.getName() != CXX_START_UNWINDING);
    return any_of(instructions(function), [&](const Instruction &call) {
      return isa<CallBase>(call) && may_exit_thread(cast<CallBase>(call));
    });
  });
}

bool ExceptionFlow::has_handler(const CallBase &call) const {
  const auto *invoke = dyn_cast<InvokeInst>(&call);
  return invoke && invoke->getLandingPadInst()->getNumClauses() &&
         blocks_before_handlers.contains(invoke->getUnwindDest()) && may_throw(call);
}

// The landing pads of a noexcept function or an OpenMP region also have a catch clause, but lead to std::terminate.
void ExceptionFlow::find_handlers(const Function &function) {
  df_iterator_default_set<const BasicBlock *> blocks;
  for (const Instruction &instruction : instructions(function)) {
    const Function *callee = isa<CallBase>(instruction) ? get_callee(cast<CallBase>(instruction)) : nullptr;
    if (callee && (callee->getName() == "__cxa_begin_catch" || callee->getName() == "__cxa_call_unexpected"))
      blocks_before_handlers.insert_range(inverse_depth_first_ext(instruction.getParent(), blocks));
  }
}

bool ExceptionFlow::may_propagate(const Function &function) const {
  SmallSetVector<const BasicBlock *, 16> blocks;
  blocks.insert(&function.getEntryBlock());
  for (unsigned i = 0; i < blocks.size(); i++) {
    const BasicBlock *block = blocks[i];
    for (const Instruction &instruction : *block)
      if (isa<ResumeInst>(instruction) ||
          (isa<CallInst>(instruction) && may_throw(cast<CallInst>(instruction))))
        return true;
    if (const auto *invoke = dyn_cast<InvokeInst>(block->getTerminator()); invoke && !may_throw(*invoke))
      blocks.insert(invoke->getNormalDest());
    else
      blocks.insert_range(successors(block));
  }
  return false;
}

// This includes the callees that cannot throw, because an exception may have to reach their calls of std::terminate.
void ExceptionFlow::add_unwound_callees(const CallBase &call, SmallVectorImpl<const Function *> &worklist) {
  auto add_function = [&](const Function *function) {
    if (function && unwound_functions.insert(function).second) worklist.push_back(function);
  };
  auto add_functions_of_type = [&](const FunctionType *type) {
    if (auto entry = indirect_callees.find(type); entry != indirect_callees.end())
      for (const Function *function : std::exchange(entry->second, {})) add_function(function);
  };
  const Function *callee = get_callee(call);
  if (!callee) return add_functions_of_type(call.getFunctionType());
  add_function(callee);
  if (!has_library_effect(wrap(callee), EFFECT_OPENMP)) return;
  // The OpenMP runtime calls the region that it receives, and the entry function of any task.
  for (const Value *argument : call.args()) add_function(dyn_cast<Function>(argument));
  Type *int32_type = Type::getInt32Ty(call.getContext());
  add_functions_of_type(
      FunctionType::get(int32_type, {int32_type, PointerType::getUnqual(call.getContext())}, false));
}
} // namespace cxx
