// Converts a function to the form that the analyses of plugins/analysis/loops expect.
#pragma once

#include "plugins/analysis/loops/effects.h"

#include <llvm/Analysis/LoopInfo.h>

namespace lanes {
// Inlines the calls for which `should_inline` returns true, and the calls that this exposes, until `budget` instructions
// have been added.
void inline_calls(Function &function, ArrayRef<CallBase *> calls, unsigned budget,
                  function_ref<bool(const Function &callee)> should_inline);

// The calls in the loops that no call prevents from running on lanes, and whether there is such a loop.
std::optional<SmallVector<CallBase *>> list_candidate_calls(Function &function, EffectAnalysis &effects);

// Returns a clone of `function` with those calls inlined, and with rotated loops in loop-simplify and LCSSA form.
Function *clone_for_analysis(Function &function, EffectAnalysis &effects, bool is_in_team,
                             bool ignores_errno);
// If `ignores_errno` was set, pure functions access no memory until this is called. The optimizer must then see the same
// attributes as in a native build, because they decide how it rewrites calls of libm.
void restore_errno_effects(Function &function);

// Replaces the uses of the loads in a nest that are invariant unless the nest writes what they read, which
// only a run-time check can exclude, with copies before it. Its destructor restores the uses.
class SpeculativeHoisting {
public:
  SpeculativeHoisting(Loop &nest, const DominatorTree &dominators);
  ~SpeculativeHoisting();

  SmallVector<Instruction *> loads; // The originals.

private:
  SmallVector<std::tuple<User *, unsigned, Instruction *>> replaced_uses;
};
} // namespace lanes
