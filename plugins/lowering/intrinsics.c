// Lowers the intrinsics for which a GPU has no instruction. Most become calls of the device library.
#include "plugins/lowering/intrinsics.h"
#include "plugins/lowering/x86_intrinsics.h"
#include "wrapper/abi/fault_cause.h"

#include <assert.h>
#include <signal.h>

// The intrinsic's name without "llvm." and the overload suffixes. The caller frees it.
static char *get_intrinsic_base_name(Value call) {
  size_t length;
  const char *name = LLVMIntrinsicGetName(LLVMGetIntrinsicID(get_direct_callee(call)), &length);
  return g_strndup(name + strlen("llvm."), length - strlen("llvm."));
}

static bool is_listed(const char *name, const char *list) {
  g_autofree char *padded = g_strconcat(" ", name, " ", nullptr);
  return strstr(list, padded);
}

static bool is_wide_float(Type type) {
  return has_kind(type, LLVMX86_FP80TypeKind) || has_kind(type, LLVMFP128TypeKind);
}

// The libm function for intrinsic `name`, without its type suffix. Null if the device has an instruction for
// `type`.
static const char *get_libm_name(const char *name, Type type) {
  static const char *const libm_names[][2] = {{"minnum", "fmin"}, {"maxnum", "fmax"}};
  if (is_listed(name,
                " sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 pow ldexp"
                " lrint llrint lround llround frexp modf sincos powi "))
    return name;
  if (!is_wide_float(type)) return nullptr;
  for (size_t i = 0; i < G_N_ELEMENTS(libm_names); i++)
    if (g_str_equal(name, libm_names[i][0])) return libm_names[i][1];
  return is_listed(name, " sqrt fma floor ceil trunc rint nearbyint round roundeven ") ? name : nullptr;
}

static char *get_typed_libm_name(const char *name, Type type) {
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  if (g_str_equal(name, "powi"))
    return g_strdup_printf("__powi%cf2", kind == LLVMFloatTypeKind      ? 's'
                                         : kind == LLVMDoubleTypeKind   ? 'd'
                                         : kind == LLVMX86_FP80TypeKind ? 'x'
                                                                        : 't');
  return g_strconcat(name,
                     kind == LLVMFloatTypeKind      ? "f"
                     : kind == LLVMDoubleTypeKind   ? ""
                     : kind == LLVMX86_FP80TypeKind ? "l"
                                                    : "f128",
                     nullptr);
}

// Half-precision values are computed as floats.
static Value build_libm_call(struct pass_context *pass, const char *name, Type result_type, Value *operands,
                             unsigned operand_count) {
  Type operand_type = LLVMTypeOf(operands[0]), float_type = LLVMFloatTypeInContext(pass->context);
  bool is_half = LLVMSizeOfTypeInBits(pass->layout, operand_type) == 16;
  for (unsigned i = 0; is_half && i < operand_count; i++)
    if (LLVMTypeOf(operands[i]) == operand_type)
      operands[i] = LLVMBuildFPExt(pass->builder, operands[i], float_type, "");
  g_autofree char *typed_name = get_typed_libm_name(name, is_half ? float_type : operand_type);
  if (!is_half || result_type != operand_type)
    return build_library_call(pass, typed_name, result_type, operands, operand_count);
  return LLVMBuildFPTrunc(pass->builder,
                          build_library_call(pass, typed_name, float_type, operands, operand_count),
                          result_type, "");
}

// For frexp, modf and sincos, whose libm functions return the second result, or both, through pointers.
static Value build_two_result_call(struct pass_context *pass, const char *name, Type result_type,
                                   Value operand) {
  bool has_two_outputs = g_str_equal(name, "sincos");
  Value outputs[2] = {has_two_outputs ? build_alloca(pass, get_element_type(result_type, 0), 1) : nullptr,
                      build_alloca(pass, get_element_type(result_type, 1), 1)};
  Value first =
      has_two_outputs
          ? build_libm_call(pass, name, pass->void_type, (Value[]){operand, outputs[0], outputs[1]}, 3)
          : build_libm_call(pass, name, get_element_type(result_type, 0), (Value[]){operand, outputs[1]}, 2);
  Value result = LLVMGetPoison(result_type);
  for (unsigned i = 0; i < 2; i++) {
    Value element =
        outputs[i] ? LLVMBuildLoad2(pass->builder, get_element_type(result_type, i), outputs[i], "") : first;
    result = LLVMBuildInsertValue(pass->builder, result, element, i, "");
  }
  return result;
}

