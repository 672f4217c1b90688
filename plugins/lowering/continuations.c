// Makes the functions resumable that can be active between call_resumable and suspend_continuation. Other functions do
// not change. See wrapper/runtime/core/continuations.h.
#include "plugins/analysis/call_graph.h"
#include "plugins/lowering/jumps.h"
#include "plugins/lowering/resumption.h"
#include "plugins/support/pass_attributes.h"

// On a function that called call_resumable. A suspension ends there.
#define DELIMITER_ATTRIBUTE "omp-gpu-delimiter"

// The optimizer has treated these calls as opaque. The passes that follow need them in the call graph.
void expose_resumable_calls(struct pass_context *pass) {
  FOR_EACH_ITEM (call, list_library_calls(pass, RUNTIME_SYMBOL(call_resumable))) {
    add_string_attribute(get_parent_function(call), DELIMITER_ATTRIBUTE);
    position_before(pass, call);
    LLVMBuildCall2(pass->builder, LLVMFunctionType(pass->void_type, &pass->pointer_type, 1, false),
                   LLVMGetOperand(call, 0), &(Value){LLVMGetOperand(call, 1)}, 1, "");
    LLVMInstructionEraseFromParent(call);
  }
}

static bool is_named(Value function, const char *name) {
  return function && g_str_equal(get_name(function), name);
}

// While these run the program's code, the host is inside a call, which cannot be saved.
static bool is_barrier(Value function) {
  static const char *const names[] = {RUNTIME_SYMBOL(deliver_signals), RUNTIME_PREFIX "exchange_with_signals",
                                      RUNTIME_PREFIX "serve_callbacks", nullptr};
  return function && g_strv_contains(names, get_name(function));
}

static bool is_spill(Value call) {
  return is_named(get_direct_callee(call), RUNTIME_SYMBOL(stack_spill_and_call));
}

// Like get_callee_node, but a spill of the hardware stack counts as a call of its first argument.
static struct call_node *get_resumed_callee(const struct call_graph *graph, Value call) {
  return is_spill(call) ? g_hash_table_lookup(graph->nodes_by_function, LLVMGetOperand(call, 0))
                        : get_callee_node(graph, call);
}

static bool is_only_called_by_spills(Value function) {
  FOR_EACH_USE (use, function)
    if (!is_callee_use(use) && !is_spill(LLVMGetUser(use))) return false;
  return true;
}

// The bits of a node's `value`.
enum { MAY_SUSPEND = 1, MAY_BE_RESUMED = 2 };

static void mark_callers(struct call_node *node) {
  if (node->value & MAY_SUSPEND || is_barrier(node->function) ||
      (node->function && has_string_attribute(node->function, DELIMITER_ATTRIBUTE)))
    return;
  node->value |= MAY_SUSPEND;
  for (unsigned i = 0; i < node->callers->len; i++) {
    struct call_node *caller = node->callers->pdata[i];
    if (caller->function || !is_only_called_by_spills(node->function)) mark_callers(caller);
  }
}

static void mark_callees(struct call_node *node) {
  if (node->value != MAY_SUSPEND) return;
  node->value |= MAY_BE_RESUMED;
  for (unsigned i = 0; i < node->callees->len; i++) mark_callees(node->callees->pdata[i]);
}

// The nodes of the resumable functions have MAY_BE_RESUMED.
static struct call_graph *find_resumable_functions(const struct pass_context *pass, Value suspend) {
  struct call_graph *graph = build_call_graph(pass->module);
  FOR_EACH_ITEM (call, list_module_calls(pass->module)) {
    struct call_node *callee = is_spill(call) ? get_resumed_callee(graph, call) : nullptr;
    if (!callee) continue;
    struct call_node *caller = g_hash_table_lookup(graph->nodes_by_function, get_parent_function(call));
    g_ptr_array_add(caller->callees, callee);
    g_ptr_array_add(callee->callers, caller);
  }
  FOR_EACH_ITEM (call, list_calls_to(suspend))
    mark_callers(g_hash_table_lookup(graph->nodes_by_function, get_parent_function(call)));
  for (unsigned i = 0; i < graph->nodes->len; i++) {
    const struct call_node *node = graph->nodes->pdata[i];
    if (!node->function || !has_string_attribute(node->function, DELIMITER_ATTRIBUTE)) continue;
    for (unsigned j = 0; j < node->callees->len; j++) mark_callees(node->callees->pdata[j]);
  }
  return graph;
}

// Runs before the pass "stack", which then moves the remaining locals to the software stack.
void mark_resumable_functions(struct pass_context *pass) {
  Value suspend = LLVMGetNamedFunction(pass->module, RUNTIME_SYMBOL(suspend_continuation));
  if (!suspend) return;
  struct call_graph *graph = find_resumable_functions(pass, suspend);
  for (unsigned i = 0; i < graph->nodes->len; i++) {
    const struct call_node *node = graph->nodes->pdata[i];
    if (!node->function || !(node->value & MAY_BE_RESUMED)) continue;
    run_required_passes(node->function, "unreachableblockelim,mem2reg");
    add_string_attribute(node->function, RESUMABLE_ATTRIBUTE);
  }
  free_call_graph(graph);
}

static void add_barrier_check(struct pass_context *pass, Value call) {
  Value next = LLVMGetNextInstruction(call);
  position_before(pass, next);
  build_unlikely_branch(pass, next, CALL_RUNTIME(pass, continuation_is_suspending));
  CALL_RUNTIME(pass, continuation_report_barrier);
  LLVMBuildUnreachable(pass->builder);
}

static void drop_return_assumptions(Value function_or_call) {
  shim_drop_return_attributes(function_or_call);
  remove_attribute(function_or_call, LLVMAttributeFunctionIndex, "noreturn");
}

static GPtrArray *list_suspending_calls(const struct call_graph *graph, Value function, Value suspend) {
  GPtrArray *calls = g_ptr_array_new();
  FOR_EACH_ITEM (call, list_function_instructions(function)) {
    const struct call_node *callee = get_resumed_callee(graph, call);
    if (get_direct_callee(call) != suspend && !(callee && callee->value & MAY_SUSPEND)) continue;
    drop_return_assumptions(call);
    g_ptr_array_add(calls, call);
  }
  return calls;
}

void lower_continuations(struct pass_context *pass) {
  Value suspend = LLVMGetNamedFunction(pass->module, RUNTIME_SYMBOL(suspend_continuation));
  if (!suspend) return;
  struct call_graph *graph = find_resumable_functions(pass, suspend);
  FOR_EACH_ITEM (function, list_definitions(pass->module)) {
    g_autoptr(GPtrArray) calls = list_suspending_calls(graph, function, suspend);
    if (is_barrier(function)) {
      FOR_EACH_ITEM (call, g_ptr_array_ref(calls)) add_barrier_check(pass, call);
    } else if (calls->len && has_string_attribute(function, RESUMABLE_ATTRIBUTE)) {
      drop_return_assumptions(function);
      make_resumable(function, (Value *)calls->pdata, calls->len,
                     LLVMGetNamedFunction(pass->module, RUNTIME_SYMBOL(stack_spill_and_call)));
    }
  }
  free_call_graph(graph);
  DEFINE_RUNTIME(pass, suspend_continuation);
  CALL_RUNTIME(pass, continuation_toggle);
  LLVMBuildRetVoid(pass->builder);
}
