// Connects wrapper/runtime/threads/fork.c to the rest of the runtime, in a program that can fork. Other programs then
// contain none of it.
#include "plugins/support/arguments.h"

static Value find_definition(const struct pass_context *pass, const char *name) {
  Value function = LLVMGetNamedFunction(pass->module, name);
  return function && !LLVMIsDeclaration(function) ? function : nullptr;
}

// Positions the builder at the entry of the function `name`. Returns null if the program does not have it.
static Value position_at_entry(struct pass_context *pass, const char *name) {
  Value function = find_definition(pass, name);
  if (!function) return nullptr;
  drop_effect_attributes(function);
  position_in_entry(pass, function);
  return function;
}

// Makes each thread run as a continuation.
static void wrap_thread_starts(struct pass_context *pass) {
  Value start = find_definition(pass, RUNTIME_SYMBOL(start_program));
  FOR_EACH_ITEM (call, list_calls_to(start)) {
    position_before(pass, call);
    replace_instruction(call, CALL_RUNTIME(pass, run_forkable_program, LLVMGetOperand(call, 0)));
  }
  Value launch = LLVMGetParam(DEFINE_RUNTIME(pass, start_forkable_program), 0);
  build_direct_call(pass, start, &launch);
  LLVMBuildUnreachable(pass->builder);

  Value run_thread = find_definition(pass, RUNTIME_SYMBOL(run_posix_thread));
  if (!run_thread) return;
  g_autoptr(GPtrArray) calls = list_calls_to(run_thread);
  Value wrapper = add_helper_function(pass, run_thread, "forkable", LLVMGlobalGetValueType(run_thread));
  build_return_value(pass, build_direct_call(pass, run_thread, &(Value){LLVMGetParam(wrapper, 0)}));
  FOR_EACH_ITEM (call, g_ptr_array_ref(calls)) {
    position_before(pass, call);
    replace_instruction(call, CALL_RUNTIME(pass, run_forkable_thread, wrapper, LLVMGetOperand(call, 0)));
  }
}

static void limit_borrowed_context(struct pass_context *pass) {
  // These start other threads, change the grid or wait for long, so a child that calls one needs its own context.
  static const char *const names[] = {"pthread_create",
                                      "thrd_create",
                                      "mmap",
                                      "sem_wait",
                                      "sem_timedwait",
                                      "pthread_cond_wait",
                                      "pthread_cond_timedwait",
                                      "sched_yield",
                                      RUNTIME_SYMBOL(fork_team),
                                      RUNTIME_SYMBOL(can_fold_region),
                                      RUNTIME_SYMBOL(try_run_task_team),
                                      RUNTIME_SYMBOL(run_parallel_loop),
                                      RUNTIME_SYMBOL(sort_with_pure_comparator)};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
    if (position_at_entry(pass, names[i])) CALL_RUNTIME(pass, require_own_context);
  Value count_work = position_at_entry(pass, RUNTIME_SYMBOL(count_work));
  if (count_work) CALL_RUNTIME(pass, count_borrowed_work, LLVMGetParam(count_work, 0));
  if (position_at_entry(pass, RUNTIME_SYMBOL(grid_exit_thread))) CALL_RUNTIME(pass, return_borrowed_context);
}

void connect_fork(struct pass_context *pass) {
  if (!find_definition(pass, RUNTIME_SYMBOL(run_forkable_program))) return;
  wrap_thread_starts(pass);
  if (find_definition(pass, RUNTIME_SYMBOL(count_borrowed_work))) limit_borrowed_context(pass);
}
