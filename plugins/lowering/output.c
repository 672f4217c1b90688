// Reduces the round trips of output calls. A call whose result is unused is posted without waiting for the
// host. With a constant format, the strings for %s are sent with the call, so that the host need not request
// them.
#include "plugins/support/registers.h"
#include "wrapper/abi/channel.h"
#include "wrapper/common/format_parser.h"

#include <stdlib.h>

static void post_calls_with_unused_result(struct pass_context *pass, const char *name,
                                          const char *posted_name) {
  FOR_EACH_ITEM (call, list_library_calls(pass, name)) {
    if (LLVMGetFirstUse(call)) continue;
    Value arguments[4];
    unsigned argument_count = MIN(LLVMGetNumArgOperands(call), G_N_ELEMENTS(arguments));
    for (unsigned i = 0; i < argument_count; i++) arguments[i] = LLVMGetOperand(call, i);
    position_before(pass, call);
    build_library_call(pass, posted_name, pass->void_type, arguments, argument_count);
    LLVMInstructionEraseFromParent(call);
  }
}

// Whether argument `index` has the type that `expected` requires, and the host writes nothing through it.
static bool can_send_argument(const struct pass_context *pass, const struct format_argument *expected,
                              Value call, unsigned index) {
  Type type = LLVMTypeOf(LLVMGetOperand(call, index));
  if (find_attribute(call, index + 1, "byval")) return false;
  switch (expected->kind) {
  case FORMAT_INTEGER:
    return type == pass->pointer_type || type == pass->int64_type || type == pass->int32_type;
  case FORMAT_DOUBLE: return has_kind(type, LLVMDoubleTypeKind);
  case FORMAT_LONG_DOUBLE: return has_kind(type, LLVMX86_FP80TypeKind);
  case FORMAT_STRING: return type == pass->pointer_type;
  default: return false;
  }
}

// Sends `value`, together with the previous argument if that directly precedes it.
static void build_send_value(struct pass_context *pass, Value value, Value *previous_send) {
  if (!*previous_send) {
    *previous_send = CALL_RUNTIME(pass, send_argument, value);
    return;
  }
  CALL_RUNTIME(pass, send_two_arguments, LLVMGetOperand(*previous_send, 0), value);
  LLVMInstructionEraseFromParent(*previous_send);
  *previous_send = nullptr;
}

static void build_send_argument(struct pass_context *pass, const struct format_argument *expected, Value call,
                                unsigned first_argument_index, int index, Value *previous_send) {
  Value value = LLVMGetOperand(call, first_argument_index + index);
  if (expected->kind == FORMAT_STRING) {
    Value precision = get_int64_constant(pass, expected->precision);
    if (expected->precision_argument_index >= 0)
      precision = LLVMBuildSExt(
          pass->builder,
          reinterpret_value(pass,
                            LLVMGetOperand(call, first_argument_index + expected->precision_argument_index),
                            pass->int32_type),
          pass->int64_type, "");
    CALL_RUNTIME(pass, print_string, value, precision);
    *previous_send = nullptr;
    return;
  }
  unsigned int64_count = expected->kind == FORMAT_LONG_DOUBLE ? 2 : 1;
  Value bits = reinterpret_value(pass, value, LLVMArrayType2(pass->int64_type, int64_count));
  for (unsigned i = 0; i < int64_count; i++)
    build_send_value(pass, LLVMBuildExtractValue(pass->builder, bits, i, ""), previous_send);
}

static Value build_load_stdout(struct pass_context *pass) {
  Value global = LLVMGetNamedGlobal(pass->module, "stdout");
  return LLVMBuildLoad2(pass->builder, pass->pointer_type,
                        global ? global : LLVMAddGlobal(pass->module, pass->pointer_type, "stdout"), "");
}

static void specialize_printf(struct pass_context *pass, Value call, unsigned format_index,
                              bool is_string_output) {
  unsigned first_argument_index = format_index + 1;
  if (LLVMGetNumArgOperands(call) < first_argument_index) return;
  Value format = LLVMGetOperand(call, format_index);
  char *format_string = LLVMTypeOf(format) == pass->pointer_type ? shim_get_constant_string(format) : nullptr;
  struct format_argument expected[MAX_PUSHED_VALUES];
  // A posted call does not send errno, and the argument type of a wN modifier depends on the glibc at run
  // time.
  struct format_features features = get_format_features(format_string ? format_string : "");
  int argument_count = format_string && !features.prints_errno && !features.has_bit_width
                           ? parse_format_arguments(format_string, expected, MAX_PUSHED_VALUES)
                           : -1;
  free(format_string);
  if (argument_count < 0 || first_argument_index + argument_count > LLVMGetNumArgOperands(call)) return;
  for (int i = 0; i < argument_count; i++)
    if (!can_send_argument(pass, &expected[i], call, first_argument_index + i)) return;

  position_before(pass, call);
  Value destination = format_index ? LLVMGetOperand(call, 0) : build_load_stdout(pass);
  if (is_string_output)
    CALL_RUNTIME(pass, print_begin_string, destination,
                 format_index == 2 ? LLVMGetOperand(call, 1) : get_int64_constant(pass, SIZE_MAX), format);
  else
    CALL_RUNTIME(pass, print_begin, destination, format);
  Value previous_send = nullptr;
  for (int i = 0; i < argument_count; i++)
    build_send_argument(pass, &expected[i], call, first_argument_index, i, &previous_send);
  Value result = is_string_output        ? CALL_RUNTIME(pass, print_end_string)
                 : LLVMGetFirstUse(call) ? CALL_RUNTIME(pass, print_wait, destination)
                                         : CALL_RUNTIME(pass, print_post, destination);
  replace_instruction(call, reinterpret_value(pass, result, LLVMTypeOf(call)));
}

void specialize_output(struct pass_context *pass) {
  post_calls_with_unused_result(pass, "putchar", RUNTIME_SYMBOL(post_putchar));
  post_calls_with_unused_result(pass, "putc", RUNTIME_SYMBOL(post_fputc));
  post_calls_with_unused_result(pass, "fputc", RUNTIME_SYMBOL(post_fputc));
  post_calls_with_unused_result(pass, "puts", RUNTIME_SYMBOL(post_puts));
  post_calls_with_unused_result(pass, "fputs", RUNTIME_SYMBOL(post_fputs));
  post_calls_with_unused_result(pass, "fwrite", RUNTIME_SYMBOL(post_fwrite));
  FOR_EACH_ITEM (call, list_library_calls(pass, "printf")) specialize_printf(pass, call, 0, false);
  FOR_EACH_ITEM (call, list_library_calls(pass, "fprintf")) specialize_printf(pass, call, 1, false);
  FOR_EACH_ITEM (call, list_library_calls(pass, "sprintf")) specialize_printf(pass, call, 1, true);
  FOR_EACH_ITEM (call, list_library_calls(pass, "snprintf")) specialize_printf(pass, call, 2, true);
}
