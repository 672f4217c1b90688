// Makes the floating-point operations of a program that uses <fenv.h> follow the dynamic rounding mode and raise
// exceptions, with or without FENV_ACCESS. It runs before the optimizer, which assumes the default environment.
#include "plugins/analysis/library_functions.h"
#include "plugins/lowering/intrinsics.h"
#include "wrapper/abi/float_operations.h"

#include <assert.h>

enum { CHANGES_ROUNDING = 1, OBSERVES_EXCEPTIONS = 2, ENABLES_TRAPS = 4 };

struct environment_usage {
  bool changes_rounding, observes_exceptions, enables_traps;
  // Whether operations may run on the threads of a grid job, which share the first thread's environment.
  bool allows_grid_jobs;
};

// A global, because element_builder has no context parameter.
static struct environment_usage usage;

static bool is_library_function(Value function) { return function && LLVMIsDeclaration(function); }

// Whether every use of `function` is a call whose first argument is `argument`.
static bool is_only_called_with(Value function, Value argument) {
  FOR_EACH_USE (use, function)
    if (!is_callee_use(use) || LLVMGetOperand(LLVMGetUser(use), 0) != argument) return false;
  return true;
}

static struct environment_usage find_usage(const struct pass_context *pass) {
  Value round_to_nearest = get_int32_constant(pass, 0),
        default_environment = LLVMConstIntToPtr(get_int64_constant(pass, -1), pass->pointer_type);
  const struct {
    const char *name;
    int effects;
    Value default_argument; // With this argument, the function only restores the default.
  } functions[] = {{"fesetround", CHANGES_ROUNDING, round_to_nearest},
                   {"fesetmode", CHANGES_ROUNDING, default_environment},
                   {"fesetenv", CHANGES_ROUNDING | OBSERVES_EXCEPTIONS, default_environment},
                   {"feupdateenv", CHANGES_ROUNDING | OBSERVES_EXCEPTIONS, default_environment},
                   {"fegetenv", OBSERVES_EXCEPTIONS},
                   {"feholdexcept", OBSERVES_EXCEPTIONS},
                   {"fetestexcept", OBSERVES_EXCEPTIONS},
                   {"fegetexceptflag", OBSERVES_EXCEPTIONS},
                   {"feenableexcept", OBSERVES_EXCEPTIONS | ENABLES_TRAPS}};
  int effects = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
    Value function = LLVMGetNamedFunction(pass->module, functions[i].name);
    if (is_library_function(function) && !is_only_called_with(function, functions[i].default_argument))
      effects |= functions[i].effects;
  }
  Value unmasked_environment =
      LLVMConstIntToPtr(get_int64_constant(pass, -2), pass->pointer_type); // FE_NOMASK_ENV
  if (effects & OBSERVES_EXCEPTIONS && LLVMGetFirstUse(unmasked_environment)) effects |= ENABLES_TRAPS;
  // Any POSIX thread may run a job, and its rounding mode may not be the first thread's.
  bool has_threads = declares_library_effect(pass->module, EFFECT_CREATES_THREAD);
  return (struct environment_usage){effects & CHANGES_ROUNDING, effects & OBSERVES_EXCEPTIONS,
                                    effects & ENABLES_TRAPS,
                                    !(effects & OBSERVES_EXCEPTIONS) && !has_threads};
}

// The float_format of `type` or of its vector elements. Zero if that is not a floating-point type.
static int get_format(Type type) {
  switch (LLVMGetTypeKind(get_scalar_type(type))) {
  case LLVMHalfTypeKind: return FLOAT_HALF;
  case LLVMBFloatTypeKind: return FLOAT_BFLOAT;
  case LLVMFloatTypeKind: return FLOAT_SINGLE;
  case LLVMDoubleTypeKind: return FLOAT_DOUBLE;
  case LLVMX86_FP80TypeKind: return FLOAT_EXTENDED;
  case LLVMFP128TypeKind: return FLOAT_QUAD;
  default: return 0;
  }
}

static Type get_bits_type(const struct pass_context *pass, Type type) {
  return LLVMIntTypeInContext(pass->context, LLVMSizeOfTypeInBits(pass->layout, type));
}

