// Replaces calls of qsort and qsort_r with calls of wrapper/runtime/libc/parallel_sort.c, if the comparator is pure:
// it writes only its own locals, has a bounded stack, and calls only pure and read-only library functions.
#include "plugins/analysis/library_functions.h"
#include "plugins/support/ir.h"

#include <llvm-c/DebugInfo.h>

// MAX_INDIRECT_CANDIDATES limits the functions with which a comparator that is not constant is compared.
enum { MAX_COMPARATOR_INSTRUCTIONS = 2000, MAX_INDIRECT_CANDIDATES = 16 };
enum { COMPARATOR_OPERAND = 3, CONTEXT_OPERAND = 4 };
// The parameters of a checked comparator.
enum { PARAMETER_A, PARAMETER_B, PARAMETER_CONTEXT, PARAMETER_SORT, CHECKED_PARAMETER_COUNT };

// The pure comparators, and the checked version of each at the same index.
struct comparator_table {
  struct pass_context *pass;
  GPtrArray *originals, *checked_versions;
  GHashTable *impure_functions;
};

static bool has_comparator_type(const struct pass_context *pass, Value function) {
  Type type = LLVMGlobalGetValueType(function);
  unsigned parameter_count = LLVMCountParams(function);
  for (unsigned i = 0; i < parameter_count; i++)
    if (LLVMTypeOf(LLVMGetParam(function, i)) != pass->pointer_type ||
        find_attribute(function, i + 1, "byval"))
      return false;
  return LLVMGetReturnType(type) == pass->int32_type && !LLVMIsFunctionVarArg(type) &&
         (parameter_count == 2 || parameter_count == 3);
}

// Inlines every defined function that `function` reaches. Returns false for recursion or too large a result.
static bool inline_all_calls(struct pass_context *pass, Value function) {
  bool is_unoptimized = false;
  for (unsigned inlined_count = 0, previous_count = UINT_MAX; inlined_count != previous_count;) {
    previous_count = inlined_count;
    FOR_EACH_ITEM (call, list_function_instructions(function)) {
      Value callee = get_direct_callee(call);
      if (!callee || LLVMIsDeclaration(callee)) continue;
      is_unoptimized |= find_attribute(callee, LLVMAttributeFunctionIndex, "optnone") != nullptr;
      if ((inlined_count += count_instructions(callee)) > MAX_COMPARATOR_INSTRUCTIONS) return false;
      // The caller must still see the wrapped result of a signed overflow in the callee.
      if (get_integer_width(LLVMTypeOf(call))) {
        position_after(pass, call);
        Value frozen_result = LLVMBuildFreeze(pass->builder, call, "");
        LLVMReplaceAllUsesWith(call, frozen_result);
        LLVMSetOperand(frozen_result, 0, call);
      }
      if (!shim_inline_call(call)) return false;
    }
  }
  optimize_function(function, "sroa");
  if (is_unoptimized) {
    add_attribute(function, LLVMAttributeFunctionIndex, "noinline");
    add_attribute(function, LLVMAttributeFunctionIndex, "optnone");
  }
  return true;
}

static bool has_only_local_bases(Value pointer, GHashTable *visited) {
  Value base = shim_get_underlying_object(pointer);
  if (LLVMIsAAllocaInst(base) || !g_hash_table_add(visited, base)) return true;
  if (!LLVMIsAPHINode(base) && !LLVMIsASelectInst(base)) return false;
  for (int i = LLVMIsASelectInst(base) ? 1 : 0; i < LLVMGetNumOperands(base); i++)
    if (!has_only_local_bases(LLVMGetOperand(base, i), visited)) return false;
  return true;
}

static bool points_to_local(Value pointer) {
  g_autoptr(GHashTable) visited = g_hash_table_new(nullptr, nullptr);
  return has_only_local_bases(pointer, visited);
}

// The host computes the library functions of such operands.
static bool has_wide_float_operand(Value instruction) {
  Type type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
  return has_kind(type, LLVMX86_FP80TypeKind) || has_kind(type, LLVMFP128TypeKind);
}

static bool is_pure_call(Value call) {
  Value callee = get_direct_callee(call);
  if (!callee || !LLVMGetIntrinsicID(callee))
    return has_library_effect(callee, EFFECT_PURE | EFFECT_READ_ONLY);
  if (LLVMIsAMemIntrinsic(call)) return points_to_local(LLVMGetOperand(call, 0));
  LLVMAttributeRef memory_effects = find_attribute(callee, LLVMAttributeFunctionIndex, "memory");
  bool accesses_memory = !memory_effects || LLVMGetEnumAttributeValue(memory_effects);
  return accesses_memory ? calls_intrinsic(call, "lifetime") || calls_intrinsic(call, "assume") ||
                               calls_intrinsic(call, "experimental.noalias.scope.decl")
                         : !calls_intrinsic(call, "threadlocal") && !has_wide_float_operand(call);
}

