#include "plugins/analysis/call_graph.h"

static struct call_node *add_node(struct call_graph *graph, Value function) {
  struct call_node *node = g_new(struct call_node, 1);
  *node = (struct call_node){function, g_ptr_array_new(), g_ptr_array_new()};
  g_ptr_array_add(graph->nodes, node);
  g_hash_table_insert(graph->nodes_by_function, function, node);
  return node;
}

static void free_node(void *pointer) {
  struct call_node *node = pointer;
  g_ptr_array_unref(node->callees);
  g_ptr_array_unref(node->callers);
  g_free(node);
}

static void add_edge(struct call_node *caller, struct call_node *callee) {
  g_ptr_array_add(caller->callees, callee);
  g_ptr_array_add(callee->callers, caller);
}

// Whether the indirect call in `function` starts on an empty hardware stack, and so extends no call chain.
// The linker builds a graph after it has added a prefix to each internal name, so only suffixes are compared.
static bool resets_hardware_stack(Value function) {
  return g_str_has_suffix(get_name(function), RUNTIME_SYMBOL(stack_spill_and_call)) ||
         g_str_has_suffix(get_name(function), "stack_reset_and_call");
}

struct call_node *get_callee_node(const struct call_graph *graph, Value call) {
  if (is_indirect_call(call))
    return resets_hardware_stack(get_parent_function(call)) ? nullptr : graph->indirect;
  Value callee = get_direct_callee(call);
  return callee ? g_hash_table_lookup(graph->nodes_by_function, callee) : nullptr;
}

struct call_graph *build_call_graph(LLVMModuleRef module) {
  struct call_graph *graph = g_new(struct call_graph, 1);
  *graph = (struct call_graph){g_ptr_array_new_with_free_func(free_node), g_hash_table_new(nullptr, nullptr)};
  graph->indirect = add_node(graph, nullptr);
  FOR_EACH_ITEM (function, list_definitions(module)) {
    struct call_node *node = add_node(graph, function);
    if (is_address_taken(function)) add_edge(graph->indirect, node);
  }
  FOR_EACH_ITEM (call, list_module_calls(module)) {
    struct call_node *callee = get_callee_node(graph, call);
    if (callee) add_edge(g_hash_table_lookup(graph->nodes_by_function, get_parent_function(call)), callee);
  }
  return graph;
}

// The number of nodes on the longest path from `node`. An edge that closes a cycle adds nothing.
static unsigned compute_call_depth(GHashTable *depths, struct call_node *node) {
  void *cached_depth;
  if (g_hash_table_lookup_extended(depths, node, nullptr, &cached_depth))
    return GPOINTER_TO_UINT(cached_depth);
  g_hash_table_insert(depths, node, nullptr);
  unsigned depth = 0;
  for (unsigned i = 0; i < node->callees->len; i++) {
    unsigned callee_depth = compute_call_depth(depths, node->callees->pdata[i]);
    depth = MAX(depth, callee_depth);
  }
  g_hash_table_insert(depths, node, GUINT_TO_POINTER(depth + 1));
  return depth + 1;
}

bool has_deep_call_chain(const struct call_graph *graph) {
  enum { MAX_ORDINARY_DEPTH = 100 };
  g_autoptr(GHashTable) depths = g_hash_table_new(nullptr, nullptr);
  for (unsigned i = 0; i < graph->nodes->len; i++)
    if (compute_call_depth(depths, graph->nodes->pdata[i]) > MAX_ORDINARY_DEPTH) return true;
  return false;
}

void free_call_graph(struct call_graph *graph) {
  g_ptr_array_unref(graph->nodes);
  g_hash_table_unref(graph->nodes_by_function);
  g_free(graph);
}

void add_transitive_callees(GHashTable *functions, Value function) {
  if (!g_hash_table_add(functions, function)) return;
  FOR_EACH_ITEM (call, list_function_instructions(function))
    if (get_direct_callee(call)) add_transitive_callees(functions, get_direct_callee(call));
}
