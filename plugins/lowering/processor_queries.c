// Translates inline assembly that executes cpuid, xgetbv, rdtsc or rdtscp. Such a statement usually also saves rbx, so
// it is evaluated symbolically, with the few instructions that move registers. Any other statement is unchanged.
#include "plugins/support/registers.h"
#include "wrapper/abi/x86_library.h"

#include <stdlib.h>

struct machine {
  struct pass_context *pass;
  // The location of each operand: a register's 16-bit name, or else the operand's own, such as "$1".
  GPtrArray *operand_locations;
  GHashTable *values; // From a location to its 64-bit value.
  GPtrArray *stack;
};

static const char *const cpuid_registers[CPUID_REGISTER_COUNT] = {"ax", "bx", "cx", "dx"};

static char *replace_regex(const char *string, const char *pattern, const char *replacement) {
  g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, nullptr);
  return g_regex_replace(regex, string, -1, 0, replacement, 0, nullptr);
}

// One statement for each string, in lower case and in AT&T syntax, with encoded instructions as mnemonics.
static char **split_statements(const char *code) {
  static const char *const rewrites[][2] = {
      {"\\$\\((.*?)\\$\\|.*?\\$\\)", "\\1"},
      {"#.*|/\\*.*?\\*/", ""},
      {"\\$\\{(\\d+)(:\\w)?\\}", "$\\1"},
      {"\\.byte\\s+(0x0?f|15)\\s*,\\s*(0x0?1|1)\\s*,\\s*(0xd0|208)", "xgetbv"},
      {"\\.byte\\s+(0x0?f|15)\\s*,\\s*(0xa2|162)", "cpuid"},
      {"\\.byte\\s+(0x0?f|15)\\s*,\\s*(0x31|49)", "rdtsc"}};
  g_autofree char *normalized = g_ascii_strdown(code, -1);
  for (size_t i = 0; i < G_N_ELEMENTS(rewrites); i++) {
    g_autofree char *previous = normalized;
    normalized = replace_regex(previous, rewrites[i][0], rewrites[i][1]);
  }
  return g_strsplit_set(normalized, ";\n", 0);
}

#define OPERAND_PATTERN "(\\$\\$\\d\\w*|\\$\\d+|%(?:[er](?:[a-d]x|[sd]i)|r\\d+d?))"

// Returns "", the mnemonic, its size suffix, and up to two operands. Null if the statement is unsupported.
static char **parse_statement(const char *statement) {
  char **parts = g_regex_split_simple(
      "^\\s*(?|(cpuid|xgetbv|rdtscp?|[lm]fence)()()()|(push|pop)([lq]?)\\s+" OPERAND_PATTERN "()|"
      "(mov|xchg|xor|or|shl|sal)([lq]?)\\s+" OPERAND_PATTERN "\\s*,\\s*" OPERAND_PATTERN ")\\s*$",
      statement, G_REGEX_RAW, 0);
  if (g_strv_length(parts) >= 5) return parts;
  g_strfreev(parts);
  return nullptr;
}

// The name that the 32-bit and the 64-bit form of a register share. The caller frees it.
static char *get_register_location(const char *name) {
  return replace_regex(name, "^[%{]?(?|[er]?([a-d]x|[sd]i)|(r\\d+)d?)\\}?$", "\\1");
}

static char *get_location(const struct machine *machine, const char *operand) {
  if (*operand == '%') return get_register_location(operand);
  unsigned long index = strtoul(operand + 1, nullptr, 10);
  return g_strdup(index < machine->operand_locations->len ? machine->operand_locations->pdata[index]
                                                          : operand);
}

// A location that the statement has not set reads as zero.
static Value read_location(const struct machine *machine, const char *location) {
  Value value = g_hash_table_lookup(machine->values, location);
  return value ? value : get_int64_constant(machine->pass, 0);
}

