#include "plugins/parallel/idioms/recurrences.h"

#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace lanes {
namespace {
std::optional<GeneratorFamily> get_generator_family(const Value *value) {
  const auto *call = dyn_cast<CallInst>(value);
  if (!call || !call->getCalledFunction() || !call->getCalledFunction()->isDeclaration() || call->arg_size())
    return {};
  StringRef name = get_callee_name(call);
  Type *type = call->getType();
  if (name == "rand" ? type->isIntegerTy(32) : name == "random" && type->isIntegerTy(64))
    return RANDOM_FAMILY;
  if (name == "drand48" ? type->isDoubleTy()
                        : (name == "lrand48" || name == "mrand48") && type->isIntegerTy(64))
    return RAND48_FAMILY;
  return {};
}

class RecurrenceMatcher {
public:
  RecurrenceMatcher(Loop &nest, const IdiomContext &idiom_context)
      : loop(nest), context(idiom_context), analyses(idiom_context.analyses) {
    LoopBlocksRPO blocks(&loop);
    blocks.perform(&analyses.loops);
    for (BasicBlock *block : blocks) append_range(body, make_pointer_range(*block));
  }

  std::optional<FissionPlan> match_loop() {
    for (Instruction *instruction : body) {
      std::optional<GeneratorFamily> family = get_generator_family(instruction);
      if (family ? !runs_once(instruction)
                 : context.effects.get_effects(*instruction).level > Effects::Writes)
        return {};
      if (family) plan.generator_calls[*family].push_back(cast<CallInst>(instruction));
    }
    for (PHINode &phi : loop.getHeader()->phis()) {
      if (get_induction(phi, loop, analyses.evolution)) continue;
      Accumulator accumulator = classify_accumulator(&phi, loop);
      if (accumulator.kind && !accumulator.is_ordered) continue;
      Recurrence recurrence{.current = &phi, .next = phi.getIncomingValueForBlock(loop.getLoopLatch())};
      for (Instruction *instruction : body)
        if (auto *store = dyn_cast<StoreInst>(instruction);
            store && store->getValueOperand() == recurrence.next && store->isSimple() && runs_once(store) &&
            loop.isLoopInvariant(store->getPointerOperand()))
          recurrence.stores.push_back(store);
      if (!add_recurrence(recurrence)) return {};
    }
    for (Instruction *instruction : body)
      if (auto *load = dyn_cast<LoadInst>(instruction)) match_memory_recurrence(load);
    for (Recurrence &recurrence : plan.recurrences)
      if (recurrence.kind == Recurrence::PrefixSum && !collect_term_slice(recurrence)) return {};
    if (plan.recurrences.empty() && none_of(body, is_generator_call)) return {};
    return plan;
  }

private:
  bool is_outside_inner_loops(const Instruction *instruction) const {
    return analyses.loops.getLoopFor(instruction->getParent()) == &loop;
  }
  bool runs_once(const Instruction *instruction) const {
    return is_outside_inner_loops(instruction) &&
           analyses.dominators.dominates(instruction->getParent(), loop.getLoopLatch());
  }
  bool is_header_phi(const Instruction *instruction) const {
    return isa<PHINode>(instruction) && instruction->getParent() == loop.getHeader();
  }
  bool is_pure(Instruction *instruction) const {
    return context.effects.get_effects(*instruction).level == Effects::None && !isa<AllocaInst>(instruction);
  }

  // The instructions that `roots` depend on through data. The operands of those that satisfy `is_leaf` are omitted.
  InstructionSet collect_sources(ArrayRef<Value *> roots, function_ref<bool(Instruction *)> is_leaf) const {
    InstructionSet sources;
    auto add_source = [&](Value *value) {
      if (!loop.isLoopInvariant(value)) sources.insert(cast<Instruction>(value));
    };
    for_each(roots, add_source);
    for (unsigned i = 0; i < sources.size(); i++)
      if (!is_leaf(sources[i])) for_each(sources[i]->operand_values(), add_source);
    return sources;
  }

