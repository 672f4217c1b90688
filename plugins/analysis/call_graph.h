// A module's call graph. An indirect call may reach any function whose address is taken.
#pragma once

#include "plugins/support/ir.h"

struct call_node {
  Value function; // Null for the node that represents all indirect calls.
  GPtrArray *callees, *callers;
  // Scratch fields for a client's traversal, initially zero.
  enum { NODE_UNVISITED, NODE_ON_STACK, NODE_FINISHED } state;
  uint64_t value;
};

struct call_graph {
  GPtrArray *nodes;
  GHashTable *nodes_by_function;
  struct call_node *indirect;
};

struct call_graph *build_call_graph(LLVMModuleRef module);
void free_call_graph(struct call_graph *graph);

// Whether some chain of calls, not counting recursion, is far longer than in hand-written programs.
bool has_deep_call_chain(const struct call_graph *graph);

// The node that `call` calls, or null for an intrinsic, inline assembly or a declaration.
struct call_node *get_callee_node(const struct call_graph *graph, Value call);

// Adds `function` and what it reaches through direct calls to the set `functions`.
void add_transitive_callees(GHashTable *functions, Value function);
