#include "plugins/parallel/lanes/lane_job.h"

#include "plugins/parallel/lanes/runtime.h"
#include "plugins/support/pass_attributes.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace lanes {
namespace {
// Expands the product in the type of `step`, and adds it to an integer or a pointer.
Value *build_advance(IRBuilderBase &builder, Value *base, Value *step, Value *count,
                     bool has_no_signed_wrap) {
  Value *distance = builder.CreateMul(step, builder.CreateZExtOrTrunc(count, step->getType()));
  return base->getType()->isPointerTy() ? builder.CreatePtrAdd(base, distance)
                                        : builder.CreateAdd(base, distance, "", false, has_no_signed_wrap);
}

// A record of results, in whole 64-bit slots for reduce_lanes.
AllocaInst *add_record(IRBuilderBase &builder, StructType *type) {
  uint64_t size = builder.GetInsertBlock()->getDataLayout().getTypeAllocSize(type);
  return builder.CreateAlloca(ArrayType::get(builder.getInt64Ty(), divideCeil(size, sizeof(uint64_t))));
}

Value *load_field(IRBuilderBase &builder, StructType *type, Value *record, unsigned index) {
  return builder.CreateAlignedLoad(
      type->getElementType(index), builder.CreateStructGEP(type, record, index),
      std::min(Align(8),
               builder.GetInsertBlock()->getDataLayout().getABITypeAlign(type->getElementType(index))));
}

void store_field(IRBuilderBase &builder, StructType *type, Value *record, unsigned index, Value *value) {
  builder.CreateAlignedStore(
      value, builder.CreateStructGEP(type, record, index),
      std::min(Align(8), builder.GetInsertBlock()->getDataLayout().getABITypeAlign(value->getType())));
}
} // namespace

LaneJob::LaneJob(const NestPlan &nest_plan, FunctionAnalyses &analyses)
    : plan(nest_plan), nest_preheader(plan.root.getLoopPreheader()), nest_latch(plan.root.getLoopLatch()),
      nest_exit(plan.root.getUniqueLatchExitBlock()) {
  for (const DomTreeNode *node = analyses.dominators.getNode(nest_preheader); node; node = node->getIDom())
    preceding_blocks.insert(node->getBlock());
  ScalarEvolution &evolution = analyses.evolution;
  // From the innermost loop outward, because an expansion may add an induction variable to an outer loop.
  for (unsigned index = plan.dimensions.size(); index--;)
    for (Loop *loop : plan.dimensions[index].loops) {
      SCEVExpander expander(evolution, "");
      auto expand = [&](const SCEV *value) {
        return expander.expandCodeFor(value, nullptr, loop->getLoopPreheader()->getTerminator());
      };
      DistributedLoop distributed{loop, index, expand(evolution.getExitCount(loop, loop->getLoopLatch()))};
      for (PHINode &phi : loop->getHeader()->phis())
        if (const SCEVAddRecExpr *induction =
                plan.is_accumulated(&phi) ? nullptr : get_induction(phi, *loop, evolution))
          distributed.steps.push_back({&phi, expand(induction->getOperand(1))});
      distributed_loops.push_back(distributed);
    }
}

Value *LaneJob::get_copy(Value *value) const {
  Value *copy = copies.lookup(value);
  return copy ? copy : value;
}

BasicBlock *LaneJob::add_block() {
  return blocks.emplace_back(
      BasicBlock::Create(nest_exit->getContext(), "", nest_exit->getParent(), nest_exit));
}

