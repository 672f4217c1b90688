// Prepares parallel regions for the mapping of their loops. It gathers each region's worksharing constructs in one function,
// and records what the program can observe of the region's team.
#include "plugins/analysis/kmpc_operands.h"
#include "plugins/analysis/library_functions.h"
#include "plugins/analysis/loops/accumulators.h"
#include "plugins/analysis/loops/directives.h"
#include "plugins/analysis/loops/value_flow.h"
#include "plugins/analysis/openmp/analysis.h"
#include "plugins/parallel/lanes/pass.h"
#include "plugins/parallel/lanes/preparation.h"
#include "plugins/parallel/lanes/runtime.h"
#include "plugins/support/pass_attributes.h"
#include "wrapper/abi/openmp_schedules.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <csignal>

namespace lanes {
namespace {
bool is_fork(const Value *value) { return calls_library(value, EFFECT_FORKS_TEAM); }

SmallVector<CallBase *> list_calls(Function &function) {
  return map_to_vector(make_filter_range(instructions(function), IsaPred<CallBase>),
                       [](Instruction &call) { return cast<CallBase>(&call); });
}

// The functions that `root` calls, transitively, without entering a nested region.
SmallSetVector<Function *, 8> list_reachable_functions(Function &root) {
  SmallSetVector<Function *, 8> functions;
  functions.insert(&root);
  for (unsigned i = 0; i < functions.size(); i++)
    for (CallBase *call : list_calls(*functions[i]))
      if (Function *callee = call->getCalledFunction(); callee && !callee->hasFnAttribute(REGION_ATTRIBUTE))
        functions.insert(callee);
  return functions;
}

// The functions whose addresses the program may call through. The library calls the callbacks that are passed to it.
SmallVector<Function *> list_indirect_callees(Module &module) {
  auto is_callback_or_callee = [](const Use &use) {
    const auto *call = dyn_cast<CallBase>(use.getUser());
    return call && (call->isCallee(&use) ||
                    (call->getCalledFunction() && call->getCalledFunction()->isDeclaration()) ||
                    calls_library(call, EFFECT_OPENMP));
  };
  return to_vector(make_filter_range(make_pointer_range(module), [&](Function *function) {
    return !all_of(function->uses(), is_callback_or_callee);
  }));
}

// Replaces an indirect call with direct calls if few functions can be its callee and all have its type.
void promote_indirect_call(CallBase &call, ArrayRef<Function *> callees) {
  constexpr size_t MAX_CALLEE_COUNT = 12;
  // A callee with more parameters than the call has arguments would read undefined values.
  auto candidates = to_vector(make_filter_range(callees, [&](Function *callee) {
    return callee->arg_size() <= call.arg_size() &&
           (call.getType()->isVoidTy() || !callee->getReturnType()->isVoidTy());
  }));
  auto matches = to_vector(make_filter_range(
      candidates, [&](Function *callee) { return callee->getFunctionType() == call.getFunctionType(); }));
  if (matches.empty() || matches.size() > MAX_CALLEE_COUNT || call.isMustTailCall()) return;
  for (Function *callee : matches) promoteCallWithIfThenElse(call, callee);
  bool is_exhaustive = all_of(candidates, [&](Function *callee) {
    auto get_class = [](Type *type) { return type->isIntOrPtrTy(); };
    return is_contained(matches, callee) ||
           (!call.getType()->isVoidTy() && get_class(callee->getReturnType()) != get_class(call.getType()));
  });
  if (!is_exhaustive) return;
  IRBuilder<> builder(&call);
  call_runtime(builder, RUNTIME_FUNCTION_raise_fault,
               {builder.getInt32(SIGSEGV), ConstantPointerNull::get(builder.getPtrTy())})
      ->removeFnAttr(Attribute::WillReturn);
  changeToUnreachable(&call);
}

// Uses a temporary for each scalar of a reduction's list, so that the private copy becomes a register.
void separate_reduction_copies(CallBase &reduction) {
  Function &function = *reduction.getFunction();
  Value *list = reduction.getArgOperand(REDUCTION_LIST_OPERAND);
  for (Instruction &instruction : make_early_inc_range(*reduction.getParent())) {
    auto *store = dyn_cast<StoreInst>(&instruction);
    auto *copy = store && getUnderlyingObject(store->getPointerOperand()) == list
                     ? dyn_cast<AllocaInst>(store->getValueOperand())
                     : nullptr;
    if (!copy || !copy->isStaticAlloca() || !copy->getAllocatedType()->isSingleValueType()) continue;
    Type *type = copy->getAllocatedType();
    Value *temporary = IRBuilder<>(&function.getEntryBlock().front()).CreateAlloca(type);
    IRBuilder<> before(store), after(reduction.getNextNode());
    store->setOperand(0, temporary);
    before.CreateStore(before.CreateLoad(type, copy), temporary);
    after.CreateStore(after.CreateLoad(type, temporary), copy);
    for (User *user : copy->users()) {
      auto *initialization = dyn_cast<StoreInst>(user);
      if (!initialization || !isa<ConstantFP>(initialization->getValueOperand())) continue;
      CallInst *fence =
          IRBuilder<>(initialization).CreateArithmeticFence(initialization->getValueOperand(), type);
      fence->setMetadata(REDUCTION_METADATA, MDNode::get(type->getContext(), {}));
      initialization->setOperand(0, fence);
    }
  }
}

// A program that knows the team size knows which iterations of a static schedule share a thread.
void distrust_known_partitions(Function &function, const TeamSizeFlow &team_size, EffectAnalysis &effects) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  bool caller_knows_size = any_of(function.users(), [&](const User *user) {
    return is_fork(user) && team_size.may_reach(cast<Instruction>(user)->getFunction());
  });
  for (Loop *loop : loops.getLoopsInPreorder()) {
    if (getOptionalIntLoopAttribute(loop, WORKSHARING_ATTRIBUTE) != TEAM_OF_DEFAULT_SIZE) continue;
    auto may_rely_on_partition = [&](Instruction &instruction) {
      auto *callee = isa<CallBase>(instruction) ? cast<CallBase>(instruction).getCalledFunction() : nullptr;
      return team_size.is_used_by(instruction) ||
             (caller_knows_size && effects.get_effects(instruction).observes_order) ||
             (callee && any_of(list_reachable_functions(*callee),
                               [&](const Function *reached) { return team_size.may_reach(reached); }));
    };
    if (any_of(loop->blocks(), [&](BasicBlock *block) { return any_of(*block, may_rely_on_partition); }))
      addStringMetadataToLoop(loop, WORKSHARING_ATTRIBUTE, TEAM_KIND_COUNT);
  }
}

// Promotes the indirect calls that `region` reaches, and inlines the callees that have worksharing constructs.
void flatten_region(Function &region, ArrayRef<Function *> indirect_callees,
                    SmallPtrSetImpl<Function *> &prepared) {
  for (size_t count = 0; std::exchange(count, prepared.size() + 1) != prepared.size() + 1;)
    for (Function *function : list_reachable_functions(region)) {
      if (function->isDeclaration() || !prepared.insert(function).second) continue;
      // A lane cannot run a recursion, but it can run the equivalent loop.
      if (is_contained(map_range(list_calls(*function), std::mem_fn(&CallBase::getCalledFunction)), function))
        optimize_function(wrap(function), "simplifycfg,tailcallelim");
      for (CallBase *call : list_calls(*function))
        if (call->isIndirectCall()) promote_indirect_call(*call, indirect_callees);
    }
  constexpr unsigned BUDGET = 100000;
  inline_calls(region, list_calls(region), BUDGET, [](const Function &callee) {
    auto reached = list_reachable_functions(const_cast<Function &>(callee));
    bool is_recursive = any_of(callee.users(), [&](const User *user) {
      return isa<CallBase>(user) &&
             reached.contains(const_cast<Function *>(cast<CallBase>(user)->getFunction()));
    });
    return !callee.hasFnAttribute(REGION_ATTRIBUTE) && !is_recursive &&
           any_of(reached, [](Function *function) {
             return has_library_effect(wrap(function), EFFECT_BINDS_TO_TEAM);
           });
  });
}
} // namespace
} // namespace lanes

