// Writes shared libraries, and finds those that a program loads, in the order of glibc's dynamic loader.
#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/commands/link_plan.h"
#include "wrapper/common/build_stages.h"
#include "wrapper/common/error.h"
#include "wrapper/common/paths.h"
#include "wrapper/common/shared_object.h"
#include "wrapper/common/subprocess.h"
#include "wrapper/common/temporary_files.h"

#include <stdio.h>

// An array of struct shared_object.
static GPtrArray *read_command_line_libraries(const struct link_plan *plan) {
  GPtrArray *libraries = g_ptr_array_new_with_free_func((GDestroyNotify)free_shared_object);
  for (unsigned i = 0; i < plan->shared_libraries->len; i++)
    g_ptr_array_add(libraries, read_shared_object(plan->shared_libraries->pdata[i]));
  return libraries;
}

bool is_defined_by_library(const struct link_plan *plan, const char *name) {
  g_autoptr(GPtrArray) libraries = read_command_line_libraries(plan);
  return find_exporter(libraries, name, nullptr) || is_system_symbol(name);
}

// LLD links a stub of the module's symbols, and so applies version scripts, -Bsymbolic and --as-needed.
static char *link_stub(const struct link_plan *plan, const char *module) {
  g_autofree char *bitcode = get_temporary_path("library.bc"), *assembly = get_temporary_path("stub.s"),
                  *object = get_temporary_path("stub.o");
  g_autoptr(GPtrArray) stub_command = create_resolver_command("stub");
  append_arguments(stub_command, "--output", bitcode, "--assembly", assembly, nullptr);
  if (plan->invocation->output_kind == OUTPUT_EXECUTABLE)
    append_arguments(stub_command, "--executable", nullptr);
  append_arguments(stub_command, "--", module, nullptr);
  run_or_exit(stub_command);

  g_autoptr(GPtrArray) assemble_command = create_tool_command(get_llvm_tool_path, "clang");
  append_arguments(assemble_command, "-c", assembly, "-o", object, nullptr);
  run_or_exit(assemble_command);

  char *library = get_temporary_path("library.so");
  g_autoptr(GPtrArray) link_command = create_tool_command(get_llvm_tool_path, "ld.lld");
  append_arguments(link_command, "-shared", "--undefined-version", "--build-id=sha1", "-o", library, object,
                   nullptr);
  append_argument_list(link_command, plan->export_arguments);
  run_or_exit(link_command);
  return library;
}

// The names that `object` needs and that neither `scope` nor the C library defines. `object` owns them.
static GPtrArray *list_undefined_symbols(const struct shared_object *object, const GPtrArray *scope) {
  GPtrArray *names = g_ptr_array_new();
  for (unsigned i = 0; i < object->symbol_count; i++) {
    const struct dynamic_symbol *symbol = &object->symbols[i];
    if (!symbol->is_defined && !symbol->is_weak && !find_exporter(scope, symbol->name, nullptr) &&
        !is_system_symbol(symbol->name))
      g_ptr_array_add(names, (char *)symbol->name);
  }
  return names;
}

char *create_shared_library(const struct link_plan *plan, const char *module) {
  char *path = link_stub(plan, module);
  if (!plan->forbids_undefined) return path;
  g_autoptr(GPtrArray) libraries = read_command_line_libraries(plan);
  struct shared_object *library = read_shared_object(path);
  g_ptr_array_add(libraries, library);
  g_autoptr(GPtrArray) names = list_undefined_symbols(library, libraries);
  for (unsigned i = 0; i < names->len; i++)
    fprintf(
        stderr,
        "omp-gpu: undefined reference to `%s', which --no-undefined forbids in a shared library" UNDEFINED_SYMBOL(
            "%s") "\n",
        (char *)names->pdata[i], (char *)names->pdata[i]);
  if (names->len) exit(EXIT_TOOL_ERROR);
  return path;
}

struct loader {
  const struct link_plan *plan;
  GPtrArray *candidates;   // The libraries on the command line.
  GPtrArray *scope;        // The program, and then the loaded libraries in breadth-first order.
  GPtrArray *dependencies; // For each object of `scope`, an array of indices into it.
};

