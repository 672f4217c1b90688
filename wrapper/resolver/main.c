// omp-gpu-resolve edits bitcode for the linker options and the shared libraries that need it. The commands run
// it so that they themselves need not load LLVM.
#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/abi/image.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/resolver/resolver.h"

#include <llvm-c/BitWriter.h>
#include <unistd.h>

static struct {
  char **wrapped_names, **assignments, **required_names, **arguments;
  char *init_name, *fini_name, *main_name, *output_path, *assembly_path, *source_path;
  gboolean is_executable;
  struct load_options load;
} options;

static void write_module(LLVMModuleRef module, const char *path) {
  if (LLVMWriteBitcodeToFile(module, path)) fail("cannot write %s", path);
}

// ld ignores -init and -fini if the function is not defined.
static void add_init_function(LLVMModuleRef module, const char *list_name, const char *name) {
  Value function = name ? find_global_symbol(module, name) : nullptr;
  if (is_definition(function)) append_to_list(module, list_name, function, INIT_OPTION_PRIORITY);
}

// Creates an empty module if `path` is null.
static LLVMModuleRef open_module(const char *path) {
  if (path) return load_module(path, false);
  LLVMModuleRef module = LLVMModuleCreateWithNameInContext("", LLVMContextCreate());
  set_module_target(module, create_target_machine(HOST_ARCHITECTURE));
  // Clang's triple has another vendor, about which LLVM would warn when it links the libraries.
  LLVMSetTarget(module, LLVMGetDefaultTargetTriple());
  return module;
}

static void extract_assembly(const char *path) {
  size_t length;
  const char *assembly = LLVMGetModuleInlineAsm(load_module(path, true), &length);
  write_file(options.assembly_path, assembly, length, 0666);
}

// `module_path` is null for an assembly source.
static void import_data(const char *object_path, const char *module_path) {
  LLVMModuleRef module = open_module(module_path);
  if (!import_assembled_data(module, object_path, options.source_path)) {
    if (module_path) return;
    fail(
        "%s has instructions for a CPU, which a GPU cannot run; only assembly that defines data is supported" UNSUPPORTED_FEATURE(
            "x86 assembly"),
        options.source_path);
  }
  LLVMSetModuleInlineAsm2(module, "", 0);
  write_module(module, options.output_path);
}

// `path` is null if the link has no object.
static LLVMModuleRef edit_module(const char *path) {
  LLVMModuleRef module = open_module(path);
  for (char **assignment = options.assignments; assignment && *assignment; assignment++)
    define_symbol(module, *assignment);
  for (char **name = options.required_names; name && *name; name++)
    if (!is_definition(find_global_symbol(module, *name))) fail("required symbol `%s' is not defined", *name);
  add_init_function(module, CONSTRUCTOR_LIST, options.init_name);
  add_init_function(module, DESTRUCTOR_LIST, options.fini_name);
  if (options.main_name) replace_main(module, options.main_name);
  return module;
}

static LLVMModuleRef create_stub(const char *path) {
  LLVMModuleRef module = load_module(path, false);
  // A section's bounds are those within one library.
  run_passes(module, "linker-symbols", nullptr);
  Type main_type = LLVMFunctionType(LLVMInt32TypeInContext(LLVMGetModuleContext(module)), nullptr, 0, true);
  if (options.is_executable && !find_global_symbol(module, "main"))
    force_symbol_name(LLVMAddFunction(module, "", main_type), "main");
  write_stub(module, options.output_path, options.assembly_path);
  return module;
}

int main(int argc, char **argv) {
  const GOptionEntry entries[] = {
      {"symbol", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.wrapped_names, "wrap: a symbol to wrap", "NAME"},
      {"defsym", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.assignments, "edit: define a symbol",
       "NAME=VALUE"},
      {"require", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.required_names,
       "edit: fail unless it is defined", "NAME"},
      {"init", 0, 0, G_OPTION_ARG_FILENAME, &options.init_name, "edit: call it before the constructors",
       "NAME"},
      {"fini", 0, 0, G_OPTION_ARG_FILENAME, &options.fini_name, "edit: call it after the destructors",
       "NAME"},
      {"main", 0, 0, G_OPTION_ARG_FILENAME, &options.main_name, "edit: call it in place of main", "NAME"},
      {"assembly", 0, 0, G_OPTION_ARG_FILENAME, &options.assembly_path,
       "stub, extract-assembly: the assembly to write", "FILE"},
      {"source", 0, 0, G_OPTION_ARG_FILENAME, &options.source_path, "import-data: the source, for messages",
       "FILE"},
      {"executable", 0, 0, G_OPTION_ARG_NONE, &options.is_executable, "stub: the module needs main"},
      {"initialize", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.load.initialization_order,
       "load: the next library to initialize", "INDEX"},
      {"dependency", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.load.dependencies,
       "load: an object and a library that it needs", "INDEX:INDEX"},
      {"export-dynamic", 0, 0, G_OPTION_ARG_NONE, &options.load.exports_all,
       "load: dlsym finds every symbol of the program"},
      {"allow-undefined", 0, 0, G_OPTION_ARG_NONE, &options.load.allows_undefined,
       "load: a library's undefined function fails when called"},
      {"output", 0, 0, G_OPTION_ARG_FILENAME, &options.output_path,
       "The bitcode to write; wrap edits in place", "FILE"},
      {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.arguments},
      {}};
  g_autoptr(GOptionContext) parser =
      g_option_context_new("wrap|edit|stub|load|extract-assembly|import-data FILE...");
  g_option_context_add_main_entries(parser, entries, nullptr);
  const char *step =
      g_option_context_parse(parser, &argc, &argv, nullptr) && options.arguments ? options.arguments[0] : "";
  char **paths = options.arguments ? options.arguments + 1 : (char *[]){nullptr};
  initialize_llvm_context();
  if (g_str_equal(step, "wrap") && options.wrapped_names) {
    for (; *paths; paths++) {
      LLVMModuleRef object = load_module(*paths, false);
      wrap_symbols(object, options.wrapped_names);
      write_module(object, *paths);
      LLVMDisposeModule(object);
    }
  } else if (g_str_equal(step, "edit") && options.output_path) {
    write_module(edit_module(*paths), options.output_path);
  } else if (g_str_equal(step, "stub") && options.output_path && options.assembly_path && *paths) {
    write_module(create_stub(*paths), options.output_path);
  } else if (g_str_equal(step, "load") && options.output_path && *paths) {
    write_module(load_libraries(LLVMContextCreate(), paths, &options.load), options.output_path);
  } else if (g_str_equal(step, "extract-assembly") && options.assembly_path && *paths) {
    extract_assembly(*paths);
  } else if (g_str_equal(step, "import-data") && options.output_path && options.source_path && *paths) {
    import_data(paths[0], paths[1]);
  } else {
    fail("omp-gpu-resolve is run by omp-gpu-cc; see --help");
  }
  // LLVM's destructors would take as long as the work.
  _exit(EXIT_SUCCESS);
}
