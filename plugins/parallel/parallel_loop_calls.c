// Replaces each call of a loop that loop_parallelizer.c or lanes/ has outlined with a call of run_parallel_loop. This
// runs after the optimizer has propagated constants into the loop.
#include "plugins/parallel/exit_stacks.h"
#include "plugins/parallel/jobs.h"
#include "wrapper/abi/runtime_limits.h"

#include <assert.h>

// Inner loops multiply an iteration's cost by ASSUMED_TRIP_COUNT. A call counts as ASSUMED_CALL_COST
// instructions.
enum { ASSUMED_TRIP_COUNT = 32, ASSUMED_CALL_COST = 100 };

static uint64_t estimate_iteration_cost(Value body) {
  uint64_t cost = 0;
  FOR_EACH_ITEM (instruction, list_function_instructions(body))
    cost += get_direct_callee(instruction) && !calls_intrinsic(instruction, "") &&
                    !calls_function_with_prefix(instruction, RUNTIME_PREFIX)
                ? ASSUMED_CALL_COST
                : 1;
  return get_max_loop_depth(body) > 1 ? cost * ASSUMED_TRIP_COUNT : cost;
}

// The iteration count or cost of a call of an outlined parallel loop. Null if `call` has no such operand.
enum bundle_operand { ITERATION_COUNT, ITERATION_COST };
static Value get_bundle_operand(Value call, enum bundle_operand index) {
  if (LLVMGetNumOperandBundles(call) != 1) return nullptr;
  LLVMOperandBundleRef bundle = LLVMGetOperandBundleAtIndex(call, 0);
  size_t length;
  Value operand = g_str_equal(LLVMGetOperandBundleTag(bundle, &length), PARALLEL_LOOP_BUNDLE) &&
                          index < LLVMGetNumOperandBundleArgs(bundle)
                      ? LLVMGetOperandBundleArgAtIndex(bundle, index)
                      : nullptr;
  LLVMDisposeOperandBundle(bundle);
  return operand;
}

void lower_parallel_loop_calls(struct pass_context *pass) {
  g_autoptr(GHashTable) states = g_hash_table_new(nullptr, nullptr);
  FOR_EACH_ITEM (call, list_module_calls(pass->module)) {
    Value iteration_count = get_bundle_operand(call, ITERATION_COUNT),
          iteration_cost = get_bundle_operand(call, ITERATION_COST);
    if (!iteration_count) continue;
    Value body = get_direct_callee(call), next_instruction = LLVMGetNextInstruction(call);
    assert(body && !LLVMIsDeclaration(body));
    Value argument_buffer = get_state_storage(pass, states, call, JOB_ARGUMENT_BYTES);
    remove_attribute(body, LLVMAttributeFunctionIndex, "noinline");
    struct job job = package_job(pass, call);
    add_string_attribute(job.entry, GRID_JOB_ATTRIBUTE);
    Value must_run_sequentially = CALL_RUNTIME(
        pass, run_parallel_loop, argument_buffer, job.entry, job.arguments, job.size,
        build_stack_requirement(pass, job.entry), iteration_count,
        iteration_cost ? iteration_cost : get_int64_constant(pass, estimate_iteration_cost(body)));
    Block continuation = build_unlikely_branch(pass, next_instruction, must_run_sequentially);
    build_direct_call(pass, job.entry, &argument_buffer);
    LLVMBuildBr(pass->builder, continuation);
  }
  add_exit_stacks(pass);
}
