// The original loop remains for short trip counts, for overlapping arrays, and for jobs with enough lanes to hide the
// latency themselves.
#include "plugins/latency/long_loops.h"

#include "plugins/analysis/library_functions.h"
#include "plugins/latency/streams.h"
#include "plugins/support/pass_attributes.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

using namespace latency;

namespace {
constexpr unsigned MAX_LOOP_SIZE = 160, MIN_BACKEDGE_COUNT = 31;
// ptxas's time is proportional to the code size, so the module grows by at most these instructions plus a fraction.
constexpr int BASE_GROWTH = 3000, GROWTH_DIVISOR = 50;
// A miss loads one sector to the L1 cache, and two to the L2 cache.
constexpr uint64_t SECTOR_BYTES = 32;
constexpr StringLiteral BATCHED_METADATA = "omp-gpu-batched";

unsigned get_loop_size(const Loop &loop) {
  unsigned size = 0;
  for (const BasicBlock *block : loop.blocks()) size += block->size();
  return size;
}

// A library function other than a pure one takes far longer than a load.
bool is_supported(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  if (instruction.isTerminator()) return isa<BranchInst, SwitchInst>(instruction);
  return !call || (callee && !call->isConvergent() && !call->cannotDuplicate() &&
                   (callee->isIntrinsic()
                        ? !isa<MemIntrinsic>(call)
                        : !callee->isDeclaration() || has_library_effect(wrap(callee), EFFECT_PURE)));
}

// The address of `instruction` if it is a load that is worth prefetching, and otherwise null. A small object stays in
// the cache, and passing its address to a call would move it off the hardware stack.
const SCEVAddRecExpr *get_prefetched_stream(Instruction &instruction, const Loop &loop,
                                            ScalarEvolution &evolution) {
  constexpr uint64_t MIN_OBJECT_BYTES = 4096;
  auto *load = dyn_cast<LoadInst>(&instruction);
  uint64_t size = 0;
  if (!load || !load->isSimple() || load->getPointerAddressSpace() ||
      (getObjectSize(getUnderlyingObject(load->getPointerOperand(), 0), size, load->getDataLayout(),
                     nullptr) &&
       size < MIN_OBJECT_BYTES))
    return nullptr;
  return get_stream(*load, loop, evolution);
}

// errno is the program's only object in shared memory, from which prefetch_to_l1 cannot load.
bool has_errno_pointer(const Module &module) {
  const Function *getter = module.getFunction("__errno_location");
  return getter && any_of(getter->users(), [](const User *call) {
           return !isa<CallInst>(call) || PointerMayBeCaptured(call, true);
         });
}

// `runs_on_lanes` excludes the streams that each iteration of the outermost loop repeats, since the lanes share them.
bool is_candidate(const Loop &loop, ScalarEvolution &evolution, bool runs_on_lanes) {
  if (!loop.isInnermost() || get_loop_size(loop) > MAX_LOOP_SIZE) return false;
  bool has_stream = false;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block) {
      if (block->hasAddressTaken() || !is_supported(instruction)) return false;
      const SCEVAddRecExpr *stream =
          isa<LoadInst>(instruction) ? get_stream(instruction, loop, evolution) : nullptr;
      has_stream |= stream && !(runs_on_lanes && !loop.isOutermost() &&
                                evolution.isLoopInvariant(stream->getStart(), loop.getOutermostLoop()));
    }
  if (!has_stream) return false;
  const auto *max_count = dyn_cast<SCEVConstant>(evolution.getConstantMaxBackedgeTakenCount(&loop));
  return max_count && max_count->getAPInt().uge(MIN_BACKEDGE_COUNT);
}

// Moves `value`, after its operands, to before `position` in the loop's header. Returns false if it cannot.
bool hoist_value(Value *value, const Loop &loop, Instruction *position) {
  auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || !loop.contains(instruction) ||
      (instruction->getParent() == position->getParent() && instruction->comesBefore(position)))
    return true;
  if ((!instruction->getMetadata(BATCHED_METADATA) && !is_movable(*instruction)) ||
      !all_of(instruction->operands(), [&](Value *operand) { return hoist_value(operand, loop, position); }))
    return false;
  instruction->moveBefore(position->getIterator());
  instruction->setMetadata(LLVMContext::MD_alias_scope, nullptr);
  instruction->setMetadata(LLVMContext::MD_noalias, nullptr);
  return true;
}

