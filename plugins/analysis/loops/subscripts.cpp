#include "plugins/analysis/loops/subscripts.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace lanes {
using namespace PatternMatch;
using Coefficient = Polynomial::Coefficient;

namespace {
unsigned get_width(const Value *value) {
  return value->getType()->isPointerTy() ? 64 : value->getType()->getIntegerBitWidth();
}

// Returns `value` under the assumptions of both operands.
Subscript combine(const Polynomial &value, const Subscript &left, const Subscript &right) {
  Subscript result{value, left.assumptions};
  result.assumptions.insert_range(right.assumptions);
  return result;
}

// The extension of an operation's operands. Sets `is_exact` if its flags exclude a wrap in that extension.
SubscriptModel::Extension get_operand_extension(const Instruction *operation,
                                                SubscriptModel::Extension extension, bool &is_exact) {
  using enum SubscriptModel::Extension;
  if (!isa<OverflowingBinaryOperator, TruncInst>(operation))
    is_exact = true;
  else
    is_exact = extension == Signed ? operation->hasNoSignedWrap() : operation->hasNoUnsignedWrap();
  return is_exact ? extension : Modular;
}
} // namespace

unsigned SubscriptModel::intern(const Symbol &symbol) {
  const void *key = symbol.invariant ? static_cast<const void *>(symbol.invariant)
                    : symbol.counter ? static_cast<const void *>(symbol.counter)
                                     : symbol.opaque;
  auto [entry, is_new] =
      symbol_numbers.try_emplace({key, symbol.is_signed, symbol.is_last_iteration}, symbols.size());
  if (is_new) symbols.push_back(symbol);
  return entry->second;
}

Polynomial SubscriptModel::get_leaf(Value *value, bool is_signed) {
  if (!root.isLoopInvariant(value)) return {1, {intern({.opaque = value, .is_signed = is_signed})}};
  Type *int64 = Type::getInt64Ty(value->getContext());
  const SCEV *leaf = evolution.getUnknown(value);
  leaf = value->getType()->isPointerTy() ? evolution.getPtrToIntExpr(leaf, int64)
         : is_signed                     ? evolution.getNoopOrSignExtend(leaf, int64)
                                         : evolution.getNoopOrZeroExtend(leaf, int64);
  return {1, {intern({.invariant = leaf})}};
}

std::optional<Subscript> SubscriptModel::decompose_address(GEPOperator *address) {
  SmallMapVector<Value *, APInt, 4> indices;
  APInt offset(64, 0);
  if (!address->collectOffset(evolution.getDataLayout(), 64, indices, offset)) return {};
  Subscript sum = decompose(address->getPointerOperand());
  sum.value = sum.value + offset.getSExtValue();
  for (auto &[index, scale] : indices) {
    if (get_width(index) > 64) return {};
    Subscript term = decompose(index);
    sum = combine(sum.value + term.value * scale.getSExtValue(), sum, term);
  }
  return sum;
}

std::optional<Subscript> SubscriptModel::decompose_induction(PHINode *phi, Extension extension,
                                                             bool &is_exact) {
  const Loop *loop = loops.getLoopFor(phi->getParent());
  if (!root.contains(phi) || loop->getHeader() != phi->getParent() || !loop->isLoopSimplifyForm()) return {};
  auto *increment = dyn_cast<Instruction>(phi->getIncomingValueForBlock(loop->getLoopLatch()));
  Value *operand;
  Subscript step;
  if (!increment) return {};
  if (match(increment, m_c_Add(m_Specific(phi), m_Value(operand))) ||
      match(increment, m_Sub(m_Specific(phi), m_Value(operand)))) {
    if (!loop->isLoopInvariant(operand)) return {};
    extension = get_operand_extension(increment, extension, is_exact);
    step = decompose(operand, extension);
    if (increment->getOpcode() == Instruction::Sub) step.value = step.value * -1;
  } else if (isa<GetElementPtrInst>(increment) && increment->getNumOperands() == 2 &&
             increment->getOperand(0) == phi && loop->isLoopInvariant(increment->getOperand(1))) {
    step = decompose(increment->getOperand(1));
    Type *element = cast<GetElementPtrInst>(increment)->getSourceElementType();
    step.value = step.value * evolution.getDataLayout().getTypeAllocSize(element).getFixedValue();
  } else {
    return {};
  }
  Subscript start = decompose(phi->getIncomingValueForBlock(loop->getLoopPreheader()), extension);
  return combine(start.value + step.value * Polynomial(1, {get_counter(loop)}), start, step);
}

