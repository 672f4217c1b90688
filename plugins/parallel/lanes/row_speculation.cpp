#include "plugins/parallel/lanes/row_speculation.h"

#include "plugins/parallel/idioms/readable_range.h"

#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace lanes {
namespace {
constexpr unsigned MAX_TABLE_COUNT = 8;

struct TableUse {
  SmallVector<LoadInst *, 2> loads;
  SmallVector<const SCEV *> first_indices, last_indices;
  bool is_varying = false;
};

// The invariant pointer that `load` indexes, or null. An invariant index is stripped too, so that a fixed row belongs to
// the same table as the others.
Value *find_table(LoadInst &load, const Loop &nest) {
  for (Value *pointer = load.getPointerOperand(); auto *element = dyn_cast<GetElementPtrInst>(pointer);)
    if (nest.isLoopInvariant(pointer = element->getPointerOperand())) return pointer;
  return nullptr;
}

MapVector<Value *, TableUse> find_table_uses(SubscriptModel &model) {
  MapVector<Value *, TableUse> uses;
  for (BasicBlock *block : model.root.blocks())
    for (Instruction &instruction : *block) {
      auto *load = dyn_cast<LoadInst>(&instruction);
      if (!load || !load->isSimple() || !load->getType()->isPointerTy() || load->use_empty() ||
          load->getAlign() < sizeof(void *))
        continue;
      Value *table = find_table(*load, model.root);
      std::optional<RowIndex> index = table ? model.get_row_index(*load, table) : std::nullopt;
      if (!index) continue;
      TableUse &use = uses[table];
      use.loads.push_back(load);
      use.first_indices.push_back(model.convert_to_scev(index->range.low));
      use.last_indices.push_back(model.convert_to_scev(index->range.high));
      use.is_varying |= index->range.low != index->range.high;
    }
  uses.remove_if([](const auto &entry) { return !entry.second.is_varying; });
  return uses;
}
} // namespace

RowSpeculation::RowSpeculation(SubscriptModel &model) {
  MapVector<Value *, TableUse> uses = find_table_uses(model);
  if (uses.size() > MAX_TABLE_COUNT) return;
  Instruction *position = model.root.getLoopPreheader()->getTerminator();
  IRBuilder<ConstantFolder, IRBuilderCallbackInserter> builder(
      position->getContext(), ConstantFolder(), IRBuilderCallbackInserter([&](Instruction *instruction) {
        added_instructions.push_back(instruction);
      }));
  builder.SetInsertPoint(position);
  builder.SetCurrentDebugLocation(model.root.getStartLoc());
  auto expand = [&](const SCEV *value) {
    return builder.CreateFreeze(SCEVExpander(model.evolution, "").expandCodeFor(value, nullptr, position));
  };
  for (auto &[table, use] : uses) {
    // The indices are arbitrary if the plan's assumptions do not hold.
    Value *first_index = expand(model.evolution.getSMinExpr(use.first_indices)),
          *last_index = expand(model.evolution.getSMaxExpr(use.last_indices));
    Value *rows = builder.CreateFreeze(builder.CreateGEP(builder.getPtrTy(), table, first_index)),
          *start = builder.CreatePtrToInt(rows, builder.getInt64Ty());
    Value *row_count = builder.CreateBinaryIntrinsic(
        Intrinsic::umin, builder.CreateAdd(builder.CreateSub(last_index, first_index), builder.getInt64(1)),
        builder.getInt64(UINT64_MAX / 2 / sizeof(void *)));
    Value *end = builder.CreateAdd(start, builder.CreateMul(row_count, builder.getInt64(sizeof(void *))));
    Value *is_valid =
        builder.CreateAnd(builder.CreateIsNull(builder.CreateAnd(start, sizeof(void *) - 1)),
                          builder.CreateFreeze(build_readable_check(builder, table, start, end)));
    Value *stride = call_runtime(builder, RUNTIME_FUNCTION_get_row_stride,
                                 {rows, builder.CreateSelect(is_valid, row_count, builder.getInt64(0))});
    Value *first_row = call_runtime(builder, RUNTIME_FUNCTION_get_first_row, {rows, stride});
    // A freeze is a leaf of the subscript model, which would otherwise decompose these values.
    Value *origin =
        builder.CreateFreeze(builder.CreateSub(first_row, builder.CreateMul(stride, first_index)));
    Value *phase = builder.CreateURem(
        first_row, builder.CreateBinaryIntrinsic(Intrinsic::umax, stride, builder.getInt64(1)));
    tables.push_back({table, use.loads, origin, stride, phase});
  }
}

void RowSpeculation::discard() {
  for (Instruction *instruction : reverse(added_instructions)) instruction->eraseFromParent();
  added_instructions.clear();
  tables.clear();
}
} // namespace lanes
