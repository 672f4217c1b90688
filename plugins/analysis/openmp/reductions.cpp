// Checks that the private copy of a reduction variable starts at the operator's identity, and that each
// iteration only applies that operator to it.
#include "plugins/analysis/openmp/reductions.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace openmp {
namespace {
using namespace PatternMatch;

// And and Or stand for both the bitwise and the logical operators. The operators from And on are idempotent.
enum class Operator { None, Add, Multiply, Xor, And, Or, Minimum, Maximum };

struct Update {
  Operator kind = Operator::None;
  const Value *left = nullptr, *right = nullptr;
  bool is_commutative = true;           // Otherwise the accumulator must be `left`.
  const Value *third_operand = nullptr; // Of a fused multiply-add.
};

// Skips the conversions between a variable's type and the type of its arithmetic.
const Value *strip_conversions(const Value *value) {
  while (isa<ZExtInst, SExtInst, TruncInst, FPExtInst, FPTruncInst>(value))
    value = cast<Instruction>(value)->getOperand(0);
  return value;
}

// Also skips the conversions to and from a truth value.
const Value *strip_truth_conversions(const Value *value) {
  for (;;) {
    value = strip_conversions(value);
    const auto *comparison = dyn_cast<CmpInst>(value);
    bool is_test = comparison &&
                   is_contained({CmpInst::ICMP_NE, CmpInst::FCMP_UNE}, comparison->getPredicate()) &&
                   match(comparison->getOperand(1), m_Zero());
    if (!is_test && !isa<UIToFPInst>(value)) return value;
    value = cast<Instruction>(value)->getOperand(0);
  }
}

// Matches `condition ? if_true : if_false` where `condition` compares those two.
Update match_minimum_or_maximum(const Value *condition, const Value *if_true, const Value *if_false) {
  const auto *comparison = dyn_cast<CmpInst>(condition);
  if (!comparison) return {};
  CmpInst::Predicate predicate = comparison->getPredicate();
  const Value *left = strip_conversions(comparison->getOperand(0)),
              *right = strip_conversions(comparison->getOperand(1));
  if (left != strip_conversions(if_true)) {
    std::swap(left, right);
    predicate = CmpInst::getSwappedPredicate(predicate);
  }
  if (left != strip_conversions(if_true) || right != strip_conversions(if_false)) return {};
  predicate = CmpInst::getStrictPredicate(predicate);
  if (is_contained({CmpInst::ICMP_SGT, CmpInst::ICMP_UGT, CmpInst::FCMP_OGT}, predicate))
    return {Operator::Maximum, left, right};
  if (is_contained({CmpInst::ICMP_SLT, CmpInst::ICMP_ULT, CmpInst::FCMP_OLT}, predicate))
    return {Operator::Minimum, left, right};
  return {};
}

Update match_update(const Value *value) {
  const auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || instruction->getNumOperands() < 2) return {};
  const Value *first = instruction->getOperand(0), *second = instruction->getOperand(1);
  switch (instruction->getOpcode()) {
  case Instruction::Add:
  case Instruction::FAdd: return {Operator::Add, first, second};
  case Instruction::Sub:
  case Instruction::FSub: return {Operator::Add, first, second, false};
  case Instruction::Mul:
  case Instruction::FMul: return {Operator::Multiply, first, second};
  case Instruction::FDiv: return {Operator::Multiply, first, second, false};
  case Instruction::Xor: return {Operator::Xor, first, second};
  case Instruction::And: return {Operator::And, first, second};
  case Instruction::Or: return {Operator::Or, first, second};
  case Instruction::Select:
    if (match(value, m_LogicalAnd())) return {Operator::And, first, second};
    if (match(value, m_LogicalOr())) return {Operator::Or, first, instruction->getOperand(2)};
    return match_minimum_or_maximum(first, second, instruction->getOperand(2));
  default: break;
  }
  const auto *intrinsic = dyn_cast<IntrinsicInst>(value);
  Intrinsic::ID id = intrinsic ? intrinsic->getIntrinsicID() : Intrinsic::not_intrinsic;
  StringRef name = get_callee_name(value);
  if (id == Intrinsic::fmuladd || id == Intrinsic::fma)
    return {Operator::Add, instruction->getOperand(2), first, false, second};
  if (is_contained({Intrinsic::maxnum, Intrinsic::smax, Intrinsic::umax}, id) || name == "fmax" ||
      name == "fmaxf")
    return {Operator::Maximum, first, second};
  if (is_contained({Intrinsic::minnum, Intrinsic::smin, Intrinsic::umin}, id) || name == "fmin" ||
      name == "fminf")
    return {Operator::Minimum, first, second};
  return {};
}

