// The dependence test: conditions under which different iterations of a loop access disjoint bytes.
#pragma once

#include "plugins/analysis/loops/subscripts.h"

namespace lanes {
// It holds if any of its conjunctions does, so never if it is empty.
using Disjunction = std::set<Conjunction>;

// Loops that are distributed together: one lane runs the iterations with equal numbers. None contains another.
using LoopSet = SmallVector<Loop *, 2>;
// The member of `loops` that contains `instruction`, or null.
Loop *find_enclosing_loop(const LoopSet &loops, const Instruction *instruction);

// The bytes that one execution of an instruction accesses.
struct Footprint {
  Instruction *instruction;
  Subscript address;
  Polynomial size; // Invariant.
};

struct Separation {
  Disjunction condition;
  // Whether both footprints have known bounds. If so, an empty `condition` is evidence of a dependence.
  bool is_bounded;
};

// When `written` and `other` never overlap in different iterations of `tested` and equal iterations of each set in
// `fixed`. If `tested` is empty or does not contain `other`, they must not overlap in equal iterations either.
Separation separate_footprints(SubscriptModel &model, const Footprint &written, const Footprint &other,
                               ArrayRef<LoopSet> fixed, const LoopSet &tested);
} // namespace lanes