static bool has_name(const struct shared_object *object, const char *name) {
  g_autofree char *file_name = g_path_get_basename(object->path);
  return object->soname ? g_str_equal(object->soname, name)
                        : g_str_equal(object->path, name) || g_str_equal(file_name, name);
}

// Appends the directories of a list, with $ORIGIN as the directory of `origin_path`.
static void add_run_path(GPtrArray *directories, const char *list, const char *origin_path) {
  g_autofree char *real_path = realpath(origin_path, nullptr),
                  *origin = g_path_get_dirname(real_path ? real_path : origin_path);
  g_auto(GStrv) path_entries = g_strsplit(list ? list : "", ":", 0);
  for (char **entry = path_entries; *entry; entry++) {
    GString *directory = g_string_new(*entry);
    g_string_replace(directory, "${ORIGIN}", origin, 0);
    g_string_replace(directory, "$ORIGIN", origin, 0);
    g_ptr_array_add(directories, g_string_free(directory, false));
  }
}

// The path of the library that `parent` needs by `name`. The caller frees it.
static char *find_dependency(const struct loader *loader, const struct shared_object *parent,
                             const char *name) {
  const GPtrArray *known_lists[] = {loader->scope, loader->candidates};
  for (size_t list = 0; list < G_N_ELEMENTS(known_lists); list++)
    for (unsigned i = known_lists[list] == loader->scope; i < known_lists[list]->len; i++) {
      const struct shared_object *object = known_lists[list]->pdata[i];
      if (has_name(object, name)) return g_strdup(object->path);
    }
  const struct link_plan *plan = loader->plan;
  if (strchr(name, '/') && probe_file(name, plan->record)) return g_strdup(name);

  const char *output = get_output_path(plan->invocation);
  g_autoptr(GPtrArray) directories = create_command(nullptr);
  add_run_path(directories, g_getenv("LD_LIBRARY_PATH"), output);
  add_run_path(directories, parent->run_path, parent->path);
  for (unsigned i = 0; i < plan->search_directories->len; i++)
    add_run_path(directories, plan->search_directories->pdata[i], output);
  append_argument_list(directories, plan->invocation->library_directories);
  add_run_path(directories, "$ORIGIN", parent->path);
  g_autofree char *file_name = g_path_get_basename(name);
  for (unsigned i = 0; i < directories->len; i++) {
    g_autofree char *path = g_build_filename(directories->pdata[i], file_name, nullptr);
    if (probe_file(path, plan->record) && get_file_format(path) == FORMAT_SHARED_LIBRARY)
      return g_steal_pointer(&path);
  }
  fail("cannot find %s, which %s needs; give its directory with -L or -Wl,-rpath-link", name, parent->path);
}

// Returns the object's index in the scope. Each file is loaded once, by whatever path.
static unsigned load_object(struct loader *loader, const char *path) {
  g_autofree char *real_path = realpath(path, nullptr);
  for (unsigned i = 0; i < loader->scope->len; i++) {
    g_autofree char *loaded_path = realpath(((struct shared_object *)loader->scope->pdata[i])->path, nullptr);
    if (!g_strcmp0(loaded_path, real_path)) return i;
  }
  if (loader->scope->len) append_arguments(loader->plan->input_files, path, nullptr);
  g_ptr_array_add(loader->scope, read_shared_object(path));
  g_ptr_array_add(loader->dependencies, g_array_new(false, false, sizeof(unsigned)));
  return loader->scope->len - 1;
}

// LLD's --as-needed drops a library that only another library refers to, but GNU ld's keeps it.
static void load_underlinked_library(struct loader *loader) {
  for (unsigned i = 1; i < loader->scope->len; i++) {
    g_autoptr(GPtrArray) names = list_undefined_symbols(loader->scope->pdata[i], loader->scope);
    for (unsigned j = 0; j < names->len; j++) {
      const struct shared_object *library = find_exporter(loader->candidates, names->pdata[j], nullptr);
      if (library) return (void)load_object(loader, library->path);
    }
  }
}

