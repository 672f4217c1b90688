// The locals of which each lane may have its own copy.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Instructions.h>

namespace lanes {
using namespace llvm;

// The instructions that use `local` or an address that is computed from it.
SmallSetVector<Instruction *, 8> list_object_users(AllocaInst *local);
// Whether `user`, one of those, may keep the address or compute with its numeric value.
bool exposes_address(const Instruction *user, const AllocaInst *local);
// Whether any object from which `pointer` may be derived is `local` or, if that is null, any local.
bool may_point_to_local(const Value *pointer, const AllocaInst *local = nullptr);

struct PrivateObject {
  const Loop *scope; // Its contents do not outlive an iteration of this loop.
  // If set, that holds only because it is uninitialized, and the program cannot know which iteration a thread ran before.
  bool relies_on_directive;
};

MapVector<AllocaInst *, PrivateObject> find_private_objects(const Loop &nest, const LoopInfo &loops);
} // namespace lanes
