// Selects how the tasks of each parallel region are scheduled, after the region's fork has been lowered.
//
// - If no task can observe its thread or block another task, a waiting thread may run any task.
// - If no task can observe its thread, tasks create tasks, and the region is only a single construct, it gets a
//   task team: a thread for each warp of the grid. A region with costly parallel loops keeps its ordinary team,
//   whose threads have lanes for them.
#include "plugins/analysis/kmpc_operands.h"
#include "plugins/analysis/library_functions.h"
#include "plugins/support/ir.h"
#include "plugins/support/pass_attributes.h"

enum { FORK_TEAM_ARGUMENTS_OPERAND = 1, FORK_TEAM_ENTRY_OPERAND = 3 };

// The properties of a set of functions.
struct task_code {
  GHashTable *functions;
  bool creates_tasks, observes_thread, may_block, has_costly_parallel_loop;
};

static bool has_any_prefix(const char *name, const char *const *prefixes) {
  for (; *prefixes; prefixes++)
    if (g_str_has_prefix(name, *prefixes)) return true;
  return false;
}
#define HAS_ANY_PREFIX(name, ...) has_any_prefix(name, (const char *const[]){__VA_ARGS__, nullptr})

static void add_library_function(struct task_code *code, Value function) {
  const char *name = get_name(function);
  code->creates_tasks |= g_str_equal(name, "__kmpc_omp_task_alloc");
  if (HAS_ANY_PREFIX(name, "__kmpc_critical", "omp_set_lock", "omp_set_nest_lock", "omp_test_",
                     "__kmpc_flush", "__kmpc_task_allow_completion_event"))
    code->may_block = true;
  else if (g_str_has_prefix(name, RUNTIME_PREFIX))
    code->observes_thread |= has_library_effect(function, EFFECT_OPENMP | EFFECT_READS_ERRNO) ||
                             g_str_equal(name, RUNTIME_SYMBOL(get_thread_locals));
  else
    code->observes_thread |=
        !LLVMGetIntrinsicID(function) &&
        !has_library_effect(function, EFFECT_LANE_SAFE | EFFECT_BINDS_TO_TEAM | EFFECT_USES_HEAP) &&
        !HAS_ANY_PREFIX(name, "__kmpc_omp_task", "__kmpc_taskloop", "__kmpc_taskgroup", "__kmpc_end_",
                        "__kmpc_cancel", "omp_in_final", "omp_init_", "omp_destroy_", "omp_unset_",
                        "omp_fulfill_event", "qsort", "bsearch");
}

// Loops that only move or add integers are usually a task's bookkeeping, with few iterations.
static bool is_costly_loop_instruction(Value instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  Value callee = get_direct_callee(instruction);
  return opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul || opcode == LLVMFDiv ||
         calls_intrinsic(instruction, "fmuladd") ||
         (callee && !LLVMGetIntrinsicID(callee) && !g_str_has_prefix(get_name(callee), RUNTIME_PREFIX));
}

static void add_function(struct task_code *code, Value function);

// Clang passes a task's body the function that locates its private variables, which is an operand elsewhere.
static void add_indirect_callees(struct task_code *code, Value call) {
  Value caller = get_parent_function(call);
  if (LLVMIsAArgument(LLVMGetCalledValue(call)) && g_str_has_prefix(get_name(caller), ".omp_outlined."))
    return;
  FOR_EACH_FUNCTION (function, LLVMGetGlobalParent(caller))
    if (is_address_taken(function) && !has_string_attribute(function, JOB_ATTRIBUTE))
      add_function(code, function);
}

// Also adds the functions that `function` calls or passes on.
static void add_function(struct task_code *code, Value function) {
  if (!g_hash_table_add(code->functions, function)) return;
  if (LLVMIsDeclaration(function)) return add_library_function(code, function);
  bool is_parallel_loop = has_string_attribute(function, PARALLEL_LOOP_ATTRIBUTE);
  FOR_EACH_ITEM (instruction, list_function_instructions(function)) {
    code->has_costly_parallel_loop |= is_parallel_loop && is_costly_loop_instruction(instruction);
    // The load may belong to a spin lock.
    code->may_block |=
        (LLVMIsALoadInst(instruction) && (LLVMIsAtomic(instruction) || LLVMGetVolatile(instruction))) ||
        LLVMIsAAtomicCmpXchgInst(instruction) ||
        (LLVMIsAAtomicRMWInst(instruction) && LLVMGetFirstUse(instruction));
    const struct library_function *callee = get_library_function(get_direct_callee(instruction));
    if (is_indirect_call(instruction) ||
        (callee->callback_parameters[0].value &&
         !LLVMIsAFunction(LLVMGetOperand(instruction, callee->callback_index))))
      add_indirect_callees(code, instruction);
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
      if (LLVMIsAFunction(LLVMGetOperand(instruction, i))) add_function(code, LLVMGetOperand(instruction, i));
  }
}

