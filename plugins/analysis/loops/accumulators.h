// Recognizes scalars that a loop nest updates by an operation that lanes can apply separately and combine afterward.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IRBuilder.h>

namespace lanes {
using namespace llvm;

// On the llvm.arithmetic.fence that wraps the initial value of a floating-point variable of a `reduction` clause.
constexpr StringRef REDUCTION_METADATA = "omp_gpu.reduction";

struct Accumulator {
  enum Operator {
    None,
    Add,
    Multiply,
    Xor,
    // The operators from here on are idempotent.
    And,
    Or,
    Extremum, // `intrinsic` selects the minimum or the maximum.
    Assign,   // Once it has the value `constant`, it keeps it.
  };

  PHINode *phi; // In the header of the nest's outermost loop.
  Operator kind = None;
  Intrinsic::ID intrinsic = Intrinsic::not_intrinsic;
  Constant *constant = nullptr;
  // The instructions that hold its value, and those among them that change it.
  SmallPtrSet<Instruction *, 8> members;
  SmallVector<Instruction *, 2> updates;
  // Whether the order of its floating-point operations is fixed, so that it must stay sequential.
  bool is_ordered = false;
  // Whether branches depend on it, so that only the outermost loop may be distributed.
  bool is_tested = false;

  bool is_idempotent() const { return kind >= And; }
  // The value with which a lane starts, given the value before the nest.
  Value *get_lane_start(Value *initial) const;
  Value *build_combination(IRBuilderBase &builder, Value *left, Value *right) const;
};

// Returns an accumulator of kind None if `phi` is not one.
Accumulator classify_accumulator(PHINode *phi, const Loop &nest);

// Whether `loop` has the `simd` directive with no `safelen` clause.
bool is_simd_loop(const Loop &loop);
} // namespace lanes
