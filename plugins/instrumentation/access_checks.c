// Checks each address in the program and the library before its use, for backtraces and ensembles. A hardware fault
// would not tell its source line, and would end every instance.
//
// An access is compared inline with the bounds of its variable, if that is known, or else with those of the stack and
// the heap. The runtime examines only the accesses that fail this comparison.
#include "plugins/support/ir.h"
#include "plugins/support/optimizer.h"

// The largest alignment that a GPU's instructions require.
enum { MAX_ACCESS_ALIGNMENT = 16 };

// The bounds of the stack and the heap, as one function has last read them. The heap only grows.
struct memory_bounds {
  Value start, size_variable;
};

static Value build_address_integer(struct pass_context *pass, Value pointer) {
  return LLVMBuildPtrToInt(pass->builder, pointer, pass->int64_type, "");
}

// Zero unless `object` is a variable or a local of constant size.
static uint64_t get_object_size(const struct pass_context *pass, Value object) {
  if (LLVMIsAGlobalVariable(object)) return LLVMABISizeOfType(pass->layout, LLVMGlobalGetValueType(object));
  if (!LLVMIsAAllocaInst(object) || !LLVMIsAConstantInt(LLVMGetOperand(object, 0))) return 0;
  return LLVMConstIntGetZExtValue(LLVMGetOperand(object, 0)) *
         LLVMABISizeOfType(pass->layout, LLVMGetAllocatedType(object));
}

static bool permits_access(const struct pass_context *pass, Value object, uint64_t offset, uint64_t size,
                           bool is_write) {
  uint64_t object_size = get_object_size(pass, object);
  return size <= object_size && offset <= object_size - size &&
         !(is_write && LLVMIsAGlobalVariable(object) && LLVMIsGlobalConstant(object));
}

// Only the runtime uses other address spaces, and variables that are still thread-local at this stage.
static bool is_device_state(const struct pass_context *pass, Value object) {
  return LLVMTypeOf(object) != pass->pointer_type || calls_intrinsic(object, "threadlocal.address") ||
         (LLVMIsAGlobalVariable(object) && LLVMIsThreadLocal(object));
}

static void build_size_update(struct pass_context *pass, const struct memory_bounds *bounds) {
  LLVMBuildStore(pass->builder, CALL_RUNTIME(pass, access_get_size), bounds->size_variable);
}

static void check_access(struct pass_context *pass, Value instruction, struct memory_bounds *bounds) {
  bool is_store = LLVMIsAStoreInst(instruction), is_write = !LLVMIsALoadInst(instruction);
  Value pointer = LLVMGetOperand(instruction, is_store);
  uint64_t offset,
      size = LLVMStoreSizeOfType(pass->layout,
                                 LLVMTypeOf(is_write ? LLVMGetOperand(instruction, !is_store) : instruction));
  Value object = shim_strip_constant_offsets(pointer, pass->layout, &offset);
  if (permits_access(pass, object, offset, size, is_write)) return;
  object = shim_get_underlying_object(pointer);
  if (is_device_state(pass, object)) return;
  if (!bounds->start) {
    position_in_entry(pass, get_parent_function(instruction));
    *bounds =
        (struct memory_bounds){CALL_RUNTIME(pass, access_get_start), build_alloca(pass, pass->int64_type, 1)};
    build_size_update(pass, bounds);
  }

  position_before(pass, instruction);
  bool is_known = permits_access(pass, object, 0, size, is_write);
  Value address = build_address_integer(pass, pointer), size_value = get_int64_constant(pass, size);
  Value start = is_known ? build_address_integer(pass, object) : bounds->start;
  Value object_size = is_known ? get_int64_constant(pass, get_object_size(pass, object))
                               : LLVMBuildLoad2(pass->builder, pass->int64_type, bounds->size_variable, "");
  Value is_outside = LLVMBuildICmp(pass->builder, LLVMIntUGT, LLVMBuildSub(pass->builder, address, start, ""),
                                   LLVMBuildSub(pass->builder, object_size, size_value, ""), "");
  Value alignment_mask = get_int64_constant(
      pass, MIN(MIN(LLVMGetAlignment(instruction), size & -size), MAX_ACCESS_ALIGNMENT) - 1);
  Value is_misaligned =
      LLVMBuildIsNotNull(pass->builder, LLVMBuildAnd(pass->builder, address, alignment_mask, ""), "");
  Block continuation =
      build_unlikely_branch(pass, instruction, LLVMBuildOr(pass->builder, is_outside, is_misaligned, ""));
  CALL_RUNTIME(pass, access_check, address, size_value, alignment_mask, get_int32_constant(pass, is_write));
  build_size_update(pass, bounds);
  LLVMBuildBr(pass->builder, continuation);
}

static void check_function(struct pass_context *pass, Value function) {
  struct memory_bounds bounds = {};
  FOR_EACH_ITEM (instruction, list_function_instructions(function)) {
    if (is_indirect_call(instruction)) {
      position_before(pass, instruction);
      CALL_RUNTIME(pass, access_check_call, build_address_integer(pass, LLVMGetCalledValue(instruction)));
    } else if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction) ||
               LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction)) {
      check_access(pass, instruction, &bounds);
    }
  }
  if (bounds.start) optimize_function(function, "mem2reg");
}

// Registers the address of each variable and of each target of an indirect call, before the program starts.
static void register_symbols(struct pass_context *pass) {
  FOR_EACH_ITEM (call, list_calls_to(LLVMGetNamedFunction(pass->module, RUNTIME_SYMBOL(relocate_globals)))) {
    position_before(pass, call);
    FOR_EACH_GLOBAL (global, pass->module)
      if (!is_device_state(pass, global) && !LLVMIsDeclaration(global))
        CALL_RUNTIME(pass, access_add_variable, build_address_integer(pass, global),
                     get_int64_constant(pass, get_object_size(pass, global)));
    FOR_EACH_ITEM (function, list_definitions(pass->module))
      if (is_address_taken(function))
        CALL_RUNTIME(pass, access_add_function, build_address_integer(pass, function));
    CALL_RUNTIME(pass, access_start_checks);
  }
}

void add_access_checks(struct pass_context *pass) {
  FOR_EACH_ITEM (function, list_definitions(pass->module))
    if (!find_attribute(function, LLVMAttributeFunctionIndex, "disable_sanitizer_instrumentation"))
      check_function(pass, function);
  register_symbols(pass);
}
