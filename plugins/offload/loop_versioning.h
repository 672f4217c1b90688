// Hoists address translation out of the host code's innermost loops.
#pragma once

#include <llvm-c/Types.h>

#ifdef __cplusplus
extern "C" {
#endif

// The metadata kind of an access whose pointer is a host address.
#define TRANSLATED_METADATA "omp_gpu.translated"

struct translation_symbols {
  LLVMValueRef tables[2];        // The function's pointers to the tables for loads and for stores.
  LLVMValueRef locked_addresses; // The launcher's array of that name.
  bool (*needs_translation)(LLVMValueRef instruction);
};

void version_loops(LLVMValueRef function, const struct translation_symbols *symbols);

#ifdef __cplusplus
}
#endif
