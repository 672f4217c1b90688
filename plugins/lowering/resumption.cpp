// Each call that may suspend is a site, with a record of its index and of the values that are live across it:
//
//   entry:    if (resuming) switch (index of the top record) { case i: goto restore_i; }
//   restore_i: pop the record, and load the values
//   call_i:   call; if (suspending) { push the record, store the values, and return }
#include "plugins/lowering/resumption.h"

#include "plugins/support/runtime_builder.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

using namespace llvm;
using lanes::call_runtime;

namespace {

constexpr uint64_t RECORD_ALIGNMENT = 16;

struct Site {
  CallInst *call;
  BasicBlock *restore_block;
  SmallVector<Value *> live_values;
};

// For each live value, its replacement in the restore block of each site.
using Replacements = MapVector<Value *, SmallVector<std::pair<BasicBlock *, Value *>>>;

bool calls_function(const Value *value, StringRef name) {
  const auto *call = dyn_cast<CallInst>(value);
  return call && call->getCalledFunction() && call->getCalledFunction()->getName() == name;
}

// Moves the addresses of locals to their uses, so that only the address of their frame is live across a call.
void sink_local_addresses(Function &function) {
  SmallVector<GetElementPtrInst *> addresses;
  for (Instruction &instruction : function.getEntryBlock())
    if (auto *address = dyn_cast<GetElementPtrInst>(&instruction))
      if (address->hasAllConstantIndices() &&
          calls_function(address->getPointerOperand(), RUNTIME_SYMBOL(stack_allocate)))
        addresses.push_back(address);
  for (GetElementPtrInst *address : addresses)
    for (Use &use : make_early_inc_range(address->uses())) {
      auto *user = cast<Instruction>(use.getUser());
      if (isa<PHINode>(user)) continue;
      Instruction *clone = address->clone();
      clone->insertBefore(user->getIterator());
      use.set(clone);
    }
}

// The one value other than undef that a network of phis can yield, or null.
Value *find_only_incoming_value(PHINode *root) {
  SmallSetVector<PHINode *, 8> phis;
  phis.insert(root);
  Value *only_value = nullptr;
  for (size_t index = 0; index < phis.size(); index++)
    for (Value *value : phis[index]->incoming_values()) {
      if (auto *phi = dyn_cast<PHINode>(value)) {
        phis.insert(phi);
      } else if (!isa<UndefValue>(value)) {
        if (only_value && only_value != value) return nullptr;
        only_value = value;
      }
    }
  return only_value;
}

// Whether `value` depends only on constants and the thread's identity. It is then recomputed instead of saved, because
// an address such as that of errno differs in the thread that resumes.
bool is_recomputable(Value *value, unsigned depth = 0) {
  constexpr unsigned MAX_DEPTH = 8;
  if (isa<Constant>(value) || calls_function(value, "__errno_location")) return true;
  auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || depth == MAX_DEPTH || isa<FreezeInst>(instruction)) return false;
  if (auto *phi = dyn_cast<PHINode>(instruction)) {
    Value *incoming = find_only_incoming_value(phi);
    return incoming && is_recomputable(incoming, depth + 1);
  }
  return !instruction->mayReadOrWriteMemory() && isSafeToSpeculativelyExecute(instruction) &&
         all_of(instruction->operands(), [&](Value *operand) { return is_recomputable(operand, depth + 1); });
}

Value *recompute_value(IRBuilder<> &builder, Value *value) {
  if (isa<Constant>(value)) return value;
  if (auto *phi = dyn_cast<PHINode>(value)) return recompute_value(builder, find_only_incoming_value(phi));
  Instruction *clone = cast<Instruction>(value)->clone();
  for (Use &operand : clone->operands()) operand.set(recompute_value(builder, operand));
  return builder.Insert(clone);
}

// Adds `value` to the live values of each site at whose block it is live. `definition_block` defines it.
void add_to_live_sites(Value *value, BasicBlock *definition_block,
                       const DenseMap<BasicBlock *, Site *> &sites) {
  SmallSetVector<BasicBlock *, 16> live_blocks;
  auto add_block = [&](BasicBlock *block) {
    if (block != definition_block) live_blocks.insert(block);
  };
  for (Use &use : value->uses()) {
    auto *phi = dyn_cast<PHINode>(use.getUser());
    add_block(phi ? phi->getIncomingBlock(use) : cast<Instruction>(use.getUser())->getParent());
  }
  for (size_t index = 0; index < live_blocks.size(); index++) {
    if (Site *site = sites.lookup(live_blocks[index])) site->live_values.push_back(value);
    for (BasicBlock *predecessor : predecessors(live_blocks[index])) add_block(predecessor);
  }
}

// Passes each argument through a phi, so that it is not live across the call.
void detach_arguments(CallInst *call) {
  BasicBlock *block = call->getParent();
  IRBuilder<> builder(call);
  for (Use &argument : call->args()) {
    if (isa<Constant>(argument)) continue;
    PHINode *phi = builder.CreatePHI(argument->getType(), 2);
    phi->addIncoming(argument, block->getSinglePredecessor());
    argument.set(phi);
  }
}

