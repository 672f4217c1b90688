// Binds a program and its shared libraries as the dynamic loader would, and links them into one module.
#include "wrapper/abi/dynamic_objects.h"
#include "wrapper/resolver/object_table.h"

#include <assert.h>
#include <llvm-c/Comdat.h>
#include <unistd.h>

static const char *const runner_lists[] = {"constructors", "destructors"};

// Priorities order the constructors within one library only.
static void create_runners(LLVMModuleRef library, unsigned index) {
  run_passes(library, "constructors", nullptr);
  for (size_t i = 0; i < G_N_ELEMENTS(runner_lists); i++) {
    g_autofree char *runtime_name = g_strconcat(RUNTIME_PREFIX "run_", runner_lists[i], nullptr),
                    *name = get_object_symbol_name(runner_lists[i], index);
    set_name(find_symbol(library, runtime_name), name);
  }
}

struct binder {
  const struct load_options *options;
  GPtrArray *files;         // Of every object.
  GPtrArray *scope;         // The files that are loaded at startup, which come first.
  GPtrArray *library_scope; // The same without the program.
  struct linked_object *objects;
  bool program_defines_main;
};

static unsigned get_index(const struct binder *binder, const struct shared_object *file) {
  unsigned index;
  [[maybe_unused]] bool is_linked = g_ptr_array_find(binder->files, file, &index);
  assert(is_linked);
  return index;
}

// The name in the linked module of `exporter`'s definition. Only the first in the scope keeps the plain name.
static char *get_linked_name(const struct binder *binder, const struct shared_object *exporter,
                             const char *name) {
  const struct shared_object *first = binder->program_defines_main && g_str_equal(name, "main")
                                          ? binder->scope->pdata[0]
                                          : find_exporter(binder->scope, name, nullptr);
  return exporter == first ? g_strdup(name)
                           : g_strdup_printf("%s.library%u", name, get_index(binder, exporter));
}

// Without --export-dynamic, an executable exports only the names that its libraries have.
static bool is_exported_by_program(const struct binder *binder, const char *name) {
  for (unsigned i = 1; i < binder->scope->len; i++)
    if (g_hash_table_contains(binder->objects[i].file->symbols_by_name, name)) return true;
  return binder->options->exports_all;
}

// `object` and its dependencies, in breadth-first order.
static GPtrArray *list_local_scope(const struct binder *binder, const struct linked_object *object) {
  GPtrArray *scope = g_ptr_array_new();
  g_ptr_array_add(scope, (void *)object->file);
  for (unsigned i = 0; i < scope->len; i++) {
    const GArray *dependencies = binder->objects[get_index(binder, scope->pdata[i])].dependencies;
    for (unsigned j = 0; j < dependencies->len; j++) {
      void *file = binder->files->pdata[g_array_index(dependencies, unsigned, j)];
      if (!g_ptr_array_find(scope, file, nullptr)) g_ptr_array_add(scope, file);
    }
  }
  return scope;
}

// For a library that dlopen loads. Whether another such library is visible to it is known only at run time.
static const struct shared_object *find_deferred_exporter(const struct binder *binder,
                                                          struct linked_object *object,
                                                          const struct dynamic_symbol *entry,
                                                          bool is_function) {
  g_autoptr(GPtrArray) local_scope = list_local_scope(binder, object);
  const struct shared_object *local_exporter = find_exporter(local_scope, entry->name, entry->version);
  bool searches_program = !local_exporter || is_exported_by_program(binder, entry->name);
  const struct shared_object *exporter =
      find_exporter(searches_program ? binder->scope : binder->library_scope, entry->name, entry->version);
  object->is_interposed |= exporter && local_exporter && exporter != local_exporter;
  if (exporter || local_exporter) return exporter ? exporter : local_exporter;
  if (entry->is_weak || is_system_symbol(entry->name)) return nullptr;
  exporter = find_exporter(binder->files, entry->name, entry->version);
  struct import import = {entry->name, exporter ? (int)get_index(binder, exporter) : NO_PROVIDER,
                          is_function};
  g_array_append_val(object->imports, import);
  return exporter;
}

