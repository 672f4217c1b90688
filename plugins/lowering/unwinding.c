// Lowers the landing pads that -fexceptions generates for cleanup attributes and pthread_cleanup_push. In C
// only the forced unwind of pthread_exit reaches them. It propagates like a longjmp (see jumps.c). Each
// invoke that it may leave becomes a call of a function that catches it, and every other invoke becomes an
// ordinary call.
#include "plugins/lowering/jumps.h"

struct invoke_site {
  Block block, landing_pad;
};

// Whether the program declares pthread_cancel, pthread_exit or thrd_exit. With `should_redirect`, the last two are renamed to the
// runtime functions that unwind.
static bool find_thread_exits(const struct pass_context *pass, bool should_redirect) {
  static const char *const names[][2] = {{"pthread_exit", RUNTIME_SYMBOL(unwind_thread)},
                                         {"thrd_exit", RUNTIME_SYMBOL(unwind_c11_thread)}};
  bool is_found = LLVMGetNamedFunction(pass->module, "pthread_cancel");
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    Value function = LLVMGetNamedFunction(pass->module, names[i][0]);
    if (!function || !LLVMIsDeclaration(function)) continue;
    is_found = true;
    if (!should_redirect) continue;
    remove_attribute(function, LLVMAttributeFunctionIndex, "nounwind");
    set_name(function, names[i][1]);
  }
  return is_found;
}

// Turns each invoke into a call and a branch, and adds it to `sites`.
static void lower_invokes(Value function, GArray *sites) {
  bool has_phi = false;
  FOR_EACH_BLOCK (block, function) {
    Value invoke = LLVMIsAInvokeInst(LLVMGetBasicBlockTerminator(block));
    has_phi |= invoke && LLVMIsAPHINode(LLVMGetFirstInstruction(LLVMGetUnwindDest(invoke)));
  }
  // lower-invoke removes a landing pad's predecessors until add_catch restores them, so it must have no phis.
  if (has_phi) run_required_passes(function, "reg2mem");
  FOR_EACH_BLOCK (block, function) {
    Value invoke = LLVMIsAInvokeInst(LLVMGetBasicBlockTerminator(block));
    if (invoke) g_array_append_val(sites, ((struct invoke_site){block, LLVMGetUnwindDest(invoke)}));
  }
  run_required_passes(function, "lower-invoke");
}

// A library function may call back into the program, unless its declaration is nounwind.
static bool may_unwind_in_library(Value call) {
  Value callee = get_direct_callee(call);
  return callee && LLVMIsDeclaration(callee) && !LLVMGetIntrinsicID(callee) &&
         !find_attribute(callee, LLVMAttributeFunctionIndex, "nounwind") &&
         !find_attribute(callee, LLVMAttributeFunctionIndex, "returns_twice");
}

static bool may_unwind(const struct call_graph *graph, Value call) {
  const struct call_node *callee = get_callee_node(graph, call);
  return is_indirect_call(call) || may_unwind_in_library(call) || (callee && callee->state == NODE_FINISHED);
}

// The optimizer must keep memory up to date at each call that may unwind, even in code built without -fexceptions.
static void remove_nounwind_attributes(const struct pass_context *pass, const struct call_graph *graph) {
  FOR_EACH_ITEM (call, list_module_calls(pass->module))
    if (may_unwind(graph, call))
      visit_transitive_callers(g_hash_table_lookup(graph->nodes_by_function, get_parent_function(call)));
  FOR_EACH_ITEM (call, list_module_calls(pass->module)) {
    if (!may_unwind(graph, call)) continue;
    remove_attribute(call, LLVMAttributeFunctionIndex, "nounwind");
    remove_attribute(get_parent_function(call), LLVMAttributeFunctionIndex, "nounwind");
  }
}

// Adds a call of jump_catch after `call`, and a branch on its result to the landing pad. Returns `call`,
// which shares a block only with jump_catch.
static Value add_catch(struct pass_context *pass, const struct invoke_site *site, Value call) {
  Value branch = LLVMGetNextInstruction(call);
  remove_attribute(call, LLVMAttributeFunctionIndex, "noreturn");
  shim_split_block(call);
  position_before(pass, branch);
  Value is_caught = CALL_RUNTIME(pass, jump_catch);
  Block normal_block = shim_split_block(branch), catch_block = LLVMGetInstructionParent(call);
  Value jump = LLVMGetBasicBlockTerminator(catch_block);
  position_before(pass, jump);
  Value conditional_branch = LLVMBuildCondBr(pass->builder, is_caught, site->landing_pad, normal_block);
  LLVMInstructionEraseFromParent(jump);
  shim_split_block(conditional_branch);
  return call;
}

