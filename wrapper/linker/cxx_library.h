// The steps of a link that only a program with C++ needs.
#pragma once

#include <llvm-c/Core.h>

// If `program` contains C++, links what it uses of libc++, lowers its exceptions, and inlines its abstractions. The later
// passes then see only what C also has.
void lower_cxx(LLVMModuleRef program);
