#include "plugins/support/runtime_calls.h"

#include "plugins/support/builder.h"

#include <assert.h>

// The width of an integer in bits, or one of these.
enum { TYPE_VOID = -1, TYPE_POINTER = -2, TYPE_EXTENDED = -3, TYPE_QUAD = -4 };

// void is replaced, because no expression of that type may be classified.
#define OBJECT_OF(type) (*_Generic((typeof(type) *)0, void *: (char *)0, default: (typeof(type) *)0))
#define TYPE_CODE(type)                                                                                      \
  _Generic((typeof(type) *)0,                                                                                \
      void *: TYPE_VOID,                                                                                     \
      bool *: 1,                                                                                             \
      long double *: TYPE_EXTENDED,                                                                          \
      __float128 *: TYPE_QUAD,                                                                               \
      default: __builtin_classify_type(OBJECT_OF(type)) == __builtin_classify_type((void *)0)                \
          ? TYPE_POINTER                                                                                     \
          : 8 * (int)sizeof(typeof(OBJECT_OF(type))))
// The result and the first 7 parameters. The list is padded with void.
#define TYPE_CODES(...) EIGHT_TYPE_CODES(__VA_ARGS__, void, void, void, void, void, void, void)
#define EIGHT_TYPE_CODES(a, b, c, d, e, f, g, h, ...)                                                        \
  {TYPE_CODE(a), TYPE_CODE(b), TYPE_CODE(c), TYPE_CODE(d),                                                   \
   TYPE_CODE(e), TYPE_CODE(f), TYPE_CODE(g), TYPE_CODE(h)}

static const struct signature {
  const char *symbol;
  bool is_generated;
  unsigned parameter_count;
  int type_codes[8]; // All zero for a RECOGNIZED_FUNCTION.
} signatures[] = {
#define SIGNATURE(is_generated, result, name, ...)                                                           \
  {RUNTIME_PREFIX #name, is_generated, PARAMETER_COUNT_##name, TYPE_CODES(result __VA_OPT__(, ) __VA_ARGS__)},
#define RUNTIME_FUNCTION(...) SIGNATURE(false, __VA_ARGS__)
#define GENERATED_FUNCTION(...) SIGNATURE(true, __VA_ARGS__)
#define RECOGNIZED_FUNCTION(name) {RUNTIME_PREFIX #name},
#include "wrapper/abi/runtime_functions.def"
};

static Type decode_type(LLVMContextRef context, int code) {
  switch (code) {
  case TYPE_VOID: return LLVMVoidTypeInContext(context);
  case TYPE_POINTER: return LLVMPointerTypeInContext(context, 0);
  case TYPE_EXTENDED: return LLVMX86FP80TypeInContext(context);
  case TYPE_QUAD: return LLVMFP128TypeInContext(context);
  default: return LLVMIntTypeInContext(context, code);
  }
}

const char *get_runtime_symbol(enum runtime_function function) { return signatures[function].symbol; }

Type get_runtime_function_type(LLVMContextRef context, enum runtime_function function) {
  const struct signature *signature = &signatures[function];
  Type types[G_N_ELEMENTS(signature->type_codes)];
  for (unsigned i = 0; i <= signature->parameter_count; i++)
    types[i] = decode_type(context, signature->type_codes[i]);
  return LLVMFunctionType(types[0], types + 1, signature->parameter_count, false);
}

Value build_runtime_call(struct pass_context *pass, enum runtime_function function, Value *arguments,
                         unsigned count) {
  const struct signature *signature = &signatures[function];
  assert(count == signature->parameter_count);
  Type type = get_runtime_function_type(pass->context, function);
  declare_library_function(pass, signature->symbol, type);
  return build_library_call(pass, signature->symbol, LLVMGetReturnType(type), arguments, count);
}

Value define_runtime_function(struct pass_context *pass, enum runtime_function function) {
  const struct signature *signature = &signatures[function];
  assert(signature->is_generated);
  return define_function(pass, signature->symbol, get_runtime_function_type(pass->context, function));
}

const char *find_runtime_mismatch(LLVMModuleRef library) {
  for (const struct signature *signature = signatures; signature < signatures + RUNTIME_FUNCTION_COUNT;
       signature++) {
    Value function = LLVMGetNamedFunction(library, signature->symbol);
    bool is_defined = function && !LLVMIsDeclaration(function);
    if (is_defined == signature->is_generated) return signature->symbol;
    if (function && signature->type_codes[0] &&
        LLVMGlobalGetValueType(function) !=
            get_runtime_function_type(LLVMGetModuleContext(library), signature - signatures))
      return signature->symbol;
  }
  return nullptr;
}
