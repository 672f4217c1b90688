// Clang's headers turn most of <immintrin.h> into target-independent vector IR, and the rest into llvm.x86.*
// intrinsics. This pass runs first and calls the x86 library instead, so every later pass sees ordinary code.
#include "plugins/lowering/x86_intrinsics.h"

#include "wrapper/abi/x86_library.h"

#include <assert.h>

char *get_x86_implementation_name(Value function) {
  const char *name = get_name(function);
  if (!g_str_has_prefix(name, "llvm.x86.")) return nullptr;
  return g_strdelimit(g_strconcat(X86_PREFIX, name + strlen("llvm.x86."), nullptr), ".", '_');
}

static Value convert_value(struct pass_context *pass, Value value, Type type) {
  return get_integer_width(type) ? LLVMBuildIntCast2(pass->builder, value, type, false, "")
                                 : LLVMBuildBitCast(pass->builder, value, type, "");
}

static void replace_call(struct pass_context *pass, Value call, Value implementation) {
  position_before(pass, call);
  Type type = LLVMTypeOf(call);
  bool returns_pair = has_kind(type, LLVMStructTypeKind), has_immediate = false;
  unsigned argument_count = LLVMGetNumArgOperands(call);
  assert(LLVMCountParams(implementation) == argument_count + returns_pair);
  g_autofree Value *arguments = g_new(Value, argument_count + 1);
  for (unsigned i = 0; i < argument_count; i++) {
    arguments[i] = convert_value(pass, LLVMGetOperand(call, i), LLVMTypeOf(LLVMGetParam(implementation, i)));
    has_immediate |= LLVMIsAConstantInt(arguments[i]) != nullptr;
  }
  if (returns_pair) arguments[argument_count] = build_alloca(pass, get_element_type(type, 1), 8);
  Value result = build_direct_call(pass, implementation, arguments);
  // An immediate selects a small part of the implementation.
  if (has_immediate || returns_pair) add_attribute(result, LLVMAttributeFunctionIndex, "alwaysinline");
  if (returns_pair) {
    Value second = LLVMBuildLoad2(pass->builder, get_element_type(type, 1), arguments[argument_count], "");
    result = LLVMBuildInsertValue(pass->builder, LLVMGetPoison(type), result, 0, "");
    result = LLVMBuildInsertValue(pass->builder, result, second, 1, "");
  } else {
    result = type == pass->void_type ? nullptr : convert_value(pass, result, type);
  }
  replace_instruction(call, result);
}

static LLVMAttributeRef get_target_attribute(Value function, const char *name) {
  return LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, strlen(name));
}

// LLVM inlines a function only into one of the same target, but the device runs them all alike.
static void unify_target_attribute(struct pass_context *pass, const char *name) {
  g_autoptr(GHashTable) values = g_hash_table_new(nullptr, nullptr);
  FOR_EACH_ITEM (function, list_definitions(pass->module))
    if (get_target_attribute(function, name)) g_hash_table_add(values, get_target_attribute(function, name));
  if (g_hash_table_size(values) < 2) return;
  FOR_EACH_FUNCTION (function, pass->module)
    LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, strlen(name));
}

void lower_x86_intrinsics(struct pass_context *pass) {
  FOR_EACH_FUNCTION (intrinsic, pass->module) {
    g_autofree char *name = get_x86_implementation_name(intrinsic);
    Value implementation = name ? LLVMGetNamedFunction(pass->module, name) : nullptr;
    if (!implementation) continue;
    FOR_EACH_ITEM (call, list_calls_to(intrinsic)) replace_call(pass, call, implementation);
    LLVMDeleteFunction(intrinsic);
  }
  // The processor's description is a constant, and without these calls a resolver has no side effects.
  FOR_EACH_ITEM (call, list_calls_to(LLVMGetNamedFunction(pass->module, "__cpu_indicator_init")))
    if (!LLVMGetFirstUse(call)) LLVMInstructionEraseFromParent(call);
  if (LLVMGetNamedFunction(pass->module, X86_PREFIX "cpuid") ||
      LLVMGetNamedGlobal(pass->module, "__cpu_model") || LLVMGetNamedGlobal(pass->module, "__cpu_features2"))
    add_metadata_row(pass->module, DETECTS_PROCESSOR_TABLE, "", nullptr);
  unify_target_attribute(pass, "target-cpu");
  unify_target_attribute(pass, "target-features");
}
