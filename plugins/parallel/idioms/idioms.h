// Rewrites a loop whose iterations are not independent into loops whose iterations are.
//
// The new loops precede the original, and run all iterations but the last, or as many as they can. The original loop
// resumes where they end, so it is also the fallback, and it produces every value that is used afterward.
#pragma once

#include "plugins/analysis/loops/nest_plan.h"

namespace lanes {
struct IdiomContext {
  FunctionAnalyses &analyses;
  EffectAnalysis &effects;
  const TargetLibraryInfoImpl &library;
  const Policy &policy;
  bool is_forced; // Whether to ignore the cost model.
  // Evaluates conditions of a plan's model before the nest.
  function_ref<Value *(const NestPlan &, const std::set<Disjunction> &)> build_conditions;
};

struct IdiomRewrite {
  bool has_changed = false; // If so, the analyses are invalid.
  SmallVector<BasicBlock *> parallel_headers;
  std::string description;
};

// Loop fission, which passes each recurrence through a buffer.
IdiomRewrite split_recurrences(Loop &loop, const IdiomContext &context);
// Skips the iterations before the first exit of a loop that has no side effects.
IdiomRewrite parallelize_search(Loop &loop, const IdiomContext &context);

// Whether `value` is a call of one of the C library's generators, which split_recurrences can remove from a loop.
bool is_generator_call(const Value *value);
} // namespace lanes
