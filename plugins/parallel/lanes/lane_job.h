// Builds the function that each lane runs for a planned loop nest.
#pragma once

#include "plugins/analysis/loops/nest_plan.h"

#include <llvm/Transforms/Utils/ValueMapper.h>

namespace lanes {
// A copy of a nest, in the nest's own function until `outline` moves it.
class LaneJob {
public:
  // Adds to the nest the instructions that compute its trip counts, so it must precede any change of the control flow.
  LaneJob(const NestPlan &nest_plan, FunctionAnalyses &analyses);

  // Builds the job at the end of the unterminated block `predecessor`, and joins it with the exit of the nest.
  // `trip_counts` has a positive 32-bit estimate for each dimension. It affects only how lanes are divided among the
  // dimensions, except that a count of 1 keeps a dimension sequential.
  void build(BasicBlock *predecessor, ArrayRef<Value *> trip_counts);
  // Moves the job to a function of its own, whose call plugins/parallel/parallel_loop_calls.c lowers.
  void outline(Value *iteration_count, Value *iteration_cost);

private:
  struct DistributedLoop {
    const Loop *original;
    unsigned dimension_index;
    Value *last_iteration;
    SmallVector<std::pair<PHINode *, Value *>> steps; // Of its induction variables.
  };
  // A lane runs the iterations `first`, `first + stride`, and so on.
  struct Share {
    Value *first, *stride;
  };

  Value *get_copy(Value *value) const;
  BasicBlock *get_copy(BasicBlock *block) const {
    return cast<BasicBlock>(get_copy(static_cast<Value *>(block)));
  }
  BasicBlock *add_block();
  void copy_nest(IRBuilderBase &builder, BasicBlock *preheader, BasicBlock *exit);
  void distribute_loop(const DistributedLoop &loop, Share share, Value *&has_last_iteration);
  Function *build_combiner(StructType *record_type) const;

  const NestPlan &plan;
  BasicBlock *nest_preheader, *nest_latch, *nest_exit;
  SmallPtrSet<const BasicBlock *, 8> preceding_blocks; // Those that dominate the nest.
  SmallVector<DistributedLoop> distributed_loops;
  ValueToValueMapTy copies;
  SmallVector<BasicBlock *> blocks; // The entry comes first.
};
} // namespace lanes