std::optional<RowIndex> SubscriptModel::get_row_index(LoadInst &load, Value *table) {
  Subscript address = decompose(load.getPointerOperand()), base = decompose(table);
  Subscript index = combine(address.value - base.value, address, base);
  for (auto &[monomial, coefficient] : index.value.terms) {
    if (coefficient % Coefficient(sizeof(void *))) return {};
    coefficient /= Coefficient(sizeof(void *));
  }
  std::optional<Interval> range = get_range(index.value, index.assumptions);
  return range ? std::optional(RowIndex{index, *range}) : std::nullopt;
}

const RowTable *SubscriptModel::find_row_table(const Value *value) const {
  const auto *table =
      find_if(row_tables, [&](const RowTable &member) { return is_contained(member.loads, value); });
  return table == row_tables.end() ? nullptr : table;
}

std::optional<Subscript> SubscriptModel::decompose_row(LoadInst *load) {
  const RowTable *table = find_row_table(load);
  std::optional<RowIndex> row = table ? get_row_index(*load, table->address) : std::nullopt;
  if (!row) return {};
  Polynomial stride = decompose(table->stride).value;
  row->index.assumptions.insert(stride - 1);
  return Subscript{decompose(table->origin).value + stride * row->index.value, row->index.assumptions};
}

// Unless it sets `is_exact`, the result is only congruent to the value, modulo the range of its type.
std::optional<Subscript> SubscriptModel::decompose_operation(Instruction *instruction, Extension extension,
                                                             bool &is_exact) {
  if (auto *phi = dyn_cast<PHINode>(instruction)) return decompose_induction(phi, extension, is_exact);
  if (auto *load = dyn_cast<LoadInst>(instruction)) return decompose_row(load);
  Value *left, *right;
  const APInt *shift;
  if (match(instruction, m_ZExtOrSExt(m_Value(left)))) {
    is_exact = extension == Extension::Signed || isa<ZExtInst>(instruction);
    return decompose(left,
                     match(instruction, m_SExtLike(m_Value())) ? Extension::Signed : Extension::Unsigned);
  }
  if (match(instruction, m_Not(m_Value(left)))) {
    Subscript operand = decompose(left, extension);
    is_exact = extension == Extension::Signed;
    return Subscript{operand.value * -1 - 1, operand.assumptions};
  }
  if (match(instruction, m_Trunc(m_Value(left))) && get_width(left) <= 64)
    return decompose(left, get_operand_extension(instruction, extension, is_exact));
  if (!match(instruction, m_BinOp(m_Value(left), m_Value(right)))) return {};
  bool is_sum = match(instruction, m_AddLike(m_Value(), m_Value())),
       is_shift = match(instruction, m_Shl(m_Value(), m_APInt(shift))) && shift->ult(get_width(left));
  if (!is_sum && !is_shift && !is_contained({Instruction::Sub, Instruction::Mul}, instruction->getOpcode()))
    return {};
  extension = get_operand_extension(instruction, extension, is_exact);
  Subscript first = decompose(left, extension),
            second =
                is_shift ? Subscript{Coefficient(1) << shift->getZExtValue()} : decompose(right, extension);
  return combine(is_sum                                         ? first.value + second.value
                 : instruction->getOpcode() == Instruction::Sub ? first.value - second.value
                                                                : first.value * second.value,
                 first, second);
}

// A 64-bit value is only needed modulo 2^64, as an address is.
Subscript SubscriptModel::decompose(Value *value, Extension extension) {
  unsigned width = get_width(value);
  if (width == 64) extension = Extension::Signed;
  bool is_signed = extension != Extension::Unsigned;
  if (auto known = subscripts.find({value, extension}); known != subscripts.end()) return known->second;
  std::optional<Subscript> result;
  bool is_exact = true;
  if (auto *constant = dyn_cast<ConstantInt>(value))
    result = {is_signed ? Coefficient(constant->getSExtValue()) : Coefficient(constant->getZExtValue())};
  else if (auto *address = dyn_cast<GEPOperator>(value))
    result = decompose_address(address);
  else if (auto *instruction = dyn_cast<Instruction>(value))
    result = decompose_operation(instruction, extension, is_exact);
  bool is_valid = result && result->value.is_small();
  if (is_valid && !is_exact && width < 64 && extension != Extension::Modular) {
    Coefficient minimum = is_signed ? -(Coefficient(1) << (width - 1)) : 0;
    auto range = root.isLoopInvariant(value) ? std::nullopt : get_range(result->value, result->assumptions);
    is_valid = range && require_nonnegative(range->low - minimum, result->assumptions) &&
               require_nonnegative(Polynomial(minimum + (Coefficient(1) << width) - 1) - range->high,
                                   result->assumptions);
  }
  return subscripts[{value, extension}] = is_valid ? *result : Subscript{get_leaf(value, is_signed)};
}

