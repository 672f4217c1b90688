// The record starts with the index of the exit that the phase took. NO_EXIT means that the device continues at the
// loop's header, or at the start of the recursive function.
//
// The device's code calls a phase's function after the runtime has run it. That call is a placeholder, which gives
// the optimizer and the pass "jumps" the phase's effects. The pass "device-phases" deletes it.
#include "plugins/offload/phase_outlining.h"

#include "plugins/offload/loop_canonicalization.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace {
constexpr unsigned NO_EXIT = 0;
// A loop without calls and inner loops runs this many iterations before its first poll.
constexpr unsigned SHORT_LOOP_ITERATIONS = 64;

// The layout of the record for one phase. Each field belongs to a value of the original function.
class Record {
public:
  explicit Record(phase_outliner &outliner) : outliner(outliner) {}

  Value *load(IRBuilderBase &builder, Value *field) {
    return builder.CreateAlignedLoad(field->getType(), get_address(builder, field), get_alignment(field));
  }
  void store(IRBuilderBase &builder, Value *field, Value *value) {
    builder.CreateAlignedStore(value, get_address(builder, field), get_alignment(field));
  }
  Value *load_exit(IRBuilderBase &builder) const {
    return builder.CreateLoad(builder.getInt32Ty(), get_base());
  }
  void store_exit(IRBuilderBase &builder, unsigned exit_index) const {
    builder.CreateStore(builder.getInt32(exit_index), get_base());
  }

private:
  GlobalVariable *get_base() const { return unwrap<GlobalVariable>(outliner.record); }
  Align get_alignment(const Value *field) const {
    return std::min(get_base()->getDataLayout().getABITypeAlign(field->getType()),
                    get_base()->getAlign().valueOrOne());
  }
  Value *get_address(IRBuilderBase &builder, Value *field) {
    auto [entry, is_new] = offsets.try_emplace(field, alignTo(size, get_alignment(field)));
    if (is_new) size = entry->second + get_base()->getDataLayout().getTypeAllocSize(field->getType());
    outliner.record_bytes = std::max(outliner.record_bytes, size);
    return builder.CreatePtrAdd(get_base(), builder.getInt64(entry->second));
  }

  phase_outliner &outliner;
  DenseMap<Value *, uint64_t> offsets;
  uint64_t size = sizeof(uint32_t);
};

BasicBlock *append_block(Function &function) {
  return BasicBlock::Create(function.getContext(), "", &function);
}

