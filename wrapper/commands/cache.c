// An entry is one file: a line with the hash of the rest of the file, a line with the content hash and path
// of each dependency, an empty line, and the executable.
#include "wrapper/commands/cache.h"

#include "wrapper/common/paths.h"
#include "wrapper/common/settings.h"
#include "wrapper/common/subprocess.h"

#include <assert.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <utime.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { HASH_DIGITS = 32 };
static const char MISSING_FILE_HASH[HASH_DIGITS + 1] = "--------------------------------";

static char *hash_bytes(const void *bytes, size_t size) {
  XXH128_hash_t hash = XXH3_128bits(bytes, size);
  return g_strdup_printf("%016lx%016lx", hash.high64, hash.low64);
}

static GMappedFile *map_regular_file(const char *path) {
  return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, false, nullptr) : nullptr;
}

static char *hash_file(GMappedFile *file) {
  return file ? hash_bytes(g_mapped_file_get_contents(file), g_mapped_file_get_length(file))
              : g_strdup(MISSING_FILE_HASH);
}

static char *get_cache_directory(void) {
  const char *configured_directory = g_getenv("OMP_GPU_CACHE");
  return configured_directory && *configured_directory
             ? g_strdup(configured_directory)
             : g_build_filename(g_get_user_cache_dir(), "omp-gpu", nullptr);
}

char *get_cache_path(const void *key, size_t size, const char *suffix) {
  g_autofree char *directory = get_cache_directory(), *hash = hash_bytes(key, size);
  return g_strconcat(directory, "/", hash, ".", suffix, nullptr);
}

void write_cache_file(const char *path, const void *bytes, size_t size) {
  g_autofree char *directory = get_cache_directory();
  if (!g_mkdir_with_parents(directory, 0700))
    g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT, 0600, nullptr);
}

// Each field has a length prefix, so that different field lists give different keys.
static void append_key_field(GString *key, const char *field) {
  g_string_append_printf(key, "%zd:%s", field ? (ssize_t)strlen(field) : -1, field ? field : "");
}

static void append_tool_identity(GString *key, char *path) {
  GStatBuf status = {};
  if (path) g_stat(path, &status);
  append_key_field(key, path);
  g_string_append_printf(key, "%ld %ld.%ld", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  g_free(path);
}

// These flags read or write files that the build record would not list.
static bool is_uncacheable_flag(const char *flag) {
  static const char *const prefixes[] = {"-M",         "-fplugin", "-fpass-plugin",
                                         "-fprofile-", "--config", "-include-pch",
                                         "-fmodule",   "-ftime-",  "-Wp,"};
  for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
    if (g_str_has_prefix(flag, prefixes[i])) return true;
  return false;
}

char *get_cache_entry_path(const struct invocation *invocation, const struct target *target) {
  if (invocation->saves_temporaries || invocation->records_remarks || invocation->object_options->len)
    return nullptr;
  g_autoptr(GString) key = g_string_new("omp-gpu " OMP_GPU_VERSION " entry 1");
  g_autofree char *directory = g_get_current_dir();
  g_string_append_printf(key, " %s %d %d %d %d ", target->architecture, target->is_host_fallback,
                         invocation->has_backtrace, invocation->disables_parallelization,
                         invocation->is_static);
  for (unsigned i = 0; i < invocation->linker_options->len; i++) {
    // A cache hit would omit these options' remarks and reports.
    if (g_regex_match_simple("^--(llvm|record|resources)", invocation->linker_options->pdata[i], G_REGEX_RAW,
                             0))
      return nullptr;
    append_key_field(key, invocation->linker_options->pdata[i]);
  }
  append_key_field(key, directory);
  g_autoptr(GPtrArray) dependencies = list_link_dependencies();
  for (unsigned i = 0; i < dependencies->len; i++)
    append_tool_identity(key, g_strdup(dependencies->pdata[i]));
  append_tool_identity(key, get_library_path("../../bin/omp-gpu-run"));
  append_tool_identity(key, get_llvm_tool_path("clang"));
  append_tool_identity(key, find_ptxas());
  static const char *const variables[] = {
      "CPATH",          "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SOURCE_DATE_EPOCH", "CCC_OVERRIDE_OPTIONS",
      "LD_LIBRARY_PATH"};
  for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) append_key_field(key, g_getenv(variables[i]));

  for (unsigned i = 0; i < invocation->compiler_flags->len; i++) {
    if (is_uncacheable_flag(invocation->compiler_flags->pdata[i])) return nullptr;
    append_key_field(key, invocation->compiler_flags->pdata[i]);
  }
  for (unsigned i = 0; i < invocation->library_directories->len; i++)
    append_key_field(g_string_append_c(key, 'L'), invocation->library_directories->pdata[i]);
  for (unsigned i = 0; i < invocation->inputs->len; i++) {
    const struct input *input = get_input(invocation, i);
    if (input->kind == INPUT_LINKER_FLAG ||
        (input->kind == INPUT_SOURCE && !g_file_test(input->value, G_FILE_TEST_IS_REGULAR)))
      return nullptr;
    append_key_field(g_string_append_c(key, (char)('a' + input->kind)), input->value);
    append_key_field(key, input->language);
  }
  return get_cache_path(key->str, key->len, "entry");
}

