#include "plugins/analysis/loops/value_dependence.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>

namespace lanes {
namespace {
bool terminates_program(const BasicBlock *block) { return isa<UnreachableInst>(block->getTerminator()); }

// A branch to a call of exit or abort has no join, and does not make the rest of the function conditional.
bool only_decides_termination(const Instruction *branch) {
  return branch->getNumSuccessors() - count_if(successors(branch), terminates_program) <= 1;
}
} // namespace

ValueDependence::ValueDependence(Function &function, function_ref<bool(const Instruction &)> is_source,
                                 const Loop *scope) {
  PostDominatorTree post_dominators(function);
  SmallVector<const Instruction *> worklist;
  auto add_value = [&](const Instruction &instruction) {
    if ((!scope || scope->contains(&instruction)) && values.insert(&instruction).second)
      worklist.push_back(&instruction);
  };
  for (const Instruction &instruction : instructions(function))
    if (is_source(instruction)) add_value(instruction);

  while (!worklist.empty()) {
    const Instruction *instruction = worklist.pop_back_val();
    for (const User *user : instruction->users()) add_value(*cast<Instruction>(user));
    if (!instruction->isTerminator()) continue;
    if (only_decides_termination(instruction)) {
      guarded_blocks.insert_range(make_filter_range(successors(instruction), terminates_program));
      continue;
    }
    // In LCSSA form, a value leaves the guarded blocks only through a phi of `join` or, if paths that terminate
    // the program have delayed the join, through a phi of a guarded block that several paths reach.
    const BasicBlock *join = post_dominators.getNode(instruction->getParent())->getIDom()->getBlock();
    SmallSetVector<const BasicBlock *, 8> blocks(succ_begin(instruction), succ_end(instruction));
    for (unsigned i = 0; i < blocks.size(); i++) {
      if (blocks[i] == join || (scope && !scope->contains(blocks[i]))) continue;
      guarded_blocks.insert(blocks[i]);
      blocks.insert_range(successors(blocks[i]));
      if (!join || (scope && !scope->contains(join)))
        for (const PHINode &phi : blocks[i]->phis()) add_value(phi);
    }
    if (!join) continue;
    joined_branches[join].push_back(instruction);
    for (const PHINode &phi : join->phis()) add_value(phi);
  }
}
} // namespace lanes
