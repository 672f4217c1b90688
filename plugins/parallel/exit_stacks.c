#include "plugins/parallel/exit_stacks.h"

#include "plugins/analysis/call_graph.h"
#include "plugins/support/cxx_attributes.h"
#include "plugins/support/pass_attributes.h"

static bool has_exit_handlers(LLVMModuleRef module) {
  return LLVMGetNamedFunction(module, "atexit") || LLVMGetNamedFunction(module, "on_exit");
}

static bool is_unbounded_termination(LLVMModuleRef module, Value call) {
  Value callee = get_direct_callee(call);
  return callee &&
         ((LLVMIsDeclaration(callee) && g_str_equal(get_name(callee), "exit") && has_exit_handlers(module)) ||
          has_call_attribute(call, FATAL_THROW_ATTRIBUTE));
}

void add_exit_stacks(struct pass_context *pass) {
  g_autoptr(GHashTable) job_functions = g_hash_table_new(nullptr, nullptr);
  FOR_EACH_FUNCTION (function, pass->module)
    if (has_string_attribute(function, GRID_JOB_ATTRIBUTE)) add_transitive_callees(job_functions, function);
  FOR_EACH_FUNCTION (function, pass->module) {
    if (!g_hash_table_contains(job_functions, function)) continue;
    FOR_EACH_ITEM (call, list_function_instructions(function)) {
      if (!is_unbounded_termination(pass->module, call)) continue;
      position_before(pass, call);
      CALL_LIBRARY(pass, RUNTIME_PREFIX "switch_to_exit_stack", pass->void_type);
      LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                               LLVMCreateStringAttribute(pass->context, EXIT_STACK_ATTRIBUTE,
                                                         strlen(EXIT_STACK_ATTRIBUTE), "", 0));
    }
  }
}
