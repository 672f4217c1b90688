// Adapts Clang's code for worksharing loops, leagues and task reductions to the device runtime. It matches
// patterns of unoptimized IR.
#include "plugins/analysis/kmpc_operands.h"
#include "plugins/parallel/jobs.h"
#include "wrapper/abi/openmp_schedules.h"
#include "wrapper/abi/runtime_limits.h"

static bool is_distribute_loop(Value instruction) {
  if (!calls_function_with_prefix(instruction, "__kmpc_for_static_init")) return false;
  unsigned schedule =
      LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, LOOP_SCHEDULE_OPERAND)) & OPENMP_SCHEDULE_MASK;
  return schedule == OPENMP_DISTRIBUTE || schedule == OPENMP_DISTRIBUTE_CHUNKED;
}

// Teams run sequentially, so a single team is faster. That suffices if the region has a distribute loop and
// the program never queries the league.
static bool is_league_size_observable(const struct pass_context *pass, Value outlined) {
  if (LLVMGetNamedFunction(pass->module, "omp_get_team_num") ||
      LLVMGetNamedFunction(pass->module, "omp_get_num_teams"))
    return true;
  FOR_EACH_ITEM (call, list_function_instructions(outlined)) {
    if (is_distribute_loop(call)) return false;
    // With debug information, Clang puts the region's body in a separate function.
    Value callee = get_direct_callee(call);
    if (callee && strstr(get_name(callee), "omp_outlined_debug"))
      return is_league_size_observable(pass, callee);
  }
  return true;
}

// Runs the region once for each team of the league.
static void lower_teams_construct(struct pass_context *pass, Value call, Value league) {
  position_before(pass, call);
  CALL_RUNTIME(
      pass, begin_league, league,
      get_int32_constant(pass, is_league_size_observable(pass, LLVMGetOperand(call, FORK_REGION_OPERAND))));
  Block body = shim_split_block(call);
  build_outlined_call(pass, call);
  Value has_next = CALL_RUNTIME(pass, advance_league, league);
  build_unlikely_branch(pass, call, has_next);
  LLVMBuildBr(pass->builder, body);
  LLVMInstructionEraseFromParent(call);
}

// Clang keeps the length of a task reduction's array in a thread-local variable that only a task sets, though
// any thread may run the initializer or the combiner. Derive it from the size of the private copy instead.
static void replace_reduction_length(struct pass_context *pass, Value function, unsigned copy_index) {
  FOR_EACH_ITEM (load, list_function_instructions(function)) {
    Value address = LLVMIsALoadInst(load) ? LLVMGetOperand(load, 0) : nullptr;
    if (!address || !get_direct_callee(address)) continue;
    Value variable = calls_function_with_prefix(address, "__kmpc_threadprivate_cached")
                         ? LLVMGetOperand(address, 2)
                         : LLVMGetOperand(address, 0);
    if (!g_str_has_prefix(get_name(variable), "reduction_size.")) continue;
    Type element_type = nullptr;
    FOR_EACH_USE (use, load)
      if (LLVMIsAGetElementPtrInst(LLVMGetUser(use)))
        element_type = LLVMGetGEPSourceElementType(LLVMGetUser(use));
    if (!element_type) continue;
    position_before(pass, load);
    Value size = CALL_RUNTIME(pass, get_reduction_size, LLVMGetParam(function, copy_index));
    replace_instruction(
        load,
        LLVMBuildUDiv(pass->builder, size,
                      get_int64_constant(pass, MAX(1, LLVMABISizeOfType(pass->layout, element_type))), ""));
  }
}

// Clang emits no __kmpc_ordered call for `ordered threads simd`. If `function` may lack one, each chunk waits
// until the preceding chunks have finished.
static bool may_lack_ordered_call(Value function) {
  int missing_call_count = 0;
  FOR_EACH_ITEM (call, list_function_instructions(function))
    missing_call_count += calls_function_with_prefix(call, "__kmpc_dispatch_fini") -
                          calls_function_with_prefix(call, "__kmpc_ordered");
  return missing_call_count > 0;
}

// Tells the runtime, in place of the thread ID, whether the reduction's combiner is so short that lanes should
// run it.
static void classify_reduction(struct pass_context *pass, Value call) {
  enum { THREAD_ID_OPERAND = 1, COMBINER_OPERAND = 5 };
  Value combiner = LLVMIsAFunction(LLVMGetOperand(call, COMBINER_OPERAND));
  if (!combiner || LLVMIsDeclaration(combiner) || get_max_loop_depth(combiner)) return;
  FOR_EACH_ITEM (instruction, list_function_instructions(combiner))
    if (LLVMIsACallInst(instruction) && !calls_intrinsic(instruction, "")) return;
  LLVMSetOperand(call, THREAD_ID_OPERAND, get_int32_constant(pass, true));
}

void prepare_openmp(struct pass_context *pass) {
  // The state of a team or a loop is in the caller's frame. Its address replaces the source location, operand
  // 0.
  g_autoptr(GHashTable) team_states = g_hash_table_new(nullptr, nullptr);
  g_autoptr(GHashTable) loop_states = g_hash_table_new(nullptr, nullptr);
  g_autoptr(GHashTable) league_states = g_hash_table_new(nullptr, nullptr);
  FOR_EACH_ITEM (function, list_definitions(pass->module)) {
    if (g_str_has_prefix(get_name(function), ".red_init.")) replace_reduction_length(pass, function, 0);
    if (g_str_has_prefix(get_name(function), ".red_comb.")) replace_reduction_length(pass, function, 1);
  }
  FOR_EACH_ITEM (call, list_module_calls(pass->module)) {
    if (!calls_function_with_prefix(call, "__kmpc_")) continue;
    if (calls_function_with_prefix(call, "__kmpc_dispatch_next") &&
        may_lack_ordered_call(get_parent_function(call))) {
      position_after(pass, call);
      CALL_RUNTIME(pass, wait_for_ordered_turn);
    }
    if (calls_function_with_prefix(call, "__kmpc_fork_teams"))
      lower_teams_construct(pass, call, get_state_storage(pass, league_states, call, OPENMP_TEAM_BYTES));
    else if (calls_function_with_prefix(call, "__kmpc_serialized_parallel") ||
             calls_function_with_prefix(call, "__kmpc_end_serialized_parallel"))
      LLVMSetOperand(call, 0, get_state_storage(pass, team_states, call, OPENMP_TEAM_BYTES));
    else if (calls_function_with_prefix(call, "__kmpc_reduce"))
      classify_reduction(pass, call);
    else if (calls_function_with_prefix(call, "__kmpc_dispatch_"))
      LLVMSetOperand(call, 0, get_state_storage(pass, loop_states, call, OPENMP_LOOP_BYTES));
  }
}
