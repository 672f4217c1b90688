// The memory accesses of a loop nest.
#pragma once

#include "plugins/analysis/loops/dependences.h"
#include "plugins/analysis/loops/effects.h"
#include "plugins/analysis/loops/value_dependence.h"

#include <llvm/Analysis/AliasAnalysis.h>

namespace lanes {
struct Access {
  Instruction *instruction;
  Value *pointer; // Null for whatever a callee may access other than through its arguments.
  bool writes;
  std::optional<Footprint> footprint;
  bool depends_on_thread = false;
  // If the access only applies a commutative operation to memory: that operation. `instruction` is its store.
  AtomicRMWInst::BinOp update = AtomicRMWInst::BAD_BINOP;
  Value *update_operand = nullptr;
};

// Adjacent accesses that have all else in common are merged into one. `thread_dependence` may be null.
SmallVector<Access> list_accesses(SubscriptModel &model, EffectAnalysis &effects,
                                  const ValueDependence *thread_dependence);

// Whether two accesses can reach the same object in any two iterations.
bool may_alias(const Access &first, const Access &second, AAResults &alias_results);
bool are_commutative_updates(const Access &first, const Access &second);
} // namespace lanes
