// Decides which loops of a nest can be distributed over lanes, and under which run-time conditions.
//
// A plan has up to MAX_DIMENSION_COUNT dimensions, from the outermost to the innermost. A lane runs the whole nest, but only
// its own iterations of each dimension's loops, and no barrier is needed. Every side effect is therefore inside every
// dimension, and code outside a dimension runs redundantly.
#pragma once

#include "plugins/analysis/loops/accesses.h"
#include "plugins/analysis/loops/accumulators.h"
#include "plugins/analysis/loops/obstacles.h"
#include "plugins/analysis/loops/private_objects.h"
#include "wrapper/abi/openmp_schedules.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/TargetLibraryInfo.h>

namespace lanes {
struct Policy {
  bool parallelizes_plain_loops; // Otherwise only directives are followed.
  bool parallelizes_idioms;      // Reductions and histograms outside OpenMP regions.
  bool observes_errno, handles_signals;
  bool explains; // Whether to find all obstacles instead of stopping at the first.
};

// The analyses of a function in loop-simplify and LCSSA form.
struct FunctionAnalyses {
  FunctionAnalyses(Function &function, const TargetLibraryInfoImpl &library);

  TargetLibraryInfo library_info;
  AssumptionCache assumptions;
  DominatorTree dominators;
  LoopInfo loops;
  ScalarEvolution evolution;
  AAResults alias_results;
};

struct Dimension {
  LoopSet loops;
  // It may be distributed only if the outer dimensions are, `conditions` hold, the team is at least of kind `required_team`,
  // and either it is at least of kind `trusted_team` or `waivable_conditions` hold.
  std::set<Disjunction> conditions, waivable_conditions;
  team_kind required_team = TEAM_INACTIVE, trusted_team = TEAM_KIND_COUNT;
  unsigned stride_penalty = 0; // Lowest for the dimension whose adjacent iterations access adjacent memory.
};

struct NestPlan {
  NestPlan(Loop &nest, FunctionAnalyses &analyses, ArrayRef<RowTable> row_tables = {})
      : root(nest), model(nest, analyses.loops, analyses.evolution, row_tables) {}

  bool is_distributed(const Loop *loop) const;
  bool is_accumulated(Value *value) const;

  Loop &root;
  SubscriptModel model;
  SmallVector<Dimension, 4> dimensions; // Empty if the nest stays sequential.
  SmallVector<Obstacle> obstacles;      // Why `root` itself is not distributed.
  SmallVector<Accumulator> accumulators;
  // The other values that are used after the nest. They come from the last iteration of `root`.
  SmallSetVector<Instruction *, 2> last_values;
  MapVector<AllocaInst *, PrivateObject> private_objects;
  MapVector<Instruction *, Access> atomic_updates; // Stores that must become atomic operations.
  // The blocks outside `root` on the paths from it to a call of exit or abort.
  SmallSetVector<BasicBlock *, 4> terminating_blocks;
};

// `invariant_loads` are the loads in `nest` whose uses have been replaced with copies before it. The plan's conditions
// include that the nest does not write what they read, nor the `row_tables`.
std::unique_ptr<NestPlan> plan_nest(Loop &nest, FunctionAnalyses &analyses, EffectAnalysis &effects,
                                    const Policy &policy, ArrayRef<Instruction *> invariant_loads = {},
                                    ArrayRef<RowTable> row_tables = {});

// The affine recurrence of `phi` in `loop`, or null if it is not an induction variable.
const SCEVAddRecExpr *get_induction(PHINode &phi, const Loop &loop, ScalarEvolution &evolution);
} // namespace lanes