Subscript SubscriptModel::define_last_iteration(const SCEV *bound, Conjunction assumptions) {
  // A larger bound, such as that of a loop that ends by `break`, could overflow a product with a stride.
  constexpr Coefficient MAX_ITERATION = Coefficient(1) << 36;
  const auto *constant = dyn_cast<SCEVConstant>(bound);
  Polynomial value = constant ? Polynomial(constant->getAPInt().getSExtValue())
                              : Polynomial(1, {intern({.invariant = bound, .is_last_iteration = true})});
  assumptions.insert({value, Polynomial(MAX_ITERATION) - value});
  return {value, assumptions};
}

// `subscript`, and each polynomial that results from replacing a minimum in it with an operand.
SmallVector<Subscript> SubscriptModel::list_upper_bounds(const Subscript &subscript) {
  for (const auto &[monomial, coefficient] : subscript.value.terms) {
    if (monomial.size() != 1 || coefficient < 0) continue;
    Symbol symbol = get_symbol(monomial.front());
    auto *minimum = dyn_cast_or_null<MinMaxIntrinsic>(symbol.opaque);
    if (!minimum || !minimum->isMin() || (minimum->isSigned() && !symbol.is_signed)) continue;
    SmallVector<Subscript> bounds;
    for (Value *operand : minimum->args()) {
      Subscript bound = decompose(operand, minimum->isSigned() ? Extension::Signed : Extension::Unsigned);
      // As an unsigned number, a negative polynomial is not the smaller operand.
      if (get_width(operand) == 64 && !minimum->isSigned()) {
        auto range = get_range(bound.value, bound.assumptions);
        if (!range || !require_nonnegative(range->low, bound.assumptions)) continue;
      }
      Polynomial replaced = subscript.value + (bound.value - Polynomial(1, monomial)) * coefficient;
      append_range(bounds, list_upper_bounds(combine(replaced, subscript, bound)));
    }
    return bounds;
  }
  return {subscript};
}

// For a loop whose trip count varies within the nest, as in a triangular or a tiled nest.
std::optional<Subscript> SubscriptModel::bound_by_exit_test(const Loop *loop) {
  ICmpInst *test = loop->getLatchCmpInst();
  if (!test || test->isEquality() || !loop->isRotatedForm() || get_width(test->getOperand(0)) > 64) return {};
  bool continues_if_true = loop->getLoopLatch()->getTerminator()->getSuccessor(0) == loop->getHeader();
  CmpInst::Predicate predicate = continues_if_true ? test->getPredicate() : test->getInversePredicate();
  bool is_less = ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate);
  Extension extension = test->isSigned() || test->hasSameSign() ? Extension::Signed : Extension::Unsigned;
  Subscript lower = decompose(test->getOperand(!is_less), extension),
            upper = decompose(test->getOperand(is_less), extension);
  // The loop continues while `slack` is not negative.
  Subscript slack = combine(upper.value - lower.value - CmpInst::isStrictPredicate(predicate), lower, upper);
  if (extension == Extension::Unsigned && get_width(test->getOperand(0)) == 64) {
    auto range = get_range(upper.value, slack.assumptions);
    if (!range || !require_nonnegative(range->low, slack.assumptions)) return {};
  }
  Polynomial step = slack.value.get_factor(get_counter(loop)) * -1;
  if (!step.is_constant() || step.get_constant_term() <= 0) return {};
  slack.value = slack.value + step * Polynomial(1, {get_counter(loop)}) + step;
  SmallVector<const SCEV *> bounds;
  Conjunction assumptions;
  for (Subscript &alternative : list_upper_bounds(slack)) {
    auto range = get_range(alternative.value, alternative.assumptions);
    if (!range) continue;
    bounds.push_back(convert_to_scev(range->high));
    assumptions.insert_range(alternative.assumptions);
  }
  if (bounds.empty()) return {};
  const SCEV *distance = evolution.getSMaxExpr(evolution.getSMinExpr(bounds), convert_to_scev(0));
  return define_last_iteration(evolution.getUDivExpr(distance, convert_to_scev(step)), assumptions);
}