void build_unlikely_branch(IRBuilder<> &builder, Value *condition, BasicBlock *unlikely, BasicBlock *likely) {
  builder.CreateCondBr(condition, unlikely, likely,
                       MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
}

void build_save_and_restore(const Site &site, unsigned site_index, Replacements &replacements) {
  BasicBlock *call_block = site.call->getParent();
  Function *function = call_block->getParent();
  const DataLayout &layout = function->getDataLayout();
  auto *save_block = BasicBlock::Create(function->getContext(), "suspend", function);
  IRBuilder<> builder(call_block), save(save_block), restore(site.restore_block);
  BasicBlock *next_block = call_block->getSingleSuccessor();
  call_block->getTerminator()->eraseFromParent();
  build_unlikely_branch(builder, call_runtime(builder, RUNTIME_FUNCTION_continuation_is_suspending),
                        save_block, next_block);

  CallInst *pushed = call_runtime(save, RUNTIME_FUNCTION_continuation_push, save.getInt64(0)),
           *popped = call_runtime(restore, RUNTIME_FUNCTION_continuation_pop, save.getInt64(0));
  save.CreateStore(save.getInt32(site_index), pushed);
  uint64_t size = sizeof(uint32_t);
  for (Value *value : site.live_values) {
    if (is_recomputable(value)) {
      replacements[value].emplace_back(site.restore_block, recompute_value(restore, value));
      continue;
    }
    Type *type = value->getType();
    Align alignment = std::min(layout.getABITypeAlign(type), Align(RECORD_ALIGNMENT));
    size = alignTo(size, alignment);
    save.CreateAlignedStore(value, save.CreatePtrAdd(pushed, save.getInt64(size)), alignment);
    replacements[value].emplace_back(
        site.restore_block,
        restore.CreateAlignedLoad(type, restore.CreatePtrAdd(popped, save.getInt64(size)), alignment));
    size += layout.getTypeAllocSize(type);
  }
  for (CallInst *call : {pushed, popped})
    call->setArgOperand(0, save.getInt64(alignTo(size, RECORD_ALIGNMENT)));

  Type *result_type = function->getReturnType();
  result_type->isVoidTy() ? save.CreateRetVoid() : save.CreateRet(Constant::getNullValue(result_type));
  // A constant could violate an attribute of the parameter, which would make the restore block unreachable.
  for (PHINode &phi : call_block->phis())
    phi.addIncoming(restore.CreateFreeze(PoisonValue::get(phi.getType())), site.restore_block);
  restore.CreateBr(call_block);
}

BasicBlock *get_definition_block(Value *value, BasicBlock *old_entry) {
  return isa<Argument>(value) ? old_entry : cast<Instruction>(value)->getParent();
}

void rewrite_uses(const Replacements &replacements, BasicBlock *old_entry) {
  for (const auto &[value, restored_values] : replacements) {
    BasicBlock *definition_block = get_definition_block(value, old_entry);
    SSAUpdater updater;
    updater.Initialize(value->getType(), value->getName());
    updater.AddAvailableValue(definition_block, value);
    for (auto [block, restored] : restored_values) updater.AddAvailableValue(block, restored);
    for (Use *use : to_vector(make_pointer_range(value->uses()))) {
      auto *user = cast<Instruction>(use->getUser());
      if (isa<PHINode>(user) || user->getParent() != definition_block) updater.RewriteUse(*use);
    }
  }
}

} // namespace

void make_resumable(LLVMValueRef function_reference, LLVMValueRef *calls, unsigned call_count,
                    LLVMValueRef argument_reader) {
  Function &function = *unwrap<Function>(function_reference);
  LLVMContext &context = function.getContext();
  BasicBlock *old_entry = &function.getEntryBlock();
  sink_local_addresses(function);

  SmallVector<Site> sites(call_count);
  DenseMap<BasicBlock *, Site *> sites_by_block;
  for (auto [index, site] : enumerate(sites)) {
    site.call = unwrap<CallInst>(calls[index]);
    site.call->setTailCall(false);
    BasicBlock *block = site.call->getParent()->splitBasicBlock(site.call);
    block->splitBasicBlock(site.call->getNextNode());
    if (site.call->getCalledOperand() != unwrap(argument_reader)) detach_arguments(site.call);
  }
  for (Site &site : sites) sites_by_block[site.call->getParent()] = &site;
  for (Argument &argument : function.args()) add_to_live_sites(&argument, old_entry, sites_by_block);
  for (Instruction &instruction : instructions(function))
    add_to_live_sites(&instruction, instruction.getParent(), sites_by_block);

  auto *dispatch = BasicBlock::Create(context, "resume", &function);
  IRBuilder<> builder(BasicBlock::Create(context, "", &function, old_entry));
  build_unlikely_branch(builder, call_runtime(builder, RUNTIME_FUNCTION_continuation_is_resuming), dispatch,
                        old_entry);
  for (Site &site : sites) site.restore_block = BasicBlock::Create(context, "restore", &function);
  builder.SetInsertPoint(dispatch);
  SwitchInst *selection = builder.CreateSwitch(
      builder.CreateLoad(builder.getInt32Ty(), call_runtime(builder, RUNTIME_FUNCTION_stack_save)),
      sites[0].restore_block);
  Replacements replacements;
  for (auto [index, site] : enumerate(sites)) {
    if (index) selection->addCase(builder.getInt32(index), site.restore_block);
    build_save_and_restore(site, index, replacements);
  }
  rewrite_uses(replacements, old_entry);
}
