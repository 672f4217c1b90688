// Reverse offload: makes the host code translate the device address of each access and of each indirect call. See
// wrapper/abi/host_code.h. Page protection would make hits free, but a fault costs far more than a miss does here,
// and it would need the device's addresses to be free in the host's address space.
#include "plugins/offload/host_memory.h"

#include "plugins/offload/loop_versioning.h"
#include "wrapper/abi/host_code.h"

int get_pointer_operand_index(Value instruction) {
  if (LLVMIsAStoreInst(instruction)) return 1;
  return LLVMIsALoadInst(instruction) || LLVMIsAAtomicRMWInst(instruction) ||
                 LLVMIsAAtomicCmpXchgInst(instruction)
             ? 0
             : -1;
}

Value build_invariant_load(struct pass_context *pass, Value address) {
  Value load = LLVMBuildLoad2(pass->builder, pass->pointer_type, address, "");
  LLVMSetMetadata(load, LLVMGetMDKindIDInContext(pass->context, "invariant.load", strlen("invariant.load")),
                  LLVMMetadataAsValue(pass->context, LLVMMDNodeInContext2(pass->context, nullptr, 0)));
  return load;
}

// The allocas that the pass "stack" has left do not escape, and neither do the variables that "host-phases" has left.
static bool is_host_pointer(Value pointer) {
  while (LLVMIsAGetElementPtrInst(pointer) ||
         (LLVMIsAConstantExpr(pointer) && LLVMGetConstOpcode(pointer) == LLVMGetElementPtr))
    pointer = LLVMGetOperand(pointer, 0);
  return LLVMIsAAllocaInst(pointer) || LLVMIsAGlobalVariable(pointer);
}

static bool needs_translation(Value instruction) {
  int operand_index = get_pointer_operand_index(instruction);
  return operand_index >= 0 && !is_host_pointer(LLVMGetOperand(instruction, operand_index)) &&
         !LLVMGetMetadata(instruction,
                          LLVMGetMDKindIDInContext(LLVMGetValueContext(instruction), TRANSLATED_METADATA,
                                                   strlen(TRANSLATED_METADATA)));
}

// Calls the launcher's function `name` through a wrapper that saves all registers, so that the fast paths spill none.
static Value build_slow_call(struct pass_context *pass, const char *name, Type result_type, Value *arguments,
                             unsigned argument_count) {
  g_autofree char *wrapper_name = g_strconcat(name, ".wrapper", nullptr);
  Value wrapper = LLVMGetNamedFunction(pass->module, wrapper_name);
  if (!wrapper) {
    Block block = LLVMGetInsertBlock(pass->builder);
    g_autofree Type *types = g_new(Type, argument_count);
    for (unsigned i = 0; i < argument_count; i++) types[i] = LLVMTypeOf(arguments[i]);
    Type type = LLVMFunctionType(result_type, types, argument_count, false);
    Value callee = LLVMAddFunction(pass->module, name, type);
    LLVMSetLinkage(callee, LLVMExternalWeakLinkage);
    wrapper = add_helper_function(pass, callee, "wrapper", type);
    LLVMSetFunctionCallConv(wrapper, LLVMPreserveAllCallConv);
    add_attribute(wrapper, LLVMAttributeFunctionIndex, "noinline");
    g_autofree Value *parameters = g_new(Value, argument_count);
    LLVMGetParams(wrapper, parameters);
    Value result = build_direct_call(pass, callee, parameters);
    LLVMBuildRet(pass->builder, result_type == pass->void_type ? nullptr : result);
    position_at_end(pass, block);
  }
  return build_direct_call(pass, wrapper, arguments);
}

// Returns `fast_value`, or `slow_value` after the unlikely block in which the builder is. Terminates that block.
static Value merge_paths(struct pass_context *pass, Block fast_block, Value fast_value, Value slow_value,
                         Block continuation) {
  Block slow_block = LLVMGetInsertBlock(pass->builder);
  LLVMBuildBr(pass->builder, continuation);
  position_before(pass, LLVMGetFirstInstruction(continuation));
  Value merged = LLVMBuildPhi(pass->builder, LLVMTypeOf(fast_value), "");
  LLVMAddIncoming(merged, (Value[]){fast_value, slow_value}, (Block[]){fast_block, slow_block}, 2);
  return merged;
}

static Value declare_launcher_variable(struct pass_context *pass, const char *name, Type type) {
  Value variable = LLVMGetNamedGlobal(pass->module, name);
  if (!variable) LLVMSetLinkage(variable = LLVMAddGlobal(pass->module, type, name), LLVMExternalWeakLinkage);
  return variable;
}

static Value load_table(struct pass_context *pass, const char *name) {
  return build_invariant_load(pass, declare_launcher_variable(pass, name, pass->pointer_type));
}

// If `address` is not a multiple of `alignment`, its low bits become the index's high bits, so the lookup faults, as
// the access would on a GPU. An access therefore cannot cross the end of a cache block unnoticed.
static Value build_lookup(struct pass_context *pass, Value table, Value address, uint64_t alignment) {
  Value bits = LLVMBuildAnd(pass->builder, address,
                            get_int64_constant(pass, -(uint64_t)CACHE_BLOCK_BYTES | (alignment - 1)), "");
  Value index = build_intrinsic(pass, "llvm.fshr", pass->int64_type,
                                (Value[]){bits, bits, get_int64_constant(pass, CACHE_BLOCK_SHIFT)}, 3);
  return LLVMBuildLoad2(pass->builder, pass->int64_type,
                        LLVMBuildGEP2(pass->builder, pass->int64_type, table, &index, 1, ""), "");
}

