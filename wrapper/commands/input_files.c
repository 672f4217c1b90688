#include "wrapper/commands/input_files.h"

#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/commands/host_libraries.h"
#include "wrapper/common/error.h"
#include "wrapper/common/shared_object.h"
#include "wrapper/common/subprocess.h"

#include <ar.h>
#include <elf.h>

#define THIN_ARMAG "!<thin>\n"

// Libraries that accompany LAPACK or MPI on a command line, and that those load on the host by themselves.
#define HOST_DEPENDENCY_NAMES "gfortran|quadmath|mpi(ch)?_?(cxx|fort|mpifh)|open-(rte|pal)|hwloc|uc[pst]"
// Those, and the system libraries that the device library replaces.
#define BUILT_IN_NAMES                                                                                       \
  "(" HOST_DEPENDENCY_NAMES                                                                                  \
  "|c|m|pthread|dl|rt|util|gcc|gcc_s|atomic|omp|gomp|resolv|nsl|(std|sup)?c\\+\\+(abi|fs)?)"

static GBytes *map_file(const char *path) {
  g_autoptr(GError) error = nullptr;
  g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, &error);
  if (!file) fail("%s", error->message);
  return g_mapped_file_get_bytes(file);
}

static bool has_magic(GBytes *contents, const char *magic) {
  return g_bytes_get_size(contents) >= strlen(magic) &&
         !memcmp(g_bytes_get_data(contents, nullptr), magic, strlen(magic));
}

static void clear_member(void *pointer) {
  struct archive_member *member = pointer;
  g_free(member->name);
  g_bytes_unref(member->contents);
}

// `field` is "NAME/", or "/OFFSET" into `long_names`, where each name ends with "/\n".
static char *get_member_name(const char *field, const char *long_names) {
  if (*field != '/') return g_strndup(field, strcspn(field, "/ "));
  const char *name = long_names + strnlen(long_names, g_ascii_strtoull(field + 1, nullptr, 10)),
             *end = strstr(name, "/\n");
  return g_strndup(name, end ? end - name : 0);
}

GArray *read_archive_members(const char *path) {
  g_autoptr(GBytes) archive = map_file(path);
  g_autofree char *directory = g_path_get_dirname(path), *long_names = g_strdup("");
  GArray *members = g_array_new(false, false, sizeof(struct archive_member));
  g_array_set_clear_func(members, clear_member);
  size_t archive_size;
  const char *bytes = g_bytes_get_data(archive, &archive_size);
  for (size_t offset = SARMAG; offset + sizeof(struct ar_hdr) <= archive_size;) {
    const struct ar_hdr *header = (const struct ar_hdr *)(bytes + offset);
    offset += sizeof *header;
    g_autofree char *field = g_strndup(header->ar_name, sizeof header->ar_name),
                    *digits = g_strndup(header->ar_size, sizeof header->ar_size);
    bool is_table = *field == '/' && !g_ascii_isdigit(field[1]),
         is_external = !is_table && has_magic(archive, THIN_ARMAG);
    size_t size = is_external ? 0 : g_ascii_strtoull(digits, nullptr, 10);
    // In BSD's format, "#1/LENGTH" means that the name precedes the contents.
    size_t name_size =
        g_str_has_prefix(field, "#1/") ? g_ascii_strtoull(field + strlen("#1/"), nullptr, 10) : 0;
    if (size > archive_size - offset || name_size > size) fail("%s: the archive is truncated", path);
    if (g_str_has_prefix(field, "//")) {
      g_free(long_names);
      long_names = g_strndup(bytes + offset, size);
    } else if (!is_table) {
      struct archive_member member = {name_size ? g_strndup(bytes + offset, name_size)
                                                : get_member_name(field, long_names)};
      g_autofree char *external_path = g_path_is_absolute(member.name)
                                           ? g_strdup(member.name)
                                           : g_build_filename(directory, member.name, nullptr);
      member.contents = is_external ? map_file(external_path)
                                    : g_bytes_new_from_bytes(archive, offset + name_size, size - name_size);
      g_array_append_val(members, member);
    }
    offset += __builtin_align_up(size, 2);
  }
  return members;
}

