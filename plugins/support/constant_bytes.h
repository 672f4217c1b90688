// The bytes of a constant.
#pragma once

#include <llvm-c/Target.h>

#ifdef __cplusplus
extern "C" {
#endif

// Writes `constant` to `bytes`, which must be zeroed. Returns false if it depends on the address of a symbol.
bool write_constant_bytes(LLVMValueRef constant, LLVMTargetDataRef layout, unsigned char *bytes);

#ifdef __cplusplus
}
#endif
