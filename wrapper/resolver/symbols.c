#include "wrapper/common/error.h"
#include "wrapper/resolver/resolver.h"

#include <llvm-c/IRReader.h>

GPtrArray *list_global_symbols(LLVMModuleRef module) {
  g_autoptr(GPtrArray) symbols = list_symbols(module);
  FOR_EACH_LINKED(Value, alias, LLVMGetFirstGlobalAlias(module), LLVMGetNextGlobalAlias)
  g_ptr_array_add(symbols, alias);
  FOR_EACH_LINKED(Value, ifunc, LLVMGetFirstGlobalIFunc(module), LLVMGetNextGlobalIFunc)
  g_ptr_array_add(symbols, ifunc);
  GPtrArray *global_symbols = g_ptr_array_new();
  FOR_EACH_ITEM (symbol, g_steal_pointer(&symbols))
    if (!has_local_linkage(symbol)) g_ptr_array_add(global_symbols, symbol);
  return global_symbols;
}

Value find_any_symbol(LLVMModuleRef module, const char *name) {
  Value symbol = find_symbol(module, name);
  if (!symbol) symbol = LLVMGetNamedGlobalAlias(module, name, strlen(name));
  return symbol ? symbol : LLVMGetNamedGlobalIFunc(module, name, strlen(name));
}

Value find_global_symbol(LLVMModuleRef module, const char *name) {
  Value symbol = find_any_symbol(module, name);
  return symbol && !has_local_linkage(symbol) ? symbol : nullptr;
}

bool is_definition(Value symbol) {
  return symbol && !LLVMIsDeclaration(symbol) && LLVMGetLinkage(symbol) != LLVMAvailableExternallyLinkage;
}

void force_symbol_name(Value symbol, const char *name) {
  Value conflicting_symbol = find_any_symbol(LLVMGetGlobalParent(symbol), name);
  g_autofree char *local_name = g_strconcat(name, ".local", nullptr);
  if (conflicting_symbol && conflicting_symbol != symbol) set_name(conflicting_symbol, local_name);
  set_name(symbol, name);
}

Value get_or_declare_symbol(Value prototype, const char *name) {
  LLVMModuleRef module = LLVMGetGlobalParent(prototype);
  Value symbol = find_global_symbol(module, name);
  if (symbol) return symbol;
  Type type = LLVMGlobalGetValueType(prototype);
  if (has_kind(type, LLVMFunctionTypeKind)) {
    symbol = LLVMAddFunction(module, "", type);
    // Parameter attributes such as byval are part of the calling convention.
    for (unsigned i = 0; LLVMIsAFunction(prototype) && i <= LLVMCountParams(prototype); i++)
      copy_attributes(symbol, prototype, i);
  } else {
    symbol = LLVMAddGlobal(module, type, "");
    if (LLVMIsAGlobalVariable(prototype)) LLVMSetThreadLocal(symbol, LLVMIsThreadLocal(prototype));
  }
  if (LLVMGetLinkage(prototype) == LLVMExternalWeakLinkage) LLVMSetLinkage(symbol, LLVMExternalWeakLinkage);
  force_symbol_name(symbol, name);
  return symbol;
}

static bool is_reference(LLVMUseRef use) {
  Value user = LLVMGetUser(use);
  return !LLVMIsAGlobalAlias(user) && !LLVMIsAGlobalIFunc(user);
}

void redirect_references(Value symbol, Value target) {
  if (symbol == target) return;
  if (is_definition(symbol)) return shim_replace_uses(symbol, target, is_reference);
  LLVMReplaceAllUsesWith(symbol, target);
  delete_symbol(symbol);
}

Value append_element(LLVMModuleRef module, const char *list_name, Value element) {
  g_autoptr(GPtrArray) entries = g_ptr_array_new();
  Value list = LLVMGetNamedGlobal(module, list_name);
  for (unsigned i = 0; list && i < get_element_count(LLVMGlobalGetValueType(list)); i++)
    g_ptr_array_add(entries, LLVMGetAggregateElement(LLVMGetInitializer(list), i));
  if (list) LLVMDeleteGlobal(list);
  g_ptr_array_add(entries, element);
  Value array = LLVMConstArray2(LLVMTypeOf(entries->pdata[0]), (Value *)entries->pdata, entries->len);
  list = LLVMAddGlobal(module, LLVMTypeOf(array), list_name);
  LLVMSetInitializer(list, array);
  LLVMSetLinkage(list, LLVMAppendingLinkage);
  return list;
}

void append_to_list(LLVMModuleRef module, const char *list_name, Value function, unsigned priority) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  Value fields[] = {LLVMConstInt(LLVMInt32TypeInContext(context), priority, false), function,
                    LLVMConstNull(LLVMTypeOf(function))};
  append_element(module, list_name, LLVMConstStructInContext(context, fields, G_N_ELEMENTS(fields), false));
}

char *get_object_symbol_name(const char *role, unsigned index) {
  return g_strdup_printf("omp_gpu.%s.%u", role, index);
}

LLVMModuleRef parse_module(LLVMContextRef context, const void *bytes, size_t size, const char *name) {
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes, size, name);
  LLVMModuleRef module;
  char *error;
  if (LLVMParseIRInContext2(context, buffer, &module, &error)) fail("cannot read %s: %s", name, error);
  LLVMDisposeMemoryBuffer(buffer);
  return module;
}
