// Lets C code decide which of LLVM's optional passes run, as -opt-bisect-limit does.
#pragma once

#include <llvm-c/Types.h>

#ifdef __cplusplus
extern "C" {
#endif

// `unit` describes what the pass would run on, such as a function or a loop.
typedef bool pass_predicate(const char *pass_name, const char *unit);

// Applies to the optimizer and to code generation. It can be called once in a process.
void set_pass_gate(LLVMContextRef context, pass_predicate *should_run);

#ifdef __cplusplus
}
#endif
