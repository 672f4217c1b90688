#include "plugins/analysis/loops/effects.h"

#include "plugins/analysis/library_functions.h"
#include "plugins/passes.h"
#include "plugins/support/cxx_attributes.h"
#include "wrapper/abi/runtime_limits.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/KnownBits.h>

#include <cmath>

namespace lanes {
namespace {
constexpr uint64_t LIBRARY_CALL_COST = 100, ASSUMED_CALLEE_TRIP_COUNT = 16, MAX_COST = 1 << 20;

// An allocation above MAX_SMALL_BLOCK_BYTES takes a lock, and one for each lane could exhaust the heap.
bool is_small_allocation(const CallBase &call) {
  double size = 1;
  for (const Value *argument : call.args())
    size *= argument->getType()->isIntegerTy()
                ? computeKnownBits(argument, call.getDataLayout()).getMaxValue().roundToDouble()
                : INFINITY;
  return calls_library(&call, EFFECT_ALLOCATES_PRODUCT) && size <= static_cast<double>(MAX_SMALL_BLOCK_BYTES);
}

Effects::Level classify_intrinsic(const IntrinsicInst &call) {
  if (call.isAssumeLikeIntrinsic() || call.getIntrinsicID() == Intrinsic::prefetch) return Effects::None;
  if (isa<MemIntrinsic>(call) || call.getCalledFunction()->getName().starts_with("llvm.va_") ||
      call.doesNotReturn())
    return Effects::Writes;
  bool reads_frame = is_contained({Intrinsic::frameaddress, Intrinsic::returnaddress}, call.getIntrinsicID());
  return call.doesNotAccessMemory() && !reads_frame ? Effects::None : Effects::Unsupported;
}

Effects describe_library_call(const CallBase &call) {
  Effects effects{.cause = &call, .cost = LIBRARY_CALL_COST};
  if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&call)) {
    effects.level = classify_intrinsic(*intrinsic);
    effects.cost = !intrinsic->isAssumeLikeIntrinsic();
  } else if (is_thread_query(&call)) {
    effects.level = Effects::NeedsThread;
  } else if (calls_library(&call, EFFECT_PURE | EFFECT_READ_ONLY)) {
    effects.level = calls_library(&call, EFFECT_PURE) ? Effects::None : Effects::Reads;
    effects.sets_errno = !call.onlyReadsMemory();
  } else {
    bool is_safe = calls_library(&call, EFFECT_LANE_SAFE) || is_small_allocation(call) ||
                   (call.getCalledFunction() && is_formatted_on_device(wrap(&call)));
    effects.level = is_safe ? Effects::Writes : Effects::Unsupported;
    effects.observes_order = effects.acquires_lock = calls_library(&call, EFFECT_ACQUIRES_LOCK);
  }
  return effects;
}

// Whether `instruction` accesses only its function's locals and constants.
bool accesses_only_locals(const Instruction &instruction) {
  auto is_local = [](const Value *pointer) {
    const Value *object = getUnderlyingObject(pointer, 0);
    const auto *global = dyn_cast<GlobalVariable>(object);
    return isa<AllocaInst>(object) || (global && global->isConstant());
  };
  if (const auto *copy = dyn_cast<MemTransferInst>(&instruction); copy && !is_local(copy->getSource()))
    return false;
  const Value *pointer =
      isa<MemIntrinsic>(instruction) ? instruction.getOperand(0) : getLoadStorePointerOperand(&instruction);
  return pointer && !instruction.isVolatile() && is_local(pointer);
}
} // namespace

StringRef get_callee_name(const Value *value) {
  const auto *call = dyn_cast<CallBase>(value);
  return call && isa<Function>(call->getCalledOperand()) ? call->getCalledOperand()->getName() : "";
}

bool calls_library(const Value *value, unsigned effects) {
  const auto *call = dyn_cast<CallBase>(value);
  return call && has_library_effect(wrap(dyn_cast<Function>(call->getCalledOperand())), effects);
}

bool is_thread_query(const Value *value) { return calls_library(value, EFFECT_THREAD_CONSTANT); }

bool is_fatal_throw(const Value *value) {
  return isa<CallBase>(value) && cast<CallBase>(value)->hasFnAttr(FATAL_THROW_ATTRIBUTE);
}

bool is_atomic_capture(const Instruction &instruction) {
  if (isa<AtomicRMWInst>(instruction)) return !instruction.use_empty();
  if (!isa<AtomicCmpXchgInst>(instruction)) return false;
  // The retry loop of `omp atomic` is one block, and no value leaves it.
  const BasicBlock *block = instruction.getParent();
  return !is_contained(successors(block), block) ||
         any_of(*block, [&](const Instruction &member) { return member.isUsedOutsideOfBlock(block); });
}

void Effects::add(const Effects &other) {
  if (other.level > level) cause = other.cause;
  level = std::max(level, other.level);
  sets_errno |= other.sets_errno;
  may_trap |= other.may_trap;
  acquires_lock |= other.acquires_lock;
  observes_order |= other.observes_order;
  has_loop |= other.has_loop;
  cost = std::min(cost + other.cost, MAX_COST);
  stack_bytes = std::max(stack_bytes, other.stack_bytes);
}

Effects EffectAnalysis::summarize_function(const Function &function) {
  Effects summary;
  uint64_t frame_bytes = 0;
  for (const Instruction &instruction : instructions(function)) {
    const auto *local = dyn_cast<AllocaInst>(&instruction);
    if (local && local->isStaticAlloca())
      frame_bytes += local->getAllocationSize(function.getDataLayout()).value_or(TypeSize::getZero());
    summary.add(accesses_only_locals(instruction) ? Effects{.cost = 1} : get_effects(instruction));
  }
  summary.stack_bytes += frame_bytes;
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> back_edges;
  FindFunctionBackedges(function, back_edges);
  if (!back_edges.empty()) summary.add({.has_loop = true, .cost = summary.cost * ASSUMED_CALLEE_TRIP_COUNT});
  return summary;
}

Effects EffectAnalysis::get_effects(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallBase>(&instruction)) {
    const auto *callee = dyn_cast<Function>(call->getCalledOperand());
    if (!callee || call->hasOperandBundles() > isa<AssumeInst>(call))
      return {.level = Effects::Unsupported, .cause = call, .acquires_lock = !callee};
    if (is_fatal_throw(call)) return {.level = Effects::Writes, .cause = call};
    if (callee->isDeclaration()) return describe_library_call(*call);
    // A recursive call finds this entry, and becomes its cause. `call` itself may be in a temporary clone.
    auto [entry, is_new] = summaries.try_emplace(callee, Effects{.level = Effects::Unsupported});
    if (is_new) entry->second = summarize_function(*callee);
    Effects summary = entry->second;
    if (!summary.cause) summary.cause = call;
    return summary;
  }
  Effects effects{.cause = &instruction, .cost = 1};
  const auto *local = dyn_cast<AllocaInst>(&instruction);
  if ((local && !local->isStaticAlloca()) || isa<IndirectBrInst>(instruction))
    effects.level = Effects::Unsupported;
  else if (instruction.mayWriteToMemory())
    effects.level = Effects::Writes;
  else if (instruction.mayReadFromMemory())
    effects.level = Effects::Reads;
  effects.may_trap = instruction.isIntDivRem() && !isa<ConstantInt>(instruction.getOperand(1));
  effects.observes_order = is_atomic_capture(instruction);
  effects.acquires_lock = isa<AtomicCmpXchgInst>(instruction) && effects.observes_order;
  return effects;
}
} // namespace lanes