class AccumulatorChecker {
public:
  AccumulatorChecker(const RegionModel &region, const ValueDependence &analysis, Operator reduction_operator)
      : model(region), dependence(analysis), kind(reduction_operator) {}

  const Value *strip_operator_conversions(const Value *value) const {
    return kind == Operator::And || kind == Operator::Or ? strip_truth_conversions(value)
                                                         : strip_conversions(value);
  }

  bool is_valid_accumulator(const Value *result) {
    // `found = 1` equals `found |= 1` only if the copy cannot hold a third value.
    return trace_value(result, nullptr) &&
           assigned_constants.size() + (has_operator_update || clears_accumulator) <= 1 &&
           !(tests_accumulator && has_operator_update);
  }

private:
  bool is_idempotent() const { return kind >= Operator::And; }

  bool is_identity(const Value *value) const {
    if (kind == Operator::Multiply) return match(value, m_One()) || match(value, m_FPOne());
    return match(value, m_Zero()) || match(value, m_AnyZeroFP());
  }

  // Follows `value` back to its initial value or, within a worksharing loop, to that loop's phi `carried`.
  bool trace_value(const Value *value, const PHINode *carried) {
    value = strip_operator_conversions(value);
    if (value == carried || !visited.insert({value, carried}).second) return true;
    if (!dependence.is_dependent(value))
      return carried ? add_assignment(value) : is_idempotent() || is_identity(value);
    const auto *instruction = cast<Instruction>(value);
    if (carried && !model.loops.getLoopFor(carried->getParent())->contains(instruction)) return false;
    if (const auto *phi = dyn_cast<PHINode>(value)) return trace_phi(phi, carried);
    Update update = match_update(value);
    if (update.kind == kind) return trace_update(update, carried);
    const auto *select = dyn_cast<SelectInst>(value);
    if (!select) return false;
    const Value *condition = select->getCondition(), *guard, *comparison;
    bool assigns_constant = isa<Constant>(select->getTrueValue()) || isa<Constant>(select->getFalseValue());
    if (!dependence.is_dependent(condition) || (assigns_constant && is_accumulator_test(condition, carried)))
      return trace_value(select->getTrueValue(), carried) && trace_value(select->getFalseValue(), carried);
    // `if (guard && x > maximum) maximum = x`
    if (!match(condition, m_LogicalAnd(m_Value(guard), m_Value(comparison)))) return false;
    if (dependence.is_dependent(guard)) std::swap(guard, comparison);
    update = match_minimum_or_maximum(comparison, select->getTrueValue(), select->getFalseValue());
    return update.kind == kind && !dependence.is_dependent(guard) &&
           dependence.is_dependent(select->getFalseValue()) && trace_update(update, carried);
  }

  bool add_assignment(const Value *value) {
    if (!is_idempotent() || !isa<Constant>(value)) return false;
    if (kind == Operator::And && match(value, m_Zero()))
      clears_accumulator = true;
    else
      assigned_constants.insert(value);
    return true;
  }

