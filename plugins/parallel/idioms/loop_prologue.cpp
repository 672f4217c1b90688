#include "plugins/parallel/idioms/loop_prologue.h"

#include "plugins/analysis/loops/directives.h"
#include "plugins/support/runtime_builder.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace lanes {
namespace {
Value *build_advance(IRBuilderBase &builder, Value *base, Value *distance) {
  return base->getType()->isPointerTy() ? builder.CreatePtrAdd(base, distance)
                                        : builder.CreateAdd(base, distance);
}

void replace_terminator(BasicBlock *block, BasicBlock *successor) {
  Instruction *terminator = block->getTerminator();
  IRBuilder<>(terminator).CreateBr(successor);
  terminator->eraseFromParent();
}
} // namespace

Value *CountedLoop::get_exit_value(Value *value) const {
  PHINode *phi = IRBuilder<>(exit, exit->begin()).CreatePHI(value->getType(), 1);
  phi->addIncoming(value, latch);
  return phi;
}

LoopPrologue::LoopPrologue(Loop &original, const IdiomContext &idiom_context)
    : builder(original.getLoopPreheader()->getTerminator()), loop(original), context(idiom_context),
      guard(original.getLoopPreheader()) {
  builder.SetCurrentDebugLocation(loop.getStartLoc());
  for (PHINode &phi : loop.getHeader()->phis()) {
    initial_values[&phi] = phi.getIncomingValueForBlock(guard);
    if (const SCEVAddRecExpr *induction = get_induction(phi, loop, context.analyses.evolution))
      steps[&phi] = expand(induction->getOperand(1));
  }
}

bool LoopPrologue::can_precede(const Loop &loop, const SCEV *count, ScalarEvolution &evolution) {
  return !is_worksharing_loop(&loop) && !isa<SCEVCouldNotCompute>(count) &&
         count->getType()->getIntegerBitWidth() <= 64 &&
         isa<BranchInst>(loop.getLoopLatch()->getTerminator()) &&
         SCEVExpander(evolution, "").isSafeToExpandAt(count, loop.getLoopPreheader()->getTerminator());
}

Value *LoopPrologue::expand(const SCEV *value) {
  return SCEVExpander(context.analyses.evolution, "").expandCodeFor(value, nullptr, guard->getTerminator());
}

uint64_t LoopPrologue::estimate_iteration_cost() const {
  constexpr uint64_t LOAD_COST = 8, FLOAT_COST = 3, GENERATOR_CALL_COST = 16, ASSUMED_TRIP_COUNT = 16;
  uint64_t total = 0;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block) {
      uint64_t cost = isa<LoadInst>(instruction)        ? LOAD_COST
                      : is_generator_call(&instruction) ? GENERATOR_CALL_COST
                      : instruction.getType()->isFloatingPointTy()
                          ? std::max(FLOAT_COST, context.effects.get_effects(instruction).cost)
                          : context.effects.get_effects(instruction).cost;
      total += context.analyses.loops.getLoopFor(block) == &loop ? cost : cost * ASSUMED_TRIP_COUNT;
    }
  return total;
}

void LoopPrologue::begin(Value *condition, Value *count) {
  uint64_t cost = estimate_iteration_cost();
  resumption = guard->splitBasicBlock(guard->getTerminator());
  guard->getTerminator()->eraseFromParent();
  IRBuilder<> resumption_builder(&resumption->front());
  for (PHINode &phi : loop.getHeader()->phis()) {
    PHINode *start = resumption_builder.CreatePHI(phi.getType(), 3, phi.getName());
    phi.setIncomingValueForBlock(resumption, start);
  }
  builder.SetInsertPoint(guard);
  branch_unless(condition, resumption);
  if (!context.is_forced)
    branch_unless(
        call_runtime(builder, RUNTIME_FUNCTION_should_parallelize_loop, {count, builder.getInt64(cost)}),
        resumption);
}

BasicBlock *LoopPrologue::add_block() {
  return blocks.emplace_back(BasicBlock::Create(guard->getContext(), "", guard->getParent(), resumption));
}

void LoopPrologue::branch_unless(Value *condition, BasicBlock *target) {
  if (!target) target = resumption;
  if (target == resumption)
    for (auto [phi, start] : zip(loop.getHeader()->phis(), resumption->phis()))
      start.addIncoming(initial_values[&phi], builder.GetInsertBlock());
  BasicBlock *next = add_block();
  builder.CreateCondBr(condition, next, target);
  builder.SetInsertPoint(next);
}

