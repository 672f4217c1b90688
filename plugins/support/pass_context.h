// The state of one run of a pass, and each pass's entry point.
#pragma once

#include "plugins/passes.h"

#include <glib.h>
#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

typedef LLVMValueRef Value;
typedef LLVMTypeRef Type;
typedef LLVMBasicBlockRef Block;

// The module that a pass transforms, with a builder and common types.
struct pass_context {
  LLVMModuleRef module;
  LLVMContextRef context;
  LLVMTargetDataRef layout;
  LLVMBuilderRef builder;
  Type void_type, bool_type, int8_type, int32_type, int64_type, pointer_type;
  bool has_error;
};

// For code that runs outside a pass. The caller disposes of the builder.
struct pass_context create_pass_context(LLVMModuleRef module);

#define PASS(name, function) void function(struct pass_context *pass);
#include "plugins/passes.def"