static void write_location(struct machine *machine, const char *location, Value value, Type type) {
  LLVMBuilderRef builder = machine->pass->builder;
  Value truncated = LLVMBuildIntCast2(builder, value, type, false, "");
  g_hash_table_insert(machine->values, g_strdup(location),
                      LLVMBuildZExtOrBitCast(builder, truncated, machine->pass->int64_type, ""));
}

static Value read_operand(const struct machine *machine, const char *operand) {
  if (g_str_has_prefix(operand, "$$"))
    return get_int64_constant(machine->pass, strtoull(operand + 2, nullptr, 0));
  g_autofree char *location = get_location(machine, operand);
  return read_location(machine, location);
}

static void write_operand(struct machine *machine, const char *operand, Value value, Type type) {
  g_autofree char *location = get_location(machine, operand);
  write_location(machine, location, value, type);
}

static void execute_query(struct machine *machine, const char *mnemonic) {
  struct pass_context *pass = machine->pass;
  Value eax = LLVMBuildTrunc(pass->builder, read_location(machine, "ax"), pass->int32_type, ""),
        ecx = LLVMBuildTrunc(pass->builder, read_location(machine, "cx"), pass->int32_type, "");
  if (g_str_equal(mnemonic, "cpuid")) {
    for (int i = 0; i < CPUID_REGISTER_COUNT; i++)
      write_location(
          machine, cpuid_registers[i],
          CALL_LIBRARY(pass, X86_PREFIX "cpuid", pass->int32_type, eax, ecx, get_int32_constant(pass, i)),
          pass->int32_type);
    return;
  }
  Value result = g_str_equal(mnemonic, "xgetbv")
                     ? CALL_LIBRARY(pass, X86_PREFIX "xgetbv", pass->int64_type, ecx)
                     : build_intrinsic(pass, "llvm.readcyclecounter", nullptr, nullptr, 0);
  write_location(machine, "ax", result, pass->int32_type);
  write_location(machine, "dx", LLVMBuildLShr(pass->builder, result, get_int64_constant(pass, 32), ""),
                 pass->int32_type);
  if (g_str_equal(mnemonic, "rdtscp"))
    write_location(machine, "cx", get_int32_constant(pass, 0), pass->int32_type);
}

static void execute_statement(struct machine *machine, char *const *parts) {
  struct pass_context *pass = machine->pass;
  const char *mnemonic = parts[1], *source = parts[3], *destination = parts[4];
  if (g_str_has_suffix(mnemonic, "fence"))
    return (void)LLVMBuildFence(pass->builder, LLVMAtomicOrderingSequentiallyConsistent, false, "");
  if (!*source) return execute_query(machine, mnemonic);
  bool is_32_bit = *parts[2] == 'l' || g_str_has_prefix(source, "%e") || g_str_has_prefix(destination, "%e");
  Type type = is_32_bit ? pass->int32_type : pass->int64_type;
  Value value = read_operand(machine, source);
  if (g_str_equal(mnemonic, "push")) return g_ptr_array_add(machine->stack, value);
  if (g_str_equal(mnemonic, "pop")) {
    if (machine->stack->len)
      write_operand(machine, source, g_ptr_array_steal_index(machine->stack, machine->stack->len - 1), type);
    return;
  }
  Value old_value = read_operand(machine, destination);
  if (g_str_equal(mnemonic, "xchg")) {
    write_operand(machine, source, old_value, type);
  } else if (!g_str_equal(mnemonic, "mov")) {
    LLVMOpcode opcode = g_str_equal(mnemonic, "xor")  ? LLVMXor
                        : g_str_equal(mnemonic, "or") ? LLVMOr
                                                      : LLVMShl;
    value = LLVMBuildBinOp(pass->builder, opcode, old_value, value, "");
  }
  write_operand(machine, destination, value, type);
}

// The type that an operand with an indirect constraint points to.
static Type get_indirect_type(Value call, unsigned operand_index) {
  return LLVMGetTypeAttributeValue(find_attribute(call, operand_index + 1, "elementtype"));
}