  InstructionSet collect_dependents(Instruction *source) const {
    InstructionSet dependents;
    dependents.insert(source);
    for (unsigned i = 0; i < dependents.size(); i++)
      for (User *user : dependents[i]->users())
        if (auto *member = cast<Instruction>(user);
            loop.contains(member) && (!i || !is_header_phi(dependents[i])))
          dependents.insert(member);
    return dependents;
  }

  // Whether `member` holds the sum, given that `dependents` has everything that depends on the sum.
  static bool is_additive(Instruction *member, const InstructionSet &dependents) {
    auto is_dependent = [&](Value *value) { return dependents.contains(dyn_cast<Instruction>(value)); };
    switch (member->getOpcode()) {
    case Instruction::PHI: return all_of(member->operand_values(), is_dependent);
    case Instruction::Select:
      return !is_dependent(member->getOperand(0)) &&
             all_of(drop_begin(member->operand_values()), is_dependent);
    case Instruction::Add:
    case Instruction::FAdd: return count_if(member->operand_values(), is_dependent) == 1;
    case Instruction::Sub:
    case Instruction::FSub: return !is_dependent(member->getOperand(1));
    default: return false;
    }
  }

  bool match_sum(Recurrence &sum, const InstructionSet &sources) const {
    InstructionSet dependents = collect_dependents(sum.current);
    for (Instruction *member : sources) {
      if (!dependents.contains(member)) continue;
      if (member != sum.current && (is_header_phi(member) || !is_additive(member, dependents))) return false;
      sum.chain.insert(member);
    }
    if (sum.chain.size() < 2 || any_of(dependents, IsaPred<BranchInst, SwitchInst>)) return false;
    Type *type = sum.current->getType();
    sum.kind = type->isIntegerTy() ? Recurrence::PrefixSum : Recurrence::OrderedSum;
    // With one addition in an iteration and no use of a partial sum, a sum that starts at -0 is that addition's term.
    return type->isIntegerTy() || (!sum.stride && count_if(sum.chain, IsaPred<BinaryOperator>) == 1 &&
                                   all_of(dependents, [&](Instruction *member) {
                                     return is_outside_inner_loops(member) &&
                                            (sum.chain.contains(member) || is_contained(sum.stores, member));
                                   }));
  }

  // The transition must be safe for any state. Its operations only suggest that it is affine, which is tested at run time.
  bool match_generator(Recurrence &generator, const InstructionSet &sources) const {
    bool multiplies = false, reduces = generator.current->getType()->isIntegerTy();
    for (Instruction *member : body) {
      if (member == generator.current || !sources.contains(member)) continue;
      bool is_safe = member->isIntDivRem()
                         ? loop.isLoopInvariant(member->getOperand(1)) &&
                               (isSafeToSpeculativelyExecute(member) || !isa<Constant>(member->getOperand(1)))
                     : isa<CallBase>(member)
                         ? member->getType()->isFloatingPointTy() &&
                               cast<CallBase>(member)->getCalledFunction()->isDeclaration()
                         : true;
      if (isa<PHINode>(member) || !is_pure(member) || !is_safe || member->getOpcode() == Instruction::Xor)
        return false;
      if (is_contained({Instruction::Mul, Instruction::FMul}, member->getOpcode())) {
        if (member->getOperand(0) == member->getOperand(1)) return false;
        multiplies = true;
      }
      reduces |= isa<FPToSIInst, FPToUIInst, CallBase>(member) || member->getOpcode() == Instruction::FRem;
      generator.slice.insert(member);
    }
    generator.kind = Recurrence::Generator;
    return multiplies && reduces && !generator.current->getType()->isFloatTy();
  }

