// Which values and blocks depend on a set of source values, through data or control. The function must be in LCSSA form.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>

namespace lanes {
using namespace llvm;

class ValueDependence {
public:
  // If `scope` is not null, the dependence is not followed out of that loop.
  ValueDependence(Function &function, function_ref<bool(const Instruction &)> is_source,
                  const Loop *scope = nullptr);

  bool is_dependent(const Value *value) const { return values.contains(value); }
  // Whether a dependent branch decides if `block` runs.
  bool is_guarded(const BasicBlock *block) const { return guarded_blocks.contains(block); }
  bool affects(const Instruction &instruction) const {
    return is_dependent(&instruction) || is_guarded(instruction.getParent());
  }
  // The dependent branches whose paths meet at `block`.
  SmallVector<const Instruction *, 1> get_joined_branches(const BasicBlock *block) const {
    return joined_branches.lookup(block);
  }

private:
  SmallPtrSet<const Value *, 32> values;
  SmallPtrSet<const BasicBlock *, 8> guarded_blocks;
  DenseMap<const BasicBlock *, SmallVector<const Instruction *, 1>> joined_branches;
};
} // namespace lanes
