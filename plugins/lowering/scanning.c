// Expands the calls of scanf, fscanf and sscanf that have a constant format of common conversions into calls of
// wrapper/runtime/libc/device_scanf.c. The original call remains, for input that the device cannot convert.
#include "plugins/support/ir.h"
#include "wrapper/abi/runtime_limits.h"

#include <stdlib.h>

#define WHITESPACE " \t\n\v\f\r"
// One directive. A scanset has no range, and %c has no width.
#define DIRECTIVE_PATTERN                                                                                    \
  "(?<space>[ \\t-\\r]+)|(?<literal>[^%\\x80-\\xff])|(?<percent>%%)|%(?<suppress>\\*)?(?:(?<character>c)|"   \
  "(?<width>[1-9]\\d{0,8})?(?:(?<length>hh|ll|[hlzjt])?(?<integer>[dun])|(?<float>l?[efgEFG])|(?<string>s)|" \
  "\\[(?<negate>\\^)?+(?<set>[^]\\-\\x80-\\xff]+)]))"

// Each directive takes inline code, so a longer format is left to the host.
enum { MAX_DIRECTIVES = 48 };

// A converted value: a number of `size` bytes or, if `size` is zero, the input from `value` to `end_offset`.
struct scanned_value {
  Value value, end_offset;
  unsigned size;
};

static const GRegex *get_directive_regex(void) {
  static GRegex *regex;
  return regex ? regex : (regex = g_regex_new(DIRECTIVE_PATTERN, G_REGEX_RAW | G_REGEX_ANCHORED, 0, nullptr));
}

// The first character of the group `name`, or zero if it did not match.
static char get_group_start(const GMatchInfo *directive, const char *name) {
  g_autofree char *group = g_match_info_fetch_named(directive, name);
  return group ? *group : 0;
}

static bool is_conversion(const GMatchInfo *directive) {
  return !get_group_start(directive, "space") && !get_group_start(directive, "literal") &&
         !get_group_start(directive, "percent");
}

// Whether DIRECTIVE_PATTERN matches all of `format`, and `call` has a pointer for each value, starting at
// `argument_index`.
static bool is_simple_format(const struct pass_context *pass, const char *format, Value call,
                             unsigned argument_index) {
  int end = 0, directive_count = 0;
  g_autoptr(GMatchInfo) directive = nullptr;
  for (g_regex_match(get_directive_regex(), format, 0, &directive); g_match_info_matches(directive);
       g_match_info_next(directive, nullptr), directive_count++) {
    g_match_info_fetch_pos(directive, 0, nullptr, &end);
    if (!is_conversion(directive) || get_group_start(directive, "suppress")) continue;
    if (argument_index == LLVMGetNumArgOperands(call) || find_attribute(call, argument_index + 1, "byval") ||
        LLVMTypeOf(LLVMGetOperand(call, argument_index)) != pass->pointer_type)
      return false;
    argument_index++;
  }
  return !format[end] && directive_count <= MAX_DIRECTIVES;
}

static unsigned get_integer_size(const GMatchInfo *directive) {
  g_autofree char *length = g_match_info_fetch_named(directive, "length");
  return !*length                    ? sizeof(int)
         : g_str_equal(length, "hh") ? sizeof(char)
         : g_str_equal(length, "h")  ? sizeof(short)
                                     : sizeof(long);
}

static struct scanned_value build_conversion(struct pass_context *pass, Value state,
                                             const GMatchInfo *directive) {
  if (get_group_start(directive, "character"))
    return (struct scanned_value){CALL_RUNTIME(pass, scan_character, state), .size = 1};
  if (get_group_start(directive, "integer") == 'n')
    return (struct scanned_value){CALL_RUNTIME(pass, scan_get_offset, state),
                                  .size = get_integer_size(directive)};
  g_autofree char *digits = g_match_info_fetch_named(directive, "width");
  Value width = get_int64_constant(pass, *digits ? strtoul(digits, nullptr, 10) : SIZE_MAX);
  bool is_scanset = get_group_start(directive, "set");
  if (get_group_start(directive, "integer"))
    return (struct scanned_value){CALL_RUNTIME(pass, scan_integer, state, width),
                                  .size = get_integer_size(directive)};
  if (get_group_start(directive, "float")) {
    unsigned size = get_group_start(directive, "float") == 'l' ? sizeof(double) : sizeof(float);
    return (struct scanned_value){
        CALL_RUNTIME(pass, scan_float, state, width, get_int64_constant(pass, size)), .size = size};
  }
  g_autofree char *set = is_scanset ? g_match_info_fetch_named(directive, "set") : g_strdup(WHITESPACE);
  if (!is_scanset) CALL_RUNTIME(pass, scan_whitespace, state);
  Value start_offset = CALL_RUNTIME(pass, scan_get_offset, state);
  CALL_RUNTIME(pass, scan_set, state, width, build_string(pass, set),
               LLVMConstInt(pass->bool_type, !is_scanset || get_group_start(directive, "negate"), false));
  return (struct scanned_value){start_offset, CALL_RUNTIME(pass, scan_get_offset, state)};
}

