#include "plugins/analysis/loops/thread_state.h"

#include "plugins/analysis/library_functions.h"
#include "plugins/analysis/loops/directives.h"
#include "plugins/analysis/loops/private_objects.h"
#include "plugins/support/pass_attributes.h"

#include <llvm/IR/InstIterator.h>

namespace lanes {
namespace {
class SourceFinder {
public:
  SourceFinder(Function &body, const LoopInfo &loop_info, EffectAnalysis &analysis)
      : function(body), loops(loop_info), effects(analysis) {
    for (Instruction &instruction : instructions(function)) {
      if (is_source(instruction)) sources.insert(&instruction);
      if (effects.get_effects(instruction).acquires_lock && !find_worksharing_loop(loops, &instruction))
        add_locked_reads(instruction);
    }
  }

  // Reads of a local are sources if its contents depend on a source, so this iterates to a fixed point.
  ValueDependence propagate() {
    for (;;) {
      ValueDependence dependence(
          function, [&](const Instruction &instruction) { return sources.contains(&instruction); });
      unsigned source_count = sources.size();
      for (Instruction &instruction : instructions(function)) {
        auto *local = dyn_cast<AllocaInst>(&instruction);
        if (local && has_dependent_contents(local, dependence))
          sources.insert_range(
              make_filter_range(list_object_users(local), std::mem_fn(&Instruction::mayReadFromMemory)));
      }
      if (sources.size() == source_count) return dependence;
    }
  }

  SmallPtrSet<const Instruction *, 32> sources;

private:
  bool is_source(Instruction &instruction) {
    const Loop *loop = find_worksharing_loop(loops, &instruction);
    if (assigns_iterations(&instruction) || calls_library(&instruction, EFFECT_RETURNS_TEAM_SIZE))
      return false;
    // Every thread of a region receives the same arguments.
    if (!function.hasFnAttribute(REGION_ATTRIBUTE) && any_of(instruction.operand_values(), IsaPred<Argument>))
      return true;
    // A value that leaves a worksharing loop comes from the iterations that the thread ran.
    if (const auto *phi = dyn_cast<PHINode>(&instruction))
      return any_of(phi->blocks(), [&](const BasicBlock *source) {
        return !loop && find_worksharing_loop(loops, source->getTerminator());
      });
    bool takes_local = any_of(instruction.operand_values(),
                              [](const Value *operand) { return may_point_to_local(operand); });
    if (takes_local && (isa<PtrToIntInst>(instruction) ||
                        (isa<CallInst>(instruction) && instruction.getType()->isPointerTy())))
      return true;
    Effects::Level level = effects.get_effects(instruction).level;
    return !instruction.getType()->isVoidTy() && (loop ? level > Effects::Writes : level >= Effects::Writes);
  }

  // A shared variable may change between two threads' reads of it under a lock, as in `id = next_id++`.
  void add_locked_reads(Instruction &acquisition) {
    SmallSetVector<Instruction *, 8> starts;
    starts.insert(&acquisition);
    for (unsigned i = 0; i < starts.size(); i++)
      for (Instruction *instruction = starts[i]; instruction; instruction = instruction->getNextNode()) {
        if (calls_library(instruction, EFFECT_RELEASES_LOCK) ||
            get_callee_name(instruction) == "__kmpc_barrier")
          break;
        if (instruction->mayReadFromMemory() && !assigns_iterations(instruction)) sources.insert(instruction);
        if (!instruction->isTerminator()) continue;
        for (BasicBlock *successor : successors(instruction)) starts.insert(&successor->front());
      }
  }

  bool has_dependent_contents(AllocaInst *local, const ValueDependence &dependence) {
    auto users = list_object_users(local);
    if (any_of(users, assigns_iterations)) return false;
    return any_of(users, [&](Instruction *user) {
      if (exposes_address(user, local)) return true;
      if (!user->mayWriteToMemory() || user->isLifetimeStartOrEnd()) return false;
      const Loop *loop = find_worksharing_loop(loops, user);
      const auto *store = dyn_cast<StoreInst>(user);
      bool outlives_loop =
          loop && any_of(users, [&](Instruction *other) {
            return isa<LoadInst, CallInst>(other) && !other->isLifetimeStartOrEnd() && !loop->contains(other);
          });
      return dependence.affects(*user) || outlives_loop ||
             (store && may_point_to_local(store->getValueOperand())) ||
             effects.get_effects(*user).level > Effects::Writes;
    });
  }

  Function &function;
  const LoopInfo &loops;
  EffectAnalysis &effects;
};
} // namespace

// Branches outside `nest` guard all of its iterations alike, so a second propagation leaves them out.
ValueDependence find_thread_dependence(const Loop &nest, const LoopInfo &loops, EffectAnalysis &effects) {
  Function &function = *nest.getHeader()->getParent();
  SourceFinder finder(function, loops, effects);
  ValueDependence whole = finder.propagate();
  auto is_source = [&](const Instruction &instruction) {
    return finder.sources.contains(&instruction) ||
           any_of(instruction.operand_values(), [&](const Value *operand) {
             return nest.isLoopInvariant(operand) && whole.is_dependent(operand);
           });
  };
  return {function, is_source, &nest};
}
} // namespace lanes
