// The processor's features are constant, so most resolvers fold to one function, as those of target_clones do. Any
// other runs at the first call.
#include "plugins/lowering/ifuncs.h"

#include "plugins/support/arguments.h"

// The function that `resolver` always returns without side effects, or null.
static Value evaluate_resolver(Value resolver) {
  if (!LLVMIsAFunction(resolver) || LLVMIsDeclaration(resolver)) return nullptr;
  optimize_function(resolver, "sroa,instsimplify,sccp,simplifycfg,instsimplify");
  Value first = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(resolver));
  return LLVMIsAReturnInst(first) && LLVMGetNumOperands(first) ? LLVMIsAFunction(LLVMGetOperand(first, 0))
                                                               : nullptr;
}

// Defines a function that returns the resolver's result, and calls the resolver only until that is cached.
static Value define_cached_resolver(struct pass_context *pass, Value resolver) {
  Type type = LLVMFunctionType(pass->pointer_type, nullptr, 0, false);
  Value cache = define_internal_global(pass, "ifunc.target", LLVMConstNull(pass->pointer_type), false);
  Value function = add_helper_function(pass, resolver, "cached", type);
  Block miss = LLVMAppendBasicBlockInContext(pass->context, function, ""),
        hit = LLVMAppendBasicBlockInContext(pass->context, function, "");
  Value cached_target = LLVMBuildLoad2(pass->builder, pass->pointer_type, cache, "");
  LLVMSetOrdering(cached_target, LLVMAtomicOrderingAcquire);
  LLVMBuildCondBr(pass->builder, LLVMBuildIsNull(pass->builder, cached_target, ""), miss, hit);
  position_at_end(pass, hit);
  LLVMBuildRet(pass->builder, cached_target);
  position_at_end(pass, miss);
  Value target = LLVMBuildCall2(pass->builder, type, resolver, nullptr, 0, "");
  LLVMSetOrdering(LLVMBuildStore(pass->builder, target, cache), LLVMAtomicOrderingRelease);
  LLVMBuildRet(pass->builder, target);
  return function;
}

// A function of the type of `ifunc` that its resolver refers to, or null.
static Value find_implementation(Value ifunc) {
  FOR_EACH_ITEM (instruction, list_function_instructions(LLVMGetGlobalIFuncResolver(ifunc)))
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
      Value function = LLVMIsAFunction(LLVMGetOperand(instruction, i));
      if (function && function != get_direct_callee(instruction) &&
          LLVMGlobalGetValueType(function) == LLVMGlobalGetValueType(ifunc))
        return function;
    }
  return nullptr;
}

// The equivalent of a PLT entry. An ifunc lacks attributes such as byval, so `prototype` provides them.
static Value define_trampoline(struct pass_context *pass, Value prototype, Value get_target) {
  Type type = LLVMGlobalGetValueType(prototype);
  Value trampoline = add_helper_function(pass, prototype, "trampoline", type);
  unsigned parameter_count = LLVMCountParams(trampoline);
  g_autofree Value *arguments = g_new(Value, parameter_count);
  LLVMGetParams(trampoline, arguments);
  Value call = LLVMBuildCall2(pass->builder, type, build_direct_call(pass, get_target, nullptr), arguments,
                              parameter_count, "");
  for (unsigned index = 1; index <= parameter_count; index++) {
    static const char *const abi_attributes[] = {"byval", "sret", "align", "signext", "zeroext"};
    for (size_t i = 0; i < G_N_ELEMENTS(abi_attributes); i++) {
      LLVMAttributeRef attribute = find_attribute(prototype, index, abi_attributes[i]);
      if (!attribute) continue;
      LLVMAddAttributeAtIndex(trampoline, index, attribute);
      LLVMAddCallSiteAttribute(call, index, attribute);
    }
  }
  build_return_value(pass, call);
  return trampoline;
}

static void lower_ifunc(struct pass_context *pass, Value ifunc) {
  Value resolver = LLVMGetGlobalIFuncResolver(ifunc), target = evaluate_resolver(resolver);
  if (target) return LLVMReplaceAllUsesWith(ifunc, target);
  Value get_target = define_cached_resolver(pass, resolver);
  FOR_EACH_USE (use, ifunc) {
    if (!is_callee_use(use)) continue;
    Value call = LLVMGetUser(use);
    position_before(pass, call);
    LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, build_direct_call(pass, get_target, nullptr));
  }
  if (!LLVMGetFirstUse(ifunc)) return;
  Value prototype = find_implementation(ifunc);
  if (!prototype || LLVMIsFunctionVarArg(LLVMGlobalGetValueType(ifunc)))
    return report_unsupported(
        pass, ifunc, "address of an ifunc",
        "the address of an ifunc cannot be taken on a GPU if it is variadic or its resolver names no implementation; wrap it in a function");
  LLVMReplaceAllUsesWith(ifunc, define_trampoline(pass, prototype, get_target));
}

void lower_ifuncs(struct pass_context *pass) {
  FOR_EACH_LINKED(Value, ifunc, LLVMGetFirstGlobalIFunc(pass->module), LLVMGetNextGlobalIFunc) {
    lower_ifunc(pass, ifunc);
    if (!LLVMGetFirstUse(ifunc)) LLVMEraseGlobalIFunc(ifunc);
  }
}