class LongLoopVersioner {
public:
  explicit LongLoopVersioner(const latency_functions &functions) : functions(functions) {
    pass_builder.registerModuleAnalyses(module_analyses);
    pass_builder.registerCGSCCAnalyses(cgscc_analyses);
    pass_builder.registerFunctionAnalyses(analyses);
    pass_builder.registerLoopAnalyses(loop_analyses);
    pass_builder.crossRegisterProxies(loop_analyses, analyses, cgscc_analyses, module_analyses);
  }

  // Small loops come first, because they gain the most for each added instruction.
  void run(Module &module) {
    may_access_errno = has_errno_pointer(module);
    for (const Function &function : module)
      if (function.hasFnAttribute(GRID_JOB_ATTRIBUTE)) add_lane_function(function);
    SmallVector<std::pair<unsigned, WeakVH>> headers;
    for (Function &function : module) {
      if (function.isDeclaration() || function.hasOptNone() || function.hasOptSize() ||
          function.hasFnAttribute(Attribute::Cold) || function.callsFunctionThatReturnsTwice())
        continue;
      for (Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
        if (is_candidate(*loop, analyses.getResult<ScalarEvolutionAnalysis>(function),
                         lane_functions.contains(&function)))
          headers.emplace_back(get_loop_size(*loop), loop->getHeader());
      analyses.clear(function, "");
    }
    stable_sort(headers, less_first());
    int64_t budget = BASE_GROWTH + module.getInstructionCount() / GROWTH_DIVISOR;
    for (const auto &[size, header] : headers) {
      if (budget < size) break;
      if (!header) continue;
      const Function *function = cast<BasicBlock>(header)->getParent();
      budget += function->getInstructionCount();
      transform_loop(cast<BasicBlock>(header));
      budget -= function->getInstructionCount();
    }
  }

private:
  void add_lane_function(const Function &function) {
    if (!lane_functions.insert(&function).second) return;
    for (const Instruction &instruction : instructions(function))
      if (const auto *call = dyn_cast<CallBase>(&instruction); call && call->getCalledFunction())
        add_lane_function(*call->getCalledFunction());
  }

  // Recomputes the analyses, and returns the loop of `header` in canonical form, or null.
  Loop *analyze_loop(BasicBlock *header) {
    Function &function = *header->getParent();
    analyses.clear(function, "");
    loops = &analyses.getResult<LoopAnalysis>(function);
    dominators = &analyses.getResult<DominatorTreeAnalysis>(function);
    evolution = &analyses.getResult<ScalarEvolutionAnalysis>(function);
    Loop *loop = loops->getLoopFor(header);
    if (!loop || loop->getHeader() != header) return nullptr;
    simplifyLoop(loop, dominators, loops, evolution, nullptr, nullptr, false);
    formLCSSARecursively(*loop->getOutermostLoop(), *dominators, loops, evolution);
    return loop->isInnermost() && loop->isLoopSimplifyForm() ? loop : nullptr;
  }

  void transform_loop(BasicBlock *header) {
    Function &function = *header->getParent();
    Loop *loop = analyze_loop(header);
    const SCEV *max_count = loop ? evolution->getSymbolicMaxBackedgeTakenCount(loop) : nullptr;
    if (!loop || !is_cheap_to_expand(max_count, *loop, *evolution) ||
        max_count->getType()->getIntegerBitWidth() > 64)
      return;
    Batch batch = plan_batch(*loop, get_loop_size(*loop), *evolution, analyses.getResult<AAManager>(function),
                             *dominators, *loops);
    if (batch.unroll_factor == 1 && list_prefetched_loads(*loop).empty()) return;
    add_original_version(*loop, max_count, batch.checks);
    for (LoadInst *load : batch.loads)
      load->setMetadata(BATCHED_METADATA, MDNode::get(load->getContext(), {}));
    if (batch.unroll_factor > 1 && (loop = analyze_loop(header)))
      UnrollLoop(loop, {.Count = batch.unroll_factor, .Runtime = true, .AllowExpensiveTripCount = true},
                 loops, evolution, dominators, &analyses.getResult<AssumptionAnalysis>(function),
                 &analyses.getResult<TargetIRAnalysis>(function), nullptr, true);
    if ((loop = analyze_loop(header))) {
      // With an exit in each copy of the body, a later iteration's loads might not run.
      if (loop->getExitingBlock() == loop->getLoopLatch()) hoist_batched_loads(*loop);
      add_prefetches(*loop);
      loop->setLoopAlreadyUnrolled();
    }
    for (Instruction &instruction : instructions(function))
      instruction.setMetadata(BATCHED_METADATA, nullptr);
  }

  // The least backedge count of a long loop in `function`.
  const SCEV *get_threshold(Function &function) {
    IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    Value *threshold = builder.getInt64(MIN_BACKEDGE_COUNT);
    if (!lane_functions.contains(&function)) return evolution->getSCEV(threshold);
    WeakVH &call = thresholds[&function];
    if (!call) call = builder.CreateCall(unwrap<Function>(functions.adjust_loop_threshold), threshold);
    return evolution->getSCEV(call);
  }

  // Clones `loop`, and runs the clone instead unless the trip count may be long and all `checks` hold.
  void add_original_version(Loop &loop, const SCEV *max_count, ArrayRef<DistanceCheck> checks) {
    BasicBlock *check_block = loop.getLoopPreheader(),
               *preheader = SplitBlock(check_block, check_block->getTerminator(), dominators, loops);
    Function &function = *check_block->getParent();
    SCEVExpander expander(*evolution, "");
    IRBuilder<> builder(check_block->getTerminator());
    auto build_check = [&](const DistanceCheck &check) {
      Value *distance = expander.expandCodeFor(check.distance, nullptr, builder.GetInsertPoint()),
            *minimum = expander.expandCodeFor(check.minimum, nullptr, builder.GetInsertPoint());
      // The operands of an exit or a store that the loop never reaches may be poison.
      return builder.CreateFreeze(builder.CreateICmpUGE(distance, minimum));
    };
    Value *is_enabled = build_check(
        {evolution->getNoopOrZeroExtend(max_count, builder.getInt64Ty()), get_threshold(function)});
    for (const DistanceCheck &check : checks) is_enabled = builder.CreateAnd(is_enabled, build_check(check));

    ValueToValueMapTy clones;
    SmallVector<BasicBlock *> blocks, exits;
    loop.getUniqueExitBlocks(exits);
    cloneLoopWithPreheader(preheader, check_block, &loop, clones, ".original", loops, dominators, blocks);
    remapInstructionsInBlocks(blocks, clones);
    for (BasicBlock *exit : exits)
      for (PHINode &phi : exit->phis())
        for (unsigned i = 0, count = phi.getNumIncomingValues(); i < count; i++) {
          Value *clone = clones.lookup(phi.getIncomingValue(i));
          phi.addIncoming(clone ? clone : phi.getIncomingValue(i),
                          cast<BasicBlock>(clones[phi.getIncomingBlock(i)]));
        }
    // The weights place the original loop first, which saves a short loop a taken branch.
    builder.CreateCondBr(is_enabled, preheader, blocks.front(),
                         MDBuilder(function.getContext()).createBranchWeights(1, 3));
    check_block->getTerminator()->eraseFromParent();
  }

  // Streams come first, so that they do not wait behind an indirect load, which needs one of their values.
  void hoist_batched_loads(Loop &loop) {
    SmallVector<Instruction *> loads;
    for (BasicBlock *block : loop.blocks())
      for (Instruction &instruction : *block)
        if (instruction.getMetadata(BATCHED_METADATA)) loads.push_back(&instruction);
    std::ranges::stable_partition(loads,
                                  [&](Instruction *load) { return get_stream(*load, loop, *evolution); });
    IRBuilder<> builder(loop.getHeader(), loop.getHeader()->getFirstInsertionPt());
    Instruction *marker = builder.Insert(new FreezeInst(builder.getFalse()));
    for (Instruction *load : loads) hoist_value(load, loop, marker);
    marker->eraseFromParent();
  }

  SmallVector<LoadInst *> list_prefetched_loads(const Loop &loop) {
    SmallVector<LoadInst *> loads;
    for (BasicBlock *block : loop.blocks())
      for (Instruction &instruction : *block)
        if (get_prefetched_stream(instruction, loop, *evolution))
          loads.push_back(cast<LoadInst>(&instruction));
    return loads;
  }

  bool is_near(const SCEV *first, const SCEV *second, uint64_t radius) {
    std::optional<APInt> difference = evolution->computeConstantDifference(first, second);
    return difference && difference->abs().ult(radius);
  }

  // Whether `loads` read much of each sector of `stream`. Otherwise nearly each load would need its own prefetch to
  // the L1 cache, which is too costly for data that is already there.
  bool is_dense(const SCEVAddRecExpr *stream, uint64_t stride_bytes, ArrayRef<LoadInst *> loads) {
    uint64_t byte_count = 0;
    for (LoadInst *load : loads)
      if (is_near(stream, evolution->getSCEV(load->getPointerOperand()), stride_bytes))
        byte_count += load->getDataLayout().getTypeStoreSize(load->getType());
    return stride_bytes <= std::max(SECTOR_BYTES, 2 * byte_count);
  }

  // Each prefetch follows a load, so that the runtime may assume that load's address to be valid.
  void add_prefetches(const Loop &loop) {
    constexpr uint64_t MIN_DISTANCE = 512, MIN_ITERATIONS = 8;
    SmallVector<LoadInst *> loads = list_prefetched_loads(loop);
    SmallVector<const SCEV *> prefetched;
    SCEVExpander expander(*evolution, "");
    for (LoadInst *load : loads) {
      const SCEVAddRecExpr *stream = get_stream(*load, loop, *evolution);
      const SCEV *stride = stream->getStepRecurrence(*evolution);
      const auto *constant = dyn_cast<SCEVConstant>(stride);
      uint64_t stride_bytes = constant ? constant->getAPInt().abs().getZExtValue() : UINT64_MAX;
      bool uses_l1 = !may_access_errno && is_dense(stream, stride_bytes, loads);
      if (!is_cheap_to_expand(stride, loop, *evolution) || any_of(prefetched, [&](const SCEV *other) {
            return is_near(stream, other, uses_l1 ? SECTOR_BYTES : 2 * SECTOR_BYTES);
          }))
        continue;
      prefetched.push_back(stream);
      // A multiple of the stride, so that the prefetch is for the same member of a later element.
      const SCEV *iterations =
          evolution->getConstant(stride->getType(), std::max(MIN_ITERATIONS, MIN_DISTANCE / stride_bytes));
      Value *distance = expander.expandCodeFor(evolution->getMulExpr(stride, iterations), nullptr,
                                               loop.getLoopPreheader()->getTerminator());
      IRBuilder<>(load->getNextNode())
          .CreateCall(unwrap<Function>(uses_l1 ? functions.prefetch_to_l1 : functions.prefetch_to_l2),
                      {load->getPointerOperand(), distance});
    }
  }

  const latency_functions &functions;
  bool may_access_errno = false;
  SmallPtrSet<const Function *, 16> lane_functions;
  DenseMap<const Function *, WeakVH> thresholds;
  PassBuilder pass_builder;
  LoopAnalysisManager loop_analyses;
  FunctionAnalysisManager analyses;
  CGSCCAnalysisManager cgscc_analyses;
  ModuleAnalysisManager module_analyses;
  LoopInfo *loops = nullptr;
  DominatorTree *dominators = nullptr;
  ScalarEvolution *evolution = nullptr;
};
} // namespace

void version_long_loops(LLVMModuleRef module, const latency_functions *functions) {
  LongLoopVersioner(*functions).run(*unwrap(module));
}
