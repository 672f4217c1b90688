// Replaces a planned loop nest with a run-time choice between a job and the original loops.
#pragma once

#include "plugins/analysis/loops/nest_plan.h"

namespace lanes {
// For a loop whose trip count is not known in time.
constexpr uint64_t ASSUMED_TRIP_COUNT = 32;

struct NestCosts {
  uint64_t iteration_cost; // In instructions, of one iteration of the innermost dimension.
  // With at most this many iterations, it is faster to run the original nest, whose inner loops have jobs. May be null.
  const SCEV *break_even_count;
  bool keeps_original; // If not, the job also runs the nest when it is sequential.
};

// An estimate of the trip count of the longest of `loops`, from 1 to 2^30, that can be evaluated before the nest of `model`.
const SCEV *estimate_trip_count(SubscriptModel &model, ScalarEvolution &evolution, const LoopSet &loops);

// Evaluates conditions of the plan's model before its nest.
Value *build_nest_conditions(const NestPlan &plan, ScalarEvolution &evolution,
                             const std::set<Disjunction> &conditions);

// Invalidates `analyses`.
void version_nest(NestPlan &plan, FunctionAnalyses &analyses, const NestCosts &costs);
} // namespace lanes
