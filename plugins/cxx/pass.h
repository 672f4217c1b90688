// The passes of this directory that are written in C++, which plugins/cxx/cxx_passes.c registers.
#pragma once

#include <llvm-c/Types.h>

#ifdef __cplusplus
extern "C" {
#endif

void inline_module_wrappers(LLVMModuleRef module);
void lower_module_exceptions(LLVMModuleRef module);

#ifdef __cplusplus
}
#endif
