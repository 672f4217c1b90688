#include "wrapper/commands/host_libraries.h"

#include "wrapper/common/files.h"
#include "wrapper/common/shared_object.h"
#include "wrapper/common/temporary_files.h"

#include <stdio.h>

// Each has an archive from wrapper/bindings, which refers to the library's path as __omp_gpu_NAME_path.
static const struct interface {
  const char *name;
  const char *symbols[2]; // A library that defines these implements the interface.
  bool has_fortran_integers;
} interfaces[] = {
    {"zlib", {"deflateInit2_", "gzopen"}},
    {"blas", {"dgemm_", "daxpy_"}, true},
    {"cblas", {"cblas_dgemm", "cblas_daxpy"}, true},
    {"lapack", {"dgesv_", "dsyev_"}, true},
    {"lapacke", {"LAPACKE_dgesv", "LAPACKE_dsyev"}, true},
    {"mpich", {"MPI_Init", "MPIR_Dup_fn"}},
    {"open_mpi", {"MPI_Init", "ompi_mpi_comm_world"}},
};

static bool has_interface(struct shared_object *library, const struct interface *interface) {
  // A build with 64-bit integers has the same symbols, and differs only in its name.
  const char *name = library->soname ? library->soname : strrchr(library->path, '/');
  if (interface->has_fortran_integers && g_regex_match_simple("64[^./]*\\.so", name, G_REGEX_RAW, 0))
    return false;
  return defines_symbol(library, interface->symbols[0]) && defines_symbol(library, interface->symbols[1]);
}

char *find_host_library(const char *path) {
  g_autofree char *shared_path =
      g_str_has_suffix(path, ".a") ? g_strdup_printf("%.*sso", (int)strlen(path) - 1, path) : g_strdup(path);
  if (!g_file_test(shared_path, G_FILE_TEST_IS_REGULAR) ||
      get_file_format(shared_path) != FORMAT_MACHINE_CODE)
    return nullptr;
  g_autofree char *absolute_path = g_canonicalize_filename(shared_path, nullptr);
  struct shared_object *library = read_native_object(absolute_path);
  bool has_bindings = false;
  for (size_t i = 0; i < G_N_ELEMENTS(interfaces); i++)
    has_bindings |= has_interface(library, &interfaces[i]);
  free_shared_object(library);
  return has_bindings ? g_steal_pointer(&absolute_path) : nullptr;
}

// The file that the dynamic loader would open: the link named by the soname, which outlives a minor upgrade.
static char *get_run_time_path(const struct shared_object *library) {
  g_autofree char *real_path = realpath(library->path, nullptr);
  const char *const files[] = {library->path, real_path};
  for (size_t i = 0; library->soname && i < G_N_ELEMENTS(files); i++) {
    g_autofree char *directory = g_path_get_dirname(files[i]),
                    *path = g_build_filename(directory, library->soname, nullptr);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) return g_steal_pointer(&path);
  }
  return g_steal_pointer(&real_path);
}

static char *compile_definitions(const GString *source, const char *name) {
  g_autofree char *source_path = get_temporary_path("%s-path.c", name);
  char *object_path = get_temporary_path("%s-path.o", name);
  write_file(source_path, source->str, source->len, 0666);
  g_autoptr(GPtrArray) command = create_tool_command(get_llvm_tool_path, "clang");
  append_arguments(command, "-c", "-flto=full", source_path, "-o", object_path, nullptr);
  run_or_exit(command);
  return object_path;
}

static bool contains_string(GPtrArray *list, const char *string) {
  return g_ptr_array_find_with_equal_func(list, string, g_str_equal, nullptr);
}

GPtrArray *bind_host_library(struct link_plan *plan, const char *path) {
  struct shared_object *library = read_native_object(path);
  g_autofree char *run_time_path = get_run_time_path(library),
                  *escaped_path = g_strescape(run_time_path, nullptr);
  g_autoptr(GString) source = g_string_new("");
  GPtrArray *files = create_command(nullptr);
  const char *last_name = nullptr;
  for (const struct interface *interface = interfaces; interface < interfaces + G_N_ELEMENTS(interfaces);
       interface++) {
    g_autofree char *name = g_strdup_printf("bindings/%s.a", interface->name),
                    *archive = get_library_path(name);
    if (!has_interface(library, interface) || contains_string(plan->input_files, archive)) continue;
    append_arguments(files, archive, nullptr);
    append_arguments(plan->input_files, archive, nullptr);
    g_string_append_printf(source, "__attribute__((weak)) const char __omp_gpu_%s_path[] = \"%s\";\n",
                           last_name = interface->name, escaped_path);
  }
  if (last_name) {
    append_formatted_argument(plan->invocation->linker_options, "--host-library=%s", run_time_path);
    g_ptr_array_add(files, compile_definitions(source, last_name));
    if (!contains_string(plan->invocation->compiler_flags, "-w"))
      fprintf(stderr, "omp-gpu: note: calls of %s run on the host\n", strrchr(run_time_path, '/') + 1);
  }
  free_shared_object(library);
  return files;
}
