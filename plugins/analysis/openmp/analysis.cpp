// A program cannot tell one thread from many if code that all threads run has no effect, and no effect depends on which
// iterations a thread ran before.
#include "plugins/analysis/openmp/analysis.h"

#include "plugins/analysis/library_functions.h"
#include "plugins/analysis/loops/obstacles.h"
#include "plugins/analysis/openmp/private_memory.h"
#include "plugins/analysis/openmp/reductions.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace openmp {
namespace {
using namespace PatternMatch;

// Whether a carried variable has no value before the first iteration.
bool is_uninitialized(const RegionModel &model, const Value *value) {
  if (!model.is_carried(value)) return isa<UndefValue>(value);
  const auto *phi = cast<PHINode>(value);
  const BasicBlock *preheader = model.loops.getLoopFor(phi->getParent())->getLoopPreheader();
  return preheader && is_uninitialized(model, phi->getIncomingValueForBlock(preheader));
}

// Whether a value depends on which iterations or `single` blocks the thread ran.
bool depends_on_thread_history(const RegionModel &model, const Instruction &instruction) {
  if (get_marker(&instruction) == Marker::LastIterationFlag) return true;
  if (model.is_carried(&instruction)) return !is_uninitialized(model, &instruction);
  const auto *phi = dyn_cast<PHINode>(&instruction);
  if (!phi) return false;
  // A phi with a carried operand outside that operand's loop has the value of the thread's last iteration.
  return model.single_joins.contains(phi->getParent()) ||
         any_of(phi->incoming_values(), [&](const Value *value) {
           return model.is_carried(value) &&
                  !model.loops.getLoopFor(cast<PHINode>(value)->getParent())->contains(phi);
         });
}

bool writes_memory(Instruction &instruction) {
  return any_of(get_accesses(instruction), [](Access access) { return access.writes; });
}

// A write, an output or a construct that `dependence` reaches, other than those that `is_exempt`.
const Instruction *find_dependent_effect(const RegionModel &model, const ValueDependence &dependence,
                                         function_ref<bool(const Instruction &)> is_exempt) {
  for (Instruction &instruction : instructions(model.function))
    if (get_marker(&instruction) != Marker::None || get_callee_name(&instruction) == "__kmpc_barrier"
            ? dependence.is_guarded(instruction.getParent())
            : writes_memory(instruction) && dependence.affects(instruction) && !is_exempt(instruction))
      return &instruction;
  return nullptr;
}

// Whether `value`, in the thread that ran the last iteration, depends on that iteration alone. A value that is
// carried by a loop of depth `loop_depth` or less comes from an earlier iteration.
bool is_from_last_iteration(const RegionModel &model, const ValueDependence &dependence, const Value *value,
                            unsigned loop_depth = 0) {
  const auto *phi = dyn_cast<PHINode>(value);
  if (!model.is_carried(value))
    return !dependence.is_dependent(value) ||
           (phi && phi->getNumIncomingValues() == 1 && !dependence.is_guarded(phi->getIncomingBlock(0)) &&
            is_from_last_iteration(model, dependence, phi->getIncomingValue(0), loop_depth));
  const Loop *loop = model.loops.getLoopFor(phi->getParent());
  return loop->getLoopDepth() > loop_depth && loop->getLoopLatch() &&
         is_from_last_iteration(model, dependence, phi->getIncomingValueForBlock(loop->getLoopLatch()),
                                loop->getLoopDepth());
}

// Whether an instruction copies a lastprivate or linear variable out, with the same value in any team.
bool is_invariant_copy_out(const RegionModel &model, const ValueDependence &dependence,
                           const Instruction &instruction) {
  const auto *store = dyn_cast<StoreInst>(&instruction);
  const BasicBlock *block = instruction.getParent(), *predecessor = block->getSinglePredecessor();
  const Value *flag;
  return store && predecessor && !dependence.is_guarded(predecessor) &&
         match(predecessor->getTerminator(),
               m_Br(m_SpecificICmp(ICmpInst::ICMP_NE, m_Trunc(m_Value(flag)), m_Zero()),
                    m_SpecificBB(const_cast<BasicBlock *>(block)), m_BasicBlock())) &&
         get_marker(flag) == Marker::LastIterationFlag &&
         !dependence.is_dependent(store->getPointerOperand()) &&
         is_from_last_iteration(model, dependence, store->getValueOperand());
}

std::string find_thread_observation(const RegionModel &model, const PrivateMemory &memory) {
  ValueDependence dependence(*model.function, [&](const Instruction &instruction) {
    return depends_on_thread_history(model, instruction);
  });
  auto is_invariant_result = [&](const Instruction &instruction) {
    if (is_invariant_copy_out(model, dependence, instruction))
      return !memory.pointers.contains(instruction.getOperand(1));
    return isa<StoreInst>(instruction) && model.get_section(&instruction).kind == Section::Reduction &&
           !dependence.is_guarded(instruction.getParent()) &&
           is_invariant_reduction(model, dependence, cast<StoreInst>(instruction));
  };
  for (Instruction &instruction : instructions(model.function)) {
    if (model.get_section(&instruction).is_exclusive() || get_callee_name(&instruction) == "__assert_fail")
      continue;
    for (Access access : get_accesses(instruction))
      if (access.writes && !memory.pointers.contains(access.pointer) && !is_invariant_result(instruction))
        return "every thread " + lanes::describe_action(&instruction) + " at " +
               lanes::describe_line(&instruction, &instruction);
  }
  const Instruction *effect = find_dependent_effect(model, dependence, is_invariant_result);
  return effect ? "an effect at " + lanes::describe_line(effect, effect) +
                      " depends on which iterations a thread ran"
                : "";
}

} // namespace

std::string find_team_requirement(Function &region, lanes::EffectAnalysis &effects) {
  for (Instruction &instruction : instructions(region)) {
    lanes::Effects effect = effects.get_effects(instruction);
    if (effect.level > lanes::Effects::Writes && !lanes::calls_library(&instruction, EFFECT_BINDS_TO_TEAM))
      return "it " + lanes::describe_action(effect.cause) + " at " +
             lanes::describe_line(effect.cause, &instruction);
  }
  RegionModel model(region);
  if (!model.is_valid) return "its constructs have a form that cannot be analyzed";
  PrivateMemory memory(model);
  return memory.identifies_threads ? "a private object keeps data outside one loop, or its address is used"
                                   : find_thread_observation(model, memory);
}
} // namespace openmp
