#include "plugins/support/globals.h"

#include "plugins/support/types.h"

#include <assert.h>

Value define_global(struct pass_context *pass, const char *name, Value initializer, bool is_constant) {
  Value global = LLVMAddGlobal(pass->module, LLVMTypeOf(initializer), name);
  LLVMSetInitializer(global, initializer);
  LLVMSetGlobalConstant(global, is_constant);
  return global;
}

Value define_internal_global(struct pass_context *pass, const char *name, Value initializer,
                             bool is_constant) {
  Value global = define_global(pass, name, initializer, is_constant);
  LLVMSetLinkage(global, LLVMInternalLinkage);
  return global;
}

Value compute_global_layout(struct pass_context *pass, const GPtrArray *variables, uint64_t min_padding,
                            uint64_t *offsets, unsigned *alignment) {
  g_autoptr(GPtrArray) fields = g_ptr_array_new();
  uint64_t size = 0;
  for (unsigned i = 0; i <= variables->len; i++) {
    Value variable = i < variables->len ? variables->pdata[i] : nullptr;
    unsigned variable_alignment =
        MAX(variable ? LLVMPreferredAlignmentOfGlobal(pass->layout, variable) : sizeof(uint64_t),
            MAX(min_padding, 1));
    uint64_t offset = __builtin_align_up(size + min_padding, variable_alignment);
    g_ptr_array_add(fields, LLVMConstNull(LLVMArrayType2(pass->int8_type, offset - size)));
    if (!variable) break;
    assert(!LLVMIsDeclaration(variable));
    *alignment = MAX(*alignment, variable_alignment);
    g_ptr_array_add(fields, LLVMGetInitializer(variable));
    size = (offsets[i] = offset) + LLVMABISizeOfType(pass->layout, LLVMGlobalGetValueType(variable));
  }
  return LLVMConstStructInContext(pass->context, (Value *)fields->pdata, fields->len, true);
}

Value merge_globals(struct pass_context *pass, const GPtrArray *variables, uint64_t min_padding,
                    uint64_t *offsets, const char *name) {
  unsigned alignment = 16;
  Value merged = define_global(
      pass, name, compute_global_layout(pass, variables, min_padding, offsets, &alignment), false);
  LLVMSetAlignment(merged, alignment);
  LLVMSetLinkage(merged, LLVMInternalLinkage);
  for (unsigned i = 0; i < variables->len; i++) {
    LLVMReplaceAllUsesWith(
        variables->pdata[i],
        LLVMConstGEP2(pass->int8_type, merged, &(Value){get_int64_constant(pass, offsets[i])}, 1));
    LLVMDeleteGlobal(variables->pdata[i]);
  }
  return merged;
}