static Value build_math_operation(struct pass_context *pass, Value instruction, Type result_type,
                                  Value *operands) {
  if (!LLVMIsACallInst(instruction)) return build_libm_call(pass, "fmod", result_type, operands, 2);
  g_autofree char *base_name = get_intrinsic_base_name(instruction);
  const char *name = get_libm_name(base_name, LLVMTypeOf(operands[0]));
  if (has_kind(result_type, LLVMStructTypeKind))
    return build_two_result_call(pass, name, result_type, operands[0]);
  return build_libm_call(pass, name, result_type, operands, LLVMGetNumArgOperands(instruction));
}

static LLVMRealPredicate parse_predicate(Value operand) {
  static const char predicate_names[] = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une";
  unsigned length;
  const char *string = LLVMGetMDString(operand, &length);
  g_autofree char *name = g_strndup(string, length);
  assert(strstr(predicate_names, name));
  return LLVMRealOEQ + (strstr(predicate_names, name) - predicate_names) / 4;
}

static Value build_unconstrained_operation(struct pass_context *pass, Value call, const char *name) {
  static const struct {
    const char *name;
    LLVMOpcode opcode;
  } operations[] = {{"fadd", LLVMFAdd},       {"fsub", LLVMFSub},     {"fmul", LLVMFMul},
                    {"fdiv", LLVMFDiv},       {"frem", LLVMFRem},     {"fptosi", LLVMFPToSI},
                    {"fptoui", LLVMFPToUI},   {"sitofp", LLVMSIToFP}, {"uitofp", LLVMUIToFP},
                    {"fptrunc", LLVMFPTrunc}, {"fpext", LLVMFPExt}};
  Value operands[3];
  unsigned operand_count = 0;
  for (;
       operand_count < 3 && !has_kind(LLVMTypeOf(LLVMGetOperand(call, operand_count)), LLVMMetadataTypeKind);
       operand_count++)
    operands[operand_count] = LLVMGetOperand(call, operand_count);
  if (g_str_has_prefix(name, "fcmp"))
    return LLVMBuildFCmp(pass->builder, parse_predicate(LLVMGetOperand(call, 2)), LLVMGetOperand(call, 0),
                         LLVMGetOperand(call, 1), "");
  for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
    if (g_str_equal(name, operations[i].name))
      return operand_count == 2
                 ? LLVMBuildBinOp(pass->builder, operations[i].opcode, operands[0], operands[1], "")
                 : LLVMBuildCast(pass->builder, operations[i].opcode, LLVMGetOperand(call, 0),
                                 LLVMTypeOf(call), "");
  const char *function = get_libm_name(name, LLVMTypeOf(LLVMGetOperand(call, 0)));
  if (function) return build_libm_call(pass, function, LLVMTypeOf(call), operands, operand_count);
  g_autofree char *intrinsic_name = g_strconcat("llvm.", name, nullptr);
  return build_intrinsic(pass, intrinsic_name, LLVMTypeOf(call), operands, operand_count);
}

static void build_trap(struct pass_context *pass, Value call, int signal, const char *summary) {
  g_autofree char *location = describe_location(call);
  g_autofree char *cause = g_strconcat(summary, FAULT_LOCATION_SEPARATOR, location, nullptr);
  CALL_RUNTIME(pass, raise_fault, get_int32_constant(pass, signal), build_string(pass, cause));
}

// Builds the replacement of an intrinsic that traps or accesses CPU state, and sets `*result` if it has a
// value. Returns false for any other intrinsic.
static bool build_machine_specific_intrinsic(struct pass_context *pass, Value call, const char *name,
                                             Value *result) {
  if (is_listed(name, " trap ubsantrap debugtrap "))
    build_trap(pass, call, g_str_equal(name, "debugtrap") ? SIGTRAP : SIGILL, "trap");
  else if (is_listed(name, " x86.sse2.mfence x86.sse2.lfence x86.sse.sfence "))
    LLVMBuildFence(pass->builder, LLVMAtomicOrderingSequentiallyConsistent, false, "");
  else if (is_listed(name, " x86.rdtsc "))
    *result = build_intrinsic(pass, "llvm.readcyclecounter", nullptr, nullptr, 0);
  else if (is_listed(name, " get.rounding "))
    *result = get_int32_constant(pass, 1);
  else if (is_listed(name, " frameaddress addressofreturnaddress eh.dwarf.cfa "))
    *result = build_alloca(pass, pass->int64_type, 16);
  else if (is_listed(name, " returnaddress "))
    *result = LLVMConstNull(pass->pointer_type);
  else
    return is_listed(name, " prefetch clear_cache x86.sse2.pause eh.unwind.init ");
  return true;
}

