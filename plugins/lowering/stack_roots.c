#include "plugins/lowering/stack_roots.h"

#include "plugins/lowering/jumps.h"

// An offset from another pointer needs no slot, because that pointer has one.
static bool needs_slot(const struct pass_context *pass, Value value) {
  return LLVMTypeOf(value) == pass->pointer_type && LLVMGetFirstUse(value) && !LLVMIsAAllocaInst(value) &&
         !LLVMIsAGetElementPtrInst(value) && !LLVMIsATerminatorInst(value) &&
         !(LLVMIsACallInst(value) && LLVMGetTailCallKind(value) == LLVMTailCallKindMustTail);
}

static void build_slot_store(struct pass_context *pass, Value value, Value slots, unsigned index) {
  LLVMSetVolatile(LLVMBuildStore(pass->builder, value, build_offset(pass, slots, index * sizeof(void *))),
                  true);
}

static void expose_pointers(struct pass_context *pass, Value function) {
  run_required_passes(function, "sroa");
  g_autoptr(GPtrArray) values = g_ptr_array_new();
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    if (needs_slot(pass, LLVMGetParam(function, i))) g_ptr_array_add(values, LLVMGetParam(function, i));
  FOR_EACH_ITEM (instruction, list_function_instructions(function))
    if (needs_slot(pass, instruction)) g_ptr_array_add(values, instruction);
  if (!values->len) return;
  drop_effect_attributes(function);
  position_in_entry(pass, function);
  Value slots = build_alloca(pass, LLVMArrayType2(pass->pointer_type, values->len + 1), sizeof(void *));
  // The array's address escapes, so the pass "stack" moves it to the software stack.
  build_slot_store(pass, slots, slots, values->len);
  for (unsigned i = 0; i < values->len; i++) {
    Value value = values->pdata[i],
          next = LLVMIsAInstruction(value) ? LLVMGetNextInstruction(value) : nullptr;
    while (next && LLVMIsAPHINode(next)) next = LLVMGetNextInstruction(next);
    if (next) position_before(pass, next);
    build_slot_store(pass, value, slots, i);
  }
}

void expose_stack_roots(struct pass_context *pass, Value callee) {
  struct call_graph *graph = build_call_graph(pass->module);
  FOR_EACH_ITEM (call, list_calls_to(callee))
    visit_transitive_callers(g_hash_table_lookup(graph->nodes_by_function, get_parent_function(call)));
  for (unsigned i = 0; i < graph->nodes->len; i++) {
    const struct call_node *node = graph->nodes->pdata[i];
    if (node->function && node->state == NODE_FINISHED) expose_pointers(pass, node->function);
  }
  free_call_graph(graph);
}
