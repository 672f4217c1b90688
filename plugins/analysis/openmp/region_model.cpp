#include "plugins/analysis/openmp/region_model.h"

#include "plugins/analysis/kmpc_operands.h"
#include "plugins/analysis/library_functions.h"
#include "plugins/analysis/loops/directives.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

// From plugins/support/ir.h, which is not valid C++.
extern "C" void optimize_function(LLVMValueRef function, const char *pipeline);

namespace openmp {
namespace {
constexpr StringRef MARKER_NAME = "omp_gpu.marker";
constexpr unsigned MAX_INLINED_INSTRUCTIONS = 40000;

// Inserts a marker before `position`. The optimizer can neither remove, merge nor duplicate it.
Value *insert_marker(Instruction *position, Marker kind, Type *result = nullptr) {
  IRBuilder<> builder(position);
  Type *int64 = builder.getInt64Ty();
  auto *marker =
      cast<Function>(position->getModule()->getOrInsertFunction(MARKER_NAME, int64, int64).getCallee());
  marker->setOnlyAccessesInaccessibleMemory();
  for (auto attribute : {Attribute::NoUnwind, Attribute::NoDuplicate, Attribute::NoMerge})
    marker->addFnAttr(attribute);
  Value *call = builder.CreateCall(marker, builder.getInt64(static_cast<int>(kind)));
  return result ? builder.CreateTrunc(call, result) : call;
}

// Makes a loop's last-iteration flag and bounds opaque. They are the arguments from `flag_index` on.
bool replace_loop_bounds(CallInst *call, unsigned flag_index) {
  for (unsigned index = flag_index; index < flag_index + BOUND_OPERAND_COUNT; index++) {
    if (!isa<AllocaInst>(call->getArgOperand(index))) return false;
    for (User *user : make_early_inc_range(call->getArgOperand(index)->users())) {
      auto *load = dyn_cast<LoadInst>(user);
      if (!load) continue;
      load->replaceAllUsesWith(insert_marker(
          load, index == flag_index ? Marker::LastIterationFlag : Marker::LoopBound, load->getType()));
      load->eraseFromParent();
    }
  }
  return true;
}

// Whether the exit test of `loop` reads `phi`.
bool is_counter(const PHINode &phi, const Loop &loop) {
  return any_of(phi.users(), [&](const User *test) {
    const BasicBlock *block = cast<Instruction>(test)->getParent();
    return isa<ICmpInst>(test) && (block == loop.getHeader() || block == loop.getLoopLatch()) &&
           loop.isLoopExiting(block) && block->getTerminator()->getOperand(0) == test;
  });
}

} // namespace

Marker get_marker(const Value *value) {
  if (get_callee_name(value) != MARKER_NAME) return Marker::None;
  return static_cast<Marker>(cast<ConstantInt>(cast<CallInst>(value)->getArgOperand(0))->getZExtValue());
}

SmallVector<Access, 2> get_accesses(Instruction &instruction) {
  if (auto *load = dyn_cast<LoadInst>(&instruction)) return {{load->getPointerOperand(), true, false}};
  if (auto *store = dyn_cast<StoreInst>(&instruction)) return {{store->getPointerOperand(), false, true}};
  if (isa<AtomicRMWInst, AtomicCmpXchgInst, VAArgInst>(instruction))
    return {{instruction.getOperand(0), true, true}};
  auto *call = dyn_cast<CallInst>(&instruction);
  if (!call || call->doesNotAccessMemory() || call->isLifetimeStartOrEnd()) return {};
  if (is_contained({Intrinsic::stacksave, Intrinsic::stackrestore, Intrinsic::prefetch},
                   call->getIntrinsicID()))
    return {};
  LLVMValueRef callee = wrap(dyn_cast<Function>(call->getCalledOperand()));
  if (has_library_effect(callee, EFFECT_OPENMP) || get_marker(call) != Marker::None) return {};
  SmallVector<Access, 2> accesses;
  bool has_global_state = has_library_effect(callee, EFFECT_GLOBAL_STATE_ONLY);
  if (has_global_state || !call->getCalledFunction() || !call->getCalledFunction()->isDeclaration())
    accesses.push_back({nullptr, true, true});
  for (const Use &argument : call->args()) {
    unsigned index = argument.getOperandNo();
    if (argument->getType()->isPointerTy())
      accesses.push_back({argument, !call->onlyWritesMemory(index),
                          !has_global_state && !call->onlyReadsMemory() && !call->onlyReadsMemory(index)});
  }
  return accesses;
}

// Whether a callee that is not inlined has neither private memory nor an OpenMP construct.
bool RegionModel::is_self_contained(const Function &callee) {
  SmallSetVector<const Function *, 8> callees;
  callees.insert(&callee);
  for (unsigned i = 0; i < callees.size(); i++) {
    for (const Instruction &instruction : instructions(callees[i])) {
      if (isa<AllocaInst>(instruction) || instruction.isAtomic() ||
          get_callee_name(&instruction).starts_with("__kmpc_"))
        return false;
      if (!get_callee_name(&instruction).empty() && !lanes::is_fatal_throw(&instruction))
        callees.insert(cast<Function>(cast<CallInst>(instruction).getCalledOperand()));
    }
  }
  return true;
}

bool RegionModel::inline_callees() {
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallInst>(&instruction)) calls.push_back(call);
  for (unsigned next = 0, size = 0; next < calls.size(); next++) {
    CallBase *call = calls[next];
    auto *callee = cast<Function>(call->getCalledOperand());
    if (callee->isDeclaration() || lanes::is_fatal_throw(call)) {
      // Ignoring errno lets the optimizer merge the two calls in `if (sqrt(x) > m) m = sqrt(x)`.
      if (has_library_effect(wrap(callee), EFFECT_PURE)) call->setDoesNotAccessMemory();
      continue;
    }
    InlineFunctionInfo info;
    if (call->getCalledFunction() && size < MAX_INLINED_INSTRUCTIONS &&
        InlineFunction(*call, info).isSuccess()) {
      size += callee->getInstructionCount();
      append_range(calls, info.InlinedCallSites);
    } else if (!is_self_contained(*callee)) {
      return false;
    }
  }
  return true;
}