// Without flags or traps, an operation only reads the rounding mode, which the program cannot address.
static void declare_effects(const struct pass_context *pass, Value call, enum float_operation operation) {
  enum { READS_INACCESSIBLE_MEMORY = 1 << 2 }; // llvm::MemoryEffects::inaccessibleMemOnly(ModRefInfo::Ref)
  add_attribute(call, LLVMAttributeFunctionIndex, "nounwind");
  if (usage.observes_exceptions || operation == FLOAT_SQRT_WITH_ERRNO) return;
  add_attribute(call, LLVMAttributeFunctionIndex, "willreturn");
  LLVMAddCallSiteAttribute(
      call, LLVMAttributeFunctionIndex,
      LLVMCreateEnumAttribute(pass->context, LLVMGetEnumAttributeKindForName("memory", strlen("memory")),
                              READS_INACCESSIBLE_MEMORY));
}

// Builds the runtime call that performs `operation`. Returns null if `result_type` is null.
static Value build_operation(struct pass_context *pass, enum float_operation operation, int format,
                             Type result_type, const Value *operands, unsigned operand_count) {
  Type int128_type = LLVMInt128TypeInContext(pass->context);
  Value bits[3] = {LLVMConstNull(int128_type), LLVMConstNull(int128_type), LLVMConstNull(int128_type)};
  assert(operand_count <= G_N_ELEMENTS(bits));
  for (unsigned i = 0; i < operand_count; i++)
    bits[i] = LLVMBuildIntCast2(
        pass->builder,
        LLVMBuildBitCast(pass->builder, operands[i], get_bits_type(pass, LLVMTypeOf(operands[i])), ""),
        int128_type, operation == FLOAT_FROM_SIGNED, "");
  Value call = CALL_LIBRARY(pass,
                            usage.allows_grid_jobs ? RUNTIME_SYMBOL(evaluate_parallel_float_operation)
                                                   : RUNTIME_SYMBOL(evaluate_float_operation),
                            int128_type, get_int32_constant(pass, operation),
                            get_int32_constant(pass, format), bits[0], bits[1], bits[2]);
  declare_effects(pass, call, operation);
  if (!result_type) return nullptr;
  return LLVMBuildBitCast(pass->builder,
                          LLVMBuildTruncOrBitCast(pass->builder, call, get_bits_type(pass, result_type), ""),
                          result_type, "");
}

static Value build_binary(struct pass_context *pass, enum float_operation operation, Value left,
                          Value right) {
  return build_operation(pass, operation, get_format(LLVMTypeOf(left)), LLVMTypeOf(left),
                         (Value[]){left, right}, 2);
}

// x86 converts to signed integers of 32 and 64 bits, and truncates those for narrower types.
static void build_integer_check(struct pass_context *pass, Value value, unsigned width, bool is_signed) {
  bool is_full_width = !is_signed && width >= 64;
  int converted_width = width + !is_signed <= 32 ? 32 : width <= 64 ? 64 : 128;
  build_operation(pass, is_full_width ? FLOAT_CHECK_TO_UNSIGNED : FLOAT_CHECK_TO_SIGNED,
                  get_format(LLVMTypeOf(value)), nullptr,
                  (Value[]){value, get_int32_constant(pass, converted_width)}, 2);
}

// Natively, relational comparisons of __float128 call functions that signal on a quiet NaN.
static bool is_signaling(Value comparison) {
  LLVMRealPredicate ordered = LLVMGetFCmpPredicate(comparison) & LLVMRealORD;
  return get_format(LLVMTypeOf(LLVMGetOperand(comparison, 0))) == FLOAT_QUAD && ordered >= LLVMRealOGT &&
         ordered <= LLVMRealOLE;
}

static Value build_signaling_check(struct pass_context *pass, Value, Type result_type, Value *operands) {
  build_operation(pass, FLOAT_CHECK_SIGNALING_COMPARE, get_format(LLVMTypeOf(operands[0])), nullptr, operands,
                  2);
  return LLVMGetPoison(result_type);
}

