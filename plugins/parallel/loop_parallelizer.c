// Parallelizes loops whose iterations Polly proves independent, possibly under a run-time check. All
// dependences are preserved, so results are bitwise identical.
//
// Each parallel loop is outlined, and remains a direct call during optimization. parallel_loop_calls.c then
// replaces that call with one of the runtime.
#include "plugins/analysis/errno_readers.h"
#include "plugins/analysis/library_functions.h"
#include "plugins/parallel/canonicalization.h"
#include "plugins/parallel/jobs.h"
#include "plugins/parallel/legality.h"
#include "plugins/parallel/schedules.h"
#include "plugins/support/cxx_attributes.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>

struct remark {
  Value function;
  LLVMMetadataRef loop;
  enum loop_verdict verdict;
};

struct parallelizer {
  struct pass_context *pass;
  bool reads_errno, handles_signals;
  // Emitted at the end of the pass, because the linker restarts from a checkpoint if Polly fails.
  GArray *remarks;

  // The remaining members describe this function.
  Value function;
  GArray *parallel_loops;
  GPtrArray *loops;
  GHashTable *verdicts; // Maps a source loop to an enum loop_verdict.
  bool has_inconsistent_shape;
};

static unsigned get_metadata_kind(const struct pass_context *pass, const char *name) {
  return LLVMGetMDKindIDInContext(pass->context, name, strlen(name));
}

static void add_callees(GHashTable *reachable, Value function) {
  if (!g_hash_table_add(reachable, function)) return;
  FOR_EACH_ITEM (instruction, list_function_instructions(function))
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
      if (LLVMIsAFunction(LLVMGetOperand(instruction, i)))
        add_callees(reachable, LLVMGetOperand(instruction, i));
}

static isl_ast_node *plan_nest(void *context, const struct loop_nest *nest, isl_ast_expr **condition) {
  struct parallelizer *parallelizer = context;
  parallelizer->has_inconsistent_shape |= nest->has_inconsistent_shape;
  if (!is_nest_legal(parallelizer->pass, parallelizer->function, nest, parallelizer->handles_signals))
    return nullptr;
  g_autoptr(GHashTable) verdicts = g_hash_table_new(nullptr, nullptr);
  isl_ast_node *ast = schedule_nest(nest, condition, verdicts);
  FOR_EACH_ITEM (loop, g_ptr_array_ref(parallelizer->loops))
    if (ast && g_hash_table_contains(verdicts, loop))
      g_hash_table_insert(parallelizer->verdicts, loop, g_hash_table_lookup(verdicts, loop));
  struct pass_context *pass = parallelizer->pass;
  for (unsigned i = 0; ast && i < nest->block_count; i++)
    LLVMSetMetadata(LLVMGetBasicBlockTerminator(nest->blocks[i]),
                    get_metadata_kind(pass, POLLY_NEST_METADATA),
                    LLVMMetadataAsValue(pass->context, LLVMMDNodeInContext2(pass->context, nullptr, 0)));
  return ast;
}

static Value build_guard(void *context, Value position) {
  struct pass_context *pass = ((struct parallelizer *)context)->pass;
  position_before(pass, position);
  return CALL_RUNTIME(pass, can_parallelize_loop);
}

static Value add_progress_attributes(Value call) {
  add_attribute(call, LLVMAttributeFunctionIndex, "nounwind");
  add_attribute(call, LLVMAttributeFunctionIndex, "willreturn");
  return call;
}

static void build_thread_range(void *context, Value position, Value *first, Value *stride) {
  struct pass_context *pass = ((struct parallelizer *)context)->pass;
  position_before(pass, position);
  *first = add_progress_attributes(CALL_RUNTIME(pass, get_first_iteration));
  *stride = add_progress_attributes(CALL_RUNTIME(pass, get_iteration_stride));
}

static void record_parallel_loop(void *context, const struct parallel_loop *loop) {
  g_array_append_vals(((struct parallelizer *)context)->parallel_loops, loop, 1);
}

