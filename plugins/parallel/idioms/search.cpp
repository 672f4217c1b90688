// Finds the first iteration that leaves a loop, as the minimum over iterations that run speculatively. The first ones run
// sequentially and the strips grow geometrically, so that an early exit wastes a bounded share of the time.
#include "plugins/parallel/idioms/loop_prologue.h"
#include "plugins/parallel/idioms/readable_range.h"
#include "plugins/support/runtime_builder.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace lanes {
namespace {
constexpr uint64_t SEQUENTIAL_TRIP_COUNT = 1024, FORCED_SEQUENTIAL_TRIP_COUNT = 2, GROWTH_FACTOR = 8;
// With these limits, no address range overflows.
constexpr uint64_t MAX_TRIP_COUNT = uint64_t{1} << 40, MAX_STRIDE = 1 << 20;

// The addresses of a load are `start + stride * iteration`.
struct LoadRange {
  LoadInst *load;
  const SCEV *start;
  int64_t stride;
  Value *first_address = nullptr; // `start`, evaluated.

  Value *build_address(IRBuilderBase &builder, Value *iteration) const {
    return builder.CreatePtrAdd(first_address, builder.CreateMul(iteration, builder.getInt64(stride)));
  }
};

// Returns nothing unless every instruction can run speculatively, given that the ranges are readable.
std::optional<SmallVector<LoadRange>> list_load_ranges(Loop &loop, ScalarEvolution &evolution) {
  SmallVector<LoadRange> ranges;
  for (PHINode &phi : loop.getHeader()->phis())
    if (!get_induction(phi, loop, evolution)) return {};
  for (BasicBlock *block : loop.blocks())
    for (Instruction &member : *block) {
      auto *load = dyn_cast<LoadInst>(&member);
      if (isa<PHINode, BranchInst, SwitchInst>(member) || member.isLifetimeStartOrEnd() ||
          (!load && isSafeToSpeculativelyExecute(&member)))
        continue;
      if (!load || !load->isSimple()) return {};
      LoadRange range{load, evolution.getSCEV(load->getPointerOperand()), 0};
      if (const auto *affine = dyn_cast<SCEVAddRecExpr>(range.start); affine && affine->getLoop() == &loop) {
        const auto *step = dyn_cast<SCEVConstant>(affine->getStepRecurrence(evolution));
        if (!step || step->getAPInt().abs().ugt(MAX_STRIDE)) return {};
        range = {load, affine->getStart(), step->getAPInt().getSExtValue()};
      }
      if (!evolution.isLoopInvariant(range.start, &loop) ||
          !SCEVExpander(evolution, "")
               .isSafeToExpandAt(range.start, loop.getLoopPreheader()->getTerminator()))
        return {};
      ranges.push_back(range);
    }
  return ranges;
}

// Whether the addresses of `count` iterations are aligned and readable.
Value *build_range_check(IRBuilderBase &builder, const LoadRange &range, Value *iteration, Value *count) {
  Value *start = range.build_address(builder, iteration);
  const DataLayout &layout = range.load->getDataLayout();
  Value *first = builder.CreateFreeze(builder.CreatePtrToInt(start, builder.getInt64Ty()));
  Value *last = builder.CreateAdd(first, builder.CreateMul(builder.CreateSub(count, builder.getInt64(1)),
                                                           builder.getInt64(range.stride)));
  if (range.stride < 0) std::swap(first, last);
  Value *end = builder.CreateAdd(last, builder.getInt64(layout.getTypeStoreSize(range.load->getType())));
  Value *is_aligned = builder.CreateIsNull(builder.CreateAnd(
      builder.CreateOr(first, builder.getInt64(range.stride)), range.load->getAlign().value() - 1));
  return builder.CreateAnd(is_aligned, build_readable_check(builder, start, first, end));
}

// Returns the loop, and the least of `count` and the indices of the iterations from `first` that exit.
std::pair<BasicBlock *, Value *> build_speculative_loop(LoopPrologue &prologue, Loop &loop,
                                                        ArrayRef<LoadRange> ranges, Value *first,
                                                        Value *count) {
  IRBuilder<> &builder = prologue.builder;
  Value *minimum;
  CountedLoop search = prologue.build_loop(count, [&](const CountedLoop &counted) {
    PHINode *previous_minimum = builder.CreatePHI(builder.getInt64Ty(), 2);
    BasicBlock *early_exit = prologue.add_block(), *end = prologue.add_block();
    ValueToValueMapTy copies;
    prologue.copy_iteration(counted, first, copies, early_exit);
    for (BasicBlock *block : loop.blocks())
      for (Instruction &member : *block) {
        auto *copy = cast<Instruction>(copies[&member]);
        copy->dropPoisonGeneratingAnnotations();
        copy->dropUBImplyingAttrsAndMetadata();
        if (copy->isTerminator() && !isa<BasicBlock>(copy->getOperand(0)))
          copy->setOperand(0, IRBuilder<>(copy).CreateFreeze(copy->getOperand(0)));
      }
    for (const LoadRange &range : ranges) {
      auto *load = cast<LoadInst>(copies[range.load]);
      IRBuilder<> load_builder(load);
      load->setOperand(0, range.build_address(load_builder, load_builder.CreateAdd(first, counted.index)));
    }
    BasicBlock *continuation = builder.GetInsertBlock();
    builder.CreateBr(end);
    IRBuilder<>(early_exit).CreateBr(end);
    builder.SetInsertPoint(end);
    PHINode *candidate = builder.CreatePHI(builder.getInt64Ty(), 2);
    candidate->addIncoming(count, continuation);
    candidate->addIncoming(counted.index, early_exit);
    minimum = builder.CreateBinaryIntrinsic(Intrinsic::umin, previous_minimum, candidate);
    previous_minimum->addIncoming(count, counted.preheader);
    previous_minimum->addIncoming(minimum, counted.latch);
  });
  return {search.header, search.get_exit_value(minimum)};
}

void build_sequential_loop(LoopPrologue &prologue, Value *count) {
  IRBuilder<> &builder = prologue.builder;
  BasicBlock *early_exit = prologue.add_block();
  CountedLoop sequential = prologue.build_loop(count, [&](const CountedLoop &counted) {
    ValueToValueMapTy copies;
    prologue.copy_iteration(counted, builder.getInt64(0), copies, early_exit);
  });
  builder.SetInsertPoint(early_exit);
  PHINode *iteration = builder.CreatePHI(builder.getInt64Ty(), 2);
  for (BasicBlock *source : predecessors(early_exit)) iteration->addIncoming(sequential.index, source);
  prologue.resume_at(iteration);
  builder.SetInsertPoint(sequential.exit);
}

// Searches the iterations from `start` up to `total`. Returns the header of the parallel loop.
BasicBlock *build_strips(LoopPrologue &prologue, Loop &loop, ArrayRef<LoadRange> ranges, Value *start,
                         Value *total) {
  IRBuilder<> &builder = prologue.builder;
  BasicBlock *entry = builder.GetInsertBlock(), *header = prologue.add_block(), *exit = prologue.add_block();
  builder.CreateBr(header);
  PHINode *result = IRBuilder<>(exit).CreatePHI(builder.getInt64Ty(), 2);
  builder.SetInsertPoint(header);
  PHINode *first = builder.CreatePHI(builder.getInt64Ty(), 2);
  Value *limit = builder.CreateBinaryIntrinsic(Intrinsic::umin, total,
                                               builder.CreateMul(first, builder.getInt64(GROWTH_FACTOR)));
  Value *count = builder.CreateSub(limit, first), *is_readable = builder.getTrue();
  for (const LoadRange &range : ranges)
    is_readable = builder.CreateAnd(build_range_check(builder, range, first, count), is_readable);
  result->addIncoming(first, header);
  prologue.branch_unless(is_readable, exit);
  auto [parallel_header, skipped_count] = build_speculative_loop(prologue, loop, ranges, first, count);
  Value *end = builder.CreateAdd(first, skipped_count);
  first->addIncoming(start, entry);
  first->addIncoming(end, builder.GetInsertBlock());
  result->addIncoming(end, builder.GetInsertBlock());
  builder.CreateCondBr(builder.CreateAnd(builder.CreateICmpEQ(end, limit), builder.CreateICmpULT(end, total)),
                       header, exit);
  builder.SetInsertPoint(exit);
  prologue.resume_at(result);
  return parallel_header;
}
} // namespace