static Value build_instruction(struct pass_context *pass, Value instruction, Type result_type,
                               Value *operands) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  int format = get_format(LLVMTypeOf(operands[0]));
  switch (opcode) {
  case LLVMFAdd: return build_binary(pass, FLOAT_ADD, operands[0], operands[1]);
  case LLVMFSub: return build_binary(pass, FLOAT_SUBTRACT, operands[0], operands[1]);
  case LLVMFMul: return build_binary(pass, FLOAT_MULTIPLY, operands[0], operands[1]);
  case LLVMFDiv: return build_binary(pass, FLOAT_DIVIDE, operands[0], operands[1]);
  case LLVMFPTrunc:
    return build_operation(pass, FLOAT_CONVERT, format, result_type,
                           (Value[]){operands[0], get_int32_constant(pass, get_format(result_type))}, 2);
  case LLVMSIToFP:
  case LLVMUIToFP:
    return build_operation(pass, opcode == LLVMSIToFP ? FLOAT_FROM_SIGNED : FLOAT_FROM_UNSIGNED,
                           get_format(result_type), result_type, operands, 1);
  case LLVMFCmp:
    build_operation(pass,
                    is_signaling(instruction) ? FLOAT_CHECK_SIGNALING_COMPARE : FLOAT_CHECK_QUIET_COMPARE,
                    format, nullptr, operands, 2);
    return LLVMBuildFCmp(pass->builder, LLVMGetFCmpPredicate(instruction), operands[0], operands[1], "");
  case LLVMFPExt: build_operation(pass, FLOAT_CHECK_QUIET_COMPARE, format, nullptr, operands, 1); break;
  default: build_integer_check(pass, operands[0], get_integer_width(result_type), opcode == LLVMFPToSI);
  }
  return LLVMBuildCast(pass->builder, opcode, operands[0], result_type, "");
}

static bool needs_lowering(struct pass_context *pass, Value instruction) {
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMFAdd:
  case LLVMFSub:
  case LLVMFMul:
  case LLVMFDiv:
  case LLVMFPTrunc: return true;
  case LLVMSIToFP:
  case LLVMUIToFP:
    unsigned width = get_integer_width(get_scalar_type(LLVMTypeOf(LLVMGetOperand(instruction, 0))));
    if (width > 128)
      report_unsupported(pass, instruction, "wide _BitInt conversion with <fenv.h>",
                         "with <fenv.h>, a _BitInt of over 128 bits cannot be converted to floating point");
    return width <= 128 && width > (get_format(LLVMTypeOf(instruction)) & 0xff);
  case LLVMFCmp:
  case LLVMFPExt: return usage.observes_exceptions;
  case LLVMFPToSI:
  case LLVMFPToUI:
    return usage.observes_exceptions && get_integer_width(get_scalar_type(LLVMTypeOf(instruction))) <= 128;
  default: return false;
  }
}

// The libm functions of float and double that are a single operation each. Their intrinsics have the same
// names.
static const struct libm_operation {
  const char *name;
  enum float_operation operation;
} libm_operations[] = {{"sqrt", FLOAT_SQRT_WITH_ERRNO}, {"fma", FLOAT_FMA},     {"rint", FLOAT_RINT},
                       {"nearbyint", FLOAT_NEARBYINT},  {"lrint", FLOAT_LRINT}, {"llrint", FLOAT_LRINT}};

// Null unless `call` is to the intrinsic of a libm_operation, on a type no wider than double.
static const struct libm_operation *find_intrinsic_operation(Value call) {
  for (size_t i = 0; i < G_N_ELEMENTS(libm_operations); i++) {
    g_autofree char *prefix = g_strconcat(libm_operations[i].name, ".", nullptr);
    if (calls_intrinsic(call, prefix) && get_format(LLVMTypeOf(LLVMGetOperand(call, 0))) <= FLOAT_DOUBLE)
      return &libm_operations[i];
  }
  return nullptr;
}

