// The passes' view of wrapper/abi/runtime_functions.def. An unknown name or a wrong argument count does not compile.
#pragma once

#include "plugins/passes.h"
#include "wrapper/abi/runtime_types.h"

enum runtime_function {
#define RUNTIME_FUNCTION(result, name, ...) RUNTIME_FUNCTION_##name,
#define RECOGNIZED_FUNCTION(name) RUNTIME_FUNCTION_##name,
#include "wrapper/abi/runtime_functions.def"
  RUNTIME_FUNCTION_COUNT
};

// For up to 7 arguments.
#define COUNT_MACRO_ARGUMENTS(...) GET_EIGHTH_ARGUMENT(__VA_ARGS__ __VA_OPT__(, ) 7, 6, 5, 4, 3, 2, 1, 0)
#define GET_EIGHTH_ARGUMENT(a, b, c, d, e, f, g, eighth, ...) eighth

enum {
#define RUNTIME_FUNCTION(result, name, ...) PARAMETER_COUNT_##name = COUNT_MACRO_ARGUMENTS(__VA_ARGS__),
#define RECOGNIZED_FUNCTION(name)
#include "wrapper/abi/runtime_functions.def"
};

// The symbol's name, as a string literal.
#define RUNTIME_SYMBOL(name) _Generic(RUNTIME_FUNCTION_##name, default: (RUNTIME_PREFIX #name))

struct pass_context;

#ifdef __cplusplus
extern "C" {
#endif

const char *get_runtime_symbol(enum runtime_function function);
LLVMTypeRef get_runtime_function_type(LLVMContextRef context, enum runtime_function function);

// An argument that the program supplies may differ from the table's type. The pass "calls" then adapts the call.
LLVMValueRef build_runtime_call(struct pass_context *pass, enum runtime_function function,
                                LLVMValueRef *arguments, unsigned count);
#define CALL_RUNTIME(pass, name, ...)                                                                        \
  build_runtime_call(pass, RUNTIME_FUNCTION_##name, (LLVMValueRef[]){__VA_ARGS__ __VA_OPT__(, ) nullptr},    \
                     PARAMETER_COUNT_##name +                                                                \
                         0 * sizeof(struct {                                                                 \
                           static_assert(sizeof((LLVMValueRef[]){__VA_ARGS__ __VA_OPT__(, ) nullptr}) ==     \
                                             (PARAMETER_COUNT_##name + 1) * sizeof(LLVMValueRef),            \
                                         "wrong argument count for " #name);                                 \
                           char unused;                                                                      \
                         }))

// Starts the body of a GENERATED_FUNCTION, and positions the builder in it.
LLVMValueRef define_runtime_function(struct pass_context *pass, enum runtime_function function);
#define DEFINE_RUNTIME(pass, name) define_runtime_function(pass, RUNTIME_FUNCTION_##name)

// The symbol of the first function that `library` should define but lacks, or has with another type. Null if none.
const char *find_runtime_mismatch(LLVMModuleRef library);

#ifdef __cplusplus
}
#endif
