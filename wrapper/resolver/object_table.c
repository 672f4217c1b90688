#include "wrapper/resolver/object_table.h"

#include "wrapper/abi/dynamic_objects.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/common/paths.h"

#include <elf.h>
#include <gnu/lib-names.h>
#include <stdlib.h>

// The linker binds a name with this prefix, which glibc reserves, to the device library even if the program defines the
// plain name.
#define C_LIBRARY_PREFIX "__isoc11_"

static GPtrArray *list_keys(GHashTable *table) {
  GPtrArray *keys = g_ptr_array_new();
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, table);
  for (void *key; g_hash_table_iter_next(&iterator, &key, nullptr);) g_ptr_array_add(keys, key);
  return keys;
}

static GPtrArray *list_external_calls(LLVMModuleRef module, const char *name) {
  Value function = LLVMGetNamedFunction(module, name);
  return list_calls_to(is_definition(function) ? nullptr : function);
}

static bool refers_to(LLVMModuleRef module, const char *name) {
  Value function = LLVMGetNamedFunction(module, name);
  return function && !is_definition(function) && LLVMGetFirstUse(function);
}

void collect_loader_usage(struct loader_usage *usage, LLVMModuleRef module) {
  usage->uses_dlclose |= refers_to(module, "dlclose");
  usage->uses_dladdr |= refers_to(module, "dladdr");
  usage->uses_loader |= usage->uses_dlclose || usage->uses_dladdr || refers_to(module, "dlopen") ||
                        refers_to(module, "dlsym") || refers_to(module, "dlerror");
  usage->has_computed_name |=
      refers_to(module, "dlsym") && is_address_taken(LLVMGetNamedFunction(module, "dlsym"));
  FOR_EACH_ITEM (call, list_external_calls(module, "dlsym")) {
    char *name =
        LLVMGetNumArgOperands(call) == 2 ? shim_get_constant_string(LLVMGetOperand(call, 1)) : nullptr;
    if (name) g_hash_table_add(usage->names, name);
    usage->has_computed_name |= !name;
    usage->searches_c_library |= LLVMIsConstant(LLVMGetOperand(call, 0));
  }
  FOR_EACH_ITEM (call, list_external_calls(module, "dlopen"))
    usage->searches_c_library |= LLVMIsAConstantPointerNull(LLVMGetOperand(call, 0)) != nullptr;
  FOR_EACH_GLOBAL (global, module) {
    char *string = shim_get_constant_string(global);
    if (!string) continue;
    usage->searches_c_library |= strstr(string, "libc.so") || strstr(string, "libm.so");
    g_hash_table_add(usage->strings, string);
  }
}

static Value get_variable_address(struct pass_context *pass, Value variable) {
  return LLVMIsThreadLocal(variable)
             ? build_intrinsic(pass, "llvm.threadlocal.address", pass->pointer_type, &variable, 1)
             : variable;
}

static Value define_copy(struct pass_context *pass, Value constant) {
  return define_internal_global(pass, "loader.constant", constant, true);
}

static void define_reset_function(struct pass_context *pass, unsigned index, bool is_used) {
  g_autofree char *name = get_object_symbol_name("reset", index);
  define_function(pass, name, LLVMFunctionType(pass->void_type, nullptr, 0, false));
  FOR_EACH_ITEM (variable, list_symbols(pass->module)) {
    if (!is_used || !LLVMIsAGlobalVariable(variable) || !is_definition(variable) ||
        LLVMIsGlobalConstant(variable) || g_str_has_prefix(get_name(variable), "__prof"))
      continue;
    Value initializer = LLVMGetInitializer(variable), address = get_variable_address(pass, variable),
          size = get_int64_constant(pass, LLVMABISizeOfType(pass->layout, LLVMTypeOf(initializer)));
    if (LLVMIsNull(initializer))
      LLVMBuildMemSet(pass->builder, address, LLVMConstNull(pass->int8_type), size, 1);
    else
      LLVMBuildMemCpy(pass->builder, address, 1, define_copy(pass, initializer), 1, size);
  }
  LLVMBuildRetVoid(pass->builder);
}