static Value build_intrinsic_operation(struct pass_context *pass, Value call, Type result_type,
                                       Value *operands) {
  // Baseline x86-64 has no fused multiply-add, so the native result is rounded twice.
  if (calls_intrinsic(call, "fmuladd"))
    return build_binary(pass, FLOAT_ADD, build_binary(pass, FLOAT_MULTIPLY, operands[0], operands[1]),
                        operands[2]);
  enum float_operation operation = find_intrinsic_operation(call)->operation;
  return build_operation(pass, operation == FLOAT_SQRT_WITH_ERRNO ? FLOAT_SQRT : operation,
                         get_format(LLVMTypeOf(operands[0])), result_type, operands,
                         LLVMGetNumArgOperands(call));
}

static void expand_atomic_arithmetic(struct pass_context *pass, Value atomic) {
  LLVMAtomicRMWBinOp operation = LLVMGetAtomicRMWBinOp(atomic);
  if (operation != LLVMAtomicRMWBinOpFAdd && operation != LLVMAtomicRMWBinOpFSub) return;
  Type type = LLVMTypeOf(atomic), bits_type = get_bits_type(pass, type);
  Block preheader = LLVMGetInstructionParent(atomic), loop = shim_split_block(atomic),
        exit_block = shim_split_block(LLVMGetNextInstruction(atomic));
  position_before(pass, atomic);
  Value expected = LLVMBuildPhi(pass->builder, bits_type, ""),
        old_value = LLVMBuildBitCast(pass->builder, expected, type, "");
  Value new_value = LLVMBuildBinOp(pass->builder, operation == LLVMAtomicRMWBinOpFAdd ? LLVMFAdd : LLVMFSub,
                                   old_value, LLVMGetOperand(atomic, 1), "");
  Value exchange = LLVMBuildAtomicCmpXchg(pass->builder, LLVMGetOperand(atomic, 0), expected,
                                          LLVMBuildBitCast(pass->builder, new_value, bits_type, ""),
                                          LLVMGetOrdering(atomic), LLVMAtomicOrderingMonotonic, false);
  Value actual = LLVMBuildExtractValue(pass->builder, exchange, 0, "");
  LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(loop));
  LLVMBuildCondBr(pass->builder, LLVMBuildExtractValue(pass->builder, exchange, 1, ""), exit_block, loop);
  position_before(pass, LLVMGetBasicBlockTerminator(preheader));
  Value initial = LLVMBuildLoad2(pass->builder, bits_type, LLVMGetOperand(atomic, 0), "");
  LLVMSetOrdering(initial, LLVMAtomicOrderingMonotonic);
  LLVMSetAlignment(initial, LLVMGetAlignment(atomic));
  LLVMAddIncoming(expected, (Value[]){initial, actual}, (Block[]){preheader, loop}, 2);
  replace_instruction(atomic, old_value);
}

// The check replaces a copy of `comparison`, whose result is unused.
static void check_signaling_comparison(struct pass_context *pass, Value comparison) {
  Value copy = LLVMInstructionClone(comparison);
  position_before(pass, comparison);
  LLVMInsertIntoBuilder(pass->builder, copy);
  scalarize_instruction(pass, copy, 2, build_signaling_check);
}

static void lower_instructions(struct pass_context *pass) {
  FOR_EACH_ITEM (instruction, list_module_instructions(pass->module)) {
    if (LLVMIsAAtomicRMWInst(instruction))
      expand_atomic_arithmetic(pass, instruction);
    else if (usage.observes_exceptions && calls_intrinsic(instruction, "experimental.constrained.fcmps"))
      check_signaling_comparison(pass, instruction);
  }
  lower_constrained_intrinsics(pass);
  FOR_EACH_ITEM (instruction, list_module_instructions(pass->module)) {
    if (needs_lowering(pass, instruction)) {
      scalarize_instruction(pass, instruction, LLVMGetNumOperands(instruction), build_instruction);
    } else if (calls_intrinsic(instruction, "fmuladd") ||
               (calls_intrinsic(instruction, "") && find_intrinsic_operation(instruction))) {
      scalarize_instruction(pass, instruction, LLVMGetNumArgOperands(instruction), build_intrinsic_operation);
    } else if (calls_intrinsic(instruction, "get.rounding")) {
      position_before(pass, instruction);
      replace_instruction(instruction, CALL_RUNTIME(pass, get_rounding_direction));
    } else {
      lower_to_libm_call(pass, instruction);
    }
  }
}

