#include "plugins/analysis/loops/private_objects.h"

#include "plugins/analysis/loops/directives.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace lanes {
namespace {
using namespace PatternMatch;

// Whether an address is computed from a phi in the header of `loop`, or from memory.
bool varies_with_iteration(Instruction *address, const Loop *loop) {
  SmallSetVector<Value *, 8> sources;
  sources.insert(address);
  for (unsigned i = 0; i < sources.size(); i++) {
    auto *instruction = dyn_cast<Instruction>(sources[i]);
    if (!instruction || !loop->contains(instruction)) continue;
    if (isa<PHINode>(instruction) && instruction->getParent() == loop->getHeader()) return true;
    sources.insert_range(instruction->operand_values());
  }
  return false;
}

// Static schedules give a thread the same iterations in each loop, so an array that is indexed by the iteration may
// carry data to a later loop. Any other array that only worksharing loops write and read is scratch space.
bool is_scratch_space(ArrayRef<Instruction *> users, const AllocaInst *local, const Loop &nest,
                      const LoopInfo &loops) {
  SmallPtrSet<const Loop *, 4> using_loops, writing_loops;
  bool is_indexed_by_iteration = false;
  for (Instruction *user : users) {
    if (user->isLifetimeStartOrEnd()) continue;
    const Loop *loop = find_worksharing_loop(loops, user);
    if (!loop && isa<GetElementPtrInst>(user)) continue;
    if (!loop || exposes_address(user, local)) return false;
    using_loops.insert(loop);
    if (user->mayWriteToMemory()) writing_loops.insert(loop);
    is_indexed_by_iteration |= isa<GetElementPtrInst>(user) && varies_with_iteration(user, loop);
  }
  // A dynamic schedule repeats the loop only for its requests.
  auto initializes_loop = [](const BasicBlock *block) {
    return any_of(make_pointer_range(*block), is_loop_initialization);
  };
  bool runs_once = none_of(nest.getOutermostLoop()->blocks(), initializes_loop);
  return using_loops.size() == writing_loops.size() && writing_loops.contains(&nest) &&
         (!is_indexed_by_iteration || (using_loops.size() == 1 && runs_once));
}

// The innermost loop that contains every use of a local, including the start of its lifetime.
const Loop *find_scope(ArrayRef<Instruction *> users, const Loop &nest, const LoopInfo &loops) {
  const auto *start =
      find_if(users, [](Instruction *user) { return match(user, m_Intrinsic<Intrinsic::lifetime_start>()); });
  const Loop *scope = start == users.end() ? nullptr : loops.getLoopFor((*start)->getParent());
  for (Instruction *user : users) {
    // Invariant addresses may have been hoisted, and a lifetime may end on a path that leaves the loop.
    if (isa<GetElementPtrInst>(user) || match(user, m_Intrinsic<Intrinsic::lifetime_end>()) ||
        isa<UnreachableInst>(user->getParent()->getTerminator()))
      continue;
    while (scope && !scope->contains(user)) scope = scope->getParentLoop();
  }
  return nest.contains(scope) ? scope : nullptr;
}
} // namespace

SmallSetVector<Instruction *, 8> list_object_users(AllocaInst *local) {
  SmallSetVector<Instruction *, 8> users;
  for (User *user : local->users()) users.insert(cast<Instruction>(user));
  for (unsigned i = 0; i < users.size(); i++)
    if (users[i]->getType()->isPointerTy() && !isa<LoadInst>(users[i]))
      for (User *user : users[i]->users()) users.insert(cast<Instruction>(user));
  return users;
}

bool may_point_to_local(const Value *pointer, const AllocaInst *local) {
  SmallVector<const Value *> objects;
  if (pointer->getType()->isPointerTy()) getUnderlyingObjects(pointer, objects, nullptr, 0);
  return any_of(objects,
                [&](const Value *object) { return local ? object == local : isa<AllocaInst>(object); });
}

bool exposes_address(const Instruction *user, const AllocaInst *local) {
  if (const auto *store = dyn_cast<StoreInst>(user))
    return may_point_to_local(store->getValueOperand(), local);
  if (isa<PtrToIntInst>(user))
    return !all_of(user->users(), [](const User *sum) {
      return match(sum, m_Sub(m_PtrToInt(m_Value()), m_PtrToInt(m_Value())));
    });
  return !isa<LoadInst, GetElementPtrInst, PHINode, SelectInst, ICmpInst, CallInst>(user);
}

MapVector<AllocaInst *, PrivateObject> find_private_objects(const Loop &nest, const LoopInfo &loops) {
  MapVector<AllocaInst *, PrivateObject> objects;
  for (Instruction &instruction : nest.getHeader()->getParent()->getEntryBlock()) {
    auto *local = dyn_cast<AllocaInst>(&instruction);
    if (!local || !local->isStaticAlloca()) continue;
    auto users = list_object_users(local);
    if (const Loop *scope = find_scope(users.getArrayRef(), nest, loops))
      objects[local] = {scope, false};
    else if (is_worksharing_loop(&nest) && is_scratch_space(users.getArrayRef(), local, nest, loops))
      objects[local] = {&nest, true};
  }
  return objects;
}
} // namespace lanes
