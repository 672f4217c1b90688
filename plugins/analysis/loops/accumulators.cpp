#include "plugins/analysis/loops/accumulators.h"

#include "plugins/analysis/loops/value_dependence.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace lanes {
namespace {
using namespace PatternMatch;

// Whether `value` derives from the private copy of a reduction variable. It then depends on the team's partition of
// the work, so no order of operations is guaranteed.
bool derives_from_reduction_copy(const Value *value) {
  SmallSetVector<const Value *, 8> sources;
  sources.insert(value);
  for (unsigned i = 0; i < sources.size(); i++) {
    const auto *instruction = dyn_cast<Instruction>(sources[i]);
    if (!instruction || !instruction->getType()->isFloatingPointTy()) continue;
    if (instruction->getMetadata(REDUCTION_METADATA)) return true;
    sources.insert_range(instruction->operand_values());
  }
  return false;
}

// Follows the uses of a phi through its nest, and checks that each applies the same operator.
class ChainMatcher {
public:
  ChainMatcher(PHINode *phi, const Loop &loop) : result{phi}, nest(loop) {
    may_reorder = derives_from_reduction_copy(phi->getIncomingValueForBlock(nest.getLoopPreheader())) ||
                  is_simd_loop(nest);
  }

  Accumulator match_chain() {
    SmallSetVector<Instruction *, 8> chain;
    chain.insert(result.phi);
    for (unsigned i = 0; i < chain.size(); i++)
      for (User *user : chain[i]->users())
        if (nest.contains(cast<Instruction>(user))) chain.insert(cast<Instruction>(user));
    result.members.insert_range(chain);
    bool is_match = is_member(result.phi->getIncomingValueForBlock(nest.getLoopLatch())) &&
                    all_of(drop_begin(chain), [&](Instruction *member) { return match_member(member); });
    return is_match && (!has_conversion || result.kind <= Accumulator::Or) ? result : Accumulator{result.phi};
  }

private:
  bool is_member(Value *value) const {
    return isa<Instruction>(value) && result.members.contains(cast<Instruction>(value));
  }

  bool add_update(Instruction *update, Accumulator::Operator kind,
                  Intrinsic::ID intrinsic = Intrinsic::not_intrinsic, Constant *constant = nullptr) {
    if (result.kind &&
        std::tie(result.kind, result.intrinsic, result.constant) != std::tie(kind, intrinsic, constant))
      return false;
    std::tie(result.kind, result.intrinsic, result.constant) = std::tie(kind, intrinsic, constant);
    result.updates.push_back(update);
    return true;
  }

  bool add_arithmetic(Instruction *update, Accumulator::Operator kind) {
    result.is_ordered |= update->getType()->isFloatingPointTy() && !may_reorder && !update->hasAllowReassoc();
    return add_update(update, kind);
  }

  // Zeros of different signs compare equal, so which one is selected depends on the order.
  bool add_float_extremum(Instruction *update, Intrinsic::ID intrinsic, Value *operand, bool ignores_nan) {
    bool is_exact = ignores_nan && cannotBeNegativeZero(operand, SimplifyQuery(update->getDataLayout()));
    result.is_ordered |= !is_exact && !may_reorder && !(update->hasNoNaNs() && update->hasNoSignedZeros());
    return add_update(update, Accumulator::Extremum, intrinsic);
  }

  // `x > maximum ? x : maximum` in any equivalent form, possibly with a guard: `guard && x > maximum`.
  bool match_selected_extremum(SelectInst *select) {
    Value *condition = select->getCondition(), *first, *second;
    Value *accumulator = select->getFalseValue(), *operand = select->getTrueValue();
    bool replaces_if_true = is_member(accumulator);
    if (!replaces_if_true) std::swap(accumulator, operand);
    if (replaces_if_true && match(condition, m_LogicalAnd(m_Value(first), m_Value(second))) &&
        is_member(first) != is_member(second))
      condition = is_member(first) ? first : second;
    CmpPredicate matched;
    if (is_member(operand) || !match(condition, m_Cmp(matched, m_Value(first), m_Value(second))))
      return false;
    CmpInst::Predicate predicate =
        first == accumulator ? CmpInst::getSwappedPredicate(matched) : CmpInst::Predicate(matched);
    if (first == accumulator) std::swap(first, second);
    if (first != operand || second != accumulator) return false;
    if (!replaces_if_true) predicate = CmpInst::getInversePredicate(predicate);
    switch (CmpInst::isIntPredicate(predicate)
                ? CmpInst::getStrictPredicate(predicate)
                : CmpInst::getStrictPredicate(CmpInst::getOrderedPredicate(predicate))) {
    case CmpInst::ICMP_SGT: return add_update(select, Accumulator::Extremum, Intrinsic::smax);
    case CmpInst::ICMP_SLT: return add_update(select, Accumulator::Extremum, Intrinsic::smin);
    case CmpInst::ICMP_UGT: return add_update(select, Accumulator::Extremum, Intrinsic::umax);
    case CmpInst::ICMP_ULT: return add_update(select, Accumulator::Extremum, Intrinsic::umin);
    case CmpInst::FCMP_OGT:
      return add_float_extremum(select, Intrinsic::maxnum, operand, predicate == CmpInst::FCMP_OGT);
    case CmpInst::FCMP_OLT:
      return add_float_extremum(select, Intrinsic::minnum, operand, predicate == CmpInst::FCMP_OLT);
    default: return false;
    }
  }