GBytes *load_cache_entry(const char *entry_path) {
  g_autoptr(GMappedFile) file = map_regular_file(entry_path);
  size_t size = file ? g_mapped_file_get_length(file) : 0;
  if (size <= HASH_DIGITS + 1) return nullptr;
  const char *start = g_mapped_file_get_contents(file), *line = start + HASH_DIGITS + 1;
  g_autofree char *contents_hash = hash_bytes(line, size - HASH_DIGITS - 1);
  if (memcmp(contents_hash, start, HASH_DIGITS) != 0) return nullptr;

  for (const char *end; *line != '\n'; line = end + 1) {
    end = memchr(line, '\n', start + size - line);
    assert(end && end - line >= HASH_DIGITS);
    g_autofree char *path = g_strndup(line + HASH_DIGITS, end - line - HASH_DIGITS);
    g_autoptr(GMappedFile) dependency = map_regular_file(path);
    g_autofree char *hash = hash_file(dependency);
    if (memcmp(hash, line, HASH_DIGITS) != 0) return nullptr;
  }
  g_utime(entry_path, nullptr);
  return g_bytes_new(line + 1, start + size - line - 1);
}

static bool is_system_header(const char *path) {
  return strstr(path, "/usr/include/") || strstr(path, "/lib/clang/");
}

// Clang's include search path, plus the directory of each non-system file, which #include "..." searches.
static GHashTable *list_include_directories(const struct invocation *invocation,
                                            const struct build_record *record) {
  GHashTable *directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  g_autoptr(GPtrArray) command = create_compiler_command(invocation);
  append_arguments(command, "-v", "-E", "-x", "c", "/dev/null", "-o", "/dev/null", nullptr);
  g_autofree char *report = nullptr;
  run_and_capture(command, &report);
  g_autoptr(GRegex) pattern = g_regex_new("^(?:ignoring nonexistent directory \"(.*)\"| ([^\"'(].*))$",
                                          G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  for (g_regex_match(pattern, report, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, nullptr))
    g_hash_table_add(directories, g_match_info_expand_references(match, "\\1\\2", nullptr));
  for (unsigned i = 0; i < record->files->len; i++)
    if (!is_system_header(record->files->pdata[i]))
      g_hash_table_add(directories, g_path_get_dirname(record->files->pdata[i]));
  return directories;
}

// Adds the paths at which a new file could shadow `header`: its relative name in each of `directories`.
static void add_shadowing_paths(GHashTable *paths, GHashTable *directories, const char *header) {
  g_autofree const char **directory_list =
      (const char **)g_hash_table_get_keys_as_array(directories, nullptr);
  for (const char **include_directory = directory_list; *include_directory; include_directory++) {
    size_t length = strlen(*include_directory);
    if (strncmp(header, *include_directory, length) != 0 ||
        (header[length] != '/' && header[length - 1] != '/'))
      continue;
    for (const char **other_directory = directory_list; *other_directory; other_directory++)
      g_hash_table_add(paths, g_build_filename(*other_directory, header + length, nullptr));
  }
}

// Whether compiling `file` may depend on the time, or on files that the build record does not list.
static bool is_irreproducible(GMappedFile *file) {
  static const char *const markers[] = {"__DATE__",      "__TIME__",    "__TIMESTAMP__",
                                        "__has_include", "__has_embed", "#embed",
                                        "!<thin>",       ".incbin",     ".include"};
  for (size_t i = 0; file && i < G_N_ELEMENTS(markers); i++)
    if (memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), markers[i],
               strlen(markers[i])))
      return true;
  return false;
}