enum file_format get_file_format(const char *path) {
  g_autoptr(GBytes) contents = map_file(path);
  if (has_magic(contents, "BC\xc0\xde")) return FORMAT_BITCODE;
  if (has_magic(contents, ELFMAG))
    return is_shared_object(contents) ? FORMAT_SHARED_LIBRARY : FORMAT_MACHINE_CODE;
  if (!has_magic(contents, ARMAG) && !has_magic(contents, THIN_ARMAG)) return FORMAT_UNKNOWN;
  g_autoptr(GArray) members = read_archive_members(path);
  for (unsigned i = 0; i < members->len; i++)
    if (has_magic(g_array_index(members, struct archive_member, i).contents, ELFMAG))
      return FORMAT_MACHINE_CODE;
  return FORMAT_ARCHIVE;
}

bool probe_file(const char *path, struct build_record *record) {
  if (g_file_test(path, G_FILE_TEST_EXISTS)) return true;
  if (record) append_arguments(record->missing_paths, path, nullptr);
  return false;
}

// Returns the first file for -l`name` that omp-gpu-cc created, or else the first of another format, or null.
static char *search_library(const GPtrArray *directories, const char *name, bool is_static,
                            struct build_record *record) {
  g_autofree char *foreign_path = nullptr;
  for (unsigned i = 0; i < directories->len; i++)
    for (int is_archive = is_static; is_archive <= 1; is_archive++) {
      const char *directory = directories->pdata[i];
      g_autofree char *path = *name == ':'
                                  ? g_build_filename(directory, name + 1, nullptr)
                                  : g_strdup_printf("%s/lib%s.%s", directory, name, is_archive ? "a" : "so");
      if (!probe_file(path, record)) continue;
      if (get_file_format(path) < FORMAT_MACHINE_CODE) return g_steal_pointer(&path);
      if (record) append_arguments(record->files, path, nullptr);
      if (!foreign_path) foreign_path = g_steal_pointer(&path);
    }
  return g_steal_pointer(&foreign_path);
}

// Searches where the native linker would after the -L directories.
static char *search_system_library(const char *name, struct build_record *record) {
  const char *library_path = g_getenv("LIBRARY_PATH");
  g_autofree char *list = g_strjoin(":", library_path ? library_path : "", "/usr/lib/x86_64-linux-gnu",
                                    "/usr/lib64", "/usr/lib", "/usr/local/lib", nullptr);
  g_auto(GStrv) entries = g_strsplit(list, ":", 0);
  g_autoptr(GPtrArray) directories = create_command(nullptr);
  for (char **entry = entries; *entry; entry++)
    if (**entry) append_arguments(directories, *entry, nullptr);
  return search_library(directories, name, false, record);
}

char *find_input_file(const struct invocation *invocation, const struct input *input, bool is_static,
                      struct build_record *record, enum file_format *format) {
  bool is_library = input->kind == INPUT_LIBRARY;
  g_autofree char *path =
      is_library ? search_library(invocation->library_directories, input->value, is_static, record)
                 : g_strdup(input->value);
  *format = path ? get_file_format(path) : FORMAT_UNKNOWN;
  if (*format < FORMAT_MACHINE_CODE) return g_steal_pointer(&path);
  if (g_regex_match_simple(is_library ? "^" BUILT_IN_NAMES "$"
                                      : "^/(usr/)?lib.*/lib" BUILT_IN_NAMES "\\.(a|so[.\\d]*)$",
                           input->value, G_REGEX_RAW, 0))
    return nullptr;
  g_autofree char *system_path = path ? nullptr : search_system_library(input->value, record);
  if (system_path && (*format = get_file_format(system_path)) < FORMAT_MACHINE_CODE)
    return g_steal_pointer(&system_path);
  char *host_library =
      *format == FORMAT_MACHINE_CODE ? find_host_library(path ? path : system_path) : nullptr;
  if (host_library) return host_library;
  if (!path)
    fail(
        "cannot find -l%s in the -L directories; the host's own libraries cannot run on a GPU, so build it with omp-gpu-cc, or list its functions in a .def file" UNSUPPORTED_FEATURE(
            "the library %s"),
        input->value, input->value);
  // LLD would skip machine code without a message, and its symbols would then be missing.
  if (*format == FORMAT_MACHINE_CODE)
    fail("%s contains CPU machine code; compile its source with omp-gpu-cc" UNSUPPORTED_FEATURE(
             "a library of machine code"),
         path);
  fail("%s is neither a C or C++ source nor an object or archive created by omp-gpu-cc", path);
}