// As with lazy binding, the program exits with status 127 when it calls `function`.
static void define_lookup_error(Value function, const struct shared_object *object) {
  LLVMModuleRef module = LLVMGetGlobalParent(function);
  g_autofree char *message = g_strdup_printf("omp-gpu: symbol lookup error: %s: undefined symbol: %s\n",
                                             object->path, get_name(function));
  struct pass_context pass = create_pass_context(module);
  drop_effect_attributes(function);
  position_at_end(&pass, LLVMAppendBasicBlockInContext(pass.context, function, ""));
  CALL_LIBRARY(&pass, "write", pass.int64_type, get_int32_constant(&pass, STDERR_FILENO),
               build_string(&pass, message), get_int64_constant(&pass, strlen(message)));
  CALL_LIBRARY(&pass, "_exit", pass.void_type, get_int32_constant(&pass, 127));
  LLVMBuildUnreachable(pass.builder);
  LLVMDisposeBuilder(pass.builder);
  LLVMGlobalClearMetadata(function);
  LLVMSetLinkage(function, LLVMInternalLinkage);
}

static void bind_symbol(const struct binder *binder, struct linked_object *linked_object, Value symbol) {
  const struct shared_object *object = linked_object->file;
  g_autofree char *name = g_strdup(get_name(symbol));
  // Runtime, loader and profiling symbols are shared by the whole program.
  if (g_str_has_prefix(name, RUNTIME_PREFIX) || g_str_has_prefix(name, "omp_gpu.") ||
      g_str_has_prefix(name, "__llvm_") || g_str_has_prefix(name, LOADER_PREFIX))
    return;
  bool is_program = object == binder->scope->pdata[0];
  const struct dynamic_symbol *entry = g_hash_table_lookup(object->symbols_by_name, name);
  LLVMSetVisibility(symbol, LLVMDefaultVisibility);
  if (is_definition(symbol)) {
    if (is_program && g_str_equal(name, "main")) return;
    LLVMSetLinkage(symbol, entry ? LLVMExternalLinkage : LLVMInternalLinkage);
    if (!entry) return;
    g_autofree char *linked_name = get_linked_name(binder, object, name);
    force_symbol_name(symbol, linked_name);
    if (!is_program || is_exported_by_program(binder, name))
      g_hash_table_insert(linked_object->exports, (char *)entry->name, symbol);
  }
  const struct shared_object *exporter =
      !entry || !entry->is_preemptible ? nullptr
      : linked_object->is_deferred
          ? find_deferred_exporter(binder, linked_object, entry, LLVMIsAFunction(symbol))
          : find_exporter(binder->scope, name, entry->version);
  if (exporter) {
    g_autofree char *linked_name = get_linked_name(binder, exporter, name);
    return redirect_references(symbol, get_or_declare_symbol(symbol, linked_name));
  }
  if (!LLVMIsDeclaration(symbol) || is_system_symbol(name)) return;
  // dlopen fails for a library with an undefined variable.
  if (LLVMGetLinkage(symbol) == LLVMExternalWeakLinkage ||
      (linked_object->is_deferred && !LLVMIsAFunction(symbol)))
    redirect_references(symbol, LLVMConstNull(LLVMTypeOf(symbol)));
  else if ((binder->options->allows_undefined || linked_object->is_deferred) && !is_program &&
           LLVMIsAFunction(symbol))
    define_lookup_error(symbol, object);
}

static void bind_object(const struct binder *binder, struct linked_object *object) {
  FOR_EACH_ITEM (symbol, list_symbols(object->module))
    if (!g_str_has_prefix(get_name(symbol), "__llvm_")) LLVMSetComdat(symbol, nullptr);
  FOR_EACH_ITEM (symbol, list_global_symbols(object->module)) bind_symbol(binder, object, symbol);
}

