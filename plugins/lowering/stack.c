// Moves allocas to a software stack in global memory if they escape, are large or have a dynamic size. The
// hardware stack is small and private to its thread, and a spill during recursion relocates its frames.
#include "plugins/support/ir.h"
#include "plugins/support/pass_attributes.h"

// The maximum size of the allocas that one function keeps on the hardware stack.
enum { MAX_HARDWARE_FRAME_BYTES = 192 };

static bool may_escape(Value pointer) {
  FOR_EACH_USE (use, pointer) {
    Value user = LLVMGetUser(use);
    bool is_access = LLVMIsALoadInst(user) || (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != pointer);
    if (is_access ? LLVMIsAtomic(user) : !LLVMIsAGetElementPtrInst(user) || may_escape(user)) return true;
  }
  return false;
}

// The objects that a loop reads with a volatile load. PTX has no volatile access to the hardware stack, and
// ptxas deletes a loop that only reads from there.
static GHashTable *find_polled_objects(Value function) {
  GHashTable *polled = g_hash_table_new(nullptr, nullptr);
  FOR_EACH_ITEM (load, list_loop_instructions(function))
    if (LLVMIsALoadInst(load) && LLVMGetVolatile(load))
      g_hash_table_add(polled, shim_get_underlying_object(LLVMGetOperand(load, 0)));
  return polled;
}

static bool is_static_alloca(Value local) {
  return LLVMIsAConstantInt(LLVMGetOperand(local, 0)) &&
         LLVMGetInstructionParent(local) == LLVMGetEntryBasicBlock(get_parent_function(local));
}

static Value build_alloca_size(struct pass_context *pass, Value local) {
  Value element_count =
      LLVMBuildIntCast2(pass->builder, LLVMGetOperand(local, 0), pass->int64_type, false, "");
  return LLVMBuildMul(pass->builder, element_count,
                      get_int64_constant(pass, LLVMABISizeOfType(pass->layout, LLVMGetAllocatedType(local))),
                      "");
}

static Value build_allocation(struct pass_context *pass, Value size, unsigned alignment) {
  return CALL_RUNTIME(pass, stack_allocate, size, get_int64_constant(pass, alignment));
}

// Replaces the static allocas in `locals` with offsets into one frame on the software stack.
static void build_frame(struct pass_context *pass, const GPtrArray *locals) {
  g_autofree uint64_t *offsets = g_new(uint64_t, locals->len);
  uint64_t size = 0;
  unsigned alignment = 1;
  for (unsigned i = 0; i < locals->len; i++) {
    Value local = locals->pdata[i];
    offsets[i] = __builtin_align_up(size, LLVMGetAlignment(local));
    size = offsets[i] + MAX(LLVMConstIntGetZExtValue(build_alloca_size(pass, local)), 1);
    alignment = MAX(alignment, LLVMGetAlignment(local));
  }
  Value frame = build_allocation(pass, get_int64_constant(pass, size), alignment);
  for (unsigned i = 0; i < locals->len; i++)
    LLVMReplaceAllUsesWith(locals->pdata[i], build_offset(pass, frame, offsets[i]));
  for (unsigned i = 0; i < locals->len; i++) LLVMInstructionEraseFromParent(locals->pdata[i]);
}

// Lowers a dynamic alloca, llvm.stacksave or llvm.stackrestore. Returns whether `instruction` was an alloca.
static bool lower_dynamic_stack_operation(struct pass_context *pass, Value instruction) {
  if (LLVMIsAAllocaInst(instruction) && !is_static_alloca(instruction)) {
    position_before(pass, instruction);
    replace_instruction(instruction, build_allocation(pass, build_alloca_size(pass, instruction),
                                                      LLVMGetAlignment(instruction)));
    return true;
  }
  if (calls_intrinsic(instruction, "stacksave")) {
    position_before(pass, instruction);
    replace_instruction(instruction, CALL_RUNTIME(pass, stack_save));
  } else if (calls_intrinsic(instruction, "stackrestore")) {
    position_before(pass, instruction);
    replace_instruction(instruction, CALL_RUNTIME(pass, stack_restore, LLVMGetOperand(instruction, 0)));
  }
  return false;
}

static void lower_function(struct pass_context *pass, Value function) {
  FOR_EACH_ITEM (call, list_function_instructions(function))
    if (calls_intrinsic(call, "lifetime")) LLVMInstructionEraseFromParent(call);

  bool has_dynamic_alloca = false;
  uint64_t hardware_frame_bytes = 0;
  g_autoptr(GHashTable) polled = find_polled_objects(function);
  g_autoptr(GPtrArray) software_locals = g_ptr_array_new();
  FOR_EACH_ITEM (instruction, list_function_instructions(function)) {
    if (!LLVMIsAAllocaInst(instruction) || !is_static_alloca(instruction)) {
      has_dynamic_alloca |= lower_dynamic_stack_operation(pass, instruction);
      continue;
    }
    uint64_t size = LLVMConstIntGetZExtValue(build_alloca_size(pass, instruction));
    if (hardware_frame_bytes + size > MAX_HARDWARE_FRAME_BYTES || LLVMGetAlignment(instruction) > 16 ||
        may_escape(instruction) || g_hash_table_contains(polled, instruction) ||
        has_string_attribute(function, RESUMABLE_ATTRIBUTE))
      g_ptr_array_add(software_locals, instruction);
    else
      hardware_frame_bytes += size;
  }
  if (!has_dynamic_alloca && !software_locals->len) return;

  position_in_entry(pass, function);
  Value saved_stack_pointer = CALL_RUNTIME(pass, stack_save);
  if (software_locals->len) build_frame(pass, software_locals);
  FOR_EACH_BLOCK (block, function) {
    if (!LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block))) continue;
    position_before(pass, LLVMGetBasicBlockTerminator(block));
    CALL_RUNTIME(pass, stack_restore, saved_stack_pointer);
  }
}

void move_to_software_stack(struct pass_context *pass) {
  FOR_EACH_ITEM (function, list_definitions(pass->module)) {
    // Any function may now access the software stack pointer, directly or through its callees.
    drop_effect_attributes(function);
    lower_function(pass, function);
  }
}
