#include "plugins/parallel/lanes/preparation.h"

#include "plugins/analysis/library_functions.h"
#include "plugins/analysis/loops/directives.h"
#include "plugins/parallel/idioms/idioms.h"
#include "plugins/parallel/idioms/lazy_initialization.h"
#include "plugins/parallel/lanes/runtime.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace lanes {
namespace {
constexpr StringRef IGNORES_ERRNO_ATTRIBUTE = "omp-gpu-ignores-errno";

// Lanes are not threads, so these calls must be outside of any job. They have one result in an invocation of a function.
void hoist_thread_queries(Function &function) {
  SmallDenseMap<const Value *, CallInst *> queries;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    if (!is_thread_query(&instruction)) continue;
    auto *call = cast<CallInst>(&instruction);
    auto [entry, is_new] = queries.try_emplace(call->getCalledOperand(), call);
    if (is_new) {
      BasicBlock::iterator start = function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
      if (&*start != call) call->moveBefore(start);
    } else if (call->getType() == entry->second->getType()) {
      call->replaceAllUsesWith(entry->second);
      call->eraseFromParent();
    }
  }
}

Instruction::CastOps get_opcode(const CastInst *conversion) {
  return isa<ZExtInst>(conversion) && conversion->hasNonNeg() ? Instruction::SExt : conversion->getOpcode();
}

// Rotation turns a conversion of an induction variable in a loop's header into a second phi, which is no recurrence of its own.
void remove_converted_inductions(Function &function) {
  for (BasicBlock &block : function)
    for (PHINode *candidate : to_vector(make_pointer_range(block.phis()))) {
      PHINode &phi = *candidate;
      auto converted = find_if(phi.incoming_values(), IsaPred<CastInst>);
      if (converted == phi.op_end()) continue;
      auto *conversion = cast<CastInst>(*converted);
      auto is_conversion_of = [&](Value *value, Value *source) {
        if (auto *constant = dyn_cast<Constant>(source))
          return value == ConstantFoldCastOperand(get_opcode(conversion), constant, phi.getType(),
                                                  function.getDataLayout());
        auto *other = dyn_cast<CastInst>(value);
        return other && other->getOperand(0) == source && get_opcode(other) == get_opcode(conversion);
      };
      auto source = find_if(block.phis(), [&](PHINode &other) {
        return other.getType() == conversion->getSrcTy() &&
               all_of(phi.blocks(), [&](BasicBlock *predecessor) {
                 return is_conversion_of(phi.getIncomingValueForBlock(predecessor),
                                         other.getIncomingValueForBlock(predecessor));
               });
      });
      if (source == block.phis().end()) continue;
      phi.replaceAllUsesWith(
          CastInst::Create(get_opcode(conversion), &*source, phi.getType(), "", block.getFirstInsertionPt()));
      phi.eraseFromParent();
    }
}
} // namespace

void inline_calls(Function &function, ArrayRef<CallBase *> calls, unsigned budget,
                  function_ref<bool(const Function &)> should_inline) {
  SmallVector<CallBase *> worklist(calls);
  for (unsigned i = 0; i < worklist.size(); i++) {
    Function *callee = worklist[i]->getCalledFunction();
    if (!callee || callee->isDeclaration() || callee == &function || callee->getInstructionCount() > budget ||
        is_fatal_throw(worklist[i]) || !should_inline(*callee) || !isInlineViable(*callee).isSuccess())
      continue;
    InlineFunctionInfo info;
    if (!InlineFunction(*worklist[i], info).isSuccess()) continue;
    budget -= callee->getInstructionCount();
    append_range(worklist, info.InlinedCallSites);
  }
}

std::optional<SmallVector<CallBase *>> list_candidate_calls(Function &function, EffectAnalysis &effects) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  SmallPtrSet<const Loop *, 8> rejected;
  for (Instruction &instruction : instructions(function))
    if (Effects effect = effects.get_effects(instruction);
        effect.level == Effects::Unsupported && !is_generator_call(effect.cause))
      for (const Loop *loop = loops.getLoopFor(instruction.getParent()); loop; loop = loop->getParentLoop())
        rejected.insert(loop);
  if (rejected.size() == loops.getLoopsInPreorder().size()) return {};
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(function))
    if (const Loop *loop = loops.getLoopFor(instruction.getParent());
        loop && !rejected.contains(loop) && isa<CallBase>(instruction))
      calls.push_back(cast<CallBase>(&instruction));
  return calls;
}