// Defines the library's own `name`, which passes its first two arguments and the library's `index` to `target`.
static void forward_to_loader(struct pass_context *pass, const char *name, const char *target,
                              Type result_type, unsigned index) {
  if (!refers_to(pass->module, name)) return;
  Value declaration = LLVMGetNamedFunction(pass->module, name);
  unsigned parameter_count = g_str_equal(name, "atexit") ? 1 : 2;
  Value function =
      add_helper_function(pass, declaration, "library",
                          LLVMFunctionType(result_type, (Type[]){pass->pointer_type, pass->pointer_type},
                                           parameter_count, false));
  Value arguments[] = {LLVMGetParam(function, 0),
                       parameter_count > 1 ? LLVMGetParam(function, 1) : LLVMConstNull(pass->pointer_type),
                       get_int64_constant(pass, index)};
  LLVMBuildRet(pass->builder,
               build_library_call(pass, target, result_type, arguments, G_N_ELEMENTS(arguments)));
  redirect_references(declaration, function);
}

void adapt_to_loader(const struct loader_usage *usage, const struct linked_object *object, unsigned index) {
  struct pass_context pass = create_pass_context(object->module);
  if (index) forward_to_loader(&pass, "dlsym", LOADER_PREFIX "find_symbol", pass.pointer_type, index);
  if (object->is_deferred) {
    forward_to_loader(&pass, "atexit", LOADER_PREFIX "add_exit_handler", pass.int32_type, index);
    forward_to_loader(&pass, "__cxa_atexit", LOADER_PREFIX "add_exit_handler", pass.int32_type, index);
    define_reset_function(&pass, index, usage->uses_dlclose);
  }
  LLVMDisposeBuilder(pass.builder);
}

#define CREATE_RECORD(pass, ...)                                                                             \
  LLVMConstStructInContext((pass)->context, (Value[]){__VA_ARGS__},                                          \
                           sizeof((Value[]){__VA_ARGS__}) / sizeof(Value), false)

static Value create_array(const struct pass_context *pass, const GPtrArray *elements) {
  return LLVMConstArray2(elements->len ? LLVMTypeOf(elements->pdata[0]) : pass->int64_type,
                         (Value *)elements->pdata, elements->len);
}

static Value define_string(struct pass_context *pass, const char *string) {
  return string ? define_copy(pass, LLVMConstStringInContext2(pass->context, string, strlen(string), false))
                : LLVMConstNull(pass->pointer_type);
}

// A struct object_symbol. `name` may be null.
static Value create_symbol_record(struct pass_context *pass, const char *name, Value symbol) {
  Type type = LLVMGlobalGetValueType(symbol);
  Value address = symbol;
  if (LLVMIsAGlobalIFunc(symbol)) {
    address = LLVMGetGlobalIFuncResolver(symbol);
  } else if (LLVMIsAGlobalVariable(symbol) && LLVMIsThreadLocal(symbol)) {
    address =
        add_helper_function(pass, symbol, "address", LLVMFunctionType(pass->pointer_type, nullptr, 0, false));
    LLVMBuildRet(pass->builder, get_variable_address(pass, symbol));
  }
  return CREATE_RECORD(
      pass, define_string(pass, name), address,
      get_int64_constant(pass, LLVMTypeIsSized(type) ? LLVMABISizeOfType(pass->layout, type) : 1),
      get_int64_constant(pass, address != symbol));
}

// Whether a pointer to `symbol` may reach dladdr. An entry for any other would only hinder the optimizer.
static bool is_address_used(Value symbol) {
  if (LLVMIsAFunction(symbol)) return is_address_taken(symbol);
  FOR_EACH_USE (use, symbol) {
    Value user = LLVMGetUser(use);
    bool is_access = LLVMIsALoadInst(user) || (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != symbol),
         is_offset = LLVMIsAGetElementPtrInst(user) || LLVMIsAConstantExpr(user);
    if (is_offset ? is_address_used(user) : !is_access) return true;
  }
  return false;
}

