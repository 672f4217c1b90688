// Lets signal handlers run in code that makes no host calls. In a program that may install a handler, each
// loop and each recursion calls count_work, which polls for signals when the accumulated work exceeds a
// threshold.
#include "plugins/analysis/call_graph.h"
#include "plugins/analysis/library_functions.h"
#include "plugins/support/pass_attributes.h"

#include <llvm-c/DebugInfo.h>

enum {
  // An innermost loop counts in a register, and calls count_work once for this many iterations.
  ITERATIONS_PER_WORK_COUNT = 256,
  // The work that any other loop counts for each iteration, and a recursive function for each call.
  OUTER_ITERATION_WORK = 16,
};

// Whether `value` cannot contain a handler's address. SIG_DFL and SIG_IGN are small integers.
static bool is_handler_free(Value value) {
  if (LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == LLVMIntToPtr)
    value = LLVMGetOperand(value, 0);
  if (LLVMIsAConstantInt(value) || LLVMIsAConstantDataSequential(value)) return true;
  if (!LLVMIsAConstant(value) || LLVMIsAGlobalValue(value) || LLVMIsAConstantExpr(value))
    return get_integer_width(LLVMTypeOf(value)) == 32;
  for (int index = 0; index < LLVMGetNumOperands(value); index++)
    if (!is_handler_free(LLVMGetOperand(value, index))) return false;
  return true;
}

static bool is_handler_free_constant(Value pointer) {
  Value object = shim_get_underlying_object(pointer);
  return LLVMIsAConstantPointerNull(object) ||
         (LLVMIsAGlobalVariable(object) && LLVMIsGlobalConstant(object) && LLVMGetInitializer(object) &&
          is_handler_free(LLVMGetInitializer(object)));
}

// Whether no use of `pointer`, which points into a local struct sigaction, can store a function's address in
// it. An old action that sigaction stores there was installed by another call, which is checked separately.
static bool stores_no_handler(Value pointer) {
  FOR_EACH_USE (use, pointer) {
    Value user = LLVMGetUser(use);
    bool is_safe =
        LLVMIsAGetElementPtrInst(user) ? stores_no_handler(user)
        : LLVMIsAStoreInst(user)       ? is_handler_free(LLVMGetOperand(user, 0))
        : LLVMIsAMemCpyInst(user)
            ? LLVMGetOperand(user, 0) != pointer || is_handler_free_constant(LLVMGetOperand(user, 1))
            : LLVMIsALoadInst(user) || LLVMIsAMemSetInst(user) || calls_intrinsic(user, "lifetime") ||
                  (calls_function_with_prefix(user, "sig") && LLVMIsDeclaration(get_direct_callee(user)));
    if (!is_safe) return false;
  }
  return true;
}

static bool may_install_handler(const struct pass_context *pass) {
  FOR_EACH_FUNCTION (installer, pass->module) {
    if (!has_library_effect(installer, EFFECT_INSTALLS_HANDLER)) continue;
    bool takes_sigaction = has_library_effect(installer, EFFECT_TAKES_SIGACTION);
    if (is_address_taken(installer)) return true;
    FOR_EACH_ITEM (call, list_calls_to(installer)) {
      if (LLVMGetNumArgOperands(call) < 2) continue;
      Value action = LLVMGetOperand(call, 1), object = shim_get_underlying_object(action);
      bool is_safe = !takes_sigaction            ? is_handler_free(action)
                     : LLVMIsAAllocaInst(object) ? stores_no_handler(object)
                                                 : is_handler_free_constant(action);
      if (!is_safe) return true;
    }
  }
  return false;
}

// Adds `function` and its transitive callees. They get no polls, because the threads of a grid job run no
// handlers.
static void add_grid_functions(GHashTable *functions, Value function) {
  if (!function || LLVMIsDeclaration(function) || !g_hash_table_add(functions, function)) return;
  FOR_EACH_ITEM (call, list_function_instructions(function))
    add_grid_functions(functions, get_direct_callee(call));
}

// Adds to `functions` one function of every cycle of the call graph.
static void find_recursive_functions(struct call_node *node, GHashTable *functions) {
  node->state = NODE_ON_STACK;
  for (unsigned index = 0; index < node->callees->len; index++) {
    struct call_node *callee = node->callees->pdata[index];
    if (callee->state == NODE_UNVISITED) find_recursive_functions(callee, functions);
    if (callee->state == NODE_ON_STACK)
      g_hash_table_add(functions, callee->function ? callee->function : node->function);
  }
  node->state = NODE_FINISHED;
}

struct cycle_search {
  GHashTable *states; // The depth-first search state of each visited block.
  GHashTable *headers, *counted_headers;
};

// Adds to search->headers one block of every cycle, including those that are not natural loops.
static void find_cycle_headers(struct cycle_search *search, Block block) {
  g_hash_table_insert(search->states, block, GINT_TO_POINTER(NODE_ON_STACK));
  Value terminator = LLVMGetBasicBlockTerminator(block);
  for (unsigned index = 0; index < LLVMGetNumSuccessors(terminator); index++) {
    Block successor = LLVMGetSuccessor(terminator, index);
    int state = GPOINTER_TO_INT(g_hash_table_lookup(search->states, successor));
    if (state == NODE_UNVISITED) find_cycle_headers(search, successor);
    if (state == NODE_ON_STACK) g_hash_table_add(search->headers, successor);
  }
  g_hash_table_insert(search->states, block, GINT_TO_POINTER(NODE_FINISHED));
}

