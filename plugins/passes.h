// The interface of the passes to the linker and to opt.
#pragma once

#include <llvm-c/Types.h>

// The prefix of the device library's internal symbols.
#define RUNTIME_PREFIX "__omp_gpu_"

#ifdef __cplusplus
extern "C" {
#endif

struct pass_info;

// Null if there is no pass of that name.
const struct pass_info *find_pass(const char *name);

// Whether the formatting pass will replace a direct call.
bool is_formatted_on_device(LLVMValueRef call);

// Whether any function was compiled with -fsanitize=address.
bool needs_address_checks(LLVMModuleRef module);

// If set, these are called around Polly's work on each loop nest. A nest is skipped if `begin` returns false.
extern struct nest_guard {
  bool (*begin)(void);
  void (*end)(void);
} nest_guard;

// Returns false if the pass has reported an unsupported feature on stderr.
bool run_pass(const struct pass_info *pass_info, LLVMModuleRef module);

#ifdef __cplusplus
}
#endif
