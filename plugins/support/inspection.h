// Queries about values and calls. They do not change any instruction.
#pragma once

#include "plugins/support/pass_context.h"

const char *get_name(Value value);
Value get_parent_function(Value instruction);

// The function that `call` calls. Null for an indirect call, inline assembly, or an instruction that is not a
// call.
Value get_direct_callee(Value call);
bool is_indirect_call(Value instruction);
// Whether `call` calls an intrinsic whose name, after "llvm.", starts with `prefix`.
bool calls_intrinsic(Value call, const char *prefix);
// Whether `instruction` calls a function whose name starts with `prefix`.
bool calls_function_with_prefix(Value instruction, const char *prefix);
// The user of `value` if it has exactly one use, and otherwise null.
Value get_only_user(Value value);
bool is_callee_use(LLVMUseRef use);
bool is_address_taken(Value function);
