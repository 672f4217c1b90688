// Replaces each call of get_stack_requirement with the bytes of software stack that the job's function needs,
// or with UNBOUNDED.
#include "plugins/analysis/call_graph.h"
#include "plugins/parallel/exit_stacks.h"

static const uint64_t UNBOUNDED = UINT64_MAX;

static uint64_t get_frame_size(Value function) {
  uint64_t size = 0;
  FOR_EACH_ITEM (call, list_function_instructions(function)) {
    Value callee = get_direct_callee(call);
    if (!callee || !g_str_equal(get_name(callee), RUNTIME_SYMBOL(stack_allocate))) continue;
    // Only a constant allocation in the entry block is bounded, because it runs once for each call.
    if (!LLVMIsAConstantInt(LLVMGetOperand(call, 0)) ||
        LLVMGetInstructionParent(call) != LLVMGetEntryBasicBlock(function))
      return UNBOUNDED;
    uint64_t alignment = LLVMConstIntGetZExtValue(LLVMGetOperand(call, 1));
    size += __builtin_align_up(LLVMConstIntGetZExtValue(LLVMGetOperand(call, 0)), 16) +
            (alignment > 16 ? 2 * alignment : 0);
  }
  return size;
}

// The callees of `node` that run on the job's own stack.
static GPtrArray *list_callees_on_stack(const struct call_graph *graph, const struct call_node *node) {
  if (!node->function) return g_ptr_array_ref(node->callees);
  GPtrArray *callees = g_ptr_array_new();
  FOR_EACH_ITEM (call, list_function_instructions(node->function)) {
    struct call_node *callee = get_callee_node(graph, call);
    if (callee && !has_call_attribute(call, EXIT_STACK_ATTRIBUTE)) g_ptr_array_add(callees, callee);
  }
  return callees;
}

static uint64_t compute_stack_requirement(const struct call_graph *graph, struct call_node *node) {
  if (node->state != NODE_UNVISITED) return node->state == NODE_ON_STACK ? UNBOUNDED : node->value;
  // The threads of a grid job run no signal handlers, and other threads have a stack for them.
  if (node->function && g_str_equal(get_name(node->function), RUNTIME_SYMBOL(deliver_signals))) return 0;
  node->state = NODE_ON_STACK;
  uint64_t callee_requirement = 0, frame_size = node->function ? get_frame_size(node->function) : 0;
  g_autoptr(GPtrArray) callees = list_callees_on_stack(graph, node);
  for (unsigned i = 0; i < callees->len; i++) {
    uint64_t requirement = compute_stack_requirement(graph, callees->pdata[i]);
    callee_requirement = MAX(callee_requirement, requirement);
  }
  node->state = NODE_FINISHED;
  return node->value = frame_size == UNBOUNDED || callee_requirement == UNBOUNDED
                           ? UNBOUNDED
                           : frame_size + callee_requirement;
}

void compute_stack_requirements(struct pass_context *pass) {
  g_autoptr(GPtrArray) queries =
      list_calls_to(LLVMGetNamedFunction(pass->module, RUNTIME_SYMBOL(get_stack_requirement)));
  if (!queries->len) return;
  struct call_graph *graph = build_call_graph(pass->module);
  FOR_EACH_ITEM (call, g_ptr_array_ref(queries)) {
    struct call_node *node = g_hash_table_lookup(graph->nodes_by_function, LLVMGetOperand(call, 0));
    replace_instruction(call,
                        get_int64_constant(pass, node ? compute_stack_requirement(graph, node) : UNBOUNDED));
  }
  free_call_graph(graph);
}