static bool append_dependency(GString *contents, const char *path, gint64 start_time) {
  g_autoptr(GMappedFile) file = map_regular_file(path);
  g_autofree char *hash = hash_file(file);
  g_string_append_printf(contents, "%s%s\n", hash, path);
  // If the file changed after `start_time`, the hash may not match the contents that were compiled.
  GStatBuf status;
  bool was_modified = !g_stat(path, &status) &&
                      status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000 > start_time;
  return !was_modified && !strchr(path, '\n') && (is_system_header(path) || !is_irreproducible(file));
}

struct cache_file {
  char *path;
  GStatBuf status;
};

static int compare_newest_first(const void *a, const void *b) {
  const struct timespec *first = &((const struct cache_file *)a)->status.st_mtim,
                        *second = &((const struct cache_file *)b)->status.st_mtim;
  return first->tv_sec != second->tv_sec ? (first->tv_sec < second->tv_sec ? 1 : -1)
                                         : (int)(second->tv_nsec - first->tv_nsec);
}

// Evicts the least recently used files until the total size is at most `max_bytes`. Files whose names do not
// match `name_pattern` belong to someone else and are ignored.
static void evict_entries(void) {
  const char *size_setting = g_getenv("OMP_GPU_CACHE_SIZE");
  uint64_t max_bytes =
               size_setting && *size_setting ? parse_size(size_setting, "OMP_GPU_CACHE_SIZE", 1) : 1 << 30,
           total_bytes = 0;
  g_autofree char *directory = get_cache_directory();
  g_autoptr(GDir) listing = g_dir_open(directory, 0, nullptr);
  g_autoptr(GRegex) name_pattern =
      g_regex_new("^[0-9a-f]{32}\\.(entry|gpu)(\\.\\w{6})?$", G_REGEX_RAW, 0, nullptr);
  g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct cache_file));
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    struct cache_file file = {g_build_filename(directory, name, nullptr)};
    if (g_regex_match(name_pattern, name, 0, nullptr) && !g_stat(file.path, &file.status))
      g_array_append_val(files, file);
    else
      g_free(file.path);
  }
  g_array_sort(files, compare_newest_first);
  for (unsigned i = 0; i < files->len; i++) {
    struct cache_file *file = &g_array_index(files, struct cache_file, i);
    if ((total_bytes += file->status.st_size) > max_bytes) g_unlink(file->path);
    g_free(file->path);
  }
}

void store_cache_entry(const char *entry_path, const struct invocation *invocation,
                       const struct build_record *record, GBytes *executable, gint64 start_time) {
  g_autoptr(GHashTable) directories = list_include_directories(invocation, record);
  g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  for (unsigned i = 0; i < record->files->len; i++)
    if (g_hash_table_add(paths, g_strdup(record->files->pdata[i])))
      add_shadowing_paths(paths, directories, record->files->pdata[i]);
  for (unsigned i = 0; i < record->missing_paths->len; i++)
    g_hash_table_add(paths, g_strdup(record->missing_paths->pdata[i]));

  g_autoptr(GString) contents = g_string_new("");
  g_autofree const char **path_list = (const char **)g_hash_table_get_keys_as_array(paths, nullptr);
  for (const char **path = path_list; *path; path++)
    if (!append_dependency(contents, *path, start_time)) return;
  g_string_append_c(contents, '\n');
  g_string_append_len(contents, g_bytes_get_data(executable, nullptr), (gssize)g_bytes_get_size(executable));
  g_autofree char *contents_hash = hash_bytes(contents->str, contents->len);
  g_string_prepend(g_string_prepend_c(contents, '\n'), contents_hash);
  write_cache_file(entry_path, contents->str, contents->len);
  evict_entries();
}
