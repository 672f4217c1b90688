// The passes of this directory, which plugins/parallel/lane_passes.c registers.
#pragma once

#include "wrapper/abi/loop_verdicts.h"

#include <llvm-c/Types.h>

#ifdef __cplusplus
extern "C" {
#endif

void normalize_module_worksharing(LLVMModuleRef module);
void prepare_module_regions(LLVMModuleRef module);
void map_module_loops(LLVMModuleRef module, bool reads_errno);
// Returns a copy of `region` that does the whole team's work on the encountering thread.
LLVMValueRef fold_region(LLVMValueRef region);
void report_region_verdict(LLVMValueRef fork, enum loop_verdict verdict, const char *detail);

#ifdef __cplusplus
}
#endif
