// Bounds the hardware stack of recursion. On every cycle of the call graph, one function checks the hardware
// stack on entry. If that is exhausted, the runtime spills its frames to the software stack and calls the
// function again. See wrapper/runtime/core/stack.c.
#include "plugins/analysis/call_graph.h"
#include "plugins/support/arguments.h"
#include "plugins/support/pass_attributes.h"

// The hardware stack must hold the longest call chain between two checks. In a program that needs checks
// anyway, additional ones limit that chain to MAX_UNCHECKED_DEPTH calls.
enum { MAX_UNCHECKED_DEPTH = 16, MAX_UNROLLED_FUNCTION_SIZE = 48, UNROLL_FACTOR = 14 };
enum { MAX_INLINED_DEPTH = 3, MAX_INLINED_SIZE = 400 };

static void require_stack_check(struct call_node *node) {
  add_string_attribute(node->function, STACK_CHECK_ATTRIBUTE);
}
static bool has_stack_check(const struct call_node *node) {
  return node->function && has_string_attribute(node->function, STACK_CHECK_ATTRIBUTE);
}

// Requires a stack check on each cycle that a depth-first search from `node` finds. Returns whether it found
// one.
static bool break_cycles(struct call_node *node) {
  bool has_cycle = false;
  node->state = NODE_ON_STACK;
  for (unsigned i = 0; i < node->callees->len; i++) {
    struct call_node *callee = node->callees->pdata[i];
    if (callee->state == NODE_UNVISITED) has_cycle |= break_cycles(callee);
    if (callee->state != NODE_ON_STACK) continue;
    has_cycle = true;
    // The runtime's own functions may run on threads that have no software stack.
    bool is_runtime_function = !node->function || g_str_has_prefix(get_name(node->function), RUNTIME_PREFIX);
    if (!has_stack_check(callee))
      require_stack_check(is_runtime_function && callee->function ? callee : node);
  }
  node->state = NODE_FINISHED;
  return has_cycle;
}

// Returns the length of the longest call chain from `node` to a check, after adding checks to limit that.
static uint64_t limit_unchecked_depth(struct call_node *node) {
  if (node->value) return node->value;
  uint64_t max_depth = 0;
  for (unsigned i = 0; i < node->callees->len; i++) {
    struct call_node *callee = node->callees->pdata[i];
    uint64_t depth = has_stack_check(callee) ? 1 : limit_unchecked_depth(callee);
    max_depth = MAX(max_depth, depth);
  }
  if (max_depth >= MAX_UNCHECKED_DEPTH && node->function && node->callers->len &&
      !g_str_has_prefix(get_name(node->function), RUNTIME_PREFIX)) {
    require_stack_check(node);
    max_depth = 0;
  }
  return node->value = max_depth + 1;
}

// A structure with a field for each parameter of `function`, and a last field for its result.
static Type get_record_type(const struct pass_context *pass, Value function) {
  Type type = LLVMGlobalGetValueType(function), result_type = LLVMGetReturnType(type);
  unsigned parameter_count = LLVMCountParamTypes(type);
  g_autofree Type *fields = g_new(Type, parameter_count + 1);
  LLVMGetParamTypes(type, fields);
  fields[parameter_count] = result_type == pass->void_type ? pass->int8_type : result_type;
  return LLVMStructTypeInContext(pass->context, fields, parameter_count + 1, false);
}

// Defines the function that runs after the spill, and calls `function` with the arguments in a record.
static Value add_resume_function(struct pass_context *pass, Value function, Type record_type) {
  Value resume = add_helper_function(pass, function, "resume",
                                     LLVMFunctionType(pass->void_type, &pass->pointer_type, 1, false));
  unsigned parameter_count = LLVMCountParams(function);
  g_autofree Value *arguments = g_new(Value, parameter_count);
  for (unsigned i = 0; i < parameter_count; i++)
    arguments[i] =
        LLVMBuildLoad2(pass->builder, get_element_type(record_type, i),
                       LLVMBuildStructGEP2(pass->builder, record_type, LLVMGetParam(resume, 0), i, ""), "");
  Value result = build_direct_call(pass, function, arguments);
  if (LLVMTypeOf(result) != pass->void_type)
    LLVMBuildStore(
        pass->builder, result,
        LLVMBuildStructGEP2(pass->builder, record_type, LLVMGetParam(resume, 0), parameter_count, ""));
  build_return_value(pass, nullptr);
  return resume;
}