void define_object_symbols(const struct loader_usage *usage, const struct linked_object *object,
                           unsigned index) {
  struct pass_context pass = create_pass_context(object->module);
  g_autoptr(GPtrArray) records = g_ptr_array_new();
  if (usage->uses_dladdr)
    FOR_EACH_ITEM (symbol, list_symbols(object->module))
      if (is_definition(symbol) && !LLVMIsThreadLocal(symbol) && is_address_used(symbol))
        g_ptr_array_add(records, create_symbol_record(&pass, nullptr, symbol));
  FOR_EACH_ITEM (key, list_keys(object->exports)) {
    const char *name = (const char *)key;
    if (usage->has_computed_name || usage->uses_dladdr || g_hash_table_contains(usage->names, name))
      g_ptr_array_add(records, create_symbol_record(&pass, name, g_hash_table_lookup(object->exports, name)));
  }
  g_autofree char *array_name = get_object_symbol_name("symbols", index);
  define_global(&pass, array_name, create_array(&pass, records), true);
  LLVMDisposeBuilder(pass.builder);
}

// The linker sets a weak reference to null if the device library lacks its name.
static Value declare_c_library_symbol(struct pass_context *pass, const char *name) {
  Value symbol = find_any_symbol(pass->module, name);
  if (symbol && !is_definition(symbol)) return symbol;
  g_autofree char *declared_name = g_strconcat(symbol ? C_LIBRARY_PREFIX : "", name, nullptr);
  symbol = LLVMAddFunction(pass->module, declared_name, LLVMFunctionType(pass->void_type, nullptr, 0, false));
  LLVMSetLinkage(symbol, LLVMExternalWeakLinkage);
  return symbol;
}

static Value define_c_library_symbols(struct pass_context *pass, const struct loader_usage *usage) {
  g_autoptr(GPtrArray) records = g_ptr_array_new();
  if (usage->uses_dladdr)
    FOR_EACH_FUNCTION (function, pass->module)
      if (LLVMIsDeclaration(function) && is_address_taken(function) && is_system_symbol(get_name(function)))
        g_ptr_array_add(records, create_symbol_record(pass, get_name(function), function));
  GHashTable *names = usage->has_computed_name && usage->searches_c_library ? usage->strings : usage->names;
  FOR_EACH_ITEM (key, list_keys(names)) {
    const char *name = (const char *)key;
    if (is_system_symbol(name))
      g_ptr_array_add(records, create_symbol_record(pass, name, declare_c_library_symbol(pass, name)));
  }
  return define_copy(pass, create_array(pass, records));
}

static Value get_array_length(const struct pass_context *pass, Value array) {
  return get_int64_constant(pass, get_element_count(LLVMGlobalGetValueType(array)));
}

// One of the symbols that get_object_symbol_name names, which only the table refers to.
static Value take_object_symbol(const struct pass_context *pass, const char *role, unsigned index) {
  g_autofree char *name = get_object_symbol_name(role, index);
  Value symbol = find_symbol(pass->module, name);
  LLVMSetLinkage(symbol, LLVMInternalLinkage);
  return symbol;
}

// The driver links each stub with a SHA-1 build ID.
static Value define_build_id(struct pass_context *pass, const struct shared_object *file) {
  static const struct {
    Elf64_Nhdr header;
    char owner[sizeof ELF_NOTE_GNU];
  } note = {{sizeof ELF_NOTE_GNU, BUILD_ID_SIZE, NT_GNU_BUILD_ID}, ELF_NOTE_GNU};
  size_t size;
  const char *bytes = g_bytes_get_data(file->contents, &size),
             *position = memmem(bytes, size - BUILD_ID_SIZE, &note, sizeof note);
  if (!position) fail("%s has no build ID, which dlopen needs; link the library again", file->path);
  return define_copy(pass,
                     LLVMConstStringInContext2(pass->context, position + sizeof note, BUILD_ID_SIZE, true));
}