std::optional<Subscript> SubscriptModel::get_last_iteration(const Loop *loop) {
  // The empty entry ends the recursion through an exit test whose operands may wrap.
  auto [entry, is_new] = last_iterations.try_emplace(loop);
  if (!is_new || !loop->isLoopSimplifyForm()) return entry->second;
  const SCEV *count = evolution.getExitCount(loop, loop->getLoopLatch());
  if (isa<SCEVCouldNotCompute>(count) || !evolution.isLoopInvariant(count, &root) ||
      count->getType()->getIntegerBitWidth() > 64 ||
      !SCEVExpander(evolution, "").isSafeToExpandAt(count, root.getLoopPreheader()->getTerminator()))
    return entry->second = bound_by_exit_test(loop);
  // If a guard skips the loop, then `count` is usually negative as a signed number.
  Type *int64 = Type::getInt64Ty(count->getType()->getContext());
  return entry->second = define_last_iteration(count->getType()->getIntegerBitWidth() < 32
                                                   ? evolution.getZeroExtendExpr(count, int64)
                                                   : evolution.getNoopOrSignExtend(count, int64),
                                               {});
}

std::optional<Interval> SubscriptModel::get_variable_range(unsigned number, Conjunction &assumptions) {
  Symbol symbol = get_symbol(number);
  if (symbol.counter) {
    std::optional<Subscript> last = get_last_iteration(symbol.counter);
    if (!last) return {};
    for (const Polynomial &assumption : last->assumptions)
      if (!require_nonnegative(assumption, assumptions)) return {};
    return Interval{0, last->value};
  }
  if (!symbol.opaque->getType()->isIntegerTy()) return {};
  constexpr unsigned MAX_RANGE_BITS = 25;
  ConstantRange range = computeConstantRange(symbol.opaque, symbol.is_signed);
  range = range.intersectWith(ConstantRange::fromKnownBits(
      computeKnownBits(symbol.opaque, evolution.getDataLayout()), symbol.is_signed));
  range = symbol.is_signed ? range.sextOrTrunc(64) : range.zextOrTrunc(64);
  if (range.isEmptySet() || range.getMinSignedBits() > MAX_RANGE_BITS) return {};
  return Interval{range.getSignedMin().getSExtValue(), range.getSignedMax().getSExtValue()};
}

std::optional<Interval> SubscriptModel::get_range(const Polynomial &polynomial, Conjunction &assumptions) {
  Polynomial offset;
  std::set<unsigned> variables;
  for (const auto &[monomial, coefficient] : polynomial.terms) {
    auto factors = to_vector(
        make_filter_range(monomial, [&](unsigned number) { return !get_symbol(number).invariant; }));
    if (factors.size() > 1) return {};
    variables.insert_range(factors);
    if (factors.empty()) offset = offset + Polynomial(coefficient, monomial);
  }
  Interval sum{offset, offset};
  for (unsigned variable : variables) {
    std::optional<Interval> range = get_variable_range(variable, assumptions);
    Polynomial stride = polynomial.get_factor(variable), magnitude = stride.normalize_sign();
    if (!range || !require_nonnegative(magnitude, assumptions)) return {};
    if (magnitude != stride) std::swap(range->low, range->high);
    sum = {sum.low + stride * range->low, sum.high + stride * range->high};
  }
  return sum;
}

const SCEV *SubscriptModel::convert_to_scev(const Polynomial &invariant) const {
  Type *int64 = Type::getInt64Ty(root.getHeader()->getContext());
  SmallVector<const SCEV *> terms = {evolution.getZero(int64)};
  for (const auto &[monomial, coefficient] : invariant.terms) {
    SmallVector<const SCEV *> factors = {evolution.getConstant(int64, static_cast<uint64_t>(coefficient))};
    for (unsigned number : monomial) factors.push_back(get_symbol(number).invariant);
    terms.push_back(evolution.getMulExpr(factors));
  }
  return evolution.getAddExpr(terms);
}

bool SubscriptModel::is_plausible(const Polynomial &invariant) const {
  constexpr int SHORT_LOOP_LAST_ITERATION = 3;
  Polynomial sample = invariant.substitute([&](unsigned number) {
    return get_symbol(number).is_last_iteration ? Polynomial(SHORT_LOOP_LAST_ITERATION)
                                                : Polynomial(1, {number});
  });
  // A polynomial that only decreases with a stride or an offset can hold only for unusual negative values.
  return sample.get_constant_term() >= 0 ||
         any_of(sample.terms, [](const auto &term) { return term.second > 0; });
}

bool SubscriptModel::require_nonnegative(const Polynomial &invariant, Conjunction &conjunction) const {
  if (!is_plausible(invariant)) return false;
  if (!invariant.is_constant()) conjunction.insert(invariant);
  return true;
}
} // namespace lanes
