// Specializes the entry functions of grid jobs. Every thread runs them, so a multiprocessor executes each of
// their instructions about a thousand times.
#include "plugins/parallel/jobs.h"

static void optimize_job(Value function) {
  optimize_function(function,
                    "simplifycfg,sroa,instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>,"
                    "jump-threading,sroa,loop-mssa(licm),instcombine<no-verify-fixpoint>,adce,simplifycfg");
}

static bool is_address_use(LLVMUseRef use) {
  return !is_callee_use(use) &&
         !calls_function_with_prefix(LLVMGetUser(use), RUNTIME_SYMBOL(get_stack_requirement));
}

// A function that is called indirectly must save registers for its caller, which costs the grid more than a
// fork. So an integer ID replaces each job's address, and call_job switches on it to a direct call.
void prepare_grid_jobs(struct pass_context *pass) {
  Value dispatcher = DEFINE_RUNTIME(pass, call_job);
  add_attribute(dispatcher, LLVMAttributeFunctionIndex, "alwaysinline");
  Value job = LLVMGetParam(dispatcher, 0), arguments = LLVMGetParam(dispatcher, 1);
  Block default_block = LLVMAppendBasicBlockInContext(pass->context, dispatcher, "");
  Value switch_instruction = LLVMBuildSwitch(
      pass->builder, LLVMBuildPtrToInt(pass->builder, job, pass->int64_type, ""), default_block, 0);
  position_at_end(pass, default_block);
  LLVMBuildCall2(pass->builder, LLVMFunctionType(pass->void_type, &pass->pointer_type, 1, false), job,
                 &arguments, 1, "");
  LLVMBuildRetVoid(pass->builder);

  // The IDs are odd, so they differ from the address of any function.
  uint64_t job_id = 1;
  FOR_EACH_ITEM (function, list_definitions(pass->module)) {
    if (!has_string_attribute(function, GRID_JOB_ATTRIBUTE)) continue;
    optimize_job(function);
    shim_replace_uses(function, LLVMConstIntToPtr(get_int64_constant(pass, job_id), pass->pointer_type),
                      is_address_use);
    Block block = LLVMAppendBasicBlockInContext(pass->context, dispatcher, "");
    LLVMAddCase(switch_instruction, get_int64_constant(pass, job_id), block);
    position_at_end(pass, block);
    build_direct_call(pass, function, &arguments);
    LLVMBuildRetVoid(pass->builder);
    job_id += 2;
  }
}