bool RegionModel::insert_markers() {
  SmallVector<CallInst *> calls;
  for (Instruction &instruction : instructions(function))
    if (get_callee_name(&instruction).starts_with("__kmpc_")) calls.push_back(cast<CallInst>(&instruction));
  for (CallInst *call : calls) {
    StringRef name = get_callee_name(call).drop_front(strlen("__kmpc_"));
    if (lanes::is_loop_initialization(call)) {
      insert_marker(call, Marker::LoopBegin);
      if (name.starts_with("for_static") && !replace_loop_bounds(call, STATIC_BOUNDS_OPERAND)) return false;
    } else if (name.starts_with("dispatch_next")) {
      if (!replace_loop_bounds(call, DISPATCH_BOUNDS_OPERAND)) return false;
      call->replaceAllUsesWith(insert_marker(call, Marker::LoopBound, call->getType()));
    } else if (name == "single" || name == "master") {
      auto *branch = dyn_cast<BranchInst>(call->getParent()->getTerminator());
      if (!branch || !branch->isConditional()) return false;
      insert_marker(&*branch->getSuccessor(0)->getFirstInsertionPt(), Marker::SingleBegin);
      insert_marker(&*branch->getSuccessor(1)->getFirstInsertionPt(), Marker::SingleJoin);
      call->replaceAllUsesWith(insert_marker(call, Marker::LoopBound, call->getType()));
    } else if (name.starts_with("reduce")) {
      // The result 1 selects the code that combines this thread's copies with the originals.
      insert_marker(call, Marker::ReductionBegin);
      call->replaceAllUsesWith(ConstantInt::get(call->getType(), 1));
    } else if (name == "for_static_fini" || name == "dispatch_deinit" ||
               (name.starts_with("end_") && name != "end_critical")) {
      insert_marker(call, Marker::SectionEnd);
    } else {
      continue;
    }
    call->eraseFromParent();
  }
  return true;
}

// Starts a block at each marker that begins or ends a section, and propagates sections along the edges.
bool RegionModel::assign_sections() {
  SmallVector<Instruction *> boundaries;
  for (Instruction &instruction : instructions(function)) {
    Marker marker = get_marker(&instruction);
    if (marker == Marker::SingleJoin) single_joins.insert(instruction.getParent());
    if (marker >= Marker::LoopBegin && marker <= Marker::SectionEnd) boundaries.push_back(&instruction);
  }
  for (Instruction *boundary : boundaries) boundary->getParent()->splitBasicBlock(boundary);

  SmallVector<std::pair<BasicBlock *, Section>> worklist = {{&function->getEntryBlock(), {}}};
  while (!worklist.empty()) {
    auto [block, section] = worklist.pop_back_val();
    Marker marker = get_marker(&block->front());
    if (marker >= Marker::LoopBegin && marker < Marker::SectionEnd && section.kind != Section::Replicated)
      return false;
    if (marker == Marker::LoopBegin) section = {Section::Loop};
    if (marker == Marker::SingleBegin) section = {Section::Single};
    if (marker == Marker::ReductionBegin) section = {Section::Reduction};
    if (marker == Marker::SectionEnd) section = {};
    auto [entry, is_new] = sections.try_emplace(block, section);
    if (entry->second != section) return false;
    if (is_new)
      for (BasicBlock *successor : successors(block)) worklist.push_back({successor, section});
  }
  return true;
}

RegionModel::RegionModel(Function &outlined) {
  ValueToValueMapTy unused;
  function = CloneFunction(&outlined, unused);
  function->removeFnAttr(Attribute::OptimizeNone);
  is_valid = inline_callees() && insert_markers();
  if (!is_valid) return;
  // Without instcombine, reduction updates keep the forms that Clang emits.
  optimize_function(wrap(function), "sroa,simplifycfg,sroa,early-cse<memssa>,simplifycfg,early-cse<memssa>,"
                                    "adce,simplifycfg,loop-simplify,lcssa");
  is_valid = assign_sections();
  dominators.recalculate(*function);
  loops.analyze(dominators);
  ptrdiff_t loop_count = 0;
  for (const Loop *loop : loops.getLoopsInPreorder()) {
    // A dynamic schedule has a loop over the requests around the worksharing loop, which may have one over a chunk inside.
    bool is_schedule_loop = findOptionMDForLoop(loop, lanes::CHUNK_ATTRIBUTE) ||
                            any_of(loop->getLoopsInPreorder(), lanes::is_worksharing_loop);
    loop_count += lanes::is_worksharing_loop(loop);
    if (!is_schedule_loop || get_section(loop->getHeader()).kind != Section::Loop) continue;
    for (const PHINode &phi : loop->getHeader()->phis())
      if (!is_counter(phi, *loop)) carried_values.insert(&phi);
  }
  is_valid &= count_if(instructions(function), [](const Instruction &marker) {
                return get_marker(&marker) == Marker::LoopBegin;
              }) == loop_count;
}

RegionModel::~RegionModel() {
  loops.releaseMemory();
  Module *module = function->getParent();
  function->eraseFromParent();
  if (Function *marker = module->getFunction(MARKER_NAME)) marker->eraseFromParent();
}

bool RegionModel::is_carried(const Value *value) const { return carried_values.contains(value); }
} // namespace openmp
