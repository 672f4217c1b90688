// Calls of the device runtime, for the passes that are written in C++.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "plugins/support/runtime_calls.h"

namespace lanes {
using namespace llvm;

inline CallInst *call_runtime(IRBuilderBase &builder, runtime_function function,
                              ArrayRef<Value *> arguments = {}) {
  Module *module = builder.GetInsertBlock()->getModule();
  auto *type = unwrap<FunctionType>(get_runtime_function_type(wrap(&module->getContext()), function));
  CallInst *call =
      builder.CreateCall(module->getOrInsertFunction(get_runtime_symbol(function), type), arguments);
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  return call;
}
} // namespace lanes
