// Reverse offload: turns a clone of the device's module into the host code. It deletes the functions that the host
// cannot run, replaces the address of each shared symbol with its device address, and defines the `struct host_code`.
#include "plugins/analysis/call_graph.h"
#include "plugins/offload/host_memory.h"
#include "plugins/offload/phase_names.h"
#include "plugins/offload/sequential_functions.h"
#include "wrapper/abi/host_code.h"

// Any function that neither LLVM nor the launcher defines belongs to the device.
static bool calls_device_function(Value function) {
  FOR_EACH_ITEM (call, list_function_instructions(function)) {
    Value callee = get_direct_callee(call);
    if (callee && LLVMIsDeclaration(callee) && !LLVMGetIntrinsicID(callee) &&
        LLVMGetLinkage(callee) != LLVMExternalWeakLinkage)
      return true;
  }
  return false;
}

// If one of the runtime's own functions needs the device and has its address taken, it is a job or a thread's start
// routine, which sequential code does not call.
static bool is_called_indirectly(Value function) {
  return !is_job_function(function) && !g_str_has_prefix(get_name(function), RUNTIME_PREFIX);
}

static void mark_device_only(struct call_node *node) {
  if (node->state == NODE_FINISHED) return;
  node->state = NODE_FINISHED;
  for (unsigned i = 0; i < node->callers->len; i++) {
    struct call_node *caller = node->callers->pdata[i];
    if (caller->function || is_called_indirectly(node->function)) mark_device_only(caller);
  }
}

static GHashTable *find_device_only_functions(LLVMModuleRef module) {
  struct call_graph *graph = build_call_graph(module);
  for (unsigned i = 0; i < graph->nodes->len; i++) {
    struct call_node *node = graph->nodes->pdata[i];
    if (node->function && calls_device_function(node->function)) mark_device_only(node);
  }
  GHashTable *functions = g_hash_table_new(nullptr, nullptr);
  for (unsigned i = 0; i < graph->nodes->len; i++) {
    const struct call_node *node = graph->nodes->pdata[i];
    if (node->function && node->state == NODE_FINISHED) g_hash_table_add(functions, node->function);
  }
  free_call_graph(graph);
  return functions;
}

static bool contains_address(Value constant) {
  if (LLVMIsAGlobalValue(constant)) return true;
  for (int i = 0; i < LLVMGetNumOperands(constant); i++)
    if (contains_address(LLVMGetOperand(constant, i))) return true;
  return false;
}

// Loads the device address of the symbol with `index`, once for each function.
static Value get_device_address(struct pass_context *pass, GHashTable *addresses, Value address_array,
                                unsigned index, Value function) {
  Value address = g_hash_table_lookup(addresses, function);
  if (address) return address;
  position_in_entry(pass, function);
  address = build_invariant_load(pass, build_offset(pass, address_array, index * sizeof(uint64_t)));
  g_hash_table_insert(addresses, function, address);
  return address;
}

static void add_direct_accesses(GPtrArray *accesses, Value pointer) {
  FOR_EACH_USE (use, pointer) {
    Value user = LLVMGetUser(use);
    if (LLVMIsAGetElementPtrInst(user))
      add_direct_accesses(accesses, user);
    else if (get_pointer_operand_index(user) >= 0 &&
             use == LLVMGetOperandUse(user, get_pointer_operand_index(user)))
      g_ptr_array_add(accesses, user);
  }
}

// If `has_host_copy`, an access whose pointer is visibly derived from `symbol` goes to the host's copy, and so needs
// no translation.
static void replace_with_device_address(struct pass_context *pass, Value symbol, unsigned index,
                                        Value address_array, bool has_host_copy) {
  g_autoptr(GHashTable) addresses = g_hash_table_new(nullptr, nullptr);
  g_autoptr(GPtrArray) direct_accesses = g_ptr_array_new();
  shim_expand_constant_users(symbol);
  if (has_host_copy) add_direct_accesses(direct_accesses, symbol);
  g_autoptr(GPtrArray) users = g_ptr_array_new();
  FOR_EACH_USE (use, symbol)
    if (LLVMIsAInstruction(LLVMGetUser(use))) g_ptr_array_add(users, LLVMGetUser(use));
  FOR_EACH_ITEM (user, g_ptr_array_ref(users))
    for (int i = 0; i < LLVMGetNumOperands(user); i++)
      if (LLVMGetOperand(user, i) == symbol && !is_callee_use(LLVMGetOperandUse(user, i)))
        LLVMSetOperand(user, i,
                       get_device_address(pass, addresses, address_array, index, get_parent_function(user)));

  FOR_EACH_ITEM (access, g_ptr_array_ref(direct_accesses)) {
    Value base = g_hash_table_lookup(addresses, get_parent_function(access));
    int operand_index = get_pointer_operand_index(access);
    position_before(pass, access);
    Value offset =
        LLVMBuildPtrDiff2(pass->builder, pass->int8_type, LLVMGetOperand(access, operand_index), base, "");
    LLVMSetOperand(access, operand_index,
                   LLVMBuildGEP2(pass->builder, pass->int8_type, symbol, &offset, 1, ""));
  }
}