static void record_loop(void *context, LLVMMetadataRef loop) {
  struct parallelizer *parallelizer = context;
  if (loop) g_ptr_array_add(parallelizer->loops, loop);
}

static bool is_stored_to(Value address) {
  FOR_EACH_USE (use, address)
    if (LLVMIsAStoreInst(LLVMGetUser(use))) return true;
  return false;
}

// Outlines `loop`, and privatizes the scalars that it writes. The call carries the iteration count in an
// operand bundle, which the optimizer preserves.
static void outline_parallel_loop(struct pass_context *pass, const struct parallel_loop *loop) {
  Value call = shim_outline_blocks(loop->first_block, loop->exit_block), function = get_direct_callee(call);
  add_attribute(function, LLVMAttributeFunctionIndex, "noinline");
  remove_attribute(function, LLVMAttributeFunctionIndex, "alwaysinline");
  add_string_attribute(function, PARALLEL_LOOP_ATTRIBUTE);
  unsigned argument_count = LLVMGetNumArgOperands(call);
  g_autofree Value *arguments = g_new(Value, argument_count);
  for (unsigned i = 0; i < argument_count; i++) {
    Value local = arguments[i] = LLVMGetOperand(call, i), parameter = LLVMGetParam(function, i);
    if (!LLVMIsAAllocaInst(local) ||
        !LLVMGetMetadata(local, get_metadata_kind(pass, POLLY_SCALAR_METADATA)) || !is_stored_to(parameter))
      continue;
    position_in_entry(pass, function);
    LLVMReplaceAllUsesWith(parameter, build_alloca(pass, LLVMGetAllocatedType(local), 1));
  }
  LLVMOperandBundleRef bundle = LLVMCreateOperandBundle(PARALLEL_LOOP_BUNDLE, strlen(PARALLEL_LOOP_BUNDLE),
                                                        (Value[]){loop->iteration_count}, 1);
  position_before(pass, call);
  replace_instruction(call,
                      LLVMBuildCallWithOperandBundles(pass->builder, LLVMGlobalGetValueType(function),
                                                      function, arguments, argument_count, &bundle, 1, ""));
  LLVMDisposeOperandBundle(bundle);
}

// Queues a remark for each of the function's own loops, and records the verdict's code for the profile pass.
static void record_verdicts(const struct parallelizer *parallelizer) {
  for (unsigned i = 0; i < parallelizer->loops->len; i++) {
    LLVMMetadataRef loop = parallelizer->loops->pdata[i];
    if (LLVMDILocationGetInlinedAt(loop)) continue;
    enum loop_verdict verdict = GPOINTER_TO_UINT(g_hash_table_lookup(parallelizer->verdicts, loop));
    // The pass "lanes" tries the loops of the other nests, and finds their obstacles.
    if (!verdict) continue;
    struct debug_location location = shim_get_location(loop);
    g_autofree char *key = g_strdup_printf("%s:%u", location.file, location.line),
                    *code = g_strdup_printf("%u", verdict);
    add_metadata_row(parallelizer->pass->module, LOOP_VERDICT_METADATA, key, code, nullptr);
    g_array_append_vals(parallelizer->remarks, &(struct remark){parallelizer->function, loop, verdict}, 1);
  }
}