  bool match_choice(Instruction *choice, Value *value) {
    return is_member(value) ||
           (isa<ConstantData>(value) && !isa<UndefValue>(value) &&
            add_update(choice, Accumulator::Assign, Intrinsic::not_intrinsic, cast<Constant>(value)));
  }

  bool match_call(IntrinsicInst *call) {
    Intrinsic::ID id = call->getIntrinsicID();
    if (count_if(call->args(), [&](Value *argument) { return is_member(argument); }) != 1) return false;
    if (id == Intrinsic::fmuladd || id == Intrinsic::fma)
      return is_member(call->getArgOperand(2)) && add_arithmetic(call, Accumulator::Add);
    if (id == Intrinsic::maxnum || id == Intrinsic::minnum) {
      // Unlike a comparison, these replace an initial NaN or -0.
      Value *initial = result.phi->getIncomingValueForBlock(nest.getLoopPreheader());
      return add_float_extremum(call, id, call->getArgOperand(is_member(call->getArgOperand(0))),
                                cannotBeNegativeZero(initial, SimplifyQuery(call->getDataLayout())));
    }
    return isa<MinMaxIntrinsic>(call) && add_update(call, Accumulator::Extremum, id);
  }

  // A comparison, or its conjunction with a guard, that only selects an extremum.
  bool is_selector(Instruction *member) const {
    return (isa<CmpInst>(member) || match(member, m_LogicalAnd())) &&
           all_of(member->users(), [&](User *user) {
             auto *select = dyn_cast<SelectInst>(user);
             return select && select->getType() == result.phi->getType()
                        ? select->getCondition() == member
                        : isa<CmpInst>(member) && match(user, m_LogicalAnd());
           });
  }

  bool match_member(Instruction *member) {
    Type *type = result.phi->getType();
    if (member->getType()->isIntegerTy(1) && !type->isIntegerTy(1)) return is_selector(member);
    if (isa<ZExtInst, SExtInst, TruncInst, FPExtInst, FPTruncInst>(member))
      return has_conversion = member->getType()->getPrimitiveSizeInBits() >= type->getPrimitiveSizeInBits();
    if (auto *phi = dyn_cast<PHINode>(member))
      return phi->getParent() != nest.getHeader() &&
             all_of(phi->incoming_values(), [&](Value *value) { return match_choice(phi, value); });
    if (auto *select = dyn_cast<SelectInst>(member))
      return is_member(select->getCondition()) ? match_selected_extremum(select)
                                               : match_choice(select, select->getTrueValue()) &&
                                                     match_choice(select, select->getFalseValue());
    if (auto *call = dyn_cast<IntrinsicInst>(member)) return match_call(call);
    if (!isa<BinaryOperator>(member) ||
        is_member(member->getOperand(0)) == is_member(member->getOperand(1)) ||
        (!member->isCommutative() && !is_member(member->getOperand(0))))
      return false;
    switch (member->getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::FAdd:
    case Instruction::FSub: return add_arithmetic(member, Accumulator::Add);
    case Instruction::Mul:
    case Instruction::FMul:
    case Instruction::FDiv: return add_arithmetic(member, Accumulator::Multiply);
    case Instruction::Xor: return add_update(member, Accumulator::Xor);
    case Instruction::And: return add_update(member, Accumulator::And);
    case Instruction::Or: return add_update(member, Accumulator::Or);
    default: return false;
    }
  }

