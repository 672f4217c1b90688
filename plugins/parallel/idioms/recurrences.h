// Recognizes the recurrences that can be computed apart from the rest of their loop.
#pragma once

#include "plugins/parallel/idioms/idioms.h"

namespace lanes {
using InstructionSet = SmallSetVector<Instruction *, 16>;

struct Recurrence {
  enum Kind { Generator, PrefixSum, OrderedSum } kind;
  // Its value at the start of an iteration: a phi, or a load of what the previous iteration stored.
  Instruction *current;
  Value *next;
  // The stores that a load depends on, or those that copy a phi to an invariant address. The last writes `next`.
  SmallVector<StoreInst *, 1> stores;
  const SCEV *first_address = nullptr; // Of a load.
  int64_t stride = 0;
  // The instructions that compute `next`. A generator's are in the order of execution.
  InstructionSet slice;
  InstructionSet chain; // Of a sum: the members that hold its value.
};

enum GeneratorFamily { RANDOM_FAMILY, RAND48_FAMILY, GENERATOR_FAMILY_COUNT };

struct FissionPlan {
  SmallVector<Recurrence, 2> recurrences;
  // Each runs once in an iteration, in this order.
  SmallVector<CallInst *, 2> generator_calls[GENERATOR_FAMILY_COUNT];
  // Stores at a running index. Given `conditions`, no other iteration accesses what they write.
  SmallVector<StoreInst *> compacting_stores;
  std::set<Disjunction> conditions;
};

// The conditions refer to `model`. Whether the remainder of the loop is parallel is not tested.
std::optional<FissionPlan> plan_fission(Loop &loop, SubscriptModel &model, const IdiomContext &context);
// Adds the conditions under which memory does not prevent the fission. Returns false if there are none.
bool separate_accesses(FissionPlan &plan, SubscriptModel &model, const IdiomContext &context);
} // namespace lanes
