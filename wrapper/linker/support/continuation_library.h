// Selects the parts of the device library for fork, user contexts and thread cancellation.
#pragma once

#include "wrapper/abi/image.h"
#include "wrapper/linker/support/options.h"

#include <llvm-c/Types.h>

// Called before link_library. Declares the functions that later passes call, and defines the runtime's constants.
void declare_continuation_library(LLVMModuleRef program, const struct link_options *options,
                                  struct image *image);
// Called after internalize_library. Keeps the functions that the pass "continuations" calls from the optimizer.
void retain_continuation_library(LLVMModuleRef program);
