// Gives the variables and functions of a program that can fork the same addresses in every device context. See
// wrapper/abi/fork.h.
#include "plugins/support/constant_bytes.h"
#include "plugins/support/ir.h"
#include "wrapper/abi/fork.h"

// Whether `variable` is runtime state that describes one context: its channel, its grid and its threads. It stays in
// the image, so it is in no snapshot, and a child's context starts with its initial value.
static bool is_context_state(Value variable) {
  static GRegex *pattern;
  // The optimizer adds a suffix to the fields of a structure that it splits.
  if (!pattern)
    pattern = g_regex_new(
        "^" RUNTIME_PREFIX "(\\w+\\.)?(launch_parameters|ring_cursor|call_state|channel_lock|heap_lock|"
        "block_list_lock|atomics_lock|main_dispatcher|group_dispatchers|registered_block_count|added_block_count|"
        "returned_leaders|shared_grid|shared_grid_lock|warp_caches|slab|idle_workers|pool_lock|"
        "acquired_worker_count|peak_worker_count|has_posix_threads|running_thread_count|unused_contexts|"
        "context_lock|has_copy_agent|lender_state)(\\.|$)",
        0, 0, nullptr);
  return g_regex_match(pattern, get_name(variable), 0, nullptr);
}

static Value get_constant_address(const struct pass_context *pass, uint64_t address) {
  return LLVMConstIntToPtr(get_int64_constant(pass, address), pass->pointer_type);
}

static bool is_stored_use(LLVMUseRef use) {
  Value user = LLVMGetUser(use);
  return !is_callee_use(use) && !(LLVMIsACallInst(user) && LLVMIsAInlineAsm(LLVMGetCalledValue(user)));
}

// Replaces operand `index` of `call` with the table's entry for it. The last entry is null, so an invalid address
// still faults.
static void translate_operand(struct pass_context *pass, Value call, unsigned index, Value table) {
  LLVMBuilderRef builder = pass->builder;
  position_before(pass, call);
  Value offset =
      LLVMBuildSub(builder, LLVMBuildPtrToInt(builder, LLVMGetOperand(call, index), pass->int64_type, ""),
                   get_int64_constant(pass, FIRST_FUNCTION_ADDRESS), "");
  Value candidates[] = {LLVMBuildUDiv(builder, offset, get_int64_constant(pass, FUNCTION_ADDRESS_STRIDE), ""),
                        get_int64_constant(pass, get_element_count(LLVMGlobalGetValueType(table)) - 1)};
  Value entry_index = build_intrinsic(pass, "llvm.umin", pass->int64_type, candidates, 2);
  LLVMSetOperand(call, index,
                 LLVMBuildLoad2(builder, pass->pointer_type,
                                LLVMBuildGEP2(builder, pass->pointer_type, table, &entry_index, 1, ""), ""));
}

static void number_functions(struct pass_context *pass) {
  g_autoptr(GPtrArray) indirect_calls = g_ptr_array_new(), functions = g_ptr_array_new();
  FOR_EACH_ITEM (call, list_module_calls(pass->module))
    if (is_indirect_call(call)) g_ptr_array_add(indirect_calls, call);
  FOR_EACH_ITEM (function, list_definitions(pass->module)) {
    if (!is_address_taken(function)) continue;
    shim_replace_uses(
        function,
        get_constant_address(pass, FIRST_FUNCTION_ADDRESS + functions->len * FUNCTION_ADDRESS_STRIDE),
        is_stored_use);
    g_ptr_array_add(functions, function);
  }
  g_ptr_array_add(functions, LLVMConstNull(pass->pointer_type));
  Value table = define_internal_global(
      pass, RUNTIME_PREFIX "function_table",
      LLVMConstArray2(pass->pointer_type, (Value *)functions->pdata, functions->len), true);
  FOR_EACH_ITEM (call, g_ptr_array_ref(indirect_calls))
    translate_operand(pass, call, LLVMGetNumOperands(call) - 1, table);
  // On the host device, this function calls its second argument from assembly.
  FOR_EACH_ITEM (call,
                 list_calls_to(LLVMGetNamedFunction(pass->module, RUNTIME_PREFIX "device_call_on_stack")))
    translate_operand(pass, call, 1, table);
}

static void define_constant_function(struct pass_context *pass, enum runtime_function function,
                                     Value result) {
  add_attribute(define_runtime_function(pass, function), LLVMAttributeFunctionIndex, "alwaysinline");
  LLVMBuildRet(pass->builder, result);
}

// The device interface reads its operands before the variables have their initial values.
static bool is_assembly_operand(Value variable) {
  FOR_EACH_USE (use, variable)
    if (!is_stored_use(use)) return true;
  return false;
}

// The zeroed variables come last, because only the others are copied at start-up.
static GPtrArray *list_program_variables(const struct pass_context *pass) {
  GPtrArray *variables = g_ptr_array_new(), *zeroed_variables = g_ptr_array_new();
  FOR_EACH_GLOBAL (global, pass->module)
    if (!LLVMIsDeclaration(global) && !LLVMIsThreadLocal(global) &&
        LLVMTypeOf(global) == pass->pointer_type && !is_context_state(global) && !is_assembly_operand(global))
      g_ptr_array_add(LLVMIsNull(LLVMGetInitializer(global)) ? zeroed_variables : variables, global);
  g_ptr_array_extend_and_steal(variables, zeroed_variables);
  return variables;
}

void fix_addresses(struct pass_context *pass) {
  g_autoptr(GPtrArray) variables = list_program_variables(pass);
  number_functions(pass);
  g_autofree uint64_t *offsets = g_new(uint64_t, variables->len);
  uint64_t end = GLOBALS_ADDRESS, initialized_bytes = 0;
  for (unsigned i = 0; i < variables->len; i++) {
    Value variable = variables->pdata[i];
    uint64_t address = __builtin_align_up(end, LLVMPreferredAlignmentOfGlobal(pass->layout, variable));
    offsets[i] = address - GLOBALS_ADDRESS;
    end = address + MAX(LLVMABISizeOfType(pass->layout, LLVMGlobalGetValueType(variable)), 1);
    if (!LLVMIsNull(LLVMGetInitializer(variable))) initialized_bytes = end - GLOBALS_ADDRESS;
    LLVMReplaceAllUsesWith(variable, get_constant_address(pass, address));
  }
  g_autofree unsigned char *bytes = g_malloc0(initialized_bytes + 1);
  for (unsigned i = 0; i < variables->len; i++) {
    Value variable = variables->pdata[i];
    if (offsets[i] < initialized_bytes &&
        !write_constant_bytes(LLVMGetInitializer(variable), pass->layout, bytes + offsets[i]))
      report_unsupported(
          pass, variable, "initializer in a program that forks",
          "this initializer has no constant value in a program that calls fork; assign it at run time");
    LLVMDeleteGlobal(variable);
  }
  Value initial_values = define_internal_global(
      pass, "initial_globals",
      LLVMConstStringInContext2(pass->context, (const char *)bytes, initialized_bytes, false), true);
  LLVMSetAlignment(initial_values, 16);
  define_constant_function(pass, RUNTIME_FUNCTION_get_initial_globals, initial_values);
  define_constant_function(pass, RUNTIME_FUNCTION_get_globals_size,
                           get_int64_constant(pass, initialized_bytes));
  g_autofree char *size_string = g_strdup_printf("%lu", end - GLOBALS_ADDRESS);
  add_metadata_row(pass->module, "fixed globals bytes", size_string, nullptr);
}
