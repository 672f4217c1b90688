// Makes one function resumable. continuations.c chooses the functions and their calls.
#pragma once

#include <llvm-c/Types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Makes `function` save its live values and return if one of `calls` suspends, and repeat that call when it is resumed.
// It must have no alloca. A repeated call gets arbitrary arguments, unless its callee is `argument_reader`.
void make_resumable(LLVMValueRef function, LLVMValueRef *calls, unsigned call_count,
                    LLVMValueRef argument_reader);

#ifdef __cplusplus
}
#endif
