// Finds the loads of an innermost loop whose latency can be hidden, and the conditions for doing so.
#pragma once

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>

namespace latency {
using namespace llvm;

// The address of `access`, a load or a store, if it advances by a loop-invariant stride. Otherwise null.
const SCEVAddRecExpr *get_stream(Instruction &access, const Loop &loop, ScalarEvolution &evolution);

// Whether `expression` can be computed in the loop's preheader, without a division.
bool is_cheap_to_expand(const SCEV *expression, const Loop &loop, ScalarEvolution &evolution);

// Whether `instruction` may run earlier, once its operands are available.
bool is_movable(const Instruction &instruction);

// True if `distance` is at least `minimum`, as unsigned integers.
struct DistanceCheck {
  const SCEV *distance, *minimum;
};

// If all `checks` hold, the `loads` of `unroll_factor` consecutive iterations may run before the first of them.
struct Batch {
  SmallVector<LoadInst *> loads;
  SmallVector<DistanceCheck> checks;
  unsigned unroll_factor = 1;
};

Batch plan_batch(Loop &loop, unsigned loop_size, ScalarEvolution &evolution, AAResults &aliases,
                 const DominatorTree &dominators, const LoopInfo &loops);
} // namespace latency
