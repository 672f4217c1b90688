#include "wrapper/linker/support/continuation_library.h"

#include "plugins/analysis/library_functions.h"
#include "wrapper/linker/support/module.h"
#include "wrapper/linker/support/symbols.h"

static const enum runtime_function continuation_functions[] = {RUNTIME_FUNCTION_continuation_is_suspending,
                                                               RUNTIME_FUNCTION_continuation_is_resuming,
                                                               RUNTIME_FUNCTION_continuation_toggle,
                                                               RUNTIME_FUNCTION_continuation_push,
                                                               RUNTIME_FUNCTION_continuation_pop,
                                                               RUNTIME_FUNCTION_continuation_report_barrier,
                                                               RUNTIME_FUNCTION_COUNT};
static const enum runtime_function fork_functions[] = {
    RUNTIME_FUNCTION_run_forkable_program, RUNTIME_FUNCTION_run_forkable_thread, RUNTIME_FUNCTION_COUNT};
static const enum runtime_function context_loan_functions[] = {
    RUNTIME_FUNCTION_require_own_context, RUNTIME_FUNCTION_count_borrowed_work,
    RUNTIME_FUNCTION_return_borrowed_context, RUNTIME_FUNCTION_COUNT};

// Defines the constant `flag_name`, and declares `functions` if it is true. They end with RUNTIME_FUNCTION_COUNT.
static void select_feature(LLVMModuleRef program, const char *flag_name, bool is_used,
                           const enum runtime_function *functions) {
  LLVMContextRef context = LLVMGetModuleContext(program);
  Value flag = LLVMAddGlobal(program, LLVMInt8TypeInContext(context), flag_name);
  LLVMSetInitializer(flag, LLVMConstInt(LLVMInt8TypeInContext(context), is_used, false));
  LLVMSetGlobalConstant(flag, true);
  for (; is_used && *functions != RUNTIME_FUNCTION_COUNT; functions++)
    LLVMAddFunction(program, get_runtime_symbol(*functions), get_runtime_function_type(context, *functions));
}

void declare_continuation_library(LLVMModuleRef program, const struct link_options *options,
                                  struct image *image) {
  image->can_fork = declares_library_effect(program, EFFECT_FORKS_PROCESS) && !options->ensemble &&
                    !options->reverse_offload && !options->backtrace;
  select_feature(program, RUNTIME_PREFIX "can_fork", image->can_fork, fork_functions);
  select_feature(program, RUNTIME_PREFIX "lends_context",
                 image->can_fork && declares_library_effect(program, EFFECT_EXECUTES),
                 context_loan_functions);
  select_feature(program, RUNTIME_PREFIX "has_continuations",
                 image->can_fork || declares_library_effect(program, EFFECT_SWITCHES_CONTEXT),
                 continuation_functions);
  select_feature(program, RUNTIME_PREFIX "can_cancel", find_symbol(program, "pthread_cancel"),
                 (enum runtime_function[]){RUNTIME_FUNCTION_unwind_finish, RUNTIME_FUNCTION_COUNT});
}

void retain_continuation_library(LLVMModuleRef program) {
  if (!find_symbol(program, RUNTIME_SYMBOL(continuation_toggle))) return;
  for (const enum runtime_function *function = continuation_functions; *function != RUNTIME_FUNCTION_COUNT;
       function++)
    LLVMSetLinkage(find_symbol(program, get_runtime_symbol(*function)), LLVMExternalLinkage);
}
