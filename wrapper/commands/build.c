#include "wrapper/commands/build.h"

#include "wrapper/commands/assembly.h"
#include "wrapper/commands/instrumentation.h"
#include "wrapper/commands/objects.h"
#include "wrapper/commands/x86_flags.h"
#include "wrapper/common/build_stages.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/common/paths.h"
#include "wrapper/common/subprocess.h"
#include "wrapper/common/temporary_files.h"

#include <stdio.h>

GPtrArray *create_compiler_command(const struct invocation *invocation) {
  g_autofree char *clang = get_llvm_tool_path("clang"), *headers = get_library_path("include"),
                  *cxx_headers = get_library_path("c++");
  GPtrArray *command = create_command(clang);
  append_arguments(
      command, "--start-no-unused-arguments", "-D__OMP_GPU__", "-isystem", headers, "-stdlib++-isystem",
      cxx_headers,
      // Diagnostics cite source lines.
      "-gline-tables-only",
      // Remarks name variables.
      "-fno-discard-value-names",
      // Without -fopenmp, an OpenMP program would silently run on one GPU thread.
      "-Wsource-uses-openmp", "-Wno-error=source-uses-openmp",
      // Baseline x86-64 has no FMA instruction, so native results are unfused.
      "-ffp-contract=off",
      // glibc's inline functions would access the fields of a FILE, which is in host memory.
      "-D__NO_INLINE__",
      // <mpi.h> would otherwise declare MPI's removed C++ interface, which needs a native library.
      "-DMPICH_SKIP_MPICXX", "-DOMPI_SKIP_MPICXX", nullptr);
  append_arguments(command, "--end-no-unused-arguments", nullptr);
  append_with_x86_flags(command, invocation->compiler_flags);
  // Objects are bitcode, which is optimized at link time.
  append_arguments(command, "--start-no-unused-arguments", "-flto=full", "-Xclang", "-disable-llvm-passes",
                   "--end-no-unused-arguments", nullptr);
  return command;
}

static void add_call_table_source(GPtrArray *command, const char *path) {
  g_autofree char *directory = get_data_path("include");
  append_arguments(command, "-std=gnu23", "-D_GNU_SOURCE", "-w", "-fno-builtin", "-I", directory,
                   "-DLIBRARY(...)=", "-include", path, "-include", "wrapper/abi/user_calls.h", "-x", "c",
                   path, nullptr);
}

void add_source(GPtrArray *command, const struct input *source) {
  if (!g_strcmp0(source->language, CALLS_LANGUAGE)) return add_call_table_source(command, source->value);
  if (is_assembly_source(source)) append_arguments(command, ASSEMBLER_FLAG, nullptr);
  append_arguments(command, "-x", source->language ? source->language : "none", source->value, nullptr);
}

void finish_object(const struct invocation *invocation, const struct input *source, const char *object_path) {
  convert_assembly(invocation, source, object_path);
  instrument_object(invocation, object_path);
}

// `list_path` is the output of Clang's -header-include-file: one escaped path per line.
static void record_headers(struct build_record *record, const char *list_path) {
  g_autofree char *contents = nullptr;
  if (!g_file_get_contents(list_path, &contents, nullptr, nullptr)) return;
  g_auto(GStrv) lines = g_strsplit(contents, "\n", 0);
  for (char **line = lines; *line; line++)
    if (**line) g_ptr_array_add(record->files, g_strcompress(*line));
}

