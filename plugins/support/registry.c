#include "plugins/support/pass_context.h"

#include <assert.h>

struct pass_info {
  const char *name;
  void (*run)(struct pass_context *pass);
};

static const struct pass_info passes[] = {
#define PASS(name, function) {name, function},
#include "plugins/passes.def"
};

const struct pass_info *find_pass(const char *name) {
  for (size_t i = 0; i < G_N_ELEMENTS(passes); i++)
    if (g_str_equal(passes[i].name, name)) return &passes[i];
  return nullptr;
}

struct pass_context create_pass_context(LLVMModuleRef module) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  return (struct pass_context){
      .module = module,
      .context = context,
      .layout = LLVMGetModuleDataLayout(module),
      .builder = LLVMCreateBuilderInContext(context),
      .void_type = LLVMVoidTypeInContext(context),
      .bool_type = LLVMInt1TypeInContext(context),
      .int8_type = LLVMInt8TypeInContext(context),
      .int32_type = LLVMInt32TypeInContext(context),
      .int64_type = LLVMInt64TypeInContext(context),
      .pointer_type = LLVMPointerTypeInContext(context, 0),
  };
}

bool run_pass(const struct pass_info *pass_info, LLVMModuleRef module) {
  assert(pass_info && "the name is in passes.def");
  struct pass_context pass = create_pass_context(module);
  pass_info->run(&pass);
  LLVMDisposeBuilder(pass.builder);
  return !pass.has_error;
}
