// Propagates alignments over a flow-insensitive graph of the program's pointer values.
//
// A stored pointer flows to the loads with the same type-based alias analysis (TBAA) type. Where C permits type
// punning in memory, it also flows to the loads in the same points-to class.
//
// In C++ the standard library merges nearly all those classes, and Clang passes iterators through memory without a type.
// So in C++ that has TBAA types, only the loads of character and void pointers receive a pointer that was stored as another type.
#include "plugins/analysis/alignment.h"

#include "plugins/analysis/library_pointers.h"
#include "plugins/analysis/points_to.h"
#include "plugins/support/cxx_attributes.h"

// A node of the graph is an LLVM value, or another address that represents a set of values. `deficits` maps a
// node to MAX_LOG_ALIGNMENT minus its log alignment, so a node without an entry is fully aligned.
struct alignment_analysis {
  const struct pass_context *pass;
  GHashTable *deficits, *edges;
  GPtrArray *worklist;
  unsigned tbaa_kind;
  struct points_to *points_to;
  // A pointer stored without a TBAA type flows to every load, and a load without one may return any stored
  // pointer.
  char stored_untyped, loaded_untyped;
  char stored_untyped_in_cxx;
  bool has_cxx;
  bool is_typed_cxx; // Whether the current function has TYPED_CXX_ATTRIBUTE.
  // Its subnodes represent the parameters and the result of all indirect calls.
  char indirect_calls[32];
};

static unsigned get_log_alignment(const struct alignment_analysis *analysis, const void *node) {
  return MAX_LOG_ALIGNMENT - GPOINTER_TO_UINT(g_hash_table_lookup(analysis->deficits, node));
}

static void limit_log_alignment(struct alignment_analysis *analysis, void *node, unsigned log_alignment) {
  if (log_alignment >= get_log_alignment(analysis, node)) return;
  g_hash_table_insert(analysis->deficits, node, GUINT_TO_POINTER(MAX_LOG_ALIGNMENT - log_alignment));
  g_ptr_array_add(analysis->worklist, node);
}

static void add_edge(struct alignment_analysis *analysis, void *source, void *target) {
  GPtrArray *targets = g_hash_table_lookup(analysis->edges, source);
  if (!targets) g_hash_table_insert(analysis->edges, source, targets = g_ptr_array_new());
  g_ptr_array_add(targets, target);
}

static unsigned get_known_log_alignment(const struct alignment_analysis *analysis, Value value) {
  return MIN(shim_count_trailing_zeros(value, analysis->pass->layout), MAX_LOG_ALIGNMENT);
}

// Whether `value` is an alloca whose size does not exceed its alignment, so that any access to it is aligned.
static bool is_small_local(const struct alignment_analysis *analysis, Value value) {
  return LLVMIsAAllocaInst(value) && LLVMIsAConstantInt(LLVMGetOperand(value, 0)) &&
         LLVMConstIntGetZExtValue(LLVMGetOperand(value, 0)) *
                 LLVMABISizeOfType(analysis->pass->layout, LLVMGetAllocatedType(value)) <=
             LLVMGetAlignment(value);
}

// C++ returns pairs of iterators in registers. One node represents all the pointers of such a value.
static bool is_tracked_aggregate(const struct alignment_analysis *analysis, Value value) {
  return analysis->has_cxx && has_kind(LLVMTypeOf(value), LLVMStructTypeKind);
}

static void add_value(struct alignment_analysis *analysis, Value value, void *target) {
  if (is_tracked_aggregate(analysis, value) && !LLVMIsConstant(value))
    return add_edge(analysis, value, target);
  if (LLVMTypeOf(value) != analysis->pass->pointer_type || is_small_local(analysis, value)) return;
  if (!LLVMIsConstant(value) && !LLVMIsAAllocaInst(value))
    add_edge(analysis, value, target);
  else if (!LLVMIsUndef(value) && !LLVMIsAFunction(value))
    limit_log_alignment(analysis, target, get_known_log_alignment(analysis, value));
}

// Derives up to 16 nodes from one `object`: a function or its type, an alloca, a points-to class or `indirect_calls`.
static void *get_subnode(void *object, unsigned index) { return (char *)object + 1 + MIN(index, 15); }
static void *get_result_node(void *function) { return get_subnode(function, 15); }

// For the points-to class of `address`, the stored node represents every stored pointer, and the punned node
// those that a load of any type may return.
static void *get_stored_node(struct alignment_analysis *analysis, Value address) {
  return get_subnode(get_points_to_class(analysis->points_to, address), 0);
}
static void *get_punned_node(struct alignment_analysis *analysis, Value address) {
  return get_subnode(get_points_to_class(analysis->points_to, address), 1);
}