void prepare_module_regions(LLVMModuleRef module_reference) {
  using namespace lanes;
  Module &module = *unwrap(module_reference);
  SmallSetVector<Function *, 8> regions;
  for (Function &function : module)
    for (CallBase *call : list_calls(function))
      if (is_fork(call)) regions.insert(cast<Function>(call->getArgOperand(FORK_REGION_OPERAND)));
  if (!declares_library_effect(module_reference, EFFECT_OPENMP)) return;
  for (Function *region : regions) region->addFnAttr(REGION_ATTRIBUTE);
  SmallVector<Function *> indirect_callees = list_indirect_callees(module);
  SmallPtrSet<Function *, 16> prepared;
  for (Function *region : regions) flatten_region(*region, indirect_callees, prepared);

  EffectAnalysis effects;
  for (Function *region : regions)
    if (std::string requirement = openmp::find_team_requirement(*region, effects); !requirement.empty())
      region->addFnAttr(TEAM_REQUIREMENT_ATTRIBUTE, requirement);
  TeamSizeFlow team_size(module);
  for (Function &function : module) {
    if (any_of(list_calls(function), is_loop_initialization))
      distrust_known_partitions(function, team_size, effects);
    for (CallBase *call : list_calls(function))
      if (get_callee_name(call).starts_with("__kmpc_reduce")) separate_reduction_copies(*call);
  }
}