static bool is_pure_instruction(const struct pass_context *pass, Value instruction) {
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMCall: return is_pure_call(instruction);
  case LLVMLoad: return !LLVMGetVolatile(instruction) && !LLVMIsAtomic(instruction);
  case LLVMStore: return points_to_local(LLVMGetOperand(instruction, 1));
  case LLVMFRem: return !has_wide_float_operand(instruction);
  case LLVMAlloca:
    return LLVMIsAConstantInt(LLVMGetOperand(instruction, 0)) &&
           LLVMGetInstructionParent(instruction) == LLVMGetEntryBasicBlock(get_parent_function(instruction));
  // A handler of SIGFPE must run on the calling thread.
  case LLVMSDiv:
  case LLVMUDiv:
  case LLVMSRem:
  case LLVMURem:
    return LLVMIsAConstantInt(LLVMGetOperand(instruction, 1)) ||
           !declares_library_effect(pass->module, EFFECT_INSTALLS_HANDLER);
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
  case LLVMFence:
  case LLVMInvoke:
  case LLVMCallBr:
  case LLVMVAArg: return false;
  default: return true;
  }
}

// Profiles and signal polls apply only to the program's own threads.
static void remove_instrumentation(struct pass_context *pass, Value function) {
  FOR_EACH_ITEM (call, list_function_instructions(function)) {
    if (calls_function_with_prefix(call, RUNTIME_SYMBOL(profile_enter)))
      replace_instruction(call, get_int32_constant(pass, 0));
    else if (calls_function_with_prefix(call, RUNTIME_SYMBOL(profile_set_site)) ||
             calls_function_with_prefix(call, RUNTIME_SYMBOL(profile_leave)) ||
             calls_function_with_prefix(call, RUNTIME_SYMBOL(count_work)))
      LLVMInstructionEraseFromParent(call);
  }
}

static void add_read_checks(struct pass_context *pass, Value function) {
  FOR_EACH_ITEM (instruction, list_function_instructions(function)) {
    unsigned operand_count = LLVMIsALoadInst(instruction)   ? 1
                             : LLVMIsACallInst(instruction) ? LLVMGetNumArgOperands(instruction)
                                                            : 0;
    for (unsigned i = 0; i < operand_count; i++) {
      Value address = LLVMGetOperand(instruction, i);
      if (LLVMTypeOf(address) != pass->pointer_type || points_to_local(address)) continue;
      position_before(pass, instruction);
      CALL_RUNTIME(pass, check_comparator_read, address, LLVMGetParam(function, PARAMETER_A),
                   LLVMGetParam(function, PARAMETER_B), LLVMGetParam(function, PARAMETER_SORT));
    }
  }
}

// Returns a copy of `comparator` that checks the addresses that it reads, or null if `comparator` is not pure.
static Value create_checked_version(struct pass_context *pass, Value comparator) {
  if (LLVMIsDeclaration(comparator) ? !has_library_effect(comparator, EFFECT_READ_ONLY)
                                    : count_instructions(comparator) > MAX_COMPARATOR_INSTRUCTIONS)
    return nullptr;
  Type pointer_types[] = {pass->pointer_type, pass->pointer_type, pass->pointer_type, pass->pointer_type};
  Value function =
      add_helper_function(pass, comparator, "checked",
                          LLVMFunctionType(pass->int32_type, pointer_types, CHECKED_PARAMETER_COUNT, false));
  Value parameters[CHECKED_PARAMETER_COUNT];
  LLVMGetParams(function, parameters);
  LLVMBuildRet(pass->builder, build_direct_call(pass, comparator, parameters));
  bool is_pure = inline_all_calls(pass, function);
  LLVMSetCurrentDebugLocation2(pass->builder, nullptr);
  remove_instrumentation(pass, function);
  FOR_EACH_ITEM (instruction, list_function_instructions(function))
    is_pure = is_pure && is_pure_instruction(pass, instruction);
  if (!is_pure) {
    LLVMDeleteFunction(function);
    return nullptr;
  }
  add_read_checks(pass, function);
  return function;
}

// Adds `function` to `table` if it is a pure comparator, and returns its index or -1.
static int find_comparator_index(struct comparator_table *table, Value function) {
  unsigned index;
  if (g_ptr_array_find(table->originals, function, &index)) return (int)index;
  if (!has_comparator_type(table->pass, function) || g_hash_table_contains(table->impure_functions, function))
    return -1;
  Value checked_version = create_checked_version(table->pass, function);
  if (!checked_version) {
    g_hash_table_add(table->impure_functions, function);
    return -1;
  }
  g_ptr_array_add(table->originals, function);
  g_ptr_array_add(table->checked_versions, checked_version);
  return (int)table->originals->len - 1;
}

