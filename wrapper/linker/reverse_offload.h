// -fomp-gpu-reverse-offload: derives the host code from the device's module.
//
// Both sides must agree on every variable of the program and of the library. So the module is linked with a portable
// library, which calls the device interface instead of inlining it. After one round of optimization it is cloned, and
// the clone gets the host's implementation of that interface.
#pragma once

#include "wrapper/linker/support/options.h"

#include <llvm-c/Types.h>

// Links the target's implementation of the device interface. Precedes link_library.
void link_device_interface(LLVMModuleRef program, const struct link_options *options);
// Keeps the optimizer from using the bodies of the functions that only one side will have.
void hide_one_sided_functions(LLVMModuleRef module);
// Returns the host's module, and leaves only the device's code in `module`.
LLVMModuleRef split_host_module(LLVMModuleRef module);
// Returns a shared object that defines HOST_CODE_SYMBOL.
GBytes *generate_host_code(LLVMModuleRef host_module, const struct link_options *options);