Function *clone_for_analysis(Function &function, EffectAnalysis &effects, bool is_in_team,
                             bool ignores_errno) {
  // In instructions. Most sequential code is cold, and its loops are seldom parallel.
  constexpr unsigned MAX_CALLEE_SIZE = 300, MAX_TEAM_CALLEE_SIZE = 4000, BUDGET_FACTOR = 8;
  unsigned max_size = is_in_team ? MAX_TEAM_CALLEE_SIZE : MAX_CALLEE_SIZE;
  // At -O0 every callee is `noinline`, and one that updates a private variable would keep a worksharing loop off the lanes.
  bool has_directive = any_of(make_pointer_range(instructions(function)), is_loop_initialization);
  ValueToValueMapTy unused;
  Function *clone = CloneFunction(&function, unused);
  clone->removeFnAttr(Attribute::OptimizeNone);
  inline_calls(*clone, list_candidate_calls(*clone, effects).value_or({}), max_size * BUDGET_FACTOR,
               [&](const Function &callee) {
                 return callee.getInstructionCount() <= max_size &&
                        (has_directive || !callee.hasFnAttribute(Attribute::NoInline));
               });
  hoist_lazy_initialization(*clone);
  hoist_thread_queries(*clone);
  for (Instruction &instruction : instructions(clone)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    // A generator's state is the library's own, unless the program supplies it.
    if (is_generator_call(&instruction) && !function.getParent()->getFunction("initstate") &&
        !function.getParent()->getFunction("setstate")) {
      call->setOnlyAccessesInaccessibleMemory();
      call->addFnAttr(Attribute::WillReturn);
    }
    if (!ignores_errno || !calls_library(&instruction, EFFECT_PURE) || call->doesNotAccessMemory() ||
        call->isNoBuiltin())
      continue;
    call->setDoesNotAccessMemory();
    call->addFnAttr(Attribute::NoBuiltin);
    call->addFnAttr(Attribute::WillReturn);
    call->setDoesNotThrow();
    call->addFnAttr(Attribute::get(call->getContext(), IGNORES_ERRNO_ATTRIBUTE));
  }
  // GVN would carry a stencil's loads from one iteration to the next.
  optimize_function(
      wrap(clone),
      "sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop-mssa(licm<no-allowspeculation>,loop-rotate,licm),simplifycfg,loop(loop-unroll-full),"
      "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,loop-mssa(licm),adce,loop-simplify,lcssa");
  remove_converted_inductions(*clone);
  return clone;
}

void restore_errno_effects(Function &function) {
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (is_generator_call(&instruction)) call->removeFnAttr(Attribute::Memory);
    if (!call || !call->hasFnAttr(IGNORES_ERRNO_ATTRIBUTE)) continue;
    call->removeFnAttr(Attribute::Memory);
    call->removeFnAttr(Attribute::NoBuiltin);
    call->removeFnAttr(IGNORES_ERRNO_ATTRIBUTE);
  }
}

SpeculativeHoisting::SpeculativeHoisting(Loop &nest, const DominatorTree &dominators) {
  if (!nest.isLoopSimplifyForm() || !nest.getExitingBlock()) return;
  Instruction *position = nest.getLoopPreheader()->getTerminator();
  SmallPtrSet<const Value *, 8> stored_addresses;
  for (BasicBlock *block : nest.blocks())
    for (Instruction &store : *block)
      if (isa<StoreInst>(store)) stored_addresses.insert(store.getOperand(1));
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(position->getFunction())) {
    if (!nest.contains(block)) continue;
    for (Instruction &instruction : *block) {
      auto *load = dyn_cast<LoadInst>(&instruction);
      bool is_certain = dominators.dominates(block, nest.getExitingBlock());
      if (!instruction.getType()->isIntOrPtrTy() || instruction.use_empty() || isa<PHINode>(instruction) ||
          !nest.hasLoopInvariantOperands(&instruction) ||
          (load ? !load->isSimple() || stored_addresses.contains(load->getPointerOperand())
                : instruction.mayReadFromMemory()) ||
          !((load && is_certain) || isSafeToSpeculativelyExecute(&instruction, position)))
        continue;
      Instruction *copy = instruction.clone();
      copy->insertBefore(position->getIterator());
      copy->setName(instruction.getName());
      copy->dropUBImplyingAttrsAndMetadata();
      for (Use &use : instruction.uses())
        replaced_uses.push_back({use.getUser(), use.getOperandNo(), &instruction});
      instruction.replaceAllUsesWith(copy);
      if (load) loads.push_back(load);
    }
  }
}

SpeculativeHoisting::~SpeculativeHoisting() {
  for (auto [user, index, original] : replaced_uses) user->setOperand(index, original);
}
} // namespace lanes