// Builds the index of the comparator of `call`, which is -1 for one that is not pure. Returns null if no comparator
// that `call` may receive is pure.
static Value build_comparator_index(struct comparator_table *table, Value call) {
  struct pass_context *pass = table->pass;
  Value comparator = LLVMGetOperand(call, COMPARATOR_OPERAND), result = nullptr;
  if (LLVMIsAFunction(comparator)) {
    int index = find_comparator_index(table, comparator);
    return index < 0 ? nullptr : get_int32_constant(pass, index);
  }
  unsigned candidate_count = 0;
  FOR_EACH_FUNCTION (function, pass->module) {
    int index = candidate_count < MAX_INDIRECT_CANDIDATES && is_address_taken(function)
                    ? find_comparator_index(table, function)
                    : -1;
    if (index < 0) continue;
    candidate_count++;
    position_before(pass, call);
    result =
        LLVMBuildSelect(pass->builder, LLVMBuildICmp(pass->builder, LLVMIntEQ, comparator, function, ""),
                        get_int32_constant(pass, index), result ? result : get_int32_constant(pass, -1), "");
  }
  return result;
}

static void replace_sort_call(struct comparator_table *table, Value call, bool has_context) {
  struct pass_context *pass = table->pass;
  if (LLVMGetNumArgOperands(call) != CONTEXT_OPERAND + has_context || LLVMGetFirstUse(call) ||
      !LLVMIsACallInst(call) || LLVMTypeOf(LLVMGetOperand(call, COMPARATOR_OPERAND)) != pass->pointer_type)
    return;
  Value index = build_comparator_index(table, call);
  if (LLVMInstructionGetDebugLoc(call))
    shim_emit_remark("spread", get_parent_function(call), LLVMInstructionGetDebugLoc(call), index != nullptr,
                     !index                  ? "qsort not parallelized: its comparator may have side effects"
                     : LLVMIsConstant(index) ? "qsort parallelized"
                                             : "qsort parallelized if its comparator has no side effects");
  if (!index) return;
  position_before(pass, call);
  Block continuation = nullptr;
  if (!LLVMIsConstant(index)) {
    Value next_instruction = LLVMGetNextInstruction(call);
    continuation = shim_split_block(next_instruction);
    build_unlikely_branch(pass, call,
                          LLVMBuildICmp(pass->builder, LLVMIntSGE, index, get_int32_constant(pass, 0), ""));
  }
  CALL_RUNTIME(pass, sort_with_pure_comparator, LLVMGetOperand(call, 0), LLVMGetOperand(call, 1),
               LLVMGetOperand(call, 2), index,
               has_context ? LLVMGetOperand(call, CONTEXT_OPERAND) : LLVMConstNull(pass->pointer_type));
  if (continuation)
    LLVMBuildBr(pass->builder, continuation);
  else
    LLVMInstructionEraseFromParent(call);
}

// Completes `dispatcher`, which calls the element of `functions` at its first parameter with the other parameters.
static void build_dispatcher(struct pass_context *pass, Value dispatcher, const GPtrArray *functions) {
  Value parameters[1 + CHECKED_PARAMETER_COUNT], switch_instruction = nullptr;
  LLVMGetParams(dispatcher, parameters);
  for (unsigned index = 0; index < functions->len; index++) {
    Block block = LLVMAppendBasicBlockInContext(pass->context, dispatcher, "");
    if (index)
      LLVMAddCase(switch_instruction, get_int32_constant(pass, (int)index), block);
    else
      switch_instruction = LLVMBuildSwitch(pass->builder, parameters[0], block, functions->len);
    position_at_end(pass, block);
    LLVMBuildRet(pass->builder, build_direct_call(pass, functions->pdata[index], parameters + 1));
  }
}

void parallelize_sort_calls(struct pass_context *pass) {
  g_autoptr(GPtrArray) originals = g_ptr_array_new();
  g_autoptr(GPtrArray) checked_versions = g_ptr_array_new();
  g_autoptr(GHashTable) impure_functions = g_hash_table_new(nullptr, nullptr);
  struct comparator_table table = {pass, originals, checked_versions, impure_functions};
  FOR_EACH_ITEM (call, list_library_calls(pass, "qsort")) replace_sort_call(&table, call, false);
  FOR_EACH_ITEM (call, list_library_calls(pass, "qsort_r")) replace_sort_call(&table, call, true);
  if (!originals->len) return;
  build_dispatcher(pass, DEFINE_RUNTIME(pass, call_comparator), originals);
  build_dispatcher(pass, DEFINE_RUNTIME(pass, call_checked_comparator), checked_versions);
}
