#include "plugins/latency/streams.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace latency {
namespace {
// A batch's values occupy registers, of which a thread may have only 64.
constexpr unsigned MAX_BATCH_BYTES = 128, MAX_BATCH_LOADS = 16, MAX_UNROLL_FACTOR = 8,
                   MAX_UNROLLED_SIZE = 200, MAX_CHECK_COUNT = 6;

int64_t get_access_size(const Instruction &access) {
  return static_cast<int64_t>(
      access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)).getFixedValue());
}

struct BatchPlanner {
  const Loop &loop;
  ScalarEvolution &evolution;
  AAResults &aliases;
  const DominatorTree &dominators;
  const SCEV *backedge_count;
  SmallVector<Instruction *> writes;
  Batch batch;

  const SCEV *get_constant(int64_t value) const {
    return evolution.getConstant(Type::getInt64Ty(loop.getHeader()->getContext()), value, true);
  }

  struct Extent {
    const SCEV *first_address; // That of the first iteration, as an integer.
    int64_t stride, size;
  };

  std::optional<Extent> get_extent(Instruction &access) const {
    const SCEV *address = evolution.getSCEV(getLoadStorePointerOperand(&access));
    int64_t stride = 0;
    if (const SCEVAddRecExpr *stream = get_stream(access, loop, evolution)) {
      const auto *step = dyn_cast<SCEVConstant>(stream->getStepRecurrence(evolution));
      if (!step || step->getAPInt().getSignificantBits() > 32) return std::nullopt;
      stride = step->getAPInt().getSExtValue();
      address = stream->getStart();
    }
    if (!is_cheap_to_expand(address, loop, evolution)) return std::nullopt;
    address = evolution.getPtrToIntExpr(address, get_constant(0)->getType());
    if (isa<SCEVCouldNotCompute>(address)) return std::nullopt;
    return Extent{address, stride, get_access_size(access)};
  }

  // Holds if `distance` is not between `lower` and `upper`, both exclusive.
  DistanceCheck check_outside(const SCEV *distance, const SCEV *lower, const SCEV *upper) const {
    const SCEV *first = evolution.getAddExpr(lower, get_constant(1));
    return {evolution.getMinusSCEV(distance, first), evolution.getMinusSCEV(upper, first)};
  }

  // The condition under which `load` reads nothing that `store` writes earlier in the same batch.
  std::optional<DistanceCheck> check_independence(LoadInst &load, StoreInst &store) const {
    auto read = get_extent(load), written = get_extent(store);
    if (!read || !written) return std::nullopt;
    const SCEV *distance = evolution.getMinusSCEV(written->first_address, read->first_address);
    // They overlap if `distance` is within (-written.size, read.size) of the load's offset minus the store's.
    const SCEV *lower = get_constant(-written->size), *upper = get_constant(read->size);
    if (read->stride == written->stride) {
      int64_t nearest = dominators.dominates(&load, &store) ? read->stride : 0,
              farthest = (MAX_UNROLL_FACTOR - 1) * read->stride;
      return check_outside(distance, evolution.getAddExpr(lower, get_constant(std::min(nearest, farthest))),
                           evolution.getAddExpr(upper, get_constant(std::max(nearest, farthest))));
    }
    for (int64_t stride : {read->stride, -written->stride}) {
      const SCEV *&bound = stride < 0 ? lower : upper;
      bound = evolution.getAddExpr(bound, evolution.getMulExpr(backedge_count, get_constant(stride)));
    }
    return check_outside(distance, lower, upper);
  }

  // Returns false if `load` may depend on a write, despite any check that this can add to `checks`.
  bool add_checks(LoadInst &load, SmallVectorImpl<DistanceCheck> &checks) const {
    for (Instruction *write : writes) {
      if (!may_write(*write, load)) continue;
      auto *store = dyn_cast<StoreInst>(write);
      std::optional<DistanceCheck> check = store ? check_independence(load, *store) : std::nullopt;
      if (!check) return false;
      const auto *distance = dyn_cast<SCEVConstant>(check->distance),
                 *minimum = dyn_cast<SCEVConstant>(check->minimum);
      if (distance && minimum && distance->getAPInt().ult(minimum->getAPInt())) return false;
      if (!(distance && minimum) && none_of(checks, [&](const DistanceCheck &other) {
            return other.distance == check->distance && other.minimum == check->minimum;
          }))
        checks.push_back(*check);
    }
    return checks.size() <= MAX_CHECK_COUNT;
  }

  // Alias analysis compares addresses of one iteration, and noalias scopes may hold only within one. So this covers
  // the whole object, keeps only the type, and the queries allow for different iterations.
  static MemoryLocation get_object(const Instruction &access) {
    AAMDNodes tags;
    tags.TBAA = access.getAAMetadata().TBAA;
    return MemoryLocation::getBeforeOrAfter(getLoadStorePointerOperand(&access), tags);
  }

