// Decides whether a program can observe the size of a region's team.
#pragma once

#include "plugins/analysis/loops/effects.h"

namespace openmp {
// Returns why the result of `region` may depend on the number of threads that run it, or an empty string if it cannot.
std::string find_team_requirement(llvm::Function &region, lanes::EffectAnalysis &effects);
} // namespace openmp
