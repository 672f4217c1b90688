// Gives innermost loops a second version for long trip counts, which batches and prefetches loads.
#pragma once

#include <llvm-c/Types.h>

#ifdef __cplusplus
extern "C" {
#endif

// The declarations of the runtime functions that the new versions call.
struct latency_functions {
  LLVMValueRef adjust_loop_threshold, prefetch_to_l1, prefetch_to_l2;
};

void version_long_loops(LLVMModuleRef module, const struct latency_functions *functions);

#ifdef __cplusplus
}
#endif
