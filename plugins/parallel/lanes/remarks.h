// Reports the mapping or the obstacles of loops and regions, as remarks and to the profile.
#pragma once

#include "wrapper/abi/loop_verdicts.h"

#include <llvm/IR/DebugLoc.h>
#include <llvm/IR/Function.h>

namespace lanes {
using namespace llvm;

// `detail` completes the verdict, or replaces the general reason of a rejection.
void report_verdict(Function &function, const DebugLoc &location, loop_verdict verdict,
                    const std::string &detail);
} // namespace lanes
