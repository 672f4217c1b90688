// The dependence tests of a loop fission, which reorders the accesses of the recurrences and those of the remaining loop.
#include "plugins/parallel/idioms/recurrences.h"

#include <llvm/Analysis/LoopIterator.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/PatternMatch.h>

namespace lanes {
namespace {
using namespace PatternMatch;

// An address of the form `base + scale * index + offset`, where `index` is a member of a sum's chain.
struct IndexedAddress {
  Value *base, *index = nullptr;
  int64_t scale = 0, offset = 0;
};

std::optional<IndexedAddress> match_indexed_address(Value *pointer, const Recurrence &sum, const Loop &loop) {
  IndexedAddress address{pointer};
  for (GEPOperator *step; !loop.isLoopInvariant(address.base); address.base = step->getPointerOperand()) {
    SmallMapVector<Value *, APInt, 4> indices;
    APInt offset(64, 0);
    step = dyn_cast<GEPOperator>(address.base);
    if (!step || !step->collectOffset(sum.current->getDataLayout(), 64, indices, offset) ||
        indices.size() > !address.index)
      return {};
    address.offset += offset.getSExtValue();
    if (indices.empty()) continue;
    address.index = indices.front().first;
    address.scale = indices.front().second.getSExtValue();
  }
  if (address.scale <= 0) return {};
  match(address.index, m_SExtLike(m_Value(address.index)));
  auto is_member = [&](Value *value) { return sum.chain.contains(dyn_cast<Instruction>(value)); };
  if (const APInt *addend;
      !is_member(address.index) && match(address.index, m_NSWAdd(m_Value(address.index), m_APInt(addend))))
    address.offset += address.scale * addend->getSExtValue();
  return is_member(address.index) ? std::optional(address) : std::nullopt;
}

class AccessSeparator {
public:
  AccessSeparator(FissionPlan &fission, SubscriptModel &subscripts, const IdiomContext &idiom_context)
      : plan(fission), model(subscripts), loop(const_cast<Loop &>(subscripts.root)), context(idiom_context) {}

  bool separate_all() {
    constexpr size_t MAX_CONDITION_COUNT = 64;
    collect_accesses();
    for (const Recurrence &recurrence : plan.recurrences)
      if (recurrence.kind == Recurrence::PrefixSum && recurrence.stores.empty() && is_increasing(recurrence))
        find_compacting_stores(recurrence);
    for (const Access &written : accesses)
      for (const Access &other : accesses)
        if (written.writes && !separate_pair(written, other)) return false;
    return plan.conditions.size() <= MAX_CONDITION_COUNT;
  }

private:
  void collect_accesses() {
    for (BasicBlock *block : loop.blocks())
      for (Instruction &instruction : *block) {
        Effects::Level level = context.effects.get_effects(instruction).level;
        if (level == Effects::None || is_generator_call(&instruction)) continue;
        Access access{&instruction, getLoadStorePointerOperand(&instruction), level > Effects::Reads};
        if (access.pointer)
          access.footprint = {
              &instruction, model.decompose(access.pointer),
              instruction.getDataLayout().getTypeStoreSize(getLoadStoreType(&instruction)).getFixedValue()};
        accesses.push_back(access);
      }
  }

  // Whether each addition adds a positive constant to the latest value, without overflow, and none is discarded.
  bool is_increasing(const Recurrence &sum) const {
    DenseMap<const BasicBlock *, Value *> final_values;
    LoopBlocksRPO blocks(&loop);
    blocks.perform(&context.analyses.loops);
    DenseMap<const BasicBlock *, Value *> initial_values;
    for (BasicBlock *block : blocks) {
      Value *value = nullptr;
      for (BasicBlock *predecessor : predecessors(block)) value = final_values.lookup_or(predecessor, value);
      initial_values[block] = value;
      for (Instruction &member : *block) {
        if (!sum.chain.contains(&member)) continue;
        if (isa<PHINode>(member))
          initial_values[block] = &member;
        else if (!match(&member, m_Add(m_Specific(value), m_StrictlyPositive())) ||
                 !(member.hasNoSignedWrap() || member.getType()->isIntegerTy(64)))
          return false;
        value = &member;
      }
      final_values[block] = value;
    }
    return all_of(blocks, [&](BasicBlock *block) {
      return all_of(predecessors(block), [&](BasicBlock *predecessor) {
        return !loop.contains(predecessor) ||
               initial_values[block]->DoPHITranslation(block, predecessor) == final_values[predecessor];
      });
    });
  }

  static int64_t get_increment(const Instruction *addition) {
    return cast<ConstantInt>(addition->getOperand(1))->getSExtValue();
  }