// Moves the blocks from `first` up to `after` to a function about which the optimizer infers nothing. Returns its call.
static Value outline_blocks(Block first, Block after) {
  Value call = shim_outline_blocks(first, after), function = get_direct_callee(call);
  static const char *const conflicting_attributes[] = {"alwaysinline", "minsize", "optsize", "optdebug"};
  for (size_t i = 0; i < G_N_ELEMENTS(conflicting_attributes); i++)
    remove_attribute(function, LLVMAttributeFunctionIndex, conflicting_attributes[i]);
  add_attribute(function, LLVMAttributeFunctionIndex, "noinline");
  add_attribute(function, LLVMAttributeFunctionIndex, "optnone");
  add_string_attribute(function, OUTLINED_ATTRIBUTE);
  return call;
}

// The inner function hides that the callee may be noreturn, which would make jump_catch unreachable even
// under optnone. The outer function keeps jump_catch adjacent to the call.
static void outline_catch(Value call) {
  Value catch_call = LLVMGetNextInstruction(call);
  Block call_block = LLVMGetInstructionParent(call);
  Block catch_block = shim_split_block(catch_call);
  Value inner_call = outline_blocks(call_block, catch_block);
  Value outer_call = outline_blocks(LLVMGetInstructionParent(inner_call),
                                    LLVMGetSuccessor(LLVMGetBasicBlockTerminator(catch_block), 0));
  add_string_attribute(get_direct_callee(outer_call), CATCH_ATTRIBUTE);
}

static void remove_exception_instructions(struct pass_context *pass, Value function) {
  FOR_EACH_ITEM (instruction, list_function_instructions(function)) {
    if (LLVMIsALandingPadInst(instruction))
      replace_instruction(instruction, LLVMConstNull(LLVMTypeOf(instruction)));
    else if (LLVMIsAResumeInst(instruction)) {
      position_before(pass, instruction);
      CALL_RUNTIME(pass, unwind_resume);
      LLVMBuildUnreachable(pass->builder);
      LLVMInstructionEraseFromParent(instruction);
    }
  }
  LLVMSetPersonalityFn(function, nullptr);
}

void lower_unwinding(struct pass_context *pass) {
  // Without -fexceptions, the handler of a pthread_cleanup_push ends with this call. glibc declares it
  // noreturn, so the runtime cannot define it under that name.
  Value unwind_next = LLVMGetNamedFunction(pass->module, "__pthread_unwind_next");
  if (unwind_next) {
    LLVMSetLinkage(unwind_next, LLVMExternalLinkage);
    set_name(unwind_next, RUNTIME_SYMBOL(unwind_next));
  }
  g_autoptr(GArray) sites = g_array_new(false, false, sizeof(struct invoke_site));
  g_autoptr(GPtrArray) functions = g_ptr_array_new(), caught_calls = g_ptr_array_new();
  FOR_EACH_FUNCTION (function, pass->module)
    if (LLVMHasPersonalityFn(function)) {
      g_ptr_array_add(functions, function);
      lower_invokes(function, sites);
    }
  if (find_thread_exits(pass, sites->len || unwind_next) && sites->len) {
    struct call_graph *graph = build_call_graph(pass->module);
    remove_nounwind_attributes(pass, graph);
    for (unsigned i = 0; i < sites->len; i++) {
      const struct invoke_site *site = &g_array_index(sites, struct invoke_site, i);
      Value call = LLVMGetPreviousInstruction(LLVMGetBasicBlockTerminator(site->block));
      if (may_unwind(graph, call)) g_ptr_array_add(caught_calls, add_catch(pass, site, call));
    }
    free_call_graph(graph);
  }
  FOR_EACH_ITEM (function, g_ptr_array_ref(functions)) remove_exception_instructions(pass, function);
  FOR_EACH_ITEM (call, g_ptr_array_ref(caught_calls)) outline_catch(call);
  FOR_EACH_ITEM (function, g_ptr_array_ref(functions)) run_required_passes(function, "unreachableblockelim");
}