// Whether `directive` is white space before a conversion that skips white space itself.
static bool precedes_number(const GMatchInfo *directive) {
  int start;
  g_match_info_fetch_pos(directive, 0, &start, nullptr);
  return g_regex_match_simple("[ \\t-\\r]+%[*\\dhlzjt]*[duefgEFG]",
                              g_match_info_get_string(directive) + start, G_REGEX_RAW | G_REGEX_ANCHORED, 0);
}

// Matches `format`, and stores the values through the arguments of `call` from `argument_index` on.
static void build_directives(struct pass_context *pass, Value state, const char *format, Value call,
                             unsigned argument_index) {
  struct scanned_value values[MAX_DIRECTIVES];
  unsigned value_count = 0;
  g_autoptr(GMatchInfo) directive = nullptr;
  for (g_regex_match(get_directive_regex(), format, 0, &directive); g_match_info_matches(directive);
       g_match_info_next(directive, nullptr)) {
    if (!is_conversion(directive)) {
      char literal = get_group_start(directive, "literal");
      if (!literal && !precedes_number(directive)) CALL_RUNTIME(pass, scan_whitespace, state);
      if (!get_group_start(directive, "space"))
        CALL_RUNTIME(pass, scan_literal, state, get_int32_constant(pass, literal ? literal : '%'));
      continue;
    }
    values[value_count] = build_conversion(pass, state, directive);
    if (get_group_start(directive, "suppress")) continue;
    value_count++;
    CALL_RUNTIME(pass, scan_count_value, state,
                 LLVMConstInt(pass->bool_type, get_group_start(directive, "integer") != 'n', false));
  }
  CALL_RUNTIME(pass, scan_end_directives, state);
  for (unsigned i = 0; i < value_count; i++) {
    Value index = get_int32_constant(pass, (int)i), destination = LLVMGetOperand(call, argument_index + i);
    if (values[i].size)
      CALL_RUNTIME(pass, scan_store_number, state, index, destination, values[i].value,
                   get_int64_constant(pass, values[i].size));
    else
      CALL_RUNTIME(pass, scan_store_string, state, index, destination, values[i].value, values[i].end_offset);
  }
}

enum input_kind { INPUT_STDIN, INPUT_STREAM, INPUT_STRING };

static void expand_call(struct pass_context *pass, Value call, enum input_kind kind) {
  unsigned format_index = kind != INPUT_STDIN;
  if (!LLVMIsACallInst(call) || LLVMTypeOf(call) != pass->int32_type ||
      LLVMGetNumArgOperands(call) <= format_index ||
      LLVMTypeOf(LLVMGetOperand(call, 0)) != pass->pointer_type ||
      LLVMTypeOf(LLVMGetOperand(call, format_index)) != pass->pointer_type)
    return;
  g_autofree char *format = shim_get_constant_string(LLVMGetOperand(call, format_index));
  if (!format || !is_simple_format(pass, format, call, format_index + 1)) return;

  position_before(pass, call);
  Value state = build_alloca(pass, LLVMArrayType2(pass->int8_type, SCAN_STATE_BYTES), sizeof(void *));
  Value input = kind == INPUT_STDIN ? CALL_RUNTIME(pass, get_standard_input) : LLVMGetOperand(call, 0);
  if (kind == INPUT_STRING)
    CALL_RUNTIME(pass, scan_begin_string, state, input);
  else
    CALL_RUNTIME(pass, scan_begin_stream, state, input);
  build_directives(pass, state, format, call, format_index + 1);
  Value device_result = CALL_RUNTIME(pass, scan_finish, state);

  Block device_block = LLVMGetInstructionParent(call);
  Block continuation = build_unlikely_branch(
      pass, call,
      LLVMBuildICmp(pass->builder, LLVMIntEQ, device_result, get_int32_constant(pass, SCAN_NEEDS_HOST), ""));
  Block host_block = LLVMGetInsertBlock(pass->builder);
  Value host_result = LLVMInstructionClone(call);
  LLVMInsertIntoBuilder(pass->builder, host_result);
  LLVMSetTailCall(host_result, false);
  if (kind != INPUT_STRING) CALL_RUNTIME(pass, scan_prefetch_input, input);
  LLVMBuildBr(pass->builder, continuation);
  position_before(pass, call);
  Value result = LLVMBuildPhi(pass->builder, pass->int32_type, "");
  LLVMAddIncoming(result, (Value[]){device_result, host_result}, (Block[]){device_block, host_block}, 2);
  replace_instruction(call, result);
}

void inline_scanning(struct pass_context *pass) {
  static const char *const names[] = {
      [INPUT_STDIN] = "scanf", [INPUT_STREAM] = "fscanf", [INPUT_STRING] = "sscanf"};
  for (enum input_kind kind = 0; kind < G_N_ELEMENTS(names); kind++) {
    g_autofree char *c23_name = g_strconcat("__isoc23_", names[kind], nullptr);
    FOR_EACH_ITEM (call, list_library_calls(pass, names[kind])) expand_call(pass, call, kind);
    FOR_EACH_ITEM (call, list_library_calls(pass, c23_name)) expand_call(pass, call, kind);
  }
}