// Whether `offset` leads from an object to a base class or a member. Clang gives these values fixed names.
static bool is_subobject_offset(Value offset) {
  return g_str_has_prefix(get_name(offset), "vbase.offset") ||
         g_str_has_prefix(get_name(offset), "memptr.adj");
}

static unsigned get_offset_log_alignment(const struct alignment_analysis *analysis, Value gep) {
  if (LLVMGetNumOperands(gep) == 2 && is_subobject_offset(LLVMGetOperand(gep, 1))) return MAX_LOG_ALIGNMENT;
  Type type = LLVMGetGEPSourceElementType(gep);
  unsigned log_alignment = MAX_LOG_ALIGNMENT;
  for (int i = 1; i < LLVMGetNumOperands(gep); i++) {
    Value index = LLVMGetOperand(gep, i);
    uint64_t offset;
    if (i > 1 && has_kind(type, LLVMStructTypeKind)) {
      offset = get_element_offset(analysis->pass, type, LLVMConstIntGetZExtValue(index));
      type = get_element_type(type, LLVMConstIntGetZExtValue(index));
    } else {
      if (i > 1) type = LLVMGetElementType(type);
      offset = LLVMABISizeOfType(analysis->pass->layout, type) << get_known_log_alignment(analysis, index);
    }
    if (offset) log_alignment = MIN(log_alignment, (unsigned)__builtin_ctzll(offset));
  }
  return log_alignment;
}

static bool is_unescaped_local(Value address) {
  if (!LLVMIsAAllocaInst(address)) return false;
  FOR_EACH_USE (use, address) {
    Value user = LLVMGetUser(use);
    if (!LLVMIsALoadInst(user) && !(LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address))
      return false;
  }
  return true;
}

enum { TAG_BASE_TYPE, TAG_ACCESS_TYPE, MAX_TAG_FIELDS = 5 };

// Returns false if `access` has no TBAA tag.
static bool read_tbaa_tag(const struct alignment_analysis *analysis, Value access,
                          Value fields[static MAX_TAG_FIELDS]) {
  Value tag = LLVMGetMetadata(access, analysis->tbaa_kind);
  if (!tag || LLVMGetMDNodeNumOperands(tag) > MAX_TAG_FIELDS) return false;
  LLVMGetMDNodeOperands(tag, fields);
  return true;
}

// The metadata string that names a TBAA `type`.
static Value get_name_field(Value type) {
  g_autofree Value *fields = g_new(Value, LLVMGetMDNodeNumOperands(type));
  LLVMGetMDNodeOperands(type, fields);
  return fields[0];
}

static const char *get_type_name(Value type) {
  unsigned length;
  return LLVMGetMDString(get_name_field(type), &length);
}

// Whether a value of the TBAA `type` may be a pointer that the program converts to another type.
static bool is_generic_pointer(Value type) {
  const char *name = get_type_name(type);
  return !name || g_str_has_prefix(name, "any p") || g_str_has_suffix(name, "omnipotent char");
}

// The node for the pointers that `access` may read or write at `address`, or null if their type is unknown.
static void *get_contents_node(struct alignment_analysis *analysis, Value access, Value address) {
  Value fields[MAX_TAG_FIELDS];
  if (!read_tbaa_tag(analysis, access, fields))
    return is_unescaped_local(address) ? get_subnode(address, 0) : nullptr;
  // The types of C and of C++ have different roots, but the same names.
  Value name = get_name_field(fields[TAG_ACCESS_TYPE]);
  add_edge(analysis, &analysis->stored_untyped, name);
  if (analysis->has_cxx && (!analysis->is_typed_cxx || is_generic_pointer(fields[TAG_ACCESS_TYPE])))
    add_edge(analysis, &analysis->stored_untyped_in_cxx, name);
  add_edge(analysis, name, &analysis->loaded_untyped);
  return name;
}

static bool is_scalar_variable(Value address) {
  return LLVMIsAAllocaInst(address)
             ? !get_element_count(LLVMGetAllocatedType(address))
             : LLVMIsAGlobalVariable(address) && !get_element_count(LLVMGlobalGetValueType(address));
}