  Accumulator result;
  const Loop &nest;
  bool may_reorder, has_conversion = false;
};

// Whether every value that reaches `root` is 0 or 1.
bool is_truth_value(Value *root) {
  SmallSetVector<Value *, 8> values;
  values.insert(root);
  for (unsigned i = 0; i < values.size(); i++) {
    auto *instruction = dyn_cast<Instruction>(values[i]);
    if (values[i]->getType()->isIntegerTy(1) || match(values[i], m_Zero()) || match(values[i], m_One()))
      continue;
    if (!instruction ||
        !(isa<PHINode, SelectInst, ZExtInst, TruncInst>(instruction) || instruction->isBitwiseLogicOp()))
      return false;
    values.insert_range(instruction->operand_values());
  }
  return true;
}

// Whether an iteration that starts with `phi` equal to `state` ends so, by constant propagation through the body.
bool is_absorbing(PHINode *phi, const Loop &nest, Constant *state) {
  DenseMap<Value *, Value *> known = {{phi, state}};
  auto evaluate = [&](Value *value) { return known.lookup_or(value, value); };
  DenseSet<std::pair<BasicBlock *, BasicBlock *>> taken_edges;
  SmallPtrSet<BasicBlock *, 16> visited;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(phi->getFunction())) {
    auto may_come_from = [&](BasicBlock *source) {
      return !visited.contains(source) || taken_edges.contains({source, block});
    };
    if (!nest.contains(block)) continue;
    bool is_reached = any_of(predecessors(block), may_come_from);
    for (Instruction &instruction : *block) {
      Value *value = nullptr;
      if (auto *merge = dyn_cast<PHINode>(&instruction)) {
        SmallPtrSet<Value *, 2> incoming;
        for (BasicBlock *source : merge->blocks())
          if (may_come_from(source)) incoming.insert(evaluate(merge->getIncomingValueForBlock(source)));
        if (incoming.size() == 1) value = *incoming.begin();
      } else if (!instruction.isTerminator()) {
        value = simplifyInstructionWithOperands(&instruction,
                                                map_to_vector(instruction.operand_values(), evaluate),
                                                SimplifyQuery(phi->getDataLayout()));
      }
      if (isa_and_nonnull<ConstantInt>(value)) known.try_emplace(&instruction, value);
    }
    visited.insert(block);
    auto *branch = dyn_cast<BranchInst>(block->getTerminator());
    auto *condition =
        branch && branch->isConditional() ? dyn_cast<ConstantInt>(evaluate(branch->getCondition())) : nullptr;
    for (BasicBlock *successor : successors(block))
      if (is_reached && (!condition || successor == branch->getSuccessor(condition->isZero())))
        taken_edges.insert({block, successor});
  }
  return evaluate(phi->getIncomingValueForBlock(nest.getLoopLatch())) == state;
}

// A variable with two states, of which one is never left, as in `all = all && test(i)`. It ends in that state if any
// iteration enters it, whatever their order.
Accumulator match_flag(PHINode *phi, const Loop &nest) {
  if (!phi->getType()->isIntegerTy() || !is_truth_value(phi)) return {phi};
  ValueDependence dependence(
      *phi->getFunction(), [&](const Instruction &source) { return &source == phi; }, &nest);
  Accumulator flag{.phi = phi, .kind = Accumulator::Assign, .is_tested = true};
  for (BasicBlock *block : nest.blocks())
    for (Instruction &instruction : *block) {
      if (!dependence.affects(instruction) || instruction.isLifetimeStartOrEnd()) continue;
      bool is_other_carried_value =
          block == nest.getHeader() && isa<PHINode>(instruction) && &instruction != phi;
      if (instruction.mayWriteToMemory() || is_other_carried_value) return {phi};
      flag.members.insert(&instruction);
    }
  for (bool state : {false, true})
    if (is_absorbing(phi, nest, flag.constant = ConstantInt::get(phi->getType(), state))) return flag;
  return {phi};
}
} // namespace

Value *Accumulator::get_lane_start(Value *initial) const {
  if (is_idempotent()) return initial;
  Type *type = phi->getType();
  if (type->isIntegerTy()) return ConstantInt::get(type, kind == Multiply);
  return kind == Multiply ? ConstantFP::get(type, 1) : ConstantFP::getNegativeZero(type);
}

Value *Accumulator::build_combination(IRBuilderBase &builder, Value *left, Value *right) const {
  bool is_float = phi->getType()->isFloatingPointTy();
  switch (kind) {
  case Add: return is_float ? builder.CreateFAdd(left, right) : builder.CreateAdd(left, right);
  case Multiply: return is_float ? builder.CreateFMul(left, right) : builder.CreateMul(left, right);
  case Xor: return builder.CreateXor(left, right);
  case And: return builder.CreateAnd(left, right);
  case Or: return builder.CreateOr(left, right);
  case Extremum: return builder.CreateBinaryIntrinsic(intrinsic, left, right);
  default: break;
  }
  Type *bits = is_float ? builder.getIntNTy(phi->getType()->getPrimitiveSizeInBits()) : phi->getType();
  return builder.CreateSelect(
      builder.CreateICmpEQ(builder.CreateBitCast(right, bits), builder.CreateBitCast(constant, bits)), right,
      left);
}

Accumulator classify_accumulator(PHINode *phi, const Loop &nest) {
  if (!phi->getType()->isIntegerTy() && !phi->getType()->isFloatingPointTy()) return {phi};
  Accumulator chain = ChainMatcher(phi, nest).match_chain();
  return chain.kind ? chain : match_flag(phi, nest);
}

// Clang also sets the second option on a loop with a nonmonotonic schedule.
bool is_simd_loop(const Loop &loop) {
  return getBooleanLoopAttribute(&loop, "llvm.loop.vectorize.enable") &&
         findOptionMDForLoop(&loop, "llvm.loop.parallel_accesses");
}
} // namespace lanes