CountedLoop LoopPrologue::build_loop(Value *count, function_ref<void(const CountedLoop &)> build_body) {
  CountedLoop counted{add_block(), add_block(), add_block(), add_block()};
  builder.CreateBr(counted.preheader);
  builder.SetInsertPoint(counted.preheader);
  builder.CreateBr(counted.header);
  builder.SetInsertPoint(counted.header);
  counted.index = builder.CreatePHI(builder.getInt64Ty(), 2);
  build_body(counted);
  builder.CreateBr(counted.latch);
  builder.SetInsertPoint(counted.latch);
  Value *next_index = builder.CreateAdd(counted.index, builder.getInt64(1), "", true, true);
  counted.index->addIncoming(builder.getInt64(0), counted.preheader);
  counted.index->addIncoming(next_index, counted.latch);
  builder.CreateCondBr(builder.CreateICmpNE(next_index, count), counted.header, counted.exit);
  builder.SetInsertPoint(counted.exit);
  return counted;
}

Value *LoopPrologue::build_induction_value(PHINode *phi, Value *iteration) {
  Value *step = steps[phi];
  Value *distance = builder.CreateMul(step, builder.CreateZExtOrTrunc(iteration, step->getType()));
  return build_advance(builder, initial_values[phi], distance);
}

void LoopPrologue::copy_iteration(const CountedLoop &counted, Value *first, ValueToValueMapTy &copies,
                                  BasicBlock *early_exit) {
  size_t first_index = blocks.size();
  for (BasicBlock *block : loop.blocks()) {
    copies[block] = blocks.emplace_back(CloneBasicBlock(block, copies, "", guard->getParent()));
    blocks.back()->moveBefore(counted.latch);
  }
  remapInstructionsInBlocks(ArrayRef(blocks).drop_front(first_index), copies);
  auto *header = cast<BasicBlock>(copies[loop.getHeader()]),
       *latch = cast<BasicBlock>(copies[loop.getLoopLatch()]);
  builder.CreateBr(header);
  builder.SetInsertPoint(counted.preheader, counted.preheader->begin());
  builder.SetCurrentDebugLocation(loop.getStartLoc());
  for (PHINode &original : loop.getHeader()->phis()) {
    auto *phi = cast<PHINode>(copies[&original]);
    Value *next = phi->getIncomingValueForBlock(latch);
    phi->removeIncomingValueIf([](unsigned) { return true; }, false);
    phi->moveBefore(*counted.header, counted.header->getFirstNonPHIIt());
    if (!is_induction(&original)) continue;
    phi->addIncoming(build_induction_value(&original, first), counted.preheader);
    // The copied increment has the original's flags, but a path through `early_exit` may skip it.
    if (IRBuilder<> latch_builder(counted.latch); early_exit)
      next = build_advance(latch_builder, phi, steps[&original]);
    phi->addIncoming(next, counted.latch);
  }
  BasicBlock *end = add_block();
  latch->getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);
  latch->getTerminator()->replaceSuccessorWith(header, end);
  SmallVector<Loop::Edge> exits;
  loop.getExitEdges(exits);
  for (auto [source, exit] : exits)
    cast<BasicBlock>(copies[source])
        ->getTerminator()
        ->replaceSuccessorWith(exit, early_exit ? early_exit : end);
  if (!early_exit) replace_terminator(latch, end);
  builder.SetInsertPoint(end);
}

void LoopPrologue::resume_at(Value *iteration, const DenseMap<PHINode *, Value *> &values) {
  for (auto [phi, start] : zip(loop.getHeader()->phis(), resumption->phis()))
    start.addIncoming(is_induction(&phi) ? build_induction_value(&phi, iteration) : values.at(&phi),
                      builder.GetInsertBlock());
  builder.CreateBr(resumption);
}

bool LoopPrologue::commit(ArrayRef<BasicBlock *> parallel_headers) {
  {
    FunctionAnalyses analyses(*guard->getParent(), context.library);
    Policy policy = context.policy;
    policy.explains = false;
    if (all_of(parallel_headers, [&](BasicBlock *header) {
          Loop *copy = analyses.loops.getLoopFor(header);
          return plan_nest(*copy, analyses, context.effects, policy)->is_distributed(copy);
        }))
      return true;
  }
  replace_terminator(guard, resumption);
  DeleteDeadBlocks(blocks);
  MergeBlockIntoPredecessor(resumption);
  return false;
}
} // namespace lanes