// Whether an access may read or write a pointer that other code accesses as another type: through a union,
// through `void **`, or through a cast of a variable's address.
static bool may_pun(const struct alignment_analysis *analysis, Value access, Value address) {
  Value fields[MAX_TAG_FIELDS];
  if (!read_tbaa_tag(analysis, access, fields) || is_scalar_variable(address)) return true;
  if (fields[TAG_BASE_TYPE] != fields[TAG_ACCESS_TYPE]) return false;
  const char *name = get_type_name(fields[TAG_ACCESS_TYPE]);
  return !name || g_str_has_prefix(name, "any p") || g_str_has_prefix(name, "omnipotent char");
}

// Whether `address` is that of a member or an element that is declared as a number.
static bool is_numeric_element(Value address) {
  if (!LLVMIsAGetElementPtrInst(address)) return false;
  Type type = LLVMGetGEPSourceElementType(address);
  for (int i = 2; i < LLVMGetNumOperands(address); i++)
    type = get_element_type(
        type, has_kind(type, LLVMStructTypeKind) ? LLVMConstIntGetZExtValue(LLVMGetOperand(address, i)) : 0);
  return get_integer_width(type) >= 64;
}

static void add_store(struct alignment_analysis *analysis, Value access, Value address, Value value) {
  Type type = LLVMTypeOf(value);
  if (type == analysis->pass->pointer_type) {
    void *contents = get_contents_node(analysis, access, address);
    if (!contents)
      contents = analysis->is_typed_cxx ? &analysis->stored_untyped_in_cxx : &analysis->stored_untyped;
    add_value(analysis, value, contents);
    add_value(analysis, value, get_stored_node(analysis, address));
    if (may_pun(analysis, access, address)) add_value(analysis, value, get_punned_node(analysis, address));
    return;
  }
  // An integer or a structure may hold a pointer's bits.
  bool may_hold_pointer = get_integer_width(type) >= 64 || has_kind(type, LLVMStructTypeKind);
  if (may_hold_pointer && !LLVMIsAConstantInt(value) && !is_numeric_element(address) &&
      may_pun(analysis, access, address))
    limit_log_alignment(analysis, get_punned_node(analysis, address), 0);
}

static void add_load(struct alignment_analysis *analysis, Value load) {
  Value address = LLVMGetOperand(load, 0);
  void *contents = get_contents_node(analysis, load, address);
  Value fields[MAX_TAG_FIELDS];
  if (analysis->is_typed_cxx &&
      !(read_tbaa_tag(analysis, load, fields) && is_generic_pointer(fields[TAG_ACCESS_TYPE])))
    return add_edge(analysis, contents ? contents : &analysis->stored_untyped, load);
  add_edge(analysis, contents ? contents : &analysis->loaded_untyped, load);
  add_edge(analysis, get_punned_node(analysis, address), load);
  if (may_pun(analysis, load, address)) add_edge(analysis, get_stored_node(analysis, address), load);
}

// The addresses in an initializer have no TBAA type, so any load from `global` may return them.
static void add_initializer(struct alignment_analysis *analysis, Value constant, Value global) {
  if (LLVMIsAGlobalValue(constant) || LLVMIsAConstantExpr(constant))
    return add_value(analysis, constant, get_punned_node(analysis, global));
  for (int i = 0; !LLVMIsABlockAddress(constant) && i < LLVMGetNumOperands(constant); i++)
    add_initializer(analysis, LLVMGetOperand(constant, i), global);
}

// The node for a parameter of `callee`. An indirect call may have the wrong type, so all indirect calls
// share a node for each index among the pointer parameters.
static void *get_parameter_node(struct alignment_analysis *analysis, Value callee, unsigned index,
                                unsigned pointer_index) {
  if (!callee || !LLVMIsAFunction(callee))
    return get_subnode(analysis->indirect_calls, MIN(pointer_index, 14));
  return index < LLVMCountParams(callee) ? (void *)LLVMGetParam(callee, index) : &analysis->loaded_untyped;
}

static void add_callback_argument(void *context, const struct callback_argument *argument) {
  struct alignment_analysis *analysis = context;
  void *parameter = get_parameter_node(analysis, argument->callback, argument->index, argument->index);
  add_value(analysis, argument->pointer, parameter);
  if (argument->stride)
    limit_log_alignment(analysis, parameter, get_known_log_alignment(analysis, argument->stride));
}

// A library function returns either newly allocated memory or possibly an address inside an argument. `type`
// is the function type of `function_or_call`.
static bool may_return_misaligned(const struct alignment_analysis *analysis, Value function_or_call,
                                  Type type) {
  return LLVMGetReturnType(type) == analysis->pass->pointer_type && LLVMCountParamTypes(type) &&
         !find_attribute(function_or_call, LLVMAttributeReturnIndex, "noalias") &&
         !find_attribute(function_or_call, LLVMAttributeFunctionIndex, "allocsize");
}

