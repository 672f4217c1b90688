// Flow-insensitive analyses of the whole program, which follow values through calls and variables.
#pragma once

#include "plugins/analysis/loops/effects.h"

#include <llvm/ADT/SetVector.h>

namespace lanes {
using namespace llvm;

// On a temporary clone, which has no callers: the function whose callers it stands for.
constexpr StringRef ORIGINAL_FUNCTION_METADATA = "omp_gpu.original";

// Whether two pointers may point into one object.
bool may_share_object(const Value *first, const Value *second);

// The functions in which a value may be derived from the size of a team.
class TeamSizeFlow {
public:
  explicit TeamSizeFlow(const Module &module);
  bool may_reach(const Function *function) const {
    return is_size_fixed(function) || functions.contains(function);
  }
  // Whether `instruction` may compute with the size.
  bool is_used_by(const Instruction &instruction) const {
    return is_size_fixed(instruction.getFunction()) || users.contains(&instruction);
  }

private:
  bool is_size_fixed(const Function *function) const {
    return has_escaped || fixed_size_regions.contains(function);
  }

  SmallPtrSet<const Instruction *, 16> users;
  SmallPtrSet<const Function *, 4> fixed_size_regions;
  SmallPtrSet<const Function *, 8> functions;
  bool has_escaped = false; // The size is a constant, or is stored to memory that is not a known variable.
};
} // namespace lanes
