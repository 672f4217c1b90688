// Hides the latency of loads in the loops that one thread, or few lanes, run. A GPU thread issues instructions in
// order and its caches do not prefetch, so it would otherwise wait for each load in turn.
#include "plugins/latency/long_loops.h"
#include "plugins/support/ir.h"

#define DECLARE_RUNTIME(pass, name)                                                                          \
  declare_library_function(pass, RUNTIME_SYMBOL(name),                                                       \
                           get_runtime_function_type((pass)->context, RUNTIME_FUNCTION_##name))

static void delete_if_unused(Value function) {
  if (!LLVMGetFirstUse(function)) LLVMDeleteFunction(function);
}

void hide_load_latency(struct pass_context *pass) {
  struct latency_functions functions = {DECLARE_RUNTIME(pass, adjust_loop_threshold),
                                        DECLARE_RUNTIME(pass, prefetch_to_l1),
                                        DECLARE_RUNTIME(pass, prefetch_to_l2)};
  version_long_loops(pass->module, &functions);
  delete_if_unused(functions.adjust_loop_threshold);
  delete_if_unused(functions.prefetch_to_l1);
  delete_if_unused(functions.prefetch_to_l2);
}