void LaneJob::copy_nest(IRBuilderBase &builder, BasicBlock *preheader, BasicBlock *exit) {
  for (auto [local, object] : plan.private_objects) {
    copies[local] = builder.Insert(local->clone(), local->getName());
    for (Instruction *address : list_object_users(local))
      if (isa<GetElementPtrInst>(address) && !plan.root.contains(address) &&
          copies.count(address->getOperand(0)) && preceding_blocks.contains(address->getParent())) {
        Instruction *copy = builder.Insert(address->clone());
        copy->setOperand(0, copies[address->getOperand(0)]);
        copies[address] = copy;
      }
  }
  size_t first_index = blocks.size();
  for (BasicBlock *block :
       concat<BasicBlock *const>(plan.root.getBlocks(), plan.terminating_blocks.getArrayRef())) {
    BasicBlock *copy = blocks.emplace_back(CloneBasicBlock(block, copies, "", nest_exit->getParent()));
    copies[block] = copy;
    if (plan.root.contains(block)) continue;
    for (PHINode &phi : copy->phis())
      phi.removeIncomingValueIf([&](unsigned index) {
        return !plan.root.contains(phi.getIncomingBlock(index)) &&
               !plan.terminating_blocks.contains(phi.getIncomingBlock(index));
      });
  }
  copies[nest_preheader] = preheader;
  copies[nest_exit] = exit;
  remapInstructionsInBlocks(ArrayRef(blocks).drop_front(first_index), copies);

  for (const auto &[store, update] : plan.atomic_updates) {
    auto *copy = cast<StoreInst>(get_copy(store));
    IRBuilder<>(copy).CreateAtomicRMW(update.update, copy->getPointerOperand(),
                                      get_copy(update.update_operand), copy->getAlign(),
                                      AtomicOrdering::Monotonic);
    copy->eraseFromParent();
  }
  for (const Accumulator &accumulator : plan.accumulators) {
    // A lane's partial result may overflow where the sequential one does not.
    for (Instruction *member : accumulator.members)
      cast<Instruction>(get_copy(member))->dropPoisonGeneratingAnnotations();
    auto *phi = cast<PHINode>(get_copy(accumulator.phi));
    phi->setIncomingValueForBlock(preheader,
                                  accumulator.get_lane_start(phi->getIncomingValueForBlock(preheader)));
  }
}

void LaneJob::distribute_loop(const DistributedLoop &loop, Share share, Value *&has_last_iteration) {
  const Loop &original_loop = *loop.original;
  BasicBlock *guard = get_copy(original_loop.getLoopPredecessor()),
             *header = get_copy(original_loop.getHeader()), *latch = get_copy(original_loop.getLoopLatch()),
             *exit = get_copy(original_loop.getUniqueLatchExitBlock());
  IRBuilder<> builder(guard->getTerminator());
  Value *last = get_copy(loop.last_iteration);
  if (last->getType()->getIntegerBitWidth() < 32) last = builder.CreateZExt(last, builder.getInt32Ty());
  Value *first = builder.CreateZExt(share.first, last->getType()),
        *stride = builder.CreateZExt(share.stride, last->getType());
  // A lane with no iteration leaves each accumulator as it is.
  for (PHINode &result : exit->phis()) {
    Value *value = result.getIncomingValueForBlock(latch);
    auto carried =
        find_if(header->phis(), [&](PHINode &phi) { return phi.getIncomingValueForBlock(latch) == value; });
    bool is_invariant = !isa<Instruction>(value) || none_of(original_loop.blocks(), [&](BasicBlock *block) {
      return get_copy(block) == cast<Instruction>(value)->getParent();
    });
    result.addIncoming(is_invariant                      ? value
                       : carried != header->phis().end() ? carried->getIncomingValueForBlock(guard)
                                                         : PoisonValue::get(value->getType()),
                       guard);
  }
  IRBuilder<> latch_builder(latch->getTerminator());
  for (auto [original, original_step] : loop.steps) {
    auto *phi = cast<PHINode>(get_copy(original));
    Value *step = get_copy(original_step);
    // The product of a stride and a step below MAX_SMALL_STEP fits 32 bits.
    constexpr int MAX_SMALL_STEP = 1024;
    auto *increment = dyn_cast<BinaryOperator>(phi->getIncomingValueForBlock(latch));
    bool has_no_signed_wrap = isa_and_nonnull<AddOperator>(increment) && increment->hasNoSignedWrap() &&
                              increment->getOperand(0) == phi && phi->getType()->getIntegerBitWidth() >= 32 &&
                              isa<ConstantInt>(step) &&
                              cast<ConstantInt>(step)->getValue().abs().ult(MAX_SMALL_STEP);
    phi->setIncomingValueForBlock(
        guard, build_advance(builder, phi->getIncomingValueForBlock(guard), step, first, has_no_signed_wrap));
    phi->setIncomingValueForBlock(latch, build_advance(latch_builder, phi, step, stride, has_no_signed_wrap));
  }
  // Counting the remaining iterations down cannot overflow.
  PHINode *remaining = IRBuilder<>(header, header->begin()).CreatePHI(last->getType(), 2);
  remaining->addIncoming(builder.CreateSub(last, first), guard);
  remaining->addIncoming(latch_builder.CreateSub(remaining, stride), latch);
  Value *is_last = latch_builder.CreateIsNull(remaining);
  Instruction *old_guard_branch = guard->getTerminator(), *old_latch_branch = latch->getTerminator();
  builder.CreateCondBr(builder.CreateICmpULE(first, last), header, exit);
  latch_builder.CreateCondBr(latch_builder.CreateICmpUGE(remaining, stride), header, exit)
      ->copyMetadata(*old_latch_branch, {LLVMContext::MD_loop});
  if (&original_loop == &plan.root) {
    PHINode *flag = IRBuilder<>(exit, exit->begin()).CreatePHI(builder.getInt1Ty(), 2);
    flag->addIncoming(builder.getFalse(), guard);
    flag->addIncoming(is_last, latch);
    has_last_iteration = flag;
  }
  old_guard_branch->eraseFromParent();
  old_latch_branch->eraseFromParent();
}