static void read_inputs(struct machine *machine, Value call, char *const *constraints) {
  struct pass_context *pass = machine->pass;
  for (unsigned i = 0, operand_index = 0; constraints[i] && *constraints[i] != '~'; i++) {
    const char *code = constraints[i] + strspn(constraints[i], "=&*%");
    g_autofree char *tied_operand = g_strconcat("$", code, nullptr);
    char *location = *code == '{'             ? get_register_location(code)
                     : g_ascii_isdigit(*code) ? get_location(machine, tied_operand)
                                              : g_strdup_printf("$%u", i);
    g_ptr_array_add(machine->operand_locations, location);
    bool is_output = *constraints[i] == '=', is_indirect = strchr(constraints[i], '*');
    if (is_output && !is_indirect) continue;
    Value input = LLVMGetOperand(call, operand_index);
    if (is_indirect) input = LLVMBuildLoad2(pass->builder, get_indirect_type(call, operand_index), input, "");
    write_location(machine, location, reinterpret_value(pass, input, pass->int64_type), pass->int64_type);
    operand_index++;
  }
}

// Returns the result of `call`, or null if it has none.
static Value write_outputs(struct machine *machine, Value call, char *const *constraints) {
  struct pass_context *pass = machine->pass;
  Type type = LLVMTypeOf(call);
  Value result = type == pass->void_type ? nullptr : LLVMGetPoison(type);
  for (unsigned i = 0, operand_index = 0, result_index = 0; constraints[i] && *constraints[i] == '='; i++) {
    // In 64-bit mode, the constraint "A" puts a value of up to 64 bits in rax.
    Value value = read_location(
        machine, g_str_equal(constraints[i], "=A") ? "ax" : machine->operand_locations->pdata[i]);
    if (strchr(constraints[i], '*')) {
      LLVMBuildStore(pass->builder, reinterpret_value(pass, value, get_indirect_type(call, operand_index)),
                     LLVMGetOperand(call, operand_index));
      operand_index++;
    } else if (has_kind(type, LLVMStructTypeKind)) {
      result = LLVMBuildInsertValue(pass->builder, result,
                                    reinterpret_value(pass, value, get_element_type(type, result_index)),
                                    result_index, "");
      result_index++;
    } else {
      result = reinterpret_value(pass, value, type);
    }
  }
  return result;
}

static void translate_assembly(struct pass_context *pass, Value call) {
  size_t length;
  const char *string = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(call), &length);
  g_autofree char *code = g_strndup(string, length);
  g_auto(GStrv) lines = split_statements(code);
  g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
  bool has_query = false;
  for (char **line = lines; *line; line++) {
    if (!*g_strstrip(*line)) continue;
    char **parts = parse_statement(*line);
    if (!parts) return;
    g_ptr_array_add(statements, parts);
    has_query |= !*parts[3] && !g_str_has_suffix(parts[1], "fence");
  }
  if (!has_query) return;

  string = LLVMGetInlineAsmConstraintString(LLVMGetCalledValue(call), &length);
  g_autofree char *constraint_list = g_strndup(string, length);
  g_auto(GStrv) constraints = g_strsplit(constraint_list, ",", 0);
  g_autoptr(GPtrArray) locations = g_ptr_array_new_with_free_func(g_free), stack = g_ptr_array_new();
  g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  struct machine machine = {pass, locations, values, stack};
  position_before(pass, call);
  read_inputs(&machine, call, constraints);
  for (unsigned i = 0; i < statements->len; i++) execute_statement(&machine, statements->pdata[i]);
  replace_instruction(call, write_outputs(&machine, call, constraints));
}

void translate_processor_queries(struct pass_context *pass) {
  FOR_EACH_ITEM (call, list_module_instructions(pass->module))
    if (LLVMIsACallInst(call) && LLVMIsAInlineAsm(LLVMGetCalledValue(call))) translate_assembly(pass, call);
}