static void add_library_call(struct alignment_analysis *analysis, Value call) {
  if (may_return_misaligned(analysis, call, LLVMGetCalledFunctionType(call)))
    limit_log_alignment(analysis, call, 0);
  visit_callback_arguments(call, add_callback_argument, analysis);
  Value output = get_pointer_output(call);
  if (output && !LLVMIsNull(output)) limit_log_alignment(analysis, get_punned_node(analysis, output), 0);
  // A memcpy of exactly one pointer may be type punning.
  Value size = LLVMIsAMemCpyInst(call) ? LLVMIsAConstantInt(LLVMGetOperand(call, 2)) : nullptr;
  if (size && LLVMConstIntGetZExtValue(size) == sizeof(void *))
    add_edge(analysis, get_stored_node(analysis, LLVMGetOperand(call, 1)),
             get_punned_node(analysis, LLVMGetOperand(call, 0)));
}

// An indirect call in C++ has its callee's type, so each function type has its own nodes. Object addresses are aligned.
static void add_indirect_cxx_call(struct alignment_analysis *analysis, Value call) {
  Type type = LLVMGetCalledFunctionType(call);
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (!find_attribute(call, i + 1, "align"))
      add_value(analysis, LLVMGetOperand(call, i), get_subnode(type, MIN(i, 14)));
  add_edge(analysis, get_result_node(type), call);
}

static void add_call(struct alignment_analysis *analysis, Value call) {
  Value callee = get_direct_callee(call);
  if (analysis->is_typed_cxx && is_indirect_call(call) &&
      !LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call)))
    return add_indirect_cxx_call(analysis, call);
  if (callee && LLVMIsDeclaration(callee)) return add_library_call(analysis, call);
  unsigned fixed_count = LLVMCountParamTypes(LLVMGetCalledFunctionType(call));
  for (unsigned i = 0, pointer_index = 0; i < LLVMGetNumArgOperands(call); i++) {
    Value argument = LLVMGetOperand(call, i);
    if (LLVMTypeOf(argument) != analysis->pass->pointer_type || find_attribute(call, i + 1, "byval"))
      continue;
    add_value(analysis, argument, get_parameter_node(analysis, LLVMGetCalledValue(call), i, pointer_index++));
    if (i >= fixed_count) add_value(analysis, argument, &analysis->loaded_untyped);
  }
  // The C++ runtime computes the addresses of objects from byte offsets.
  if (calls_function_with_prefix(call, "__cxa_") || calls_function_with_prefix(call, "__dynamic_cast"))
    return;
  add_edge(analysis, get_result_node(callee ? (void *)callee : analysis->indirect_calls), call);
}

static void add_instruction(struct alignment_analysis *analysis, Value instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  int operand_count = LLVMGetNumOperands(instruction);
  Value first_operand = operand_count ? LLVMGetOperand(instruction, 0) : nullptr;
  if (opcode == LLVMCall) return add_call(analysis, instruction);
  if (opcode == LLVMRet && first_operand)
    return add_value(analysis, first_operand, get_result_node(get_parent_function(instruction)));
  if (opcode == LLVMStore)
    return add_store(analysis, instruction, LLVMGetOperand(instruction, 1), first_operand);
  if (opcode == LLVMAtomicRMW || opcode == LLVMAtomicCmpXchg)
    add_store(analysis, instruction, first_operand, LLVMGetOperand(instruction, operand_count - 1));
  if (LLVMTypeOf(instruction) != analysis->pass->pointer_type && !is_tracked_aggregate(analysis, instruction))
    return;
  if (opcode == LLVMExtractValue && is_tracked_aggregate(analysis, first_operand))
    return add_value(analysis, first_operand, instruction);
  switch (opcode) {
  case LLVMLoad: return add_load(analysis, instruction);
  case LLVMGetElementPtr:
    limit_log_alignment(analysis, instruction, get_offset_log_alignment(analysis, instruction));
    [[fallthrough]];
  case LLVMInsertValue:
  case LLVMPHI:
  case LLVMSelect:
  case LLVMFreeze:
    for (int i = 0; i < operand_count; i++) add_value(analysis, LLVMGetOperand(instruction, i), instruction);
    return;
  default:
    limit_log_alignment(
        analysis, instruction,
        is_tracked_aggregate(analysis, instruction) ? 0 : get_known_log_alignment(analysis, instruction));
  }
}