void build_unlikely_branch(IRBuilderBase &builder, Value *condition, BasicBlock *unlikely,
                           BasicBlock *likely) {
  builder.CreateCondBr(condition, unlikely, likely,
                       MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
}

// Splits the block at `position`, and positions `builder` at the end of the first part, which has no terminator.
BasicBlock *split_block(IRBuilderBase &builder, BasicBlock::iterator position) {
  BasicBlock *block = position->getParent(), *rest = block->splitBasicBlock(position);
  block->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(block);
  return rest;
}

Value *load_is_enabled(IRBuilderBase &builder, const phase_site_symbols &site) {
  return builder.CreateLoad(builder.getInt1Ty(), unwrap(site.is_enabled));
}

// Runs the phase, and returns the index of its exit.
Value *build_offload(IRBuilderBase &builder, LLVMValueRef runtime_function, const phase_site_symbols &site,
                     const Record &record) {
  record.store_exit(builder, NO_EXIT);
  builder.CreateCall(unwrap<Function>(runtime_function), {unwrap(site.state), unwrap(site.index)});
  builder.CreateCall(unwrap<Function>(site.function));
  return record.load_exit(builder);
}

// Adds a variable to the loop of `header`. It is `initial` on the edge from `preheader`. The function
// set_next_value completes it.
PHINode *add_loop_variable(BasicBlock *header, BasicBlock *preheader, Value *initial) {
  PHINode *variable = PHINode::Create(initial->getType(), 2, "", header->begin());
  variable->addIncoming(initial, preheader);
  return variable;
}

void set_next_value(PHINode *variable, Value *next) {
  for (BasicBlock *predecessor : predecessors(variable->getParent()))
    if (predecessor != variable->getIncomingBlock(0)) variable->addIncoming(next, predecessor);
}

// A counter at a loop's header. When it is zero, `poll_block` runs, and either sets it or leaves the loop.
struct Countdown {
  PHINode *count;
  BasicBlock *poll_block, *body;
  Value *next_count = nullptr;

  // Leaves `builder` in `poll_block`. There are no polls if `site` is given and is not enabled.
  Countdown(IRBuilderBase &builder, BasicBlock *header, BasicBlock *preheader, unsigned initial_count,
            const phase_site_symbols *site)
      : count(add_loop_variable(header, preheader, builder.getInt32(initial_count))),
        poll_block(append_block(*header->getParent())),
        body(split_block(builder, header->getFirstNonPHIIt())) {
    Value *is_due = builder.CreateIsNull(count);
    if (site) is_due = builder.CreateAnd(is_due, load_is_enabled(builder, *site));
    build_unlikely_branch(builder, is_due, poll_block, body);
    builder.SetInsertPoint(poll_block);
  }

  // Leaves `builder` in a new block, which runs if the poll's result `interval` is zero.
  void finish(IRBuilderBase &builder, Value *interval) {
    BasicBlock *exit_block = append_block(*body->getParent());
    build_unlikely_branch(builder, builder.CreateIsNull(interval), exit_block, body);
    builder.SetInsertPoint(body->begin());
    next_count = builder.CreateSub(merge(builder, count, interval), builder.getInt32(1));
    set_next_value(count, next_count);
    builder.SetInsertPoint(exit_block);
  }

  Value *merge(IRBuilderBase &builder, Value *without_poll, Value *with_poll) const {
    IRBuilderBase::InsertPointGuard guard(builder);
    builder.SetInsertPoint(body->begin());
    PHINode *merged = builder.CreatePHI(without_poll->getType(), 2);
    merged->addIncoming(without_poll, count->getParent());
    merged->addIncoming(with_poll, poll_block);
    return merged;
  }
};

bool is_short_loop(const Loop &loop) {
  return loop.isInnermost() && none_of(loop.blocks(), [](const BasicBlock *block) {
           return any_of(*block, [](const Instruction &instruction) {
             return isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction);
           });
         });
}

// Whether `instruction` acts on its own function's frame, and so cannot move to another function.
bool depends_on_frame(const Instruction &instruction) {
  auto *call = dyn_cast<CallInst>(&instruction);
  return isa<AllocaInst>(instruction) ||
         (call &&
          (call->canReturnTwice() ||
           is_contained({Intrinsic::stacksave, Intrinsic::stackrestore, Intrinsic::vastart,
                         Intrinsic::frameaddress, Intrinsic::returnaddress, Intrinsic::eh_sjlj_setjmp},
                        call->getIntrinsicID()) ||
           (call->getCalledFunction() && call->getCalledFunction()->isDeclaration() &&
            call->getCalledFunction()->getName().contains("setjmp"))));
}

bool is_candidate(const Loop &loop, ScalarEvolution &evolution) {
  if (!loop.isLoopSimplifyForm()) return false;
  for (const BasicBlock *block : loop.blocks())
    if (!isa<BranchInst, SwitchInst>(block->getTerminator()) || any_of(*block, depends_on_frame))
      return false;
  unsigned max_trip_count = evolution.getSmallConstantMaxTripCount(&loop);
  return !max_trip_count || max_trip_count > SHORT_LOOP_ITERATIONS || !is_short_loop(loop);
}

// A loop in LCSSA form, whose only results are the phis of its exit blocks.
class LoopPhase {
public:
  LoopPhase(phase_outliner &outliner, const Loop &loop)
      : outliner(outliner), record(outliner),
        site(outliner.add_site(outliner.context, wrap(loop.getHeader()->getParent()), true,
                               wrap(loop.getStartLoc().get()))),
        header(loop.getHeader()), preheader(loop.getLoopPreheader()), is_short(is_short_loop(loop)),
        variables(make_pointer_range(header->phis())) {
    loop.getUniqueExitBlocks(exits);
    define_host_function(loop);
  }