// A loop may count in a register if one iteration takes a bounded time: it has no inner cycle, and calls only
// library functions.
static void find_counted_loop(void *context, const struct loop_view *loop) {
  struct cycle_search *search = context;
  for (unsigned index = 0; index < loop->block_count; index++) {
    if (index && g_hash_table_contains(search->headers, loop->blocks[index])) return;
    FOR_EACH_IN_BLOCK (instruction, loop->blocks[index])
      if (is_indirect_call(instruction) ||
          (get_direct_callee(instruction) && !LLVMIsDeclaration(get_direct_callee(instruction))))
        return;
  }
  g_hash_table_add(search->counted_headers, loop->blocks[0]);
}

static void build_work_count(struct pass_context *pass, int work) {
  CALL_RUNTIME(pass, count_work, get_int32_constant(pass, work));
}

// `counter` is a local that all the loops of the function share.
static void build_periodic_work_count(struct pass_context *pass, Value position, Value counter) {
  Value count = LLVMBuildAdd(pass->builder, LLVMBuildLoad2(pass->builder, pass->int32_type, counter, ""),
                             get_int32_constant(pass, 1), "");
  LLVMBuildStore(pass->builder, count, counter);
  Value remainder =
      LLVMBuildAnd(pass->builder, count, get_int32_constant(pass, ITERATIONS_PER_WORK_COUNT - 1), "");
  Block continuation = build_unlikely_branch(pass, position, LLVMBuildIsNull(pass->builder, remainder, ""));
  LLVMSetCurrentDebugLocation2(pass->builder, LLVMInstructionGetDebugLoc(position));
  build_work_count(pass, ITERATIONS_PER_WORK_COUNT);
  LLVMBuildBr(pass->builder, continuation);
}

static void add_function_polls(struct pass_context *pass, Value function, bool is_recursive) {
  g_autoptr(GHashTable) states = g_hash_table_new(nullptr, nullptr);
  g_autoptr(GHashTable) headers = g_hash_table_new(nullptr, nullptr);
  g_autoptr(GHashTable) counted_headers = g_hash_table_new(nullptr, nullptr);
  struct cycle_search search = {states, headers, counted_headers};
  find_cycle_headers(&search, LLVMGetEntryBasicBlock(function));
  if (!is_recursive && !g_hash_table_size(headers)) return;
  shim_visit_loops(function, find_counted_loop, &search);
  drop_effect_attributes(function);
  position_in_entry(pass, function);
  if (is_recursive) build_work_count(pass, OUTER_ITERATION_WORK);
  Value counter = g_hash_table_size(counted_headers) ? build_alloca(pass, pass->int32_type, 1) : nullptr;
  if (counter) LLVMBuildStore(pass->builder, get_int32_constant(pass, 0), counter);
  FOR_EACH_BLOCK (block, function) {
    if (!g_hash_table_contains(headers, block)) continue;
    Value position = LLVMGetFirstInstruction(block);
    while (LLVMIsAPHINode(position)) position = LLVMGetNextInstruction(position);
    position_before(pass, position);
    if (g_hash_table_contains(counted_headers, block))
      build_periodic_work_count(pass, position, counter);
    else
      build_work_count(pass, OUTER_ITERATION_WORK);
  }
}

void add_signal_polls(struct pass_context *pass) {
  // The polls also limit the work of a child in its parent's context.
  bool lends_context = declares_library_effect(pass->module, EFFECT_FORKS_PROCESS) &&
                       declares_library_effect(pass->module, EFFECT_EXECUTES);
  bool cancels_asynchronously = LLVMGetNamedFunction(pass->module, "pthread_cancel") &&
                                LLVMGetNamedFunction(pass->module, "pthread_setcanceltype");
  if (!lends_context && !cancels_asynchronously && !may_install_handler(pass)) return;
  g_autoptr(GHashTable) grid_functions = g_hash_table_new(nullptr, nullptr);
  g_autoptr(GHashTable) recursive_functions = g_hash_table_new(nullptr, nullptr);
  struct call_graph *graph = build_call_graph(pass->module);
  for (unsigned index = 0; index < graph->nodes->len; index++) {
    struct call_node *node = graph->nodes->pdata[index];
    if (node->state == NODE_UNVISITED) find_recursive_functions(node, recursive_functions);
    if (node->function && has_string_attribute(node->function, GRID_JOB_ATTRIBUTE))
      add_grid_functions(grid_functions, node->function);
  }
  free_call_graph(graph);
  FOR_EACH_ITEM (function, list_definitions(pass->module))
    if (!g_hash_table_contains(grid_functions, function))
      add_function_polls(pass, function, g_hash_table_contains(recursive_functions, function));
}