// Replaces libm's function for `type` with a definition, so that indirect calls also use the operation.
static void define_libm_operation(struct pass_context *pass, const struct libm_operation *entry, Type type) {
  g_autofree char *name = g_strconcat(entry->name, has_kind(type, LLVMFloatTypeKind) ? "f" : "", nullptr);
  Value declaration = LLVMGetNamedFunction(pass->module, name);
  if (!is_library_function(declaration)) return;
  unsigned operand_count = entry->operation == FLOAT_FMA ? 3 : 1;
  Type result_type = entry->operation == FLOAT_LRINT ? pass->int64_type : type;
  drop_effect_attributes(declaration);
  Value function =
      add_helper_function(pass, declaration, "fenv",
                          LLVMFunctionType(result_type, (Type[]){type, type, type}, operand_count, false));
  Value parameters[3];
  LLVMGetParams(function, parameters);
  LLVMBuildRet(pass->builder, build_operation(pass, entry->operation, get_format(type), result_type,
                                              parameters, operand_count));
  LLVMReplaceAllUsesWith(declaration, function);
  LLVMDeleteFunction(declaration);
}

static bool has_runtime_wrapper(const char *name) {
  static const char *const names[] = {
#define LIBM(is_exact, result, name, ...) #name,
#define COMPLEX_BUILTIN(type, name) #name,
#include "wrapper/abi/libm_functions.def"
      "sincos", "sincosf", "remquo", "remquof", nullptr};
  return g_strv_contains(names, name);
}

static bool uses_floats(Value function) {
  Type result_type = LLVMGetReturnType(LLVMGlobalGetValueType(function));
  if (has_kind(result_type, LLVMStructTypeKind) && get_element_count(result_type))
    result_type = get_element_type(result_type, 0);
  return get_format(result_type) ||
         (LLVMCountParams(function) && get_format(LLVMTypeOf(LLVMGetParam(function, 0))));
}

static void redirect_libm(struct pass_context *pass) {
  for (size_t i = 0; i < G_N_ELEMENTS(libm_operations); i++) {
    define_libm_operation(pass, &libm_operations[i], LLVMFloatTypeInContext(pass->context));
    define_libm_operation(pass, &libm_operations[i], LLVMDoubleTypeInContext(pass->context));
  }
  FOR_EACH_FUNCTION (function, pass->module) {
    bool is_wrapped = has_runtime_wrapper(get_name(function));
    if (!LLVMIsDeclaration(function) || LLVMGetIntrinsicID(function) ||
        !(is_wrapped || uses_floats(function)))
      continue;
    // The optimizer must neither fold the calls nor move them across a change of the environment.
    drop_effect_attributes(function);
    add_attribute(function, LLVMAttributeFunctionIndex, "nobuiltin");
    if (!is_wrapped) continue;
    g_autofree char *name = g_strconcat(RUNTIME_PREFIX "fenv_", get_name(function), nullptr);
    set_name(function, name);
  }
}

static void define_usage_flag(struct pass_context *pass, const char *name, bool value) {
  define_global(pass, name, LLVMConstInt(pass->int8_type, value, false), true);
}

void apply_float_environment(struct pass_context *pass) {
  usage = find_usage(pass);
  define_usage_flag(pass, RUNTIME_PREFIX "changes_rounding_mode", usage.changes_rounding);
  define_usage_flag(pass, RUNTIME_PREFIX "observes_exceptions", usage.observes_exceptions);
  define_usage_flag(pass, RUNTIME_PREFIX "enables_traps", usage.enables_traps);
  if (!usage.changes_rounding && !usage.observes_exceptions) return;
  // __attribute__((const)) does not hold for a function whose arithmetic now reads the environment.
  FOR_EACH_ITEM (function, list_definitions(pass->module)) {
    remove_attribute(function, LLVMAttributeFunctionIndex, "memory");
    FOR_EACH_ITEM (call, list_calls_to(function))
      remove_attribute(call, LLVMAttributeFunctionIndex, "memory");
  }
  lower_instructions(pass);
  redirect_libm(pass);
}