// A struct dynamic_object.
static Value create_object_record(struct pass_context *pass, const struct linked_object *object,
                                  unsigned index, Value symbols) {
  g_autoptr(GPtrArray) dependency_list = g_ptr_array_new(), import_list = g_ptr_array_new();
  for (unsigned i = 0; object->dependencies && i < object->dependencies->len; i++)
    g_ptr_array_add(dependency_list,
                    get_int64_constant(pass, g_array_index(object->dependencies, unsigned, i)));
  for (unsigned i = 0; object->imports && i < object->imports->len; i++) {
    const struct import *import = &g_array_index(object->imports, struct import, i);
    g_ptr_array_add(import_list, CREATE_RECORD(pass, define_string(pass, import->name),
                                               get_int64_constant(pass, import->provider),
                                               get_int64_constant(pass, import->is_function)));
  }
  Value dependencies = define_copy(pass, create_array(pass, dependency_list)),
        imports = define_copy(pass, create_array(pass, import_list)),
        null = LLVMConstNull(pass->pointer_type);
  const struct shared_object *file = index ? object->file : nullptr;
  g_autofree char *path = file ? realpath(file->path, nullptr) : g_strdup(LIBC_SO),
                  *file_name = g_path_get_basename(file ? file->path : path);
  Value build_id = file ? define_build_id(pass, file) : null;
  return CREATE_RECORD(
      pass, define_string(pass, path), define_string(pass, file && file->soname ? file->soname : file_name),
      build_id, symbols, get_array_length(pass, symbols), dependencies, get_array_length(pass, dependencies),
      imports, get_array_length(pass, imports), get_int64_constant(pass, object->is_interposed),
      object->is_deferred ? take_object_symbol(pass, "constructors", index) : null,
      object->is_deferred ? take_object_symbol(pass, "destructors", index) : null,
      object->is_deferred ? take_object_symbol(pass, "reset", index) : null);
}

static void define_object_table(const struct loader_usage *usage, LLVMModuleRef program,
                                const struct linked_object *objects, unsigned object_count) {
  struct pass_context pass = create_pass_context(program);
  g_autoptr(GPtrArray) records = g_ptr_array_new();
  for (unsigned i = 0; i < object_count; i++)
    g_ptr_array_add(records,
                    create_object_record(&pass, &objects[i], i, take_object_symbol(&pass, "symbols", i)));
  g_ptr_array_add(records, create_object_record(&pass, &(struct linked_object){}, object_count,
                                                define_c_library_symbols(&pass, usage)));
  Value array = define_copy(&pass, create_array(&pass, records));
  define_global(&pass, LOADER_PREFIX "objects",
                CREATE_RECORD(&pass, array, get_array_length(&pass, array),
                              define_string(&pass, objects->file->run_path)),
                true);
  LLVMDisposeBuilder(pass.builder);
}

void link_loader(const struct loader_usage *usage, LLVMModuleRef program, const struct linked_object *objects,
                 unsigned object_count) {
  define_object_table(usage, program, objects, object_count);
  g_autofree char *path = get_library_path(LOADER_LIBRARY);
  g_autoptr(GBytes) bitcode = read_file(path);
  LLVMModuleRef loader = parse_module(LLVMGetModuleContext(program), g_bytes_get_data(bitcode, nullptr),
                                      g_bytes_get_size(bitcode), path);
  // LLVM links a linkonce definition only if `program` declares its name.
  FOR_EACH_ITEM (symbol, list_global_symbols(loader))
    if (is_definition(symbol)) LLVMSetLinkage(symbol, LLVMLinkOnceAnyLinkage);
  shim_drop_module_flags(loader);
  link_modules(program, loader);
  // No other symbol has that linkage once the objects are bound.
  FOR_EACH_ITEM (symbol, list_global_symbols(program))
    if (LLVMGetLinkage(symbol) == LLVMLinkOnceAnyLinkage) LLVMSetLinkage(symbol, LLVMInternalLinkage);
}
