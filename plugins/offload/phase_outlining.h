// Copies the phases of a function into functions for the host, and adds the code that transfers control to them.
#pragma once

#include <llvm-c/Types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct phase_site_symbols {
  LLVMValueRef function; // A declaration of type i32().
  LLVMValueRef is_enabled, state, index;
};

struct phase_outliner {
  // The variable through which a phase receives and returns values, and the largest size that a phase needs.
  LLVMValueRef record;
  uint64_t record_bytes;
  // The runtime's functions of these names.
  LLVMValueRef poll_loop, offload_loop, poll_host_loop, poll_recursion, offload_call;
  // `location` is a DILocation, a DISubprogram or null.
  struct phase_site_symbols (*add_site)(void *context, LLVMValueRef function, bool is_loop,
                                        LLVMMetadataRef location);
  void *context;
};

// Makes a phase of each loop of `function` that may run for long. It starts at the loop's header, in any iteration.
void outline_loop_phases(struct phase_outliner *outliner, LLVMValueRef function);
// Makes a phase of a whole call of each function that `is_selected` accepts, and that is on a cycle of direct calls.
void outline_recursive_phases(struct phase_outliner *outliner, LLVMModuleRef module,
                              bool (*is_selected)(void *context, LLVMValueRef function));

#ifdef __cplusplus
}
#endif
