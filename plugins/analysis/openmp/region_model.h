// A temporary copy of a parallel region for analysis: callees are inlined, private scalars are in SSA form,
// and markers replace the calls of the OpenMP runtime.
#pragma once

#include "plugins/analysis/loops/effects.h"
#include "plugins/analysis/loops/value_dependence.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

namespace openmp {
using namespace llvm;
using lanes::get_callee_name, lanes::ValueDependence;

enum class Marker {
  None,
  LoopBegin,
  SingleBegin,
  ReductionBegin,
  SectionEnd,
  SingleJoin, // Where the thread that ran a `single` block meets the others.
  LoopBound,
  LastIterationFlag,
};
Marker get_marker(const Value *value);

// Every thread runs a Replicated block. A Reduction block combines a private copy with the original.
struct Section {
  enum Kind { Replicated, Loop, Single, Reduction } kind = Replicated;
  bool is_exclusive() const { return kind == Loop || kind == Single; }
  bool operator==(const Section &) const = default;
};

class RegionModel {
public:
  explicit RegionModel(Function &outlined);
  ~RegionModel();

  Section get_section(const BasicBlock *block) const { return sections.lookup(block); }
  Section get_section(const Instruction *instruction) const { return get_section(instruction->getParent()); }
  // Whether `value` is a phi that carries data from one iteration of a worksharing loop to the next.
  bool is_carried(const Value *value) const;

  Function *function;
  // False if the region has a form that cannot be modeled; the members below are then incomplete.
  bool is_valid;
  SmallPtrSet<const BasicBlock *, 4> single_joins;
  DominatorTree dominators;
  LoopInfo loops;

private:
  bool inline_callees();
  bool is_self_contained(const Function &callee);
  bool insert_markers();
  bool assign_sections();

  DenseMap<const BasicBlock *, Section> sections;
  SmallPtrSet<const Value *, 8> carried_values;
};

// One operand through which an instruction accesses memory. A null `pointer` stands for unknown memory or I/O.
struct Access {
  Value *pointer;
  bool reads, writes;
};
SmallVector<Access, 2> get_accesses(Instruction &instruction);
} // namespace openmp
