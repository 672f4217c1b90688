// Links objects and archives into one module with LLD, so that symbols resolve as they do natively.
#include "wrapper/commands/objects.h"

#include "wrapper/commands/host_libraries.h"
#include "wrapper/commands/link_plan.h"
#include "wrapper/common/build_stages.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/common/paths.h"
#include "wrapper/common/subprocess.h"
#include "wrapper/common/temporary_files.h"

#include <assert.h>

// The options that apply to the inputs after them, and that --push-state saves.
struct input_state {
  bool is_static, is_as_needed, is_whole_archive;
};

// The last value of an option, or null.
static const char *get_option_value(const struct invocation *invocation, enum linker_action action) {
  for (unsigned i = invocation->inputs->len; i--;) {
    const struct input *input = get_input(invocation, i);
    if (input->option && input->option->action == action) return input->value;
  }
  return nullptr;
}

static void add_search_directories(struct link_plan *plan, const char *list) {
  g_auto(GStrv) directories = g_strsplit(list, ":", 0);
  for (char **directory = directories; *directory; directory++)
    append_arguments(plan->search_directories, *directory, nullptr);
}

static void add_option(struct link_plan *plan, const struct input *input, GArray *states) {
  assert(states->len);
  struct input_state *state = &g_array_index(states, struct input_state, states->len - 1),
                     saved_state = *state;
  const struct linker_option *option = input->option;
  const char *value = input->value;
  switch (option->action) {
  case LINKER_STATIC: state->is_static = !option->is_negated; break;
  case LINKER_AS_NEEDED: state->is_as_needed = !option->is_negated; break;
  case LINKER_WHOLE_ARCHIVE: state->is_whole_archive = !option->is_negated; break;
  case LINKER_NO_UNDEFINED: plan->forbids_undefined = !option->is_negated; break;
  case LINKER_ALLOW_LIBRARY_UNDEFINED: plan->allows_library_undefined = !option->is_negated; break;
  case LINKER_PUSH_STATE: g_array_append_val(states, saved_state); break;
  case LINKER_POP_STATE:
    if (states->len == 1) fail("the linker option --pop-state has no --push-state before it");
    g_array_set_size(states, states->len - 1);
    break;
  case LINKER_RESOLVE:
    append_formatted_argument(plan->link_arguments, "%s%s", option->argument, value);
    break;
  case LINKER_LINK_PATH: add_search_directories(plan, value); break;
  case LINKER_RUN_PATH:
    if (g_file_test(value, G_FILE_TEST_IS_REGULAR))
      fail("the linker options -rpath and -R take a directory, but %s is a file", value);
    add_search_directories(plan, value);
    [[fallthrough]];
  case LINKER_EXPORT:
    append_formatted_argument(plan->export_arguments, "%s%s", option->argument, value);
    break;
  case LINKER_DEFINE:
    // LLD extracts the target and keeps both symbols, but would define the new one only in machine code.
    append_formatted_argument(plan->link_arguments, "--defsym=%s", value);
    append_formatted_argument(plan->edit_arguments, "--defsym=%s", value);
    break;
  case LINKER_REQUIRE:
    append_arguments(plan->link_arguments, "-u", value, nullptr);
    append_arguments(plan->required_symbols, value, nullptr);
    break;
  case LINKER_INIT:
  case LINKER_FINI:
    if (plan->invocation->output_kind == OUTPUT_RELOCATABLE) break;
    append_arguments(plan->link_arguments, "-u", value, nullptr);
    append_arguments(plan->edit_arguments, option->action == LINKER_INIT ? "--init" : "--fini", value,
                     nullptr);
    break;
  case LINKER_WRAP:
    // The reference to main is the runtime's, which is not among the objects.
    if (plan->invocation->output_kind != OUTPUT_EXECUTABLE || !g_str_equal(value, "main")) break;
    append_arguments(plan->link_arguments, "-u", "__wrap_main", nullptr);
    append_arguments(plan->edit_arguments, "--main", "__wrap_main", nullptr);
    break;
  default: break;
  }
}

static void add_file(struct link_plan *plan, const char *path, enum file_format format,
                     const struct input *input, const struct input_state *state) {
  if (format == FORMAT_MACHINE_CODE) {
    g_autoptr(GPtrArray) files = bind_host_library(plan, path);
    for (unsigned i = 0; i < files->len; i++)
      add_file(plan, files->pdata[i], get_file_format(files->pdata[i]), input, &(struct input_state){});
    return;
  }
  if (format == FORMAT_SHARED_LIBRARY) {
    if (plan->invocation->output_kind == OUTPUT_RELOCATABLE)
      fail("-r cannot take the shared library %s", path);
    append_arguments(plan->shared_libraries, path, nullptr);
    append_arguments(plan->link_arguments, path, nullptr);
    append_arguments(plan->export_arguments, state->is_as_needed ? "--as-needed" : "--no-as-needed", nullptr);
    // A library that has no soname is recorded by its file name if -l found it, and otherwise by its path.
    g_autofree char *directory = g_path_get_dirname(path), *name = g_path_get_basename(path);
    if (input->kind != INPUT_LIBRARY) return append_arguments(plan->export_arguments, path, nullptr);
    append_arguments(plan->export_arguments, "-L", directory, nullptr);
    return append_formatted_argument(plan->export_arguments, "-l:%s", name);
  }
  g_autofree char *wrapped_path = wrap_input_file(plan, path, format);
  if (format == FORMAT_ARCHIVE)
    append_arguments(plan->link_arguments, state->is_whole_archive ? "--whole-archive" : "--no-whole-archive",
                     nullptr);
  append_arguments(plan->link_arguments, wrapped_path, nullptr);
}