  void add_device_polls() {
    IRBuilder<> builder(header->getContext());
    PHINode *first_interval =
        add_loop_variable(header, preheader, builder.getInt32(is_short ? SHORT_LOOP_ITERATIONS : 1));
    Countdown countdown(builder, header, preheader, is_short ? SHORT_LOOP_ITERATIONS : 0, &site);
    countdown.finish(builder, builder.CreateCall(unwrap<Function>(outliner.poll_loop),
                                                 {unwrap(site.state), first_interval}));
    set_next_value(first_interval, countdown.merge(builder, first_interval, builder.getInt32(0)));

    for (Value *input : concat<Value *>(inputs, variables)) record.store(builder, input, input);
    BasicBlock *resume_block = append_block(*header->getParent());
    SwitchInst *dispatch =
        builder.CreateSwitch(build_offload(builder, outliner.offload_loop, site, record), resume_block);
    for (auto [index, exit] : enumerate(exits)) {
      builder.SetInsertPoint(append_block(*header->getParent()));
      dispatch->addCase(builder.getInt32(NO_EXIT + 1 + index), builder.GetInsertBlock());
      for (PHINode &result : exit->phis())
        result.addIncoming(record.load(builder, &result), builder.GetInsertBlock());
      builder.CreateBr(exit);
    }
    builder.SetInsertPoint(resume_block);
    for (Value *variable : variables)
      cast<PHINode>(variable)->addIncoming(record.load(builder, variable), resume_block);
    for (PHINode *variable : {countdown.count, first_interval})
      variable->addIncoming(variable->getIncomingValue(0), resume_block);
    builder.CreateBr(header);
  }

private:
  // Replaces the operands of `copy` with their copies, or with loads at `builder` if the loop does not define them.
  void remap_operands(IRBuilderBase &builder, Instruction &copy, ValueToValueMapTy &copies) {
    for (Use &operand : copy.operands()) {
      if (!isa<Instruction, Argument, BasicBlock>(operand)) continue;
      if (!copies.count(operand)) copies[operand] = record.load(builder, inputs.emplace_back(operand));
      operand = copies[operand];
    }
    if (auto *phi = dyn_cast<PHINode>(&copy))
      for (unsigned i = 0; i < phi->getNumIncomingValues(); i++)
        phi->setIncomingBlock(i, cast<BasicBlock>(copies[phi->getIncomingBlock(i)]));
  }

  void define_host_function(const Loop &loop) {
    Function &function = *unwrap<Function>(site.function);
    BasicBlock *entry = append_block(function);
    IRBuilder<> builder(entry);
    ValueToValueMapTy copies;
    copies[preheader] = entry;
    for (BasicBlock *block : loop.blocks()) copies[block] = CloneBasicBlock(block, copies, "", &function);
    for (BasicBlock *exit : exits) {
      BasicBlock *exit_copy = append_block(function);
      copies[exit] = exit_copy;
      for (PHINode &result : exit->phis()) result.clone()->insertInto(exit_copy, exit_copy->end());
    }
    stripDebugInfo(function);
    for (Value *variable : variables)
      cast<PHINode>(copies[variable])
          ->setIncomingValueForBlock(preheader, PoisonValue::get(variable->getType()));
    for (BasicBlock &block : drop_begin(function))
      for (Instruction &copy : block) remap_operands(builder, copy, copies);
    for (Value *variable : variables)
      cast<PHINode>(copies[variable])->setIncomingValueForBlock(entry, record.load(builder, variable));
    auto *header_copy = cast<BasicBlock>(copies[header]);
    builder.CreateBr(header_copy);

    Countdown countdown(builder, header_copy, entry, 1, nullptr);
    countdown.finish(builder, builder.CreateCall(unwrap<Function>(outliner.poll_host_loop)));
    for (Value *variable : variables) record.store(builder, variable, copies[variable]);
    builder.CreateRet(builder.getInt32(0));
    for (auto [index, exit] : enumerate(exits)) {
      builder.SetInsertPoint(cast<BasicBlock>(copies[exit]));
      auto copy = builder.GetInsertBlock()->begin();
      for (PHINode &result : exit->phis()) record.store(builder, &result, &*copy++);
      record.store_exit(builder, NO_EXIT + 1 + index);
      builder.CreateRet(countdown.next_count);
    }
  }

