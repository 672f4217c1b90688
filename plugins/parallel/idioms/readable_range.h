// The run-time check that precedes loads which the program might not execute.
#pragma once

#include "plugins/support/runtime_builder.h"

#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/Analysis/ValueTracking.h>

namespace lanes {
// Whether the addresses from `first` up to `end` are in the variable that `pointer` is based on, or else in the heap or
// the stack.
inline Value *build_readable_check(IRBuilderBase &builder, Value *pointer, Value *first, Value *end) {
  Value *object = getUnderlyingObject(pointer, 0);
  uint64_t size;
  if (!isa<GlobalVariable, AllocaInst>(object) ||
      !getObjectSize(object, size, builder.GetInsertBlock()->getDataLayout(), nullptr))
    return call_runtime(builder, RUNTIME_FUNCTION_is_readable_range, {first, end});
  Value *base = builder.CreatePtrToInt(object, builder.getInt64Ty());
  return builder.CreateAnd({builder.CreateICmpULE(base, first), builder.CreateICmpULE(first, end),
                            builder.CreateICmpULE(end, builder.CreateAdd(base, builder.getInt64(size)))});
}
} // namespace lanes
