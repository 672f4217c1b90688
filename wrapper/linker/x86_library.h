// Links the implementations of x86 instructions into a program that uses them.
#pragma once

#include <llvm-c/Core.h>

// Precedes every other pass, which then treats the implementations as part of the program.
void emulate_x86_instructions(LLVMModuleRef program);