IdiomRewrite parallelize_search(Loop &loop, const IdiomContext &context) {
  ScalarEvolution &evolution = context.analyses.evolution;
  if (!loop.isLoopSimplifyForm() || !loop.isInnermost()) return {};
  std::optional<SmallVector<LoadRange>> ranges = list_load_ranges(loop, evolution);
  if (!ranges || none_of(*ranges, [](const LoadRange &range) { return range.stride; })) return {};
  const SCEV *max_count = evolution.getSymbolicMaxBackedgeTakenCount(&loop);
  uint64_t sequential_count = context.is_forced ? FORCED_SEQUENTIAL_TRIP_COUNT : SEQUENTIAL_TRIP_COUNT;
  if (!LoopPrologue::can_precede(loop, max_count, evolution) ||
      evolution.getUnsignedRangeMax(max_count).ult(2 * sequential_count))
    return {};
  LoopPrologue prologue(loop, context);
  IRBuilder<> &builder = prologue.builder;
  Value *total = builder.CreateBinaryIntrinsic(
      Intrinsic::umin,
      builder.CreateZExt(builder.CreateFreeze(prologue.expand(max_count)), builder.getInt64Ty()),
      builder.getInt64(MAX_TRIP_COUNT));
  for (LoadRange &range : *ranges) range.first_address = prologue.expand(range.start);
  prologue.begin(builder.CreateICmpUGE(total, builder.getInt64(2 * sequential_count)), total);
  build_sequential_loop(prologue, builder.getInt64(sequential_count));
  BasicBlock *header = build_strips(prologue, loop, *ranges, builder.getInt64(sequential_count), total);
  if (!prologue.commit(header)) return {true};
  return {true, {header}, "one lane for each iteration; the first exit is found speculatively"};
}
} // namespace lanes