  phase_outliner &outliner;
  Record record;
  phase_site_symbols site;
  BasicBlock *header, *preheader;
  bool is_short;
  SmallVector<Value *> variables; // The header's phis.
  SmallVector<Value *> inputs;    // The values from outside the loop that it uses.
  SmallVector<BasicBlock *> exits;
};

void outline_recursive_phase(phase_outliner &outliner, Function &function) {
  phase_site_symbols site =
      outliner.add_site(outliner.context, wrap(&function), false, wrap(function.getSubprogram()));
  Record record(outliner);
  IRBuilder<> builder(append_block(*unwrap<Function>(site.function)));
  SmallVector<Value *> arguments;
  for (Argument &parameter : function.args()) arguments.push_back(record.load(builder, &parameter));
  CallInst *call = builder.CreateCall(&function, arguments);
  call->setAttributes(function.getAttributes().removeFnAttributes(function.getContext()));
  bool has_result = !call->getType()->isVoidTy();
  if (has_result) record.store(builder, call, call);
  record.store_exit(builder, NO_EXIT + 1);
  builder.CreateRet(builder.getInt32(0));

  BasicBlock *body = split_block(builder, function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()),
             *poll_block = append_block(function), *offload_block = append_block(function),
             *return_block = append_block(function);
  // An alloca of constant size is part of the frame only in the entry block.
  for (Instruction &instruction : make_early_inc_range(*body))
    if (isa<AllocaInst>(instruction) && isa<Constant>(instruction.getOperand(0)))
      instruction.moveBefore(function.getEntryBlock(), function.getEntryBlock().end());
  builder.CreateCondBr(load_is_enabled(builder, site), poll_block, body);
  builder.SetInsertPoint(poll_block);
  build_unlikely_branch(builder,
                        builder.CreateCall(unwrap<Function>(outliner.poll_recursion), unwrap(site.state)),
                        offload_block, body);
  builder.SetInsertPoint(offload_block);
  for (Argument &parameter : function.args()) record.store(builder, &parameter, &parameter);
  builder.CreateCondBr(builder.CreateIsNull(build_offload(builder, outliner.offload_call, site, record)),
                       body, return_block);
  builder.SetInsertPoint(return_block);
  has_result ? builder.CreateRet(record.load(builder, call)) : builder.CreateRetVoid();
}
} // namespace

void outline_loop_phases(phase_outliner *outliner, LLVMValueRef function_reference) {
  Function &function = *unwrap<Function>(function_reference);
  std::vector<LoopPhase> phases;
  {
    CanonicalLoops analyses(function);
    if (analyses.loops.empty()) return;
    // A phase would skip the markers in its loop, and may not have markers for another function's allocas.
    for (Instruction &instruction : make_early_inc_range(instructions(function)))
      if (instruction.isLifetimeStartOrEnd()) instruction.eraseFromParent();
    for (const Loop *loop : analyses.loops.getLoopsInPreorder())
      if (is_candidate(*loop, analyses.evolution)) phases.emplace_back(*outliner, *loop);
  }
  // Inner loops come first, because an outer loop's header, which this splits, may be their preheader.
  for (LoopPhase &phase : reverse(phases)) phase.add_device_polls();
}

void outline_recursive_phases(phase_outliner *outliner, LLVMModuleRef module,
                              bool (*is_selected)(void *context, LLVMValueRef function)) {
  SmallVector<Function *> functions;
  {
    CallGraph graph(*unwrap(module));
    for (Function &function : *unwrap(module))
      graph.getExternalCallingNode()->addCalledFunction(nullptr, graph[&function]);
    for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component)
      for (const CallGraphNode *node : *component)
        if (Function *function = node->getFunction(); function && !function->isVarArg() &&
                                                      is_selected(outliner->context, wrap(function)) &&
                                                      component.hasCycle())
          functions.push_back(function);
  }
  for (Function *function : functions) outline_recursive_phase(*outliner, *function);
}