static void add_function(struct alignment_analysis *analysis, Value function) {
  analysis->is_typed_cxx = has_string_attribute(function, TYPED_CXX_ATTRIBUTE);
  FOR_EACH_ITEM (instruction, list_function_instructions(function)) add_instruction(analysis, instruction);
  if (!may_be_called_indirectly(function)) return;
  if (LLVMIsDeclaration(function) &&
      may_return_misaligned(analysis, function, LLVMGlobalGetValueType(function)))
    limit_log_alignment(analysis, get_result_node(function), 0);
  for (unsigned i = 0, pointer_index = 0; i < LLVMCountParams(function); i++)
    if (LLVMTypeOf(LLVMGetParam(function, i)) == analysis->pass->pointer_type &&
        !find_attribute(function, i + 1, "byval"))
      add_edge(analysis, get_parameter_node(analysis, nullptr, i, pointer_index++),
               LLVMGetParam(function, i));
  add_edge(analysis, get_result_node(function), get_result_node(analysis->indirect_calls));
  if (!analysis->has_cxx) return;
  Type type = LLVMGlobalGetValueType(function);
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    add_edge(analysis, get_subnode(type, MIN(i, 14)), LLVMGetParam(function, i));
  add_edge(analysis, get_result_node(function), get_result_node(type));
}

// The pointers stored at `strings`, such as argv and optarg, point to characters and have no alignment.
static void add_string_pointers(struct alignment_analysis *analysis, Value strings) {
  if (strings) limit_log_alignment(analysis, get_punned_node(analysis, strings), 0);
}

static void add_library_string_pointers(struct alignment_analysis *analysis) {
  Value main = LLVMGetNamedFunction(analysis->pass->module, "main");
  for (unsigned i = 1; main && i < LLVMCountParams(main); i++)
    add_string_pointers(analysis, LLVMGetParam(main, i));
  add_string_pointers(analysis, LLVMGetNamedGlobal(analysis->pass->module, "optarg"));
}

static void propagate_alignments(struct alignment_analysis *analysis) {
  while (analysis->worklist->len) {
    void *node = g_ptr_array_steal_index_fast(analysis->worklist, analysis->worklist->len - 1);
    const GPtrArray *targets = g_hash_table_lookup(analysis->edges, node);
    for (unsigned i = 0; targets && i < targets->len; i++)
      limit_log_alignment(analysis, targets->pdata[i], get_log_alignment(analysis, node));
  }
}

unsigned get_pointer_alignment(const struct alignment_analysis *analysis, Value pointer) {
  unsigned log_alignment = LLVMIsConstant(pointer) ? get_known_log_alignment(analysis, pointer)
                                                   : get_log_alignment(analysis, pointer);
  return log_alignment == MAX_LOG_ALIGNMENT ? UINT_MAX : 1u << log_alignment;
}

struct alignment_analysis *analyze_alignment(const struct pass_context *pass) {
  struct alignment_analysis *analysis = g_new(struct alignment_analysis, 1);
  *analysis = (struct alignment_analysis){
      .pass = pass,
      .deficits = g_hash_table_new(nullptr, nullptr),
      .edges = g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_ptr_array_unref),
      .worklist = g_ptr_array_new(),
      .tbaa_kind = LLVMGetMDKindIDInContext(pass->context, "tbaa", strlen("tbaa")),
      .points_to = compute_points_to(pass),
  };
  FOR_EACH_FUNCTION (function, pass->module)
    analysis->has_cxx |= has_string_attribute(function, TYPED_CXX_ATTRIBUTE);
  add_edge(analysis, &analysis->stored_untyped, &analysis->loaded_untyped);
  add_edge(analysis, &analysis->stored_untyped_in_cxx, &analysis->loaded_untyped);
  FOR_EACH_GLOBAL (global, pass->module)
    if (!LLVMIsDeclaration(global)) add_initializer(analysis, LLVMGetInitializer(global), global);
  FOR_EACH_FUNCTION (function, pass->module) add_function(analysis, function);
  add_library_string_pointers(analysis);
  propagate_alignments(analysis);
  return analysis;
}

void free_alignment_analysis(struct alignment_analysis *analysis) {
  g_hash_table_unref(analysis->deficits);
  g_hash_table_unref(analysis->edges);
  g_ptr_array_unref(analysis->worklist);
  free_points_to(analysis->points_to);
  g_free(analysis);
}
