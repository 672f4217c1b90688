// The form and the analyses that the C++ passes of reverse offload need for a function's loops.
#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

// Puts the loops in simplified and LCSSA form, even in an optnone function.
struct CanonicalLoops {
  explicit CanonicalLoops(llvm::Function &function)
      : library_implementation(function.getParent()->getTargetTriple()), library(library_implementation),
        assumptions(function), evolution(function, library, assumptions, dominators, loops) {
    llvm::removeUnreachableBlocks(function);
    dominators.recalculate(function);
    loops.analyze(dominators);
    for (llvm::Loop *loop : llvm::to_vector(loops.getTopLevelLoops()))
      llvm::simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr, false);
    for (llvm::Loop *loop : loops) llvm::formLCSSARecursively(*loop, dominators, &loops, nullptr);
  }

  llvm::TargetLibraryInfoImpl library_implementation;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::ScalarEvolution evolution;
};