static GPtrArray *list_shared_symbols(const struct pass_context *pass) {
  Value table = LLVMGetNamedGlobal(pass->module, SYMBOL_TABLE);
  GPtrArray *symbols = g_ptr_array_new();
  g_ptr_array_add(symbols, LLVMGetNamedGlobal(pass->module, HOST_THREAD_STATE));
  g_ptr_array_add(symbols, LLVMGetNamedGlobal(pass->module, HOST_BLOCK_STATE));
  for (unsigned i = STATE_SYMBOL_COUNT; i < get_element_count(LLVMGlobalGetValueType(table)); i++)
    g_ptr_array_add(symbols, LLVMGetAggregateElement(LLVMGetInitializer(table), i));
  return symbols;
}

// Returns the array of `struct shared_symbol`.
static Value replace_shared_symbols(struct pass_context *pass, const GPtrArray *symbols, Value address_array,
                                    GHashTable *device_only_functions) {
  g_autoptr(GPtrArray) descriptors = g_ptr_array_new();
  for (unsigned index = 0; index < symbols->len; index++) {
    Value symbol = symbols->pdata[index];
    bool is_state = index < STATE_SYMBOL_COUNT, is_function = LLVMIsAFunction(symbol);
    bool has_host_version = is_function && !LLVMIsDeclaration(symbol) && !is_job_function(symbol) &&
                            !g_hash_table_contains(device_only_functions, symbol);
    bool has_host_copy = is_state || (!is_function && LLVMIsGlobalConstant(symbol) &&
                                      !contains_address(LLVMGetInitializer(symbol)));
    replace_with_device_address(pass, symbol, index, address_array, has_host_copy);
    Value fields[] = {
        is_state || has_host_version ? symbol : LLVMConstNull(pass->pointer_type),
        get_int64_constant(
            pass, is_function ? 0 : LLVMABISizeOfType(pass->layout, LLVMGlobalGetValueType(symbol)))};
    g_ptr_array_add(descriptors,
                    LLVMConstStructInContext(pass->context, fields, G_N_ELEMENTS(fields), false));
  }
  return define_internal_global(
      pass, "shared_symbols",
      LLVMConstArray2(LLVMTypeOf(descriptors->pdata[0]), (Value *)descriptors->pdata, descriptors->len),
      true);
}

// A table of the phases' addresses would give them the signature of the pass "indirect-calls".
static void define_dispatcher(struct pass_context *pass, unsigned site_count,
                              GHashTable *device_only_functions) {
  Value dispatcher = define_function(pass, PHASE_DISPATCHER_SYMBOL,
                                     LLVMFunctionType(pass->int32_type, &pass->int32_type, 1, false));
  Block default_block = LLVMAppendBasicBlockInContext(pass->context, dispatcher, "");
  Value switch_instruction =
      LLVMBuildSwitch(pass->builder, LLVMGetParam(dispatcher, 0), default_block, site_count);
  position_at_end(pass, default_block);
  LLVMBuildRet(pass->builder, get_int32_constant(pass, 0));
  for (unsigned index = 0; index < site_count; index++) {
    g_autofree char *name = g_strdup_printf(PHASE_FUNCTION_PREFIX "%u", index);
    Value function = LLVMGetNamedFunction(pass->module, name);
    if (!function || g_hash_table_contains(device_only_functions, function)) continue;
    position_at_end(pass, LLVMAppendBasicBlockInContext(pass->context, dispatcher, ""));
    LLVMAddCase(switch_instruction, get_int32_constant(pass, (int)index), LLVMGetInsertBlock(pass->builder));
    LLVMBuildRet(pass->builder, build_direct_call(pass, function, nullptr));
  }
}

void define_host_code(struct pass_context *pass) {
  g_autoptr(GHashTable) device_only_functions = find_device_only_functions(pass->module);
  g_autoptr(GPtrArray) symbols = list_shared_symbols(pass);
  g_autoptr(GPtrArray) sites = read_metadata_rows(pass->module, PHASE_METADATA);
  define_dispatcher(pass, sites->len, device_only_functions);
  Value address_array = define_internal_global(
      pass, "device_addresses", LLVMConstNull(LLVMArrayType2(pass->int64_type, symbols->len)), false);
  Value fields[] = {get_int64_constant(pass, sites->len),
                    replace_shared_symbols(pass, symbols, address_array, device_only_functions),
                    address_array, get_int64_constant(pass, symbols->len)};
  define_global(pass, HOST_CODE_SYMBOL,
                LLVMConstStructInContext(pass->context, fields, G_N_ELEMENTS(fields), false), true);

  // Nothing that remains refers to these, so dead code elimination deletes them.
  LLVMSetLinkage(LLVMGetNamedGlobal(pass->module, SYMBOL_TABLE), LLVMInternalLinkage);
  FOR_EACH_FUNCTION (function, pass->module)
    if (g_hash_table_contains(device_only_functions, function)) LLVMSetLinkage(function, LLVMInternalLinkage);
}
