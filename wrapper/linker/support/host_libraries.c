#include "wrapper/linker/support/host_libraries.h"

#include "wrapper/common/shared_object.h"

char **host_library_paths;

char *explain_missing_binding(const char *name) {
  for (char **path = host_library_paths; path && *path; path++) {
    struct shared_object *library = read_native_object(*path);
    bool is_defined = defines_symbol(library, name);
    free_shared_object(library);
    g_autofree char *file_name = g_path_get_basename(*path);
    if (is_defined)
      return g_strdup_printf(
          "the host's %s defines it, but it has no binding; declare it in a .def file, within "
          "the limits of docs/host-functions.md",
          file_name);
  }
  return nullptr;
}