static unsigned parse_index(const char *digits) { return g_ascii_strtoull(digits, nullptr, 10); }

// The resolver exits after one link, so the result is never freed.
static struct binder read_objects(LLVMContextRef context, char *const *paths,
                                  const struct load_options *options) {
  struct binder binder = {options, g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(),
                          g_new0(struct linked_object, g_strv_length((char **)paths))};
  unsigned startup_count =
      1 + (options->initialization_order ? g_strv_length(options->initialization_order) : 0);
  for (unsigned i = 0; paths[i]; i++) {
    struct shared_object *file = read_shared_object(paths[i]);
    g_ptr_array_add(binder.files, file);
    if (i < startup_count) g_ptr_array_add(binder.scope, file);
    if (i && i < startup_count) g_ptr_array_add(binder.library_scope, file);
    binder.objects[i] = (struct linked_object){file,
                                               parse_module(context, g_bytes_get_data(file->bitcode, nullptr),
                                                            g_bytes_get_size(file->bitcode), file->path),
                                               g_array_new(false, false, sizeof(unsigned)),
                                               g_array_new(false, false, sizeof(struct import)),
                                               g_hash_table_new(g_str_hash, g_str_equal),
                                               i >= startup_count};
  }
  for (char **pair = options->dependencies; pair && *pair; pair++) {
    unsigned dependency = parse_index(strchr(*pair, ':') + 1);
    g_array_append_val(binder.objects[parse_index(*pair)].dependencies, dependency);
  }
  binder.program_defines_main = is_definition(find_global_symbol(binder.objects[0].module, "main"));
  return binder;
}

static void append_loader_function(LLVMModuleRef program, const char *list_name, const char *name) {
  Type type = LLVMFunctionType(LLVMVoidTypeInContext(LLVMGetModuleContext(program)), nullptr, 0, false);
  append_to_list(program, list_name, LLVMAddFunction(program, name, type), LIBRARY_PRIORITY);
}

LLVMModuleRef load_libraries(LLVMContextRef context, char *const *paths, const struct load_options *options) {
  struct binder binder = read_objects(context, paths, options);
  struct loader_usage usage = {g_hash_table_new(g_str_hash, g_str_equal),
                               g_hash_table_new(g_str_hash, g_str_equal)};
  for (unsigned i = 0; i < binder.files->len; i++) collect_loader_usage(&usage, binder.objects[i].module);
  LLVMModuleRef program = binder.objects[0].module;
  for (unsigned i = 0; i < binder.files->len; i++) {
    struct linked_object *object = &binder.objects[i];
    if (usage.uses_loader) adapt_to_loader(&usage, object, i);
    if (i && !find_exporter(binder.scope, "atexit", nullptr)) defer_exit_handlers(object->module);
    if (i) create_runners(object->module, i);
    bind_object(&binder, object);
    if (usage.uses_loader) define_object_symbols(&usage, object, i);
    if (i) link_modules(program, object->module);
  }
  bool has_deferred_libraries = binder.files->len > binder.scope->len;
  if (has_deferred_libraries) append_loader_function(program, CONSTRUCTOR_LIST, LOADER_PREFIX "initialize");
  for (char **index = options->initialization_order; index && *index; index++)
    for (size_t i = 0; i < G_N_ELEMENTS(runner_lists); i++) {
      g_autofree char *name = get_object_symbol_name(runner_lists[i], parse_index(*index));
      append_to_list(program, i ? DESTRUCTOR_LIST : CONSTRUCTOR_LIST, find_symbol(program, name),
                     LIBRARY_PRIORITY);
    }
  if (has_deferred_libraries) append_loader_function(program, DESTRUCTOR_LIST, LOADER_PREFIX "finalize");
  Value end_initialization = find_symbol(program, END_INITIALIZATION);
  if (end_initialization) append_to_list(program, CONSTRUCTOR_LIST, end_initialization, LIBRARY_PRIORITY);
  if (usage.uses_loader) link_loader(&usage, program, binder.objects, binder.files->len);
  return program;
}