// Whether a task that `region` creates may create tasks.
static bool has_nested_tasks(const struct pass_context *pass, const struct task_code *region) {
  g_autoptr(GHashTable) functions = g_hash_table_new(nullptr, nullptr);
  struct task_code tasks = {functions};
  FOR_EACH_ITEM (call, list_library_calls(pass, "__kmpc_omp_task_alloc"))
    if (g_hash_table_contains(region->functions, get_parent_function(call)) &&
        LLVMIsAFunction(LLVMGetOperand(call, TASK_ROUTINE_OPERAND)))
      add_function(&tasks, LLVMGetOperand(call, TASK_ROUTINE_OPERAND));
  return tasks.creates_tasks;
}

static bool is_single_construct(Value call) {
  return calls_function_with_prefix(call, "__kmpc_single") ||
         calls_function_with_prefix(call, "__kmpc_master");
}

// The successor of `terminator` that only the thread which executes a single construct takes, or null.
static Block get_single_body(Value terminator) {
  Value comparison = LLVMIsABranchInst(terminator) && LLVMIsConditional(terminator)
                         ? LLVMIsAICmpInst(LLVMGetCondition(terminator))
                         : nullptr;
  if (!comparison || !is_single_construct(LLVMGetOperand(comparison, 0)) ||
      !LLVMIsNull(LLVMGetOperand(comparison, 1)))
    return nullptr;
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(comparison);
  return predicate == LLVMIntNE || predicate == LLVMIntEQ
             ? LLVMGetSuccessor(terminator, predicate == LLVMIntEQ)
             : nullptr;
}

// Whether the code from `block` on has a side effect outside single constructs, which each thread would repeat.
static bool has_replicated_effect(Block block, GHashTable *visited) {
  if (!g_hash_table_add(visited, block)) return false;
  FOR_EACH_IN_BLOCK (instruction, block) {
    Value callee = get_direct_callee(instruction);
    if (callee && !LLVMIsDeclaration(callee)) {
      if (has_replicated_effect(LLVMGetEntryBasicBlock(callee), visited)) return true;
    } else if (LLVMIsACallInst(instruction)) {
      if (!callee ||
          (!is_single_construct(instruction) &&
           !HAS_ANY_PREFIX(get_name(callee), "llvm.lifetime", "llvm.experimental.noalias", "__kmpc_barrier",
                           "__kmpc_global_thread_num", "__kmpc_omp_taskwait", (RUNTIME_PREFIX "profile_"))))
        return true;
    } else if (LLVMIsAtomic(instruction) ||
               (LLVMIsAStoreInst(instruction) &&
                !LLVMIsAAllocaInst(shim_get_underlying_object(LLVMGetOperand(instruction, 1))))) {
      return true;
    }
  }
  Value terminator = LLVMGetBasicBlockTerminator(block);
  for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++)
    if (LLVMGetSuccessor(terminator, i) != get_single_body(terminator) &&
        has_replicated_effect(LLVMGetSuccessor(terminator, i), visited))
      return true;
  return false;
}

// Skips the calls from `fork` to its join_team if the runtime can run the region on a task team.
static void insert_task_team(struct pass_context *pass, Value fork, bool is_unconstrained) {
  Value join = fork;
  while (!calls_function_with_prefix(join, RUNTIME_SYMBOL(join_team))) join = LLVMGetNextInstruction(join);
  Block block = LLVMGetInstructionParent(fork), fork_block = shim_split_block(fork),
        continuation = shim_split_block(LLVMGetNextInstruction(join));
  Value branch = LLVMGetBasicBlockTerminator(block);
  position_before(pass, fork);
  LLVMPositionBuilderBefore(pass->builder, branch);
  LLVMBuildCondBr(pass->builder,
                  CALL_RUNTIME(pass, try_run_task_team, LLVMGetOperand(fork, FORK_TEAM_ENTRY_OPERAND),
                               LLVMGetOperand(fork, FORK_TEAM_ARGUMENTS_OPERAND),
                               LLVMConstInt(pass->bool_type, is_unconstrained, false)),
                  continuation, fork_block);
  LLVMInstructionEraseFromParent(branch);
}

void schedule_task_regions(struct pass_context *pass) {
  if (!LLVMGetNamedFunction(pass->module, "__kmpc_omp_task_alloc")) return;
  FOR_EACH_ITEM (fork, list_library_calls(pass, RUNTIME_SYMBOL(fork_team))) {
    Value entry = LLVMGetOperand(fork, FORK_TEAM_ENTRY_OPERAND);
    g_autoptr(GHashTable) functions = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GHashTable) visited_blocks = g_hash_table_new(nullptr, nullptr);
    struct task_code region = {functions};
    add_function(&region, entry);
    if (!region.creates_tasks || region.observes_thread) continue;
    if (!region.has_costly_parallel_loop && has_nested_tasks(pass, &region) &&
        !has_replicated_effect(LLVMGetEntryBasicBlock(entry), visited_blocks))
      insert_task_team(pass, fork, !region.may_block);
    if (region.may_block) continue;
    position_in_entry(pass, entry);
    CALL_RUNTIME(pass, allow_unconstrained_stealing);
  }
}