  bool may_write(const Instruction &write, const LoadInst &load) const {
    BatchAAResults queries(aliases);
    queries.enableCrossIterationMode();
    if (isa<StoreInst>(write)) return !queries.isNoAlias(get_object(write), get_object(load));
    return isModSet(queries.getModRefInfo(&write, get_object(load)));
  }

  // Whether `value` is known at the start of a batch, for each of its iterations.
  bool is_available(Value *value, unsigned depth) const {
    constexpr unsigned MAX_DEPTH = 10;
    auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction || !loop.contains(instruction) || is_contained(batch.loads, value)) return true;
    if (isa<PHINode>(instruction))
      return instruction->getParent() == loop.getHeader() && evolution.isSCEVable(value->getType()) &&
             isa<SCEVAddRecExpr>(evolution.getSCEV(value));
    return is_movable(*instruction) && depth < MAX_DEPTH &&
           all_of(instruction->operands(), [&](Value *operand) { return is_available(operand, depth + 1); });
  }
};
} // namespace

const SCEVAddRecExpr *get_stream(Instruction &access, const Loop &loop, ScalarEvolution &evolution) {
  const auto *address = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(getLoadStorePointerOperand(&access)));
  return address && address->getLoop() == &loop && address->isAffine() ? address : nullptr;
}

bool is_cheap_to_expand(const SCEV *expression, const Loop &loop, ScalarEvolution &evolution) {
  return !isa<SCEVCouldNotCompute>(expression) && evolution.isLoopInvariant(expression, &loop) &&
         !SCEVExprContains(expression,
                           [](const SCEV *part) {
                             const auto *division = dyn_cast<SCEVUDivExpr>(part);
                             return division && !isa<SCEVConstant>(division->getRHS());
                           }) &&
         SCEVExpander(evolution, "").isSafeToExpandAt(expression, loop.getLoopPreheader()->getTerminator());
}

bool is_movable(const Instruction &instruction) {
  return !isa<PHINode>(instruction) && !instruction.mayReadOrWriteMemory() &&
         isSafeToSpeculativelyExecute(&instruction);
}

Batch plan_batch(Loop &loop, unsigned loop_size, ScalarEvolution &evolution, AAResults &aliases,
                 const DominatorTree &dominators, const LoopInfo &loops) {
  const SCEV *backedge_count = evolution.getBackedgeTakenCount(&loop);
  if (loop.getExitingBlock() != loop.getLoopLatch() || !is_cheap_to_expand(backedge_count, loop, evolution) ||
      backedge_count->getType()->getIntegerBitWidth() > 64)
    return {};
  BatchPlanner planner{
      loop, evolution, aliases, dominators,
      evolution.getNoopOrZeroExtend(backedge_count, Type::getInt64Ty(loop.getHeader()->getContext()))};
  LoopBlocksRPO blocks(&loop);
  blocks.perform(&loops);
  // A load runs early only if the loop is certain to reach it, so it cannot fault.
  if (containsIrreducibleCFG<const BasicBlock *>(blocks, loops)) return {};
  for (BasicBlock *block : blocks)
    for (Instruction &instruction : *block) {
      if (instruction.isAtomic() || instruction.isVolatile() ||
          !isGuaranteedToTransferExecutionToSuccessor(&instruction))
        return {};
      if (instruction.mayWriteToMemory()) planner.writes.push_back(&instruction);
    }

  Batch &batch = planner.batch;
  int64_t byte_count = 0;
  for (BasicBlock *block : blocks)
    for (Instruction &instruction : *block) {
      auto *load = dyn_cast<LoadInst>(&instruction);
      if (!load || !dominators.dominates(block, loop.getLoopLatch()) ||
          loop.isLoopInvariant(load->getPointerOperand()) ||
          byte_count + get_access_size(*load) > MAX_BATCH_BYTES || batch.loads.size() == MAX_BATCH_LOADS)
        continue;
      SmallVector<DistanceCheck> checks = batch.checks;
      if (!planner.is_available(load->getPointerOperand(), 0) || !planner.add_checks(*load, checks)) continue;
      batch.loads.push_back(load);
      batch.checks = checks;
      byte_count += get_access_size(*load);
    }
  for (unsigned factor = 2;
       byte_count && factor <= MAX_UNROLL_FACTOR && factor * byte_count <= MAX_BATCH_BYTES &&
       factor * batch.loads.size() <= MAX_BATCH_LOADS && factor * loop_size <= MAX_UNROLLED_SIZE;
       factor *= 2)
    batch.unroll_factor = factor;
  return batch;
}
} // namespace latency
