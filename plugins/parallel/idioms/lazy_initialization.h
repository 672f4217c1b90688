// Removes `if (!is_initialized) { ...; is_initialized = 1; }` from a loop, where its stores would hide that the variables
// that it initializes are invariant. Once the flag is set, the loop continues in a copy that assumes so.
#pragma once

#include <llvm/IR/Function.h>

namespace lanes {
void hoist_lazy_initialization(llvm::Function &function);
} // namespace lanes