  // An upper bound on what the whole loop adds to `sum`.
  std::optional<Subscript> bound_total(const Recurrence &sum) {
    Subscript total;
    for (Instruction *addition : make_filter_range(sum.chain, IsaPred<BinaryOperator>)) {
      Polynomial product = get_increment(addition);
      for (const Loop *enclosing = model.loops.getLoopFor(addition->getParent()); loop.contains(enclosing);
           enclosing = enclosing->getParentLoop()) {
        std::optional<Subscript> last = model.get_last_iteration(enclosing);
        std::optional<Interval> range = last ? model.get_range(last->value, total.assumptions) : std::nullopt;
        if (!range || !model.require_nonnegative(range->high, total.assumptions)) return {};
        total.assumptions.insert_range(last->assumptions);
        product = product * (range->high + 1);
      }
      total.value = total.value + product;
    }
    return total;
  }

  // An addition reserves the elements that it skips for the stores in its block.
  void find_compacting_stores(const Recurrence &sum) {
    std::optional<Subscript> total = bound_total(sum);
    if (!total) return;
    struct Candidate {
      Access *access;
      int64_t offset, reserved_bytes;
    };
    MapVector<std::pair<Value *, int64_t>, SmallVector<Candidate>> arrays;
    for (Access &access : accesses) {
      auto *store = dyn_cast<StoreInst>(access.instruction);
      auto address =
          store && store->isSimple() ? match_indexed_address(access.pointer, sum, loop) : std::nullopt;
      if (!address) continue;
      const auto *addition = find_if(sum.chain, [&](Instruction *member) {
        return isa<BinaryOperator>(member) && member->getParent() == store->getParent() &&
               (member->getOperand(0) == address->index || member == address->index);
      });
      if (addition == sum.chain.end()) continue;
      int64_t bytes = address->scale * get_increment(*addition);
      arrays[{address->base, address->scale}].push_back(
          {&access, address->offset + (*addition == address->index ? bytes : 0), bytes});
    }
    Subscript initial =
        model.decompose(cast<PHINode>(sum.current)->getIncomingValueForBlock(loop.getLoopPreheader()));
    for (auto &[array, candidates] : arrays) {
      int64_t shift = std::ranges::min(candidates, {}, &Candidate::offset).offset;
      if (any_of(candidates, [&](const Candidate &store) {
            return store.offset - shift + store.access->footprint->size.get_constant_term() >
                   store.reserved_bytes;
          }))
        continue;
      Subscript start = model.decompose(array.first);
      start.value = start.value + initial.value * array.second + shift;
      start.assumptions.insert_range(initial.assumptions);
      start.assumptions.insert_range(total->assumptions);
      for (const Candidate &store : candidates) {
        store.access->footprint = {store.access->instruction, start, total->value * array.second};
        compaction_groups[store.access] = candidates.front().access;
        plan.compacting_stores.push_back(cast<StoreInst>(store.access->instruction));
      }
    }
  }

  bool require_separation(const Access &written, const Access &other, const LoopSet &tested) {
    if (!may_alias(written, other, context.analyses.alias_results)) return true;
    if (!written.footprint || !other.footprint) return false;
    Disjunction condition =
        separate_footprints(model, *written.footprint, *other.footprint, {}, tested).condition;
    if (!condition.contains({})) plan.conditions.insert(condition);
    return !condition.empty();
  }

  // The recurrence in memory that `access` is part of, or null.
  const Recurrence *find_owner(const Access &access) const {
    const auto *owner = find_if(plan.recurrences, [&](const Recurrence &recurrence) {
      return recurrence.current == access.instruction || is_contained(recurrence.stores, access.instruction);
    });
    return owner == plan.recurrences.end() ? nullptr : owner;
  }

  bool separate_pair(const Access &written, const Access &other) {
    const Recurrence *owner = find_owner(written), *other_owner = find_owner(other);
    const Access *group = compaction_groups.lookup(&written);
    if ((owner && owner == other_owner) || (group && group == compaction_groups.lookup(&other))) return true;
    // The stores of a recurrence with an invariant address are removed, so nothing else may read there.
    if (group || other_owner || (owner && !owner->stride)) return require_separation(written, other, {});
    if (none_of(plan.recurrences,
                [&](const Recurrence &sum) { return sum.slice.contains(other.instruction); }))
      return true;
    // A term may be overwritten later in its own iteration.
    bool is_read_first = model.loops.getLoopFor(other.instruction->getParent()) == &loop &&
                         context.analyses.dominators.dominates(other.instruction, written.instruction);
    return require_separation(written, other, is_read_first ? LoopSet{&loop} : LoopSet());
  }

  FissionPlan &plan;
  SubscriptModel &model;
  Loop &loop;
  const IdiomContext &context;
  SmallVector<Access> accesses;
  DenseMap<const Access *, const Access *>
      compaction_groups; // The first compacting store of each one's array.
};
} // namespace

bool separate_accesses(FissionPlan &plan, SubscriptModel &model, const IdiomContext &context) {
  return AccessSeparator(plan, model, context).separate_all();
}
} // namespace lanes