// Returns an array with the object's path at the index of each INPUT_SOURCE, and null elsewhere.
static char **compile_sources(const struct invocation *invocation, struct build_record *record) {
  char **objects = g_new0(char *, invocation->inputs->len);
  g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
  g_autoptr(GPtrArray) header_lists = create_command(nullptr);
  for (unsigned i = 0; i < invocation->inputs->len; i++) {
    const struct input *input = get_input(invocation, i);
    if (input->kind != INPUT_SOURCE) continue;
    // LLD's diagnostics cite the object's name, so it includes the source's name.
    g_autofree char *name = g_path_get_basename(input->value);
    objects[i] = get_temporary_path("%u-%.100s.o", i, name);
    GPtrArray *command = create_compiler_command(invocation);
    append_arguments(command, "-c", "-o", objects[i], nullptr);
    add_source(command, input);
    g_ptr_array_add(commands, command);
    if (!record) continue;
    g_ptr_array_add(header_lists, get_temporary_path("%u.headers", i));
    append_arguments(command, "--start-no-unused-arguments", "-Xclang", "-header-include-file", "-Xclang",
                     header_lists->pdata[header_lists->len - 1], "-Xclang", "-sys-header-deps",
                     "-fshow-skipped-includes", "--end-no-unused-arguments", nullptr);
    append_arguments(record->files, input->value, nullptr);
  }
  if (!run_commands((GPtrArray **)commands->pdata, commands->len)) exit(EXIT_TOOL_ERROR);
  for (unsigned i = 0; i < invocation->inputs->len; i++)
    if (objects[i]) finish_object(invocation, get_input(invocation, i), objects[i]);
  for (unsigned i = 0; i < header_lists->len; i++) record_headers(record, header_lists->pdata[i]);
  end_build_stage("front end");
  return objects;
}

// Functions that were compiled at -O0 have `optnone`, so they stay unoptimized at any link level.
static const char *get_link_level(const char *level) {
  if (!level || g_str_equal(level, "0")) return "2";
  if (!*level || g_str_equal(level, "g")) return "1";
  return level[1] || !strchr("12sz", *level) ? "3" : level;
}

static void link_executable(const struct invocation *invocation, const struct target *target,
                            const char *module, const char *output) {
  g_autofree char *linker = get_library_path("omp-gpu-link"), *directory = get_temporary_path("."),
                  *stage_log_path = get_temporary_path("stages");
  g_autoptr(GPtrArray) command = create_command(linker);
  append_arguments(command, "--architecture", target->architecture, "--level",
                   get_link_level(invocation->optimization_level), "--work", directory, "--output", output,
                   nullptr);
  if (target->is_host_fallback) append_arguments(command, "--host-by-default", nullptr);
  if (invocation->has_backtrace) append_arguments(command, "--backtrace", nullptr);
  // A backtrace covers only one thread, so it disables loop parallelization.
  bool parallelizes_loops = !invocation->disables_parallelization && !invocation->has_backtrace &&
                            strchr("23", *get_link_level(invocation->optimization_level));
  if (parallelizes_loops) append_arguments(command, "--parallelize", nullptr);
  if (invocation->records_remarks)
    append_formatted_argument(command, "--record=%s.opt.yaml", invocation->output ? invocation->output : "a");
  append_argument_list(command, invocation->linker_options);
  if (invocation->saves_temporaries)
    append_arguments(command, "--save", invocation->output ? invocation->output : "a", nullptr);
  if (is_verbose) append_arguments(command, "--verbose", nullptr);
  g_ptr_array_add(command, g_canonicalize_filename(module, nullptr));
  run_or_exit(command);
  g_autoptr(GBytes) linker_stages = read_file(stage_log_path);
  g_string_append(get_stage_log(), g_bytes_get_data(linker_stages, nullptr));
}

static void check_output_is_not_input(const struct invocation *invocation, const char *output) {
  g_autofree char *output_path = realpath(output, nullptr);
  for (unsigned i = 0; output_path && i < invocation->inputs->len; i++) {
    g_autofree char *input_path = get_input(invocation, i)->kind <= INPUT_OBJECT
                                      ? realpath(get_input(invocation, i)->value, nullptr)
                                      : nullptr;
    if (!g_strcmp0(input_path, output_path) && g_file_test(output_path, G_FILE_TEST_IS_REGULAR))
      fail("%s is both an input and the output", output);
  }
}

void build_output(const struct invocation *invocation, const struct target *target, const char *output,
                  struct build_record *record) {
  check_output_is_not_input(invocation, output);
  char **objects = compile_sources(invocation, record);
  g_autofree char *module = link_objects(invocation, objects, record);
  for (unsigned i = 0; i < invocation->inputs->len; i++) g_free(objects[i]);
  g_free(objects);
  if (invocation->output_kind == OUTPUT_EXECUTABLE)
    return link_executable(invocation, target, module, output);
  g_autoptr(GBytes) contents = read_file(module);
  write_file(output, g_bytes_get_data(contents, nullptr), g_bytes_get_size(contents),
             invocation->output_kind == OUTPUT_SHARED_LIBRARY ? 0777 : 0666);
}