// A record has the accumulators, then the last values, and then whether those are valid.
Function *LaneJob::build_combiner(StructType *record_type) const {
  LLVMContext &context = record_type->getContext();
  Type *pointer = PointerType::get(context, 0);
  Function *combiner = Function::Create(
      FunctionType::get(Type::getVoidTy(context), {pointer, pointer}, false), GlobalValue::InternalLinkage,
      nest_exit->getParent()->getName() + ".combine", nest_exit->getModule());
  combiner->addFnAttr(Attribute::AlwaysInline);
  IRBuilder<> builder(BasicBlock::Create(context, "", combiner));
  Value *into = combiner->getArg(0), *from = combiner->getArg(1);
  for (unsigned index = 0; index < record_type->getNumElements(); index++) {
    Value *left = load_field(builder, record_type, into, index),
          *right = load_field(builder, record_type, from, index);
    store_field(
        builder, record_type, into, index,
        index < plan.accumulators.size()
            ? plan.accumulators[index].build_combination(builder, left, right)
            : builder.CreateSelect(builder.CreateIsNotNull(load_field(builder, record_type, from,
                                                                      record_type->getNumElements() - 1)),
                                   right, left));
  }
  builder.CreateRetVoid();
  return combiner;
}

void LaneJob::build(BasicBlock *predecessor, ArrayRef<Value *> trip_counts) {
  nest_preheader = plan.root.getLoopPredecessor();
  BasicBlock *entry = add_block(), *preheader = add_block(), *exit = add_block(), *end = add_block();
  IRBuilder<> builder(predecessor);
  builder.SetCurrentDebugLocation(plan.root.getStartLoc());
  builder.CreateBr(entry);
  builder.SetInsertPoint(entry);
  copy_nest(builder, preheader, exit);

  // Adjacent lanes go to the dimension with the lowest stride penalty, and so on until the lanes are used up.
  auto order = to_vector(reverse(seq<unsigned>(plan.dimensions.size())));
  stable_sort(order, [&](unsigned left, unsigned right) {
    return plan.dimensions[left].stride_penalty < plan.dimensions[right].stride_penalty;
  });
  Value *rank = builder.CreateTrunc(call_runtime(builder, RUNTIME_FUNCTION_get_first_iteration),
                                    builder.getInt32Ty()),
        *lane_count = builder.CreateTrunc(call_runtime(builder, RUNTIME_FUNCTION_get_iteration_stride),
                                          builder.getInt32Ty());
  SmallVector<Share> shares(order.size());
  for (unsigned index : order) {
    Value *width = builder.CreateBinaryIntrinsic(Intrinsic::umin, trip_counts[index], lane_count);
    shares[index] = {index == order.back() ? rank : builder.CreateURem(rank, width), width};
    if (index == order.back()) break;
    rank = builder.CreateUDiv(rank, width);
    lane_count = builder.CreateUDiv(lane_count, width);
  }
  builder.CreateCondBr(builder.CreateICmpULT(rank, shares[order.back()].stride), preheader, end);
  IRBuilder<>(preheader).CreateBr(get_copy(plan.root.getHeader()));

  // For each field of the record, its value after the nest and its value in an idle lane.
  SmallVector<std::pair<Value *, Value *>> fields;
  builder.SetInsertPoint(exit);
  auto add_field = [&](Value *value, Value *idle_value) {
    PHINode *phi = builder.CreatePHI(value->getType(), 2);
    phi->addIncoming(get_copy(value), get_copy(nest_latch));
    fields.push_back({phi, idle_value});
  };
  for (const Accumulator &accumulator : plan.accumulators)
    add_field(accumulator.phi->getIncomingValueForBlock(nest_latch),
              cast<PHINode>(get_copy(accumulator.phi))->getIncomingValueForBlock(preheader));
  for (Instruction *value : plan.last_values) add_field(value, Constant::getNullValue(value->getType()));
  builder.CreateBr(end);
  Value *has_last_iteration = builder.getTrue();
  for (const DistributedLoop &loop : distributed_loops)
    distribute_loop(loop, shares[loop.dimension_index], has_last_iteration);
  if (!plan.last_values.empty()) fields.push_back({has_last_iteration, builder.getFalse()});

  BasicBlock *continuation = BasicBlock::Create(exit->getContext(), "", exit->getParent(), nest_exit);
  builder.SetInsertPoint(end);
  auto *record_type = StructType::get(
      exit->getContext(), map_to_vector(fields, [](auto field) { return field.first->getType(); }));
  AllocaInst *results = nullptr;
  if (!fields.empty()) {
    auto merged = map_to_vector(fields, [&](auto field) {
      PHINode *phi = builder.CreatePHI(field.first->getType(), 2);
      phi->addIncoming(field.first, exit);
      phi->addIncoming(field.second, entry);
      return phi;
    });
    IRBuilder<> entry_builder(entry, entry->begin()),
        caller_builder(&exit->getParent()->getEntryBlock().front());
    AllocaInst *record = add_record(entry_builder, record_type);
    results = add_record(caller_builder, record_type);
    builder.CreateStore(Constant::getNullValue(record->getAllocatedType()), record);
    for (auto [index, value] : enumerate(merged))
      store_field(builder, record_type, record, index, builder.CreateFreeze(value));
    call_runtime(builder, RUNTIME_FUNCTION_reduce_lanes,
                 {record, builder.getInt64(record->getAllocatedType()->getArrayNumElements()),
                  build_combiner(record_type), results});
  }
  builder.CreateBr(continuation);

  builder.SetInsertPoint(continuation);
  DenseMap<Value *, Value *> final_values;
  for (auto [index, accumulator] : enumerate(plan.accumulators)) {
    Value *total = load_field(builder, record_type, results, index);
    final_values[accumulator.phi->getIncomingValueForBlock(nest_latch)] =
        accumulator.is_idempotent()
            ? total
            : accumulator.build_combination(builder,
                                            accumulator.phi->getIncomingValueForBlock(nest_preheader), total);
  }
  for (auto [index, value] : enumerate(plan.last_values))
    final_values[value] = load_field(builder, record_type, results, plan.accumulators.size() + index);
  builder.CreateBr(nest_exit);
  for (PHINode &phi : nest_exit->phis()) {
    Value *value = phi.getIncomingValueForBlock(nest_latch);
    phi.addIncoming(final_values.lookup_or(value, value), continuation);
  }
}