// Defines the function that fills the record and spills. It is separate, so that the record does not enlarge
// the frame of `function`.
static Value add_spill_function(struct pass_context *pass, Value function) {
  Type record_type = get_record_type(pass, function), type = LLVMGlobalGetValueType(function);
  Value resume = add_resume_function(pass, function, record_type),
        spill_function = add_helper_function(pass, function, "spill", type);
  add_attribute(spill_function, LLVMAttributeFunctionIndex, "noinline");
  Value record = LLVMBuildAlloca(pass->builder, record_type, "");
  unsigned parameter_count = LLVMCountParams(function);
  for (unsigned i = 0; i < parameter_count; i++)
    LLVMBuildStore(pass->builder, LLVMGetParam(spill_function, i),
                   LLVMBuildStructGEP2(pass->builder, record_type, record, i, ""));
  CALL_RUNTIME(pass, stack_spill_and_call, resume, record);
  Type result_type = LLVMGetReturnType(type);
  build_return_value(
      pass,
      result_type == pass->void_type
          ? nullptr
          : LLVMBuildLoad2(pass->builder, result_type,
                           LLVMBuildStructGEP2(pass->builder, record_type, record, parameter_count, ""), ""));
  return spill_function;
}

static void add_stack_check(struct pass_context *pass, Value function) {
  Value spill_function = add_spill_function(pass, function);
  remove_attribute(function, LLVMAttributeFunctionIndex, "alwaysinline");
  add_attribute(function, LLVMAttributeFunctionIndex, "noinline");
  position_in_entry(pass, function);
  Value is_exhausted = CALL_RUNTIME(pass, stack_is_exhausted);
  build_unlikely_branch(pass, LLVMGetNextInstruction(is_exhausted), is_exhausted);
  g_autofree Value *arguments = g_new(Value, LLVMCountParams(function));
  LLVMGetParams(function, arguments);
  build_return_value(pass, build_direct_call(pass, spill_function, arguments));
}

static void redirect_calls(Value caller, Value old_callee, Value new_callee) {
  FOR_EACH_ITEM (call, list_calls_to(old_callee))
    if (get_parent_function(call) == caller) LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, new_callee);
}

// A call costs a GPU thread about as much as 50 instructions, and LLVM never inlines a function into itself. Returns
// false if that is not allowed, or would enlarge the function's frame on the software stack.
static bool inline_recursion(Value function) {
  if (find_attribute(function, LLVMAttributeFunctionIndex, "noinline")) return false;
  FOR_EACH_ITEM (instruction, list_function_instructions(function))
    if (LLVMIsAAllocaInst(instruction)) return false;
  Value original = shim_clone_function(function);
  unsigned original_size = count_instructions(original);
  for (int level = 0; level < MAX_INLINED_DEPTH; level++) {
    redirect_calls(function, function, original);
    g_autoptr(GPtrArray) calls = list_calls_to(original);
    if (count_instructions(function) + calls->len * original_size > MAX_INLINED_SIZE) break;
    FOR_EACH_ITEM (call, g_ptr_array_ref(calls)) shim_inline_call(call);
  }
  LLVMReplaceAllUsesWith(original, function);
  LLVMDeleteFunction(original);
  optimize_function(function, "instcombine<no-verify-fixpoint>,simplifycfg");
  return true;
}

// The check takes a third of a small function's time. Such a function is therefore inlined into itself, or else
// recurses through a cycle of UNROLL_FACTOR clones, of which only one has the check.
static void unroll_recursion(Value function) {
  bool calls_itself = false;
  FOR_EACH_ITEM (call, list_calls_to(function)) calls_itself |= get_parent_function(call) == function;
  if (!calls_itself || count_instructions(function) > MAX_UNROLLED_FUNCTION_SIZE ||
      find_attribute(function, LLVMAttributeFunctionIndex, "optnone") || inline_recursion(function))
    return;
  Value next = function;
  for (int i = 1; i < UNROLL_FACTOR; i++) {
    Value clone = shim_clone_function(function);
    redirect_calls(clone, function, next);
    next = clone;
  }
  redirect_calls(function, function, next);
}

void bound_recursion(struct pass_context *pass) {
  FOR_EACH_ITEM (function, list_definitions(pass->module)) unroll_recursion(function);
  struct call_graph *graph = build_call_graph(pass->module);
  // A deep chain of calls would otherwise need hardware stack for all of its frames.
  bool needs_checks = has_deep_call_chain(graph);
  // Any host call may run a signal handler that makes another host call. The check for those cycles is in the
  // delivery function, which no grid job reaches.
  Value delivery_function = LLVMGetNamedFunction(pass->module, RUNTIME_SYMBOL(deliver_signals));
  struct call_node *delivery =
      delivery_function ? g_hash_table_lookup(graph->nodes_by_function, delivery_function) : nullptr;
  if (delivery) {
    require_stack_check(delivery);
    delivery->state = NODE_FINISHED;
    needs_checks = true;
  }
  for (unsigned i = 0; i < graph->nodes->len; i++)
    if (((struct call_node *)graph->nodes->pdata[i])->state == NODE_UNVISITED)
      needs_checks |= break_cycles(graph->nodes->pdata[i]);
  for (unsigned i = 0; needs_checks && i < graph->nodes->len; i++)
    limit_unchecked_depth(graph->nodes->pdata[i]);
  for (unsigned i = 0; i < graph->nodes->len; i++) {
    const struct call_node *node = graph->nodes->pdata[i];
    if (has_stack_check(node)) add_stack_check(pass, node->function);
  }
  free_call_graph(graph);
}