static void add_inputs(struct link_plan *plan, char *const *object_paths) {
  const struct invocation *invocation = plan->invocation;
  for (unsigned i = 0; i < invocation->inputs->len; i++) {
    const struct input *input = get_input(invocation, i);
    if (input->option && input->option->action == LINKER_WRAP && *input->value &&
        !g_ptr_array_find_with_equal_func(plan->wrapped_symbols, input->value, g_str_equal, nullptr))
      append_arguments(plan->wrapped_symbols, input->value, nullptr);
  }
  g_autoptr(GArray) states = g_array_new(false, false, sizeof(struct input_state));
  g_array_append_val(states, ((struct input_state){.is_static = invocation->is_static}));
  unsigned file_count = 0;
  for (unsigned i = 0; i < invocation->inputs->len; i++) {
    const struct input *input = get_input(invocation, i);
    if (input->option) {
      add_option(plan, input, states);
      continue;
    }
    const struct input_state *state = &g_array_index(states, struct input_state, states->len - 1);
    enum file_format format = FORMAT_BITCODE;
    g_autofree char *path = input->kind == INPUT_SOURCE
                                ? g_strdup(object_paths[i])
                                : find_input_file(invocation, input, state->is_static, plan->record, &format);
    if (!path) continue;
    if (input->kind != INPUT_SOURCE) append_arguments(plan->input_files, path, nullptr);
    add_file(plan, path, format, input, state);
    file_count++;
  }
  if (!file_count) fail("no input files");
}

// Returns the module's path. The file does not exist if no object was linked.
static char *resolve_objects(const struct link_plan *plan) {
  const GPtrArray *arguments = plan->link_arguments;
  if (arguments->len == 1 && !plan->shared_libraries->len) return g_strdup(arguments->pdata[0]);
  char *module = get_temporary_path("program.bc");
  g_autoptr(GPtrArray) command = create_tool_command(get_llvm_tool_path, "ld.lld");
  append_argument_list(command, arguments);
  // Even an unreferenced hidden variable is kept, since it may be an entry of a section. Only --save-temps keeps the
  // names of values, which remarks use.
  append_arguments(command, "-m", "elf_x86_64", "--lto-emit-llvm", "--lto-O0", "-mllvm",
                   "-compute-dead=false", "--save-temps=resolution", "-o", module, nullptr);
  // With -shared, every symbol is kept, and libc's may stay undefined. __llvm_profile_raw_version needs -u,
  // because only compiler-rt refers to it, and that is linked later.
  if (plan->invocation->output_kind == OUTPUT_RELOCATABLE)
    append_arguments(command, "-r", nullptr);
  else
    append_arguments(command, "-shared", "-z", "undefs", "-u", "__llvm_profile_raw_version", nullptr);
  if (plan->invocation->output_kind == OUTPUT_EXECUTABLE) append_arguments(command, "-u", "main", nullptr);
  run_or_exit(command);
  end_build_stage("join objects");
  return module;
}

// Applies the options that define or require symbols.
static char *edit_module(const struct link_plan *plan, const char *module) {
  for (unsigned i = 0; i < plan->required_symbols->len; i++)
    if (!is_defined_by_library(plan, plan->required_symbols->pdata[i]))
      append_arguments(plan->edit_arguments, "--require", plan->required_symbols->pdata[i], nullptr);
  bool has_module = g_file_test(module, G_FILE_TEST_EXISTS);
  if (has_module && !plan->edit_arguments->len) return g_strdup(module);
  char *edited_module = get_temporary_path("edited.bc");
  g_autoptr(GPtrArray) command = create_resolver_command("edit");
  append_argument_list(command, plan->edit_arguments);
  append_arguments(command, "--output", edited_module, "--", has_module ? module : nullptr, nullptr);
  run_or_exit(command);
  return edited_module;
}

static void append_make_path(GString *rule, const char *path) {
  for (; *path; path++) {
    if (strchr(" #$", *path)) g_string_append_c(rule, *path == '$' ? '$' : '\\');
    g_string_append_c(rule, *path);
  }
}

static void write_dependency_file(const struct link_plan *plan, const char *path) {
  g_autoptr(GString) rule = g_string_new("");
  append_make_path(rule, get_output_path(plan->invocation));
  g_string_append_c(rule, ':');
  for (unsigned i = 0; i < plan->input_files->len; i++)
    append_make_path(g_string_append(rule, " \\\n  "), plan->input_files->pdata[i]);
  g_string_append_c(rule, '\n');
  write_file(path, rule->str, rule->len, 0666);
}

char *link_objects(const struct invocation *invocation, char *const *object_paths,
                   struct build_record *record) {
  struct link_plan plan = {invocation, record};
  GPtrArray **lists[] = {&plan.link_arguments,     &plan.edit_arguments,   &plan.export_arguments,
                         &plan.wrapped_symbols,    &plan.required_symbols, &plan.shared_libraries,
                         &plan.search_directories, &plan.input_files};
  for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) *lists[i] = create_command(nullptr);
  add_inputs(&plan, object_paths);
  g_autofree char *resolved_module = resolve_objects(&plan), *module = edit_module(&plan, resolved_module);
  bool needs_loader =
      plan.shared_libraries->len || (invocation->output_kind == OUTPUT_EXECUTABLE && may_use_loader(module));
  char *result = invocation->output_kind == OUTPUT_SHARED_LIBRARY ? create_shared_library(&plan, module)
                 : needs_loader                                   ? load_shared_libraries(&plan, module)
                                                                  : g_strdup(module);
  if (record) append_argument_list(record->files, plan.input_files);
  const char *dependency_file = get_option_value(invocation, LINKER_DEPENDENCY_FILE);
  if (dependency_file) write_dependency_file(&plan, dependency_file);
  for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) g_ptr_array_unref(*lists[i]);
  return result;
}