  bool add_recurrence(Recurrence recurrence) {
    Type *type = recurrence.current->getType();
    if (type->isIntegerTy() ? type->getIntegerBitWidth() > 64 : !type->isDoubleTy() && !type->isFloatTy())
      return false;
    InstructionSet sources = collect_sources(recurrence.next, [&](Instruction *member) {
      return member == recurrence.current || is_header_phi(member);
    });
    if (!sources.contains(recurrence.current) ||
        (!match_sum(recurrence, sources) && !match_generator(recurrence, sources)))
      return false;
    plan.recurrences.push_back(recurrence);
    return true;
  }

  // Matches a load from an invariant address that the loop stores to, or of the element that the previous iteration stored.
  void match_memory_recurrence(LoadInst *load) {
    if (!load->isSimple() || !runs_once(load)) return;
    ScalarEvolution &evolution = analyses.evolution;
    const SCEV *address = evolution.getSCEV(load->getPointerOperand()), *stored_address = address;
    Recurrence recurrence{.current = load, .first_address = address};
    if (const auto *affine = dyn_cast<SCEVAddRecExpr>(address); affine && affine->getLoop() == &loop) {
      const auto *step = dyn_cast<SCEVConstant>(affine->getStepRecurrence(evolution));
      if (!step || step->getAPInt().abs().ult(load->getDataLayout().getTypeStoreSize(load->getType())))
        return;
      recurrence.first_address = affine->getStart();
      recurrence.stride = step->getAPInt().getSExtValue();
      stored_address = affine->getPostIncExpr(evolution);
    }
    if (!evolution.isLoopInvariant(recurrence.first_address, &loop) ||
        !SCEVExpander(evolution, "")
             .isSafeToExpandAt(recurrence.first_address, loop.getLoopPreheader()->getTerminator()))
      return;
    for (Instruction *instruction : body) {
      auto *store = dyn_cast<StoreInst>(instruction);
      if (!store || evolution.getSCEV(store->getPointerOperand()) != stored_address) continue;
      if (!store->isSimple() || !runs_once(store) || store->getValueOperand()->getType() != load->getType() ||
          (!recurrence.stride && !analyses.dominators.dominates(load, store)))
        return;
      recurrence.stores.push_back(store);
      recurrence.next = store->getValueOperand();
    }
    if (!recurrence.stores.empty()) add_recurrence(recurrence);
  }

  // The terms are computed with all of the loop's control flow, after the generators and before any other recurrence.
  bool collect_term_slice(Recurrence &sum) const {
    SmallVector<Value *> roots = {sum.next};
    for (BasicBlock *block : loop.blocks())
      if (block != loop.getLoopLatch() && !isa<BasicBlock>(block->getTerminator()->getOperand(0)))
        roots.push_back(block->getTerminator()->getOperand(0));
    auto find_recurrence = [&](Instruction *member) {
      const auto *found =
          find_if(plan.recurrences, [&](const Recurrence &other) { return other.current == member; });
      return found == plan.recurrences.end() ? nullptr : found;
    };
    sum.slice = collect_sources(roots, find_recurrence);
    return all_of(sum.slice, [&](Instruction *member) {
      if (const Recurrence *other = find_recurrence(member))
        return other == &sum || other->kind == Recurrence::Generator;
      if (is_header_phi(member))
        return get_induction(*cast<PHINode>(member), loop, analyses.evolution) != nullptr;
      return isa<LoadInst>(member) ? cast<LoadInst>(member)->isSimple()
                                   : is_generator_call(member) || is_pure(member);
    });
  }

  Loop &loop;
  const IdiomContext &context;
  FunctionAnalyses &analyses;
  SmallVector<Instruction *, 64> body; // In reverse postorder.
  FissionPlan plan;
};
} // namespace

bool is_generator_call(const Value *value) { return get_generator_family(value).has_value(); }

std::optional<FissionPlan> plan_fission(Loop &loop, SubscriptModel &model, const IdiomContext &context) {
  std::optional<FissionPlan> plan = RecurrenceMatcher(loop, context).match_loop();
  return plan && separate_accesses(*plan, model, context) ? plan : std::nullopt;
}
} // namespace lanes
