#include "plugins/offload/device_requirements.h"

#include "plugins/analysis/call_graph.h"
#include "plugins/support/pass_attributes.h"

// A team's size is observable, and OpenMP's runtime calls functions of which the host has no version.
static bool is_openmp_construct(Value call) {
  if (calls_function_with_prefix(call, "__kmpc_global_thread_num") ||
      calls_function_with_prefix(call, "__kmpc_threadprivate"))
    return false;
  return calls_function_with_prefix(call, RUNTIME_SYMBOL(fork_team)) ||
         calls_function_with_prefix(call, RUNTIME_SYMBOL(can_fold_region)) ||
         calls_function_with_prefix(call, "__kmpc_") || calls_function_with_prefix(call, "__tgt_");
}

static bool has_float_instruction(Value function) {
  FOR_EACH_ITEM (instruction, list_function_instructions(function))
    if (LLVMCanValueUseFastMathFlags(instruction)) return true;
  return false;
}

// Whether `call` runs a parallel loop whose lanes combine floating-point values. `omp simd`, a reduction clause or
// -ffast-math permits that order, which differs from the host's.
static bool runs_float_reduction(Value call) {
  enum { JOB_OPERAND = 1, COMBINE_OPERAND = 2 };
  if (!calls_function_with_prefix(call, RUNTIME_SYMBOL(run_parallel_loop))) return false;
  g_autoptr(GHashTable) functions = g_hash_table_new(nullptr, nullptr);
  if (LLVMIsAFunction(LLVMGetOperand(call, JOB_OPERAND)))
    add_transitive_callees(functions, LLVMGetOperand(call, JOB_OPERAND));
  Value reduce_lanes =
      LLVMGetNamedFunction(LLVMGetGlobalParent(get_direct_callee(call)), RUNTIME_SYMBOL(reduce_lanes));
  FOR_EACH_ITEM (reduction, list_calls_to(reduce_lanes)) {
    Value combine = LLVMIsAFunction(LLVMGetOperand(reduction, COMBINE_OPERAND));
    if (g_hash_table_contains(functions, get_parent_function(reduction)) &&
        (!combine || has_float_instruction(combine)))
      return true;
  }
  return false;
}

// The host's code has only the sequential version of a loop, so the marker precedes the choice between the versions.
static bool selects_loop_version(Value call) {
  return calls_function_with_prefix(call, RUNTIME_SYMBOL(should_parallelize_loop)) ||
         calls_function_with_prefix(call, RUNTIME_SYMBOL(can_parallelize_loop)) ||
         calls_function_with_prefix(call, RUNTIME_SYMBOL(run_parallel_loop));
}

void mark_device_requirements(struct pass_context *pass) {
  FOR_EACH_ITEM (function, list_definitions(pass->module)) {
    if (!has_string_attribute(function, PROGRAM_ATTRIBUTE)) continue;
    bool has_float_reduction = false;
    FOR_EACH_ITEM (call, list_function_instructions(function))
      has_float_reduction |= runs_float_reduction(call);
    FOR_EACH_ITEM (call, list_function_instructions(function)) {
      if (!is_openmp_construct(call) && !(has_float_reduction && selects_loop_version(call))) continue;
      position_before(pass, call);
      CALL_RUNTIME(pass, require_device);
    }
  }
}