  bool trace_update(Update update, const PHINode *carried) {
    if (update.third_operand && (!carried || dependence.is_dependent(update.third_operand))) return false;
    has_operator_update = true;
    // Every thread runs an update outside the loops, so both of its operands must be accumulators.
    if (!carried) return trace_value(update.left, nullptr) && trace_value(update.right, nullptr);
    if (update.is_commutative && dependence.is_dependent(update.right)) std::swap(update.left, update.right);
    return !dependence.is_dependent(update.right) && trace_value(update.left, carried);
  }

  bool trace_phi(const PHINode *phi, const PHINode *carried) {
    const BasicBlock *block = phi->getParent();
    if (model.single_joins.contains(block) || (carried && block == carried->getParent())) return false;
    auto branches = dependence.get_joined_branches(block);
    if (!branches.empty() && is_short_circuit(phi))
      return trace_value(branches.front()->getOperand(0), carried);
    if (!all_of(branches, [&](const Instruction *branch) {
          return is_accumulator_test(branch->getOperand(0), carried);
        }))
      return false;
    const Loop *loop = model.is_carried(phi) ? model.loops.getLoopFor(block) : nullptr;
    return all_of(phi->incoming_values(), [&](const Use &incoming) {
      return trace_value(incoming, loop && loop->contains(phi->getIncomingBlock(incoming)) ? phi : carried);
    });
  }

  // `all = all && f(i)` and `any = any || f(i)`, where f(i) has blocks of its own.
  bool is_short_circuit(const PHINode *phi) {
    auto branches = dependence.get_joined_branches(phi->getParent());
    const auto *branch = dyn_cast<BranchInst>(branches.front());
    bool is_and = kind == Operator::And;
    if ((!is_and && kind != Operator::Or) || branches.size() != 1 || !branch ||
        branch->getSuccessor(is_and) != phi->getParent())
      return false;
    const Value *short_circuit_value = phi->getIncomingValueForBlock(branch->getParent());
    bool is_match =
        (is_and ? match(short_circuit_value, m_Zero()) : match(short_circuit_value, m_One())) &&
        all_of(phi->blocks(),
               [&](const BasicBlock *block) {
                 return model.dominators.dominates(branch->getParent(), block);
               }) &&
        none_of(phi->incoming_values(), [&](const Value *value) { return dependence.is_dependent(value); });
    has_operator_update |= is_match;
    return is_match;
  }

  // `if (!found && f(i)) found = 1` may skip work, since it can only assign the value that the copy already has.
  bool is_accumulator_test(const Value *condition, const PHINode *carried) {
    if (!dependence.is_dependent(condition)) return true;
    if (condition == carried) return tests_accumulator = true;
    return carried && isa<CmpInst, CastInst, BinaryOperator, SelectInst>(condition) &&
           all_of(cast<Instruction>(condition)->operand_values(),
                  [&](const Value *operand) { return is_accumulator_test(operand, carried); });
  }

  const RegionModel &model;
  const ValueDependence &dependence;
  Operator kind;
  DenseSet<std::pair<const Value *, const PHINode *>> visited;
  SmallPtrSet<const Value *, 2> assigned_constants;
  bool has_operator_update = false, clears_accumulator = false, tests_accumulator = false;
};
} // namespace

bool is_invariant_reduction(const RegionModel &model, const ValueDependence &dependence,
                            const StoreInst &store) {
  Update update = match_update(strip_truth_conversions(store.getValueOperand()));
  if (update.kind == Operator::None || update.third_operand ||
      dependence.is_dependent(store.getPointerOperand()))
    return false;
  // A sum that is converted to _Bool is not a sum.
  AccumulatorChecker checker(model, dependence, update.kind);
  if (match_update(checker.strip_operator_conversions(store.getValueOperand())).kind != update.kind)
    return false;
  auto is_original = [&](const Value *value) {
    const auto *load = dyn_cast<LoadInst>(checker.strip_operator_conversions(value));
    return load && load->getPointerOperand() == store.getPointerOperand();
  };
  if (update.is_commutative && is_original(update.right)) std::swap(update.left, update.right);
  return is_original(update.left) && checker.is_valid_accumulator(update.right);
}
} // namespace openmp
