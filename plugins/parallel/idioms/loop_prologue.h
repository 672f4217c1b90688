// Builds code before a loop that runs some of its iterations, after which the loop resumes.
#pragma once

#include "plugins/parallel/idioms/idioms.h"

#include <llvm/Transforms/Utils/ValueMapper.h>

namespace lanes {
// A loop with a 64-bit `index` from zero. `builder` is left in its exit block.
struct CountedLoop {
  BasicBlock *preheader, *header, *latch, *exit;
  PHINode *index;

  Value *get_exit_value(Value *value) const;
};

class LoopPrologue {
public:
  // `builder` starts in the preheader, and the analyses stay valid until `begin`.
  LoopPrologue(Loop &original, const IdiomContext &idiom_context);

  // Whether a prologue can be built for `loop`, and `count` can be evaluated before it.
  static bool can_precede(const Loop &loop, const SCEV *count, ScalarEvolution &evolution);

  Value *expand(const SCEV *value);
  // In instructions of a GPU thread, weighted by their latency.
  uint64_t estimate_iteration_cost() const;
  // Continues in a new block, which is reached if `condition` holds and a job with `count` iterations would gain.
  void begin(Value *condition, Value *count);
  BasicBlock *add_block();
  // Continues in a new block if `condition` holds. A null `target` runs the whole original loop.
  void branch_unless(Value *condition, BasicBlock *target);

  // `count` must be positive. `build_body` may add blocks.
  CountedLoop build_loop(Value *count, function_ref<void(const CountedLoop &)> build_body);
  // Runs a copy of iteration `first + index` in the body of `counted`, and continues after it. The copies of the header's
  // phis, other than the induction variables, are in `counted.header` and have no incoming values. The copy branches to
  // `early_exit` instead of leaving the loop, or never leaves it if that is null.
  void copy_iteration(const CountedLoop &counted, Value *first, ValueToValueMapTy &copies,
                      BasicBlock *early_exit = nullptr);

  // Ends the current block. The loop resumes at `iteration`, with `values` for its phis other than induction variables.
  void resume_at(Value *iteration,
                 const DenseMap<PHINode *, Value *> &values = DenseMap<PHINode *, Value *>());
  // Returns false and removes the prologue unless the loop of each header can be distributed over lanes.
  bool commit(ArrayRef<BasicBlock *> parallel_headers);

  bool is_induction(PHINode *phi) const { return steps.contains(phi); }
  Value *get_initial_value(PHINode *phi) const { return initial_values.lookup(phi); }

  IRBuilder<> builder;

private:
  Value *build_induction_value(PHINode *phi, Value *iteration);

  Loop &loop;
  const IdiomContext &context;
  BasicBlock *guard, *resumption = nullptr;
  DenseMap<PHINode *, Value *> steps, initial_values;
  SmallVector<BasicBlock *> blocks;
};
} // namespace lanes
