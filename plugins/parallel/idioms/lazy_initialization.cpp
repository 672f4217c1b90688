#include "plugins/parallel/idioms/lazy_initialization.h"

#include "plugins/analysis/loops/directives.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace lanes {
namespace {
// If `store` sets a global integer that the program only ever sets to that value, returns the global.
GlobalVariable *match_flag(StoreInst &store) {
  auto *flag = dyn_cast<GlobalVariable>(store.getPointerOperand());
  Value *value = store.getValueOperand();
  if (!flag || !flag->hasLocalLinkage() || flag->isThreadLocal() || !isa<ConstantInt>(value) ||
      flag->getInitializer() == value)
    return nullptr;
  bool is_monotonic = all_of(flag->users(), [&](User *user) {
    if (auto *load = dyn_cast<LoadInst>(user)) return load->isSimple() && load->getType() == value->getType();
    return isa<StoreInst>(user) && cast<StoreInst>(user)->isSimple() && user->getOperand(0) == value;
  });
  return is_monotonic ? flag : nullptr;
}

void continue_in_copy(Loop &loop, GlobalVariable *flag, Value *final_value) {
  BasicBlock *header = loop.getHeader();
  Function *function = header->getParent();
  ValueToValueMapTy copies;
  copies[loop.getLoopPreheader()] = header;
  SmallVector<BasicBlock *> blocks, exits;
  for (BasicBlock *block : loop.blocks())
    copies[block] = blocks.emplace_back(CloneBasicBlock(block, copies, "", function));
  remapInstructionsInBlocks(blocks, copies);
  for (PHINode &phi : header->phis()) cast<PHINode>(copies[&phi])->setIncomingValueForBlock(header, &phi);
  loop.getUniqueExitBlocks(exits);
  for (BasicBlock *exit : exits)
    for (PHINode &phi : exit->phis())
      for (unsigned index : seq(phi.getNumIncomingValues())) {
        Value *value = phi.getIncomingValue(index);
        phi.addIncoming(loop.isLoopInvariant(value) ? value : &*copies[value],
                        cast<BasicBlock>(copies[phi.getIncomingBlock(index)]));
      }
  for (User *user : flag->users())
    if (isa<LoadInst>(user) && is_contained(blocks, cast<LoadInst>(user)->getParent()))
      user->replaceAllUsesWith(final_value);
  BasicBlock *body = header->splitBasicBlock(header->getFirstNonPHIIt());
  header->getTerminator()->eraseFromParent();
  IRBuilder<> builder(header);
  builder.CreateCondBr(builder.CreateICmpEQ(builder.CreateLoad(final_value->getType(), flag), final_value),
                       blocks.front(), body);
}
} // namespace

void hoist_lazy_initialization(Function &function) {
  constexpr size_t MAX_BLOCK_COUNT = 128;
  SmallVector<StoreInst *> stores;
  for (Instruction &store : instructions(function))
    if (isa<StoreInst>(store) && match_flag(cast<StoreInst>(store)))
      stores.push_back(cast<StoreInst>(&store));
  SmallPtrSet<const Value *, 2> hoisted_flags;
  for (StoreInst *store : stores) {
    auto *flag = cast<GlobalVariable>(store->getPointerOperand());
    if (hoisted_flags.contains(flag)) continue;
    DominatorTree dominators(function);
    LoopInfo loops(dominators);
    Loop *loop = loops.getLoopFor(store->getParent());
    if (!loop || !loop->isLoopSimplifyForm() || loop->getNumBlocks() > MAX_BLOCK_COUNT ||
        find_worksharing_loop(loops, store) || none_of(flag->users(), [&](User *user) {
          return isa<LoadInst>(user) && loop->contains(cast<LoadInst>(user)) &&
                 dominators.dominates(cast<LoadInst>(user), store);
        }))
      continue;
    formLCSSARecursively(*loop, dominators, &loops, nullptr);
    continue_in_copy(*loop, flag, store->getValueOperand());
    hoisted_flags.insert(flag);
  }
}
} // namespace lanes
