// Moves to relocate_globals, which runs at start-up, the initializers that PTX cannot express: the address of
// a global that is not yet declared, as in any cycle of references; an address at a misaligned offset; and
// arithmetic on addresses.
#include "plugins/support/ir.h"

enum visit_state { GLOBAL_UNVISITED, GLOBAL_IN_PROGRESS, GLOBAL_FINISHED };

struct traversal {
  struct pass_context *pass;
  GHashTable *states;
  bool has_dynamic_addresses;
};

static void simplify_global(struct traversal *traversal, Value global);

// If `constant` is the address of a global plus a non-negative offset, that global. Otherwise null.
static Value get_base_global(Value constant) {
  while (LLVMIsAConstantExpr(constant) && LLVMGetConstOpcode(constant) == LLVMGetElementPtr) {
    for (int i = 1; i < LLVMGetNumOperands(constant); i++)
      if (!LLVMIsAConstantInt(LLVMGetOperand(constant, i)) ||
          LLVMConstIntGetSExtValue(LLVMGetOperand(constant, i)) < 0)
        return nullptr;
    constant = LLVMGetOperand(constant, 0);
    if (LLVMIsAFunction(constant)) return nullptr;
  }
  return LLVMIsAGlobalValue(constant);
}

static bool is_valid_static_address(struct traversal *traversal, Value global, uint64_t offset,
                                    Value constant) {
  Value target = get_base_global(constant);
  if (!target || offset % 8 || LLVMABISizeOfType(traversal->pass->layout, LLVMGlobalGetValueType(global)) % 8)
    return false;
  if (!LLVMIsAGlobalVariable(target)) return true;
  simplify_global(traversal, target);
  return GPOINTER_TO_INT(g_hash_table_lookup(traversal->states, target)) == GLOBAL_FINISHED &&
         (!traversal->has_dynamic_addresses || LLVMIsGlobalConstant(target));
}

static Value simplify_constant(struct traversal *traversal, Value global, uint64_t offset, Value constant) {
  struct pass_context *pass = traversal->pass;
  Type type = LLVMTypeOf(constant);
  if (LLVMIsAConstantExpr(constant) || LLVMIsAGlobalValue(constant) || LLVMIsABlockAddress(constant)) {
    if (is_valid_static_address(traversal, global, offset, constant)) return constant;
    LLVMSetGlobalConstant(global, false);
    LLVMSetAlignment(LLVMBuildStore(pass->builder, constant, build_offset(pass, global, offset)),
                     1u << __builtin_ctzll(offset | MAX(LLVMGetAlignment(global), 1) | 8));
    return LLVMConstNull(type);
  }
  unsigned element_count = LLVMGetNumOperands(constant);
  if (!element_count) return constant;
  g_autofree Value *elements = g_new(Value, element_count);
  for (unsigned i = 0; i < element_count; i++)
    elements[i] = simplify_constant(traversal, global, offset + get_element_offset(pass, type, i),
                                    LLVMGetOperand(constant, i));
  return has_kind(type, LLVMStructTypeKind) ? LLVMConstNamedStruct(type, elements, element_count)
         : has_kind(type, LLVMArrayTypeKind)
             ? LLVMConstArray2(LLVMGetElementType(type), elements, element_count)
             : LLVMConstVector(elements, element_count);
}

static void simplify_global(struct traversal *traversal, Value global) {
  if (LLVMIsDeclaration(global) || g_hash_table_contains(traversal->states, global)) return;
  g_hash_table_insert(traversal->states, global, GINT_TO_POINTER(GLOBAL_IN_PROGRESS));
  Value initializer = simplify_constant(traversal, global, 0, LLVMGetInitializer(global));
  // PTX has no zero-sized variables, and its integer variables have 8, 16, 32 or 64 bits.
  Type type = LLVMTypeOf(initializer);
  unsigned width = get_integer_width(type);
  if (!LLVMABISizeOfType(traversal->pass->layout, type))
    initializer = LLVMConstNull(traversal->pass->int8_type);
  else if (width == 1)
    initializer = LLVMBuildZExt(traversal->pass->builder, initializer, traversal->pass->int8_type, "");
  else if (width > 64 || (width & (width - 1)))
    initializer = LLVMConstStructInContext(traversal->pass->context, &initializer, 1, false);
  shim_replace_initializer(global, initializer);
  g_hash_table_insert(traversal->states, global, GINT_TO_POINTER(GLOBAL_FINISHED));
}

static void simplify_all_globals(struct pass_context *pass, bool has_dynamic_addresses) {
  g_autoptr(GHashTable) states = g_hash_table_new(nullptr, nullptr);
  struct traversal traversal = {pass, states, has_dynamic_addresses};
  Value function = DEFINE_RUNTIME(pass, relocate_globals);
  FOR_EACH_GLOBAL (global, pass->module) simplify_global(&traversal, global);
  bool is_empty = !LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function));
  add_attribute(function, LLVMAttributeFunctionIndex, is_empty ? "alwaysinline" : "noinline");
  LLVMBuildRetVoid(pass->builder);
}

void simplify_initializers(struct pass_context *pass) { simplify_all_globals(pass, false); }
// In an ensemble, no variable has an address until its instance starts.
void simplify_instance_initializers(struct pass_context *pass) { simplify_all_globals(pass, true); }
