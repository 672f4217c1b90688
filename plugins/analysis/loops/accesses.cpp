#include "plugins/analysis/loops/accesses.h"

#include "plugins/analysis/loops/directives.h"
#include "plugins/analysis/loops/private_objects.h"

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace lanes {
namespace {
using namespace PatternMatch;

AtomicRMWInst::BinOp get_commutative_operation(const Instruction *operation, const Value *operand) {
  using enum AtomicRMWInst::BinOp;
  switch (operation->getOpcode()) {
  case Instruction::Add: return Add;
  case Instruction::And: return And;
  case Instruction::Or: return Or;
  case Instruction::Xor: return Xor;
  // Additions of one constant give the same result in any order. A GPU's atomic addition flushes subnormal floats.
  case Instruction::FAdd:
    return isa<ConstantFP>(operand) && operand->getType()->isDoubleTy() ? FAdd : BAD_BINOP;
  default: break;
  }
  const auto *call = dyn_cast<MinMaxIntrinsic>(operation);
  if (!call) return BAD_BINOP;
  return call->isSigned() ? (call->isMin() ? Min : Max) : (call->isMin() ? UMin : UMax);
}

// Matches `*pointer = *pointer op operand`, and returns the load.
LoadInst *match_update(StoreInst *store, Access &access) {
  auto *operation = dyn_cast<Instruction>(store->getValueOperand());
  if (!operation || !operation->hasOneUse() || !isa<BinaryOperator, MinMaxIntrinsic>(operation) ||
      !store->isSimple())
    return nullptr;
  uint64_t bit_count = operation->getType()->getScalarSizeInBits();
  if ((bit_count != 32 && bit_count != 64) || operation->getType()->isVectorTy() ||
      store->getAlign().value() * 8 < bit_count)
    return nullptr;
  for (unsigned index : {0, 1}) {
    auto *load = dyn_cast<LoadInst>(operation->getOperand(index));
    if (!load || !load->hasOneUse() || !load->isSimple() ||
        load->getPointerOperand() != store->getPointerOperand() || load->getParent() != store->getParent() ||
        any_of(make_range(load->getIterator(), store->getIterator()),
               std::mem_fn(&Instruction::mayWriteToMemory)))
      continue;
    access.update_operand = operation->getOperand(1 - index);
    access.update = get_commutative_operation(operation, access.update_operand);
    if (access.update != AtomicRMWInst::BAD_BINOP) return load;
  }
  return nullptr;
}

// A load that has been replaced with a hoisted copy, or that reads a row table, is tested on its own.
bool is_speculated_load(const SubscriptModel &model, const Access &access) {
  return isa<LoadInst>(access.instruction) &&
         (access.instruction->use_empty() || model.find_row_table(access.instruction));
}

class AccessCollector {
public:
  AccessCollector(SubscriptModel &subscripts, const ValueDependence *thread_dependence)
      : model(subscripts), dependence(thread_dependence) {}

  void add_instruction(Instruction &instruction, Effects::Level level) {
    if (auto *intrinsic = dyn_cast<MemIntrinsic>(&instruction)) {
      add_access(instruction, intrinsic->getDest(), true, intrinsic->getLength());
      if (auto *copy = dyn_cast<MemTransferInst>(intrinsic))
        add_access(instruction, copy->getSource(), false, copy->getLength());
    } else if (auto *call = dyn_cast<CallBase>(&instruction)) {
      add_access(instruction, nullptr, level > Effects::Reads, nullptr);
      for (Use &argument : call->args())
        if (argument->getType()->isPointerTy())
          add_access(instruction, argument,
                     level > Effects::Reads && !call->onlyReadsMemory(argument.getOperandNo()), nullptr);
    } else if (!isa<FenceInst>(instruction)) {
      Type *type = isa<LoadInst, StoreInst>(instruction) ? getLoadStoreType(&instruction)
                                                         : instruction.getOperand(1)->getType();
      add_access(instruction, instruction.getOperand(isa<StoreInst>(instruction)),
                 !isa<LoadInst>(instruction),
                 ConstantInt::get(Type::getInt64Ty(type->getContext()),
                                  instruction.getDataLayout().getTypeStoreSize(type)));
      if (auto *store = dyn_cast<StoreInst>(&instruction))
        update_loads.insert(match_update(store, accesses.back()));
    }
  }

  SmallVector<Access> merge_adjacent() {
    erase_if(accesses, [&](const Access &access) { return update_loads.contains(access.instruction); });
    auto get_offset = [](const Access &access) {
      return access.footprint ? access.footprint->address.value.get_constant_term() : 0;
    };
    stable_sort(accesses, [&](const Access &left, const Access &right) {
      return get_offset(left) < get_offset(right);
    });
    SmallVector<Access> merged;
    std::map<std::tuple<Polynomial, Conjunction, const BasicBlock *, const MDNode *, bool, bool>, size_t>
        last_indices;
    for (Access &access : accesses) {
      if (access.footprint && access.footprint->size.is_constant() &&
          access.update == AtomicRMWInst::BAD_BINOP && !access.instruction->isAtomic() &&
          !is_speculated_load(model, access)) {
        const Subscript &address = access.footprint->address;
        const MDNode *tag = access.instruction->getMetadata(LLVMContext::MD_tbaa);
        auto [entry, is_new] = last_indices.try_emplace({address.value - get_offset(access),
                                                         address.assumptions, access.instruction->getParent(),
                                                         tag, access.writes, access.depends_on_thread},
                                                        merged.size());
        Access &previous = is_new ? access : merged[entry->second];
        Polynomial::Coefficient offset = get_offset(access) - get_offset(previous);
        if (!is_new && previous.footprint && offset <= previous.footprint->size.get_constant_term()) {
          Polynomial &size = previous.footprint->size;
          size = std::max(size.get_constant_term(), offset + access.footprint->size.get_constant_term());
          continue;
        }
        entry->second = merged.size();
      }
      merged.push_back(access);
    }
    return merged;
  }

private:
  void add_access(Instruction &instruction, Value *pointer, bool writes, Value *size) {
    Access access{&instruction, pointer, writes};
    if (size) {
      Subscript address = model.decompose(pointer), byte_count = model.decompose(size);
      address.assumptions.insert_range(byte_count.assumptions);
      if (std::optional<Interval> range = model.get_range(byte_count.value, address.assumptions))
        access.footprint = {&instruction, address, range->high};
    }
    // The value that a store writes does not matter, but the arguments of a call may select its addresses.
    access.depends_on_thread = !dependence || dependence->is_guarded(instruction.getParent()) ||
                               (pointer && may_point_to_local(pointer)) ||
                               (isa<CallBase>(instruction) ? dependence->is_dependent(&instruction)
                                                           : is_dependent_address(instruction, pointer));
    accesses.push_back(access);
  }

  // An invariant address is outside the scope of `dependence`, so its user stands for it.
  bool is_dependent_address(const Instruction &instruction, const Value *pointer) const {
    return dependence->is_dependent(model.root.isLoopInvariant(pointer) ? &instruction : pointer);
  }

  SubscriptModel &model;
  const ValueDependence *dependence;
  SmallVector<Access> accesses;
  SmallPtrSet<const Instruction *, 8> update_loads;
};

bool are_distinct_objects(const Value *first, const Value *second) {
  auto is_constant = [](const Value *object) {
    return isa<GlobalVariable>(object) && cast<GlobalVariable>(object)->isConstant();
  };
  auto excludes = [&](const Value *object, const Value *other) {
    return is_constant(object) || isa<ConstantPointerNull>(object) ||
           (isa<Argument>(object) && isa<AllocaInst>(other)) ||
           (isIdentifiedObject(object) && isIdentifiedObject(other));
  };
  return first != second && (excludes(first, second) || excludes(second, first));
}
} // namespace

SmallVector<Access> list_accesses(SubscriptModel &model, EffectAnalysis &effects,
                                  const ValueDependence *thread_dependence) {
  AccessCollector collector(model, thread_dependence);
  for (BasicBlock *block : model.root.blocks())
    for (Instruction &instruction : *block)
      if (Effects::Level level = effects.get_effects(instruction).level;
          level >= Effects::Reads && !instruction.getMetadata(INDEPENDENT_ACCESS_METADATA))
        collector.add_instruction(instruction, level);
  return collector.merge_adjacent();
}

bool may_alias(const Access &first, const Access &second, AAResults &alias_results) {
  if (!first.pointer && !second.pointer) return true;
  SmallVector<const Value *> first_objects, second_objects;
  if (first.pointer) getUnderlyingObjects(first.pointer, first_objects, nullptr, 0);
  if (second.pointer) getUnderlyingObjects(second.pointer, second_objects, nullptr, 0);
  // Only an address that is computed from a local can reach it, unless the local escapes.
  auto is_hidden_from = [](const Value *object, ArrayRef<const Value *> others) {
    auto *local = const_cast<AllocaInst *>(dyn_cast<AllocaInst>(object));
    return local && !is_contained(others, local) && !PointerMayBeCaptured(local, true);
  };
  if (!first.pointer || !second.pointer)
    return !all_of(first.pointer ? first_objects : second_objects,
                   [&](const Value *object) { return is_hidden_from(object, {}); });
  if (all_of(first_objects, [&](const Value *object) {
        return all_of(second_objects, [&](const Value *other) {
          return are_distinct_objects(object, other) || is_hidden_from(object, second_objects) ||
                 is_hidden_from(other, first_objects);
        });
      }))
    return false;
  auto get_location = [](const Access &access) {
    return MemoryLocation::getBeforeOrAfter(
        access.pointer, access.footprint ? access.instruction->getAAMetadata() : AAMDNodes());
  };
  // LLVM's other alias analyses may assume that both accesses are in the same iteration.
  SimpleAAQueryInfo query(alias_results);
  return TypeBasedAAResult(false).alias(get_location(first), get_location(second), query, nullptr) !=
         AliasResult::NoAlias;
}

bool are_commutative_updates(const Access &first, const Access &second) {
  return first.update != AtomicRMWInst::BAD_BINOP && first.update == second.update &&
         first.update_operand->getType() == second.update_operand->getType() &&
         (first.update != AtomicRMWInst::FAdd || first.update_operand == second.update_operand);
}
} // namespace lanes
