// Expresses the addresses in a loop nest as polynomials of its iteration numbers, and bounds them.
//
// Scalar evolution loses the `nsw` flags that most subscripts depend on, so this reads the instructions instead.
#pragma once

#include "plugins/analysis/loops/polynomial.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>

#include <set>

namespace lanes {
// Polynomials of invariant symbols. It holds if none of them is negative.
using Conjunction = std::set<Polynomial>;

// A polynomial that is valid if `assumptions` holds.
struct Subscript {
  Polynomial value;
  Conjunction assumptions;
};

struct Interval {
  Polynomial low, high; // Inclusive.
};

// Exactly one of the first three members is set. The last two kinds are the variables.
struct Symbol {
  const SCEV *invariant = nullptr; // Has 64 bits, and can be evaluated before the nest.
  const Loop *counter = nullptr;   // The loop's iteration number, from zero.
  Value *opaque = nullptr;         // Any other value.
  bool is_signed = true;
  bool is_last_iteration = false; // `invariant` bounds a counter.
};

// A table of pointers. If `stride` is not zero, then each of `loads` yields origin + stride * index.
struct RowTable {
  Value *address;
  SmallVector<LoadInst *, 2> loads;
  Value *origin, *stride, *phase; // Invariant integers. `phase` is any row's address modulo `stride`.
};

struct RowIndex {
  Subscript index;
  Interval range;
};

// Added to a variable's number to denote its value at a second point of the nest's execution.
constexpr unsigned PRIMED = 1u << 30;

class SubscriptModel {
public:
  SubscriptModel(const Loop &nest, const LoopInfo &loop_info, ScalarEvolution &scalar_evolution,
                 ArrayRef<RowTable> tables = {})
      : root(nest), loops(loop_info), evolution(scalar_evolution), row_tables(tables) {}

  enum class Extension { Signed, Unsigned, Modular };
  Subscript decompose(Value *value, Extension extension = Extension::Signed);

  Symbol get_symbol(unsigned number) const { return symbols[number & ~PRIMED]; }
  unsigned get_counter(const Loop *loop) { return intern({.counter = loop}); }
  // Bounds `polynomial` over all values of its variables, and adds what that requires to `assumptions`.
  std::optional<Interval> get_range(const Polynomial &polynomial, Conjunction &assumptions);
  // An upper bound on the iteration number of `loop`.
  std::optional<Subscript> get_last_iteration(const Loop *loop);
  const SCEV *convert_to_scev(const Polynomial &invariant) const;

  // The index of the pointer that `load` reads in `table`, if it is affine and bounded.
  std::optional<RowIndex> get_row_index(LoadInst &load, Value *table);
  // The member of `row_tables` from which `value` is loaded, or null.
  const RowTable *find_row_table(const Value *value) const;

  // Whether `invariant` can be nonnegative when no loop is very short.
  bool is_plausible(const Polynomial &invariant) const;
  // Returns false if `invariant` is not plausible.
  bool require_nonnegative(const Polynomial &invariant, Conjunction &conjunction) const;

  const Loop &root;
  const LoopInfo &loops;
  ScalarEvolution &evolution;
  const SmallVector<RowTable> row_tables;

private:
  unsigned intern(const Symbol &symbol);
  Polynomial get_leaf(Value *value, bool is_signed);
  std::optional<Subscript> decompose_operation(Instruction *instruction, Extension extension, bool &is_exact);
  std::optional<Subscript> decompose_address(GEPOperator *address);
  std::optional<Subscript> decompose_induction(PHINode *phi, Extension extension, bool &is_exact);
  std::optional<Subscript> decompose_row(LoadInst *load);
  std::optional<Subscript> bound_by_exit_test(const Loop *loop);
  SmallVector<Subscript> list_upper_bounds(const Subscript &subscript);
  std::optional<Interval> get_variable_range(unsigned number, Conjunction &assumptions);
  Subscript define_last_iteration(const SCEV *bound, Conjunction assumptions);

  SmallVector<Symbol> symbols;
  std::map<std::tuple<const void *, bool, bool>, unsigned> symbol_numbers;
  std::map<std::pair<Value *, Extension>, Subscript> subscripts;
  std::map<const Loop *, std::optional<Subscript>> last_iterations;
};
} // namespace lanes