// Expands llvm.ptrmask, because the NVPTX back end crashes on a phi of a global's masked address.
static Value build_masked_pointer(struct pass_context *pass, Value pointer, Value mask) {
  Value cleared_bits =
      LLVMBuildAnd(pass->builder, LLVMBuildPtrToInt(pass->builder, pointer, LLVMTypeOf(mask), ""),
                   LLVMBuildNot(pass->builder, mask, ""), "");
  return LLVMBuildGEP2(pass->builder, pass->int8_type, pointer,
                       &(Value){LLVMBuildNeg(pass->builder, cleared_bits, "")}, 1, "");
}

// A program that detects the processor's features should never reach an instruction that the device lacks, and
// gets SIGILL if it does. Any other program would reach it.
static void lower_absent_instruction(struct pass_context *pass, Value call, const char *name) {
  g_autofree char *builtin = g_strconcat("llvm.", name, nullptr);
  g_autoptr(GPtrArray) rows = read_metadata_rows(pass->module, DETECTS_PROCESSOR_TABLE);
  if (!rows->len || !g_str_has_prefix(name, "x86."))
    return report_unsupported(
        pass, call, builtin,
        "the x86 builtin %s cannot run on a GPU, which emulates SSE to AVX2; build the program's portable path",
        builtin);
  build_trap(pass, call, SIGILL, "illegal x86 instruction");
  replace_instruction(call, LLVMGetFirstUse(call) ? LLVMGetPoison(LLVMTypeOf(call)) : nullptr);
}

static void lower_call(struct pass_context *pass, Value call) {
  g_autofree char *name = get_intrinsic_base_name(call);
  Value result = nullptr;
  position_before(pass, call);
  if (build_machine_specific_intrinsic(pass, call, name, &result))
    replace_instruction(call, result);
  else if (calls_intrinsic(call, "ptrmask"))
    replace_instruction(call, build_masked_pointer(pass, LLVMGetOperand(call, 0), LLVMGetOperand(call, 1)));
  else if (g_str_has_prefix(name, "x86.") ||
           is_listed(name, " read_register write_register eh.return.i64 set.rounding "))
    lower_absent_instruction(pass, call, name);
}

bool lower_to_libm_call(struct pass_context *pass, Value instruction) {
  // A GPU's frem is inexact, so it always becomes a call of fmod.
  unsigned operand_count = 2;
  if (LLVMGetInstructionOpcode(instruction) != LLVMFRem) {
    if (!calls_intrinsic(instruction, "") || !(operand_count = LLVMGetNumArgOperands(instruction)))
      return false;
    g_autofree char *name = get_intrinsic_base_name(instruction);
    if (!get_libm_name(name, get_scalar_type(LLVMTypeOf(LLVMGetOperand(instruction, 0))))) return false;
  }
  scalarize_instruction(pass, instruction, operand_count, build_math_operation);
  return true;
}

void lower_constrained_intrinsics(struct pass_context *pass) {
  static const char constrained_prefix[] = "experimental.constrained.";
  FOR_EACH_ITEM (call, list_module_calls(pass->module)) {
    remove_attribute(call, LLVMAttributeFunctionIndex, "strictfp");
    if (!calls_intrinsic(call, constrained_prefix)) continue;
    g_autofree char *name = get_intrinsic_base_name(call);
    position_before(pass, call);
    replace_instruction(call, build_unconstrained_operation(pass, call, name + strlen(constrained_prefix)));
  }
  FOR_EACH_ITEM (function, list_definitions(pass->module))
    remove_attribute(function, LLVMAttributeFunctionIndex, "strictfp");
}

void lower_intrinsics(struct pass_context *pass) {
  lower_constrained_intrinsics(pass);
  FOR_EACH_ITEM (instruction, list_module_instructions(pass->module))
    if (!calls_intrinsic(instruction, "lifetime") && !lower_to_libm_call(pass, instruction) &&
        calls_intrinsic(instruction, ""))
      lower_call(pass, instruction);
}
