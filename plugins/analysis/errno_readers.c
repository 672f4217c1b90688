// Determines whether a program can observe errno. If it cannot, a parallel loop may set the errno of other
// threads instead of the program's.
#include "plugins/analysis/errno_readers.h"

#include "plugins/analysis/library_functions.h"
#include "plugins/support/cxx_attributes.h"
#include "wrapper/common/format_parser.h"

static bool may_print_errno(Value format, GHashTable *visited);

// libc++ reads only the errno of its own calls, and none of its formats has %m.
static bool is_in_cxx_library(Value user) {
  return LLVMIsAInstruction(user) && has_string_attribute(get_parent_function(user), CXX_LIBRARY_ATTRIBUTE);
}

static bool is_used_by_program(Value function) {
  FOR_EACH_USE (use, function)
    if (!is_in_cxx_library(LLVMGetUser(use))) return true;
  return false;
}

static int get_format_index(Value function) {
  return (int)LLVMCountParams(function) - (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)) ? 1 : 2);
}

// Whether some caller may pass a format with %m as argument `index` of `function`.
static bool may_receive_errno_format(Value function, int index, GHashTable *visited) {
  if (index < 0 || is_address_taken(function)) return true;
  FOR_EACH_ITEM (call, list_calls_to(function))
    if (!is_in_cxx_library(call) && ((unsigned)index >= LLVMGetNumArgOperands(call) ||
                                     may_print_errno(LLVMGetOperand(call, index), visited)))
      return true;
  return false;
}

static bool is_format_use(LLVMUseRef use) {
  Value user = LLVMGetUser(use), callee = get_direct_callee(user);
  if (LLVMIsAGetElementPtrInst(user)) return get_only_user(user) && is_format_use(LLVMGetFirstUse(user));
  return has_library_effect(callee, EFFECT_FORMATS) && get_format_index(callee) >= 0 &&
         (unsigned)get_format_index(callee) < LLVMGetNumArgOperands(user) &&
         use == LLVMGetOperandUse(user, get_format_index(callee));
}

// The constant with which a local array is initialized, if the array is otherwise only used as a format. Otherwise `array`.
static Value find_only_contents(Value array) {
  Value initializer = nullptr;
  FOR_EACH_USE (use, array) {
    Value user = LLVMGetUser(use);
    if (LLVMIsAMemCpyInst(user) && use == LLVMGetOperandUse(user, 0) && !initializer)
      initializer = LLVMGetOperand(user, 1);
    else if (!calls_intrinsic(user, "lifetime") && !is_format_use(use))
      return array;
  }
  return initializer ? initializer : array;
}

// True unless every value of `format` is a constant string without %m.
static bool may_print_errno(Value format, GHashTable *visited) {
  if (!g_hash_table_add(visited, format) || LLVMIsAConstantPointerNull(format)) return false;
  if (!has_kind(LLVMTypeOf(format), LLVMPointerTypeKind)) return true;
  if (LLVMIsAArgument(format)) {
    Value function = LLVMGetParamParent(format);
    int index = 0;
    while (LLVMGetParam(function, index) != format) index++;
    return LLVMGetLinkage(function) != LLVMInternalLinkage ||
           may_receive_errno_format(function, index, visited);
  }
  if (LLVMIsAPHINode(format) || LLVMIsASelectInst(format)) {
    for (int i = LLVMIsASelectInst(format) ? 1 : 0; i < LLVMGetNumOperands(format); i++)
      if (may_print_errno(LLVMGetOperand(format, i), visited)) return true;
    return false;
  }
  Value object = shim_get_underlying_object(format);
  g_autofree char *string =
      shim_get_constant_string(LLVMIsAAllocaInst(object) ? find_only_contents(object) : format);
  return !string || get_format_features(string).prints_errno;
}

bool may_read_errno(LLVMModuleRef module) {
  g_autoptr(GHashTable) visited = g_hash_table_new(nullptr, nullptr);
  FOR_EACH_FUNCTION (function, module) {
    if (!is_used_by_program(function)) continue;
    if (has_library_effect(function, EFFECT_READS_ERRNO)) return true;
    if (!has_library_effect(function, EFFECT_FORMATS)) continue;
    if (may_receive_errno_format(function, get_format_index(function), visited)) return true;
  }
  return false;
}
