// C wrappers for the parts of LLVM's C++ interface that llvm-c lacks.
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

#ifdef __cplusplus
extern "C" {
#endif

// Moves an instruction and the rest of its block to a new block, to which the old one then branches.
LLVMBasicBlockRef shim_split_block(LLVMValueRef first);

// Moves the body and the debug information. The caller replaces the uses of the old parameters.
void shim_move_body(LLVMValueRef destination_function, LLVMValueRef source_function);

// Clones `function` in its own module.
LLVMValueRef shim_clone_function(LLVMValueRef function);

// Moves the blocks from `first` up to `after` into a new function, and returns the call of it.
LLVMValueRef shim_outline_blocks(LLVMBasicBlockRef first, LLVMBasicBlockRef after);

// Returns false if the call cannot be inlined.
bool shim_inline_call(LLVMValueRef call);

// Replaces the body of `function` with that of `copy`, and deletes `copy`.
void shim_replace_body(LLVMValueRef function, LLVMValueRef copy);

// If `value` is an unused instruction without side effects, deletes it and then likewise its operands.
void shim_delete_dead_instructions(LLVMValueRef value);

// A structural hash of the instructions of `function`.
uint64_t shim_hash_function(LLVMValueRef function);

// Converts to instructions the constant expressions through which instructions use `constant`.
void shim_expand_constant_users(LLVMValueRef constant);

struct loop_view {
  LLVMMetadataRef start; // A DILocation, or null.
  LLVMBasicBlockRef preheader;
  const LLVMBasicBlockRef *blocks; // The header comes first.
  unsigned block_count, depth;
};
// Visits the loops in preorder, so each loop precedes its inner loops.
void shim_visit_loops(LLVMValueRef function, void (*visit)(void *context, const struct loop_view *loop),
                      void *context);

// Writes all remarks to `path` until shim_finish_remarks. Returns null, or an error message that the caller
// frees.
char *shim_record_remarks(LLVMContextRef context, const char *path);
void shim_finish_remarks(void);

// Emits an optimization remark at a DILocation in `function`. If `has_passed` is false, it is a missed remark
// when -Rpass-missed selects `pass_name`, and otherwise -Rpass shows it too.
void shim_emit_remark(const char *pass_name, LLVMValueRef function, LLVMMetadataRef debug_location,
                      bool has_passed, const char *message);

// Prints `diagnostic` in Clang's format, if it is a remark that LLVM's options enable.
void shim_print_remark(LLVMDiagnosticInfoRef diagnostic);

// Clones `module`. Only the symbols for which `is_selected` returns true keep their definitions.
LLVMModuleRef shim_clone_module(LLVMModuleRef module, bool (*is_selected)(LLVMValueRef symbol, void *context),
                                void *context);

void shim_replace_uses(LLVMValueRef value, LLVMValueRef replacement, bool (*is_selected)(LLVMUseRef use));

// These mutate a type in place. The caller updates the users to match.
void shim_set_type(LLVMValueRef value, LLVMTypeRef type);
void shim_set_call_type(LLVMValueRef call, LLVMTypeRef type);
void shim_replace_initializer(LLVMValueRef global, LLVMValueRef initializer);

// Removes nofpclass and the fast-math flags from a function or an instruction whose types become integers.
void shim_drop_float_attributes(LLVMValueRef value);

// Removes the return attributes that constrain the result of a function or a call, such as nonnull and range.
void shim_drop_return_attributes(LLVMValueRef value);

// How many low bits of an integer or a pointer are known to be zero.
unsigned shim_count_trailing_zeros(LLVMValueRef value, LLVMTargetDataRef layout);

// An upper bound on the unsigned value of an integer, from its known bits.
uint64_t shim_get_max_value(LLVMValueRef value);

// Whether a shift's count is known to be less than its width.
bool shim_is_shift_in_range(LLVMValueRef shift, LLVMTargetDataRef layout);

// The object from which `pointer` is derived, according to llvm::getUnderlyingObject.
LLVMValueRef shim_get_underlying_object(LLVMValueRef pointer);

// Returns `pointer` without its constant offsets, and stores their sum in `*offset`.
LLVMValueRef shim_strip_constant_offsets(LLVMValueRef pointer, LLVMTargetDataRef layout, uint64_t *offset);

// The constant string that `pointer` points to, or null. The caller frees it.
char *shim_get_constant_string(LLVMValueRef pointer);

// Replaces an atomicrmw or a cmpxchg with ordinary loads and stores.
void shim_make_nonatomic(LLVMValueRef atomic);

// Deletes an unused alias. If the aliasee has local linkage, or the alias is main, the aliasee takes its
// name.
void shim_erase_alias(LLVMValueRef alias);

// Returns false if the block's address is not taken.
bool shim_replace_block_address(LLVMBasicBlockRef block, LLVMValueRef replacement);

// Removes all module flags except the debug information version and the profile summary.
void shim_drop_module_flags(LLVMModuleRef module);

// Removes the constants that use `constant` but are themselves unused.
void shim_drop_dead_users(LLVMValueRef constant);

// The source location of a DILocation or a DISubprogram, before any inlining. A null `node` yields empty
// strings.
struct debug_location {
  const char *function, *file;
  unsigned line;
};
struct debug_location shim_get_location(LLVMMetadataRef node);

#ifdef __cplusplus
}
#endif