static void parallelize_function(struct parallelizer *parallelizer, Value function, bool flattens_arrays) {
  static const struct polly_client client = {record_loop, plan_nest, build_guard, build_thread_range,
                                             record_parallel_loop};
  struct pass_context *pass = parallelizer->pass;
  g_autoptr(GArray) parallel_loops = parallelizer->parallel_loops =
      g_array_new(false, false, sizeof(struct parallel_loop));
  g_autoptr(GPtrArray) loops = parallelizer->loops = g_ptr_array_new();
  g_autoptr(GHashTable) verdicts = parallelizer->verdicts = g_hash_table_new(nullptr, nullptr);
  parallelizer->function = function;
  parallelizer->has_inconsistent_shape = false;
  Value clone = clone_canonicalized(pass, function, flattens_arrays);
  // If the program never reads errno, Polly may treat pure functions as accessing no memory.
  FOR_EACH_ITEM (call, list_function_instructions(clone))
    if (!parallelizer->reads_errno && has_library_effect(get_direct_callee(call), EFFECT_PURE))
      add_attribute(call, LLVMAttributeFunctionIndex, "memory");
  run_polly(clone, &client, parallelizer);
  // A one-dimensional model of an array is consistent with every access, though it proves fewer loops
  // parallel.
  if (parallelizer->has_inconsistent_shape && !flattens_arrays) {
    LLVMDeleteFunction(clone);
    return parallelize_function(parallelizer, function, true);
  }
  if (!parallel_loops->len || LLVMVerifyFunction(clone, LLVMReturnStatusAction))
    return LLVMDeleteFunction(clone);
  record_verdicts(parallelizer);

  // The optimizer must see the same attributes as in a native build.
  FOR_EACH_ITEM (call, list_function_instructions(clone))
    if (has_library_effect(get_direct_callee(call), EFFECT_PURE))
      remove_attribute(call, LLVMAttributeFunctionIndex, "memory");
  shim_replace_body(function, clone);
  for (unsigned i = 0; i < parallel_loops->len; i++)
    outline_parallel_loop(pass, &g_array_index(parallel_loops, struct parallel_loop, i));
  // Polly's noalias metadata holds within one execution of a nest, but the function may execute a nest
  // repeatedly.
  FOR_EACH_ITEM (instruction, list_function_instructions(function))
    LLVMSetMetadata(instruction, get_metadata_kind(pass, "noalias"), nullptr);
}

void parallelize_loops(struct pass_context *pass) {
  set_llvm_options("-polly-process-unprofitable -polly-allow-nonaffine -polly-detect-reductions=false "
                   "-polly-dependences-use-reductions=false -polly-on-isl-error-abort=false");
  g_autofree char *debug_function = g_strconcat("-polly-debug-func=", BRANCHLESS_SIZE_CHECK, nullptr);
  set_llvm_options(debug_function);
  g_autoptr(GHashTable) region_functions = g_hash_table_new(nullptr, nullptr);
  g_autoptr(GArray) remarks = g_array_new(false, false, sizeof(struct remark));
  struct parallelizer parallelizer = {pass, may_read_errno(pass->module),
                                      declares_library_effect(pass->module, EFFECT_INSTALLS_HANDLER),
                                      remarks};
  FOR_EACH_FUNCTION (function, pass->module)
    if (has_string_attribute(function, REGION_ATTRIBUTE)) add_callees(region_functions, function);
  FOR_EACH_ITEM (call, list_module_calls(pass->module))
    if (has_library_effect(get_direct_callee(call), EFFECT_BINDS_TO_TEAM))
      add_callees(region_functions, get_parent_function(call));
  FOR_EACH_ITEM (function, list_definitions(pass->module))
    if (!g_hash_table_contains(region_functions, function) &&
        !has_string_attribute(function, CXX_LIBRARY_ATTRIBUTE) &&
        !find_attribute(function, LLVMAttributeFunctionIndex, "optnone") && get_max_loop_depth(function))
      parallelize_function(&parallelizer, function, false);
  for (unsigned index = 0; index < remarks->len; index++) {
    const struct remark *remark = &g_array_index(remarks, struct remark, index);
    g_autofree char *message =
        g_strconcat("loop ", loop_verdict_strings[remark->verdict].description, nullptr);
    shim_emit_remark("spread", remark->function, remark->loop, remark->verdict >= LOOP_INSIDE_PARALLEL,
                     message);
  }
  // A function that was inferred to access no memory may now call the runtime.
  if (LLVMGetNamedFunction(pass->module, RUNTIME_SYMBOL(can_parallelize_loop)))
    FOR_EACH_ITEM (function, list_definitions(pass->module)) drop_effect_attributes(function);
}