static void translate_access(struct pass_context *pass, Value access, Value table) {
  LLVMBuilderRef builder = pass->builder;
  int operand_index = get_pointer_operand_index(access);
  bool is_store = !LLVMIsALoadInst(access);
  uint64_t size = LLVMStoreSizeOfType(pass->layout,
                                      LLVMTypeOf(is_store ? LLVMGetOperand(access, !operand_index) : access));
  if (!size) return;
  bool is_aligned = !(size & (size - 1)) && size <= LLVMGetAlignment(access);
  position_before(pass, access);
  Value address = LLVMBuildPtrToInt(builder, LLVMGetOperand(access, operand_index), pass->int64_type, "");
  // A GPU splits a wider access, and so does not check its whole alignment.
  Value element = build_lookup(pass, table, address, is_aligned ? MIN(size, 16) : 1);
  Value is_miss = LLVMBuildIsNull(builder, element, "");
  if (!is_aligned || size > 16) {
    Value block_offset = LLVMBuildAnd(builder, address, get_int64_constant(pass, CACHE_BLOCK_BYTES - 1), "");
    Value end = LLVMBuildAdd(builder, block_offset, get_int64_constant(pass, size), "");
    is_miss = LLVMBuildOr(
        builder, is_miss,
        LLVMBuildICmp(builder, LLVMIntUGT, end, get_int64_constant(pass, CACHE_BLOCK_BYTES), ""), "");
  }

  // Both paths yield an addend, so that the addition can be part of the access's addressing mode.
  Block fast_block = LLVMGetInstructionParent(access),
        continuation = build_unlikely_branch(pass, access, is_miss);
  Value host_address = build_slow_call(
      pass, LAUNCHER_SYMBOL(translate_address), pass->int64_type,
      (Value[]){address, get_int64_constant(pass, size), get_int32_constant(pass, is_store)}, 3);
  Value slow_element = LLVMBuildAdd(builder, LLVMBuildSub(builder, host_address, address, ""),
                                    get_int64_constant(pass, TRANSLATION_BIAS), "");
  element = merge_paths(pass, fast_block, element, slow_element, continuation);
  position_before(pass, access);
  Value biased =
      LLVMBuildIntToPtr(builder, LLVMBuildAdd(builder, address, element, ""), pass->pointer_type, "");
  LLVMSetOperand(access, operand_index, build_offset(pass, biased, -(uint64_t)TRANSLATION_BIAS));
  if (!is_store || (is_aligned && size <= 16)) return;
  continuation = build_unlikely_branch(pass, LLVMGetNextInstruction(access), is_miss);
  build_slow_call(pass, LAUNCHER_SYMBOL(commit_store), pass->void_type, nullptr, 0);
  LLVMBuildBr(builder, continuation);
}

// Each call caches its last target.
static void translate_callee(struct pass_context *pass, Value call) {
  Value last_address = define_internal_global(pass, "last_address", get_int64_constant(pass, 0), false),
        last_target = define_internal_global(pass, "last_target", LLVMConstNull(pass->pointer_type), false);
  position_before(pass, call);
  Value address = LLVMBuildPtrToInt(pass->builder, LLVMGetCalledValue(call), pass->int64_type, "");
  Value is_miss = LLVMBuildICmp(pass->builder, LLVMIntNE, address,
                                LLVMBuildLoad2(pass->builder, pass->int64_type, last_address, ""), "");
  Block continuation = build_unlikely_branch(pass, call, is_miss);
  LLVMBuildStore(pass->builder,
                 build_slow_call(pass, LAUNCHER_SYMBOL(find_function), pass->pointer_type, &address, 1),
                 last_target);
  LLVMBuildStore(pass->builder, address, last_address);
  LLVMBuildBr(pass->builder, continuation);
  position_before(pass, call);
  LLVMSetOperand(call, LLVMGetNumOperands(call) - 1,
                 LLVMBuildLoad2(pass->builder, pass->pointer_type, last_target, ""));
}

static void translate_function(struct pass_context *pass, Value function) {
  position_in_entry(pass, function);
  struct translation_symbols symbols = {
      {load_table(pass, LAUNCHER_SYMBOL(load_table)), load_table(pass, LAUNCHER_SYMBOL(store_table))},
      declare_launcher_variable(pass, LAUNCHER_SYMBOL(locked_addresses),
                                LLVMArrayType2(pass->int64_type, MAX_LOCKED_BLOCKS)),
      needs_translation};
  version_loops(function, &symbols);
  g_autoptr(GPtrArray) instructions = list_function_instructions(function);
  // In reverse, because splitting a block takes time for each instruction after the split.
  for (unsigned index = instructions->len; index--;) {
    Value instruction = instructions->pdata[index];
    if (is_indirect_call(instruction))
      translate_callee(pass, instruction);
    else if (needs_translation(instruction))
      translate_access(pass, instruction, symbols.tables[!LLVMIsALoadInst(instruction)]);
  }
}

// Splitting the entry block must not move a static alloca out of it.
static void hoist_allocas(struct pass_context *pass, Value function) {
  Block entry = LLVMGetEntryBasicBlock(function);
  FOR_EACH_IN_BLOCK (local, entry) {
    if (!LLVMIsAAllocaInst(local) || local == LLVMGetFirstInstruction(entry)) continue;
    LLVMInstructionRemoveFromParent(local);
    position_before(pass, LLVMGetFirstInstruction(entry));
    LLVMInsertIntoBuilder(pass->builder, local);
  }
}

void translate_host_accesses(struct pass_context *pass) {
  FOR_EACH_ITEM (function, list_definitions(pass->module)) {
    hoist_allocas(pass, function);
    translate_function(pass, function);
  }
}
