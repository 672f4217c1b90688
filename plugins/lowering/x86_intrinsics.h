// Replaces x86 intrinsics with the functions of wrapper/abi/x86_library.h.
#pragma once

#include "plugins/support/ir.h"

// The name of the library function for `function`, or null unless that is an x86 intrinsic. The caller frees it.
char *get_x86_implementation_name(Value function);

// A metadata table that has a row if the program detects the processor's features.
#define DETECTS_PROCESSOR_TABLE "detects processor"
