// Reverse offload: removes from the device's module what only served to derive the host's.
#include "plugins/offload/phase_names.h"
#include "plugins/support/ir.h"

void remove_phase_placeholders(struct pass_context *pass) {
  FOR_EACH_ITEM (call, list_module_calls(pass->module))
    if (calls_function_with_prefix(call, PHASE_FUNCTION_PREFIX) ||
        calls_function_with_prefix(call, RUNTIME_SYMBOL(require_device)))
      LLVMInstructionEraseFromParent(call);
  FOR_EACH_FUNCTION (function, pass->module)
    if (g_str_has_prefix(get_name(function), PHASE_FUNCTION_PREFIX)) LLVMDeleteFunction(function);
}
