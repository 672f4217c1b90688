// Calls of the device runtime, and the other helpers of plugins/support, for the passes that are written in C++.
#pragma once

#include "plugins/support/runtime_builder.h"

// From headers that are not valid C++.
extern "C" {
void optimize_function(LLVMValueRef function, const char *pipeline);
[[gnu::sentinel]] unsigned add_metadata_row(LLVMModuleRef module, const char *table_name, ...);
void drop_effect_attributes(LLVMValueRef function);
}