// A library is initialized after its dependencies. The program, at index 0, is not listed.
static void add_initialization_order(const struct loader *loader, unsigned index, bool *visited,
                                     GPtrArray *command) {
  if (!index || visited[index]) return;
  visited[index] = true;
  const GArray *dependencies = loader->dependencies->pdata[index];
  for (unsigned i = 0; i < dependencies->len; i++)
    add_initialization_order(loader, g_array_index(dependencies, unsigned, i), visited, command);
  append_formatted_argument(command, "--initialize=%u", index);
}

// Loads the dependencies of the objects from `first_index` on, and theirs.
static void load_dependencies(struct loader *loader, unsigned first_index) {
  for (unsigned i = first_index; i < loader->scope->len; i++) {
    const struct shared_object *object = loader->scope->pdata[i];
    for (unsigned j = 0; j < object->needed_names->len; j++) {
      g_autofree char *path = find_dependency(loader, object, object->needed_names->pdata[j]);
      unsigned index = load_object(loader, path);
      g_array_append_val(loader->dependencies->pdata[i], index);
    }
    if (!first_index && i + 1 == loader->scope->len) load_underlinked_library(loader);
  }
}

static bool calls_dlopen(const GPtrArray *scope) {
  for (unsigned i = 0; i < scope->len; i++)
    if (g_hash_table_contains(((struct shared_object *)scope->pdata[i])->symbols_by_name, "dlopen"))
      return !find_exporter(scope, "dlopen", nullptr);
  return false;
}

// A list of symbols to export is treated as all of them.
static bool exports_all_symbols(const struct invocation *invocation) {
  bool exports_all = false;
  for (unsigned i = 0; i < invocation->inputs->len; i++) {
    const struct linker_option *option = get_input(invocation, i)->option;
    if (option && option->action == LINKER_EXPORT_ALL) exports_all = !option->is_negated;
    if (option && option->action == LINKER_EXPORT && strstr(option->argument, "dynamic")) return true;
  }
  return exports_all;
}

bool may_use_loader(const char *module) {
  static const char *const names[] = {"dlopen", "dlsym", "dlclose", "dlerror", "dladdr"};
  g_autoptr(GMappedFile) file = g_mapped_file_new(module, false, nullptr);
  for (size_t i = 0; file && i < G_N_ELEMENTS(names); i++)
    if (memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), names[i], strlen(names[i])))
      return true;
  return false;
}

char *load_shared_libraries(const struct link_plan *plan, const char *program) {
  g_autoptr(GPtrArray) candidates = read_command_line_libraries(plan),
                       scope = g_ptr_array_new_with_free_func((GDestroyNotify)free_shared_object),
                       dependencies = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
  struct loader loader = {plan, candidates, scope, dependencies};
  g_autofree char *program_stub = link_stub(plan, program);
  load_object(&loader, program_stub);
  load_dependencies(&loader, 0);
  unsigned startup_count = scope->len;
  // As natively, a library that --as-needed has dropped is not loaded until dlopen asks for it.
  if (calls_dlopen(scope))
    for (unsigned i = 0; i < candidates->len; i++)
      load_object(&loader, ((struct shared_object *)candidates->pdata[i])->path);
  load_dependencies(&loader, startup_count);

  char *module = get_temporary_path("loaded.bc");
  g_autoptr(GPtrArray) command = create_resolver_command("load");
  g_autofree bool *visited = g_new0(bool, scope->len);
  for (unsigned i = startup_count; i--;) add_initialization_order(&loader, i, visited, command);
  for (unsigned i = 0; i < scope->len; i++) {
    const GArray *indices = dependencies->pdata[i];
    for (unsigned j = 0; j < indices->len; j++)
      append_formatted_argument(command, "--dependency=%u:%u", i, g_array_index(indices, unsigned, j));
  }
  if (exports_all_symbols(plan->invocation)) append_arguments(command, "--export-dynamic", nullptr);
  if (plan->allows_library_undefined) append_arguments(command, "--allow-undefined", nullptr);
  append_arguments(command, "--output", module, "--", nullptr);
  for (unsigned i = 0; i < scope->len; i++)
    append_arguments(command, ((struct shared_object *)scope->pdata[i])->path, nullptr);
  run_or_exit(command);
  end_build_stage("load shared libraries");
  return module;
}