void LaneJob::outline(Value *iteration_count, Value *iteration_cost) {
  Function &caller = *nest_exit->getParent();
  Function *job =
      CodeExtractor(blocks, nullptr, false, nullptr, nullptr, nullptr, false, true, nullptr, "lanes")
          .extractCodeRegion(CodeExtractorAnalysisCache(caller));
  for (Instruction &local : make_early_inc_range(instructions(job)))
    if (isa<AllocaInst>(local) && !local.getParent()->isEntryBlock())
      local.moveBefore(job->getEntryBlock().begin());
  job->addFnAttr(Attribute::NoInline);
  job->addFnAttr(PARALLEL_LOOP_ATTRIBUTE);
  for (StringRef name : {REGION_ATTRIBUTE, TEAM_REQUIREMENT_ATTRIBUTE}) job->removeFnAttr(name);
  job->removeFnAttr(Attribute::AlwaysInline);
  job->removeFnAttr(Attribute::Memory);
  auto *call = cast<CallInst>(job->user_back());
  OperandBundleDef bundle(PARALLEL_LOOP_BUNDLE, ArrayRef<Value *>{iteration_count, iteration_cost});
  CallInst::Create(call, bundle, call->getIterator())
      ->setDebugLoc(plan.root.getStartLoc() ? plan.root.getStartLoc() : call->getDebugLoc());
  call->eraseFromParent();
}
} // namespace lanes
