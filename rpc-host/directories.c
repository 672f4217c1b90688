// Reading and traversing directories, pathname and word expansion, and temporary file names.
#include "rpc-host/remote.h"
#include "rpc-host/threads.h"

#include <dirent.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <wordexp.h>

int serve_readdir(DIR *directory, struct dirent *copy) {
  const struct dirent *entry = readdir(directory);
  if (!entry) return -1;
  memcpy(copy, entry, offsetof(struct dirent, d_name) + strlen(entry->d_name) + 1);
  return 0;
}

// The libc passes no context pointer to its callbacks. A callback may start a nested traversal, so each one
// restores this value.
static uint64_t device_callback;

static int visit_entry(const char *path, const struct stat *status, int type, struct FTW *ftw_info) {
  struct callback_arguments {
    struct stat status;
    struct FTW ftw_info;
    char path[];
  };
  size_t size = sizeof(struct callback_arguments) + strlen(path) + 1;
  uint64_t block = reallocate_remote(0, size);
  if (!block) return -1;
  uint64_t path_address = block + offsetof(struct callback_arguments, path);
  uint64_t ftw_info_address = block + offsetof(struct callback_arguments, ftw_info);
  write_remote_bytes(block, status, sizeof *status);
  if (ftw_info) write_remote_bytes(ftw_info_address, ftw_info, sizeof *ftw_info);
  write_remote_bytes(path_address, path, strlen(path) + 1);
  uint64_t callback = device_callback;
  int result = (int)call_remote_function(callback, path_address, block, type, ftw_info_address);
  device_callback = callback;
  reallocate_remote(block, 0);
  return result;
}

static int visit_ftw_entry(const char *path, const struct stat *status, int type) {
  return visit_entry(path, status, type, nullptr);
}

int serve_nftw(const char *root, uint64_t callback, int max_descriptors, int flags) {
  device_callback = callback;
  return nftw(root, visit_entry, max_descriptors, flags);
}

int serve_ftw(const char *root, uint64_t callback, int max_descriptors) {
  device_callback = callback;
  return ftw(root, visit_ftw_entry, max_descriptors);
}

static int report_glob_error(const char *path, int error) {
  uint64_t callback = device_callback;
  int result = (int)call_remote_function(callback, intern_remote_string(path), error, 0, 0);
  device_callback = callback;
  return result;
}

// Appends `added_count` strings to the device's null-terminated `*array`, which has `offset` null pointers and then
// `*count` strings. Each string is allocated separately, as globfree and wordfree expect.
static bool append_strings(char ***array, size_t offset, size_t *count, char *const *strings,
                           size_t added_count) {
  size_t first_index = *array ? offset + *count : 0, end_index = offset + *count + added_count + 1;
  uint64_t *new_entries = allocate_zeroed_scratch((end_index - first_index) * sizeof *new_entries);
  uint64_t array_address = reallocate_remote((uint64_t)*array, end_index * sizeof *new_entries);
  if (!array_address) return false;
  for (size_t i = 0; i < added_count; i++)
    new_entries[offset + *count - first_index + i] = copy_to_remote_heap(strings[i], strlen(strings[i]) + 1);
  write_remote_bytes(array_address + first_index * sizeof *new_entries, new_entries,
                     (end_index - first_index) * sizeof *new_entries);
  *array = (char **)array_address;
  *count += added_count;
  return true;
}

// `paths` holds device pointers.
int serve_glob(const char *pattern, int flags, uint64_t error_callback, glob_t *paths) {
  if (flags & GLOB_ALTDIRFUNC) return GLOB_NOSYS;
  if (!(flags & GLOB_APPEND)) *paths = (glob_t){.gl_offs = flags & GLOB_DOOFFS ? paths->gl_offs : 0};
  glob_t matches;
  device_callback = error_callback;
  int result = glob(pattern, flags & ~(GLOB_APPEND | GLOB_DOOFFS),
                    error_callback ? report_glob_error : nullptr, &matches);
  if (result) return result;
  bool is_stored =
      append_strings(&paths->gl_pathv, paths->gl_offs, &paths->gl_pathc, matches.gl_pathv, matches.gl_pathc);
  if (is_stored) paths->gl_flags = matches.gl_flags | flags;
  globfree(&matches);
  return is_stored ? 0 : GLOB_NOSPACE;
}

// `list` holds device pointers.
int serve_wordexp(const char *words, wordexp_t *list, int flags) {
  wordexp_t expansion = {};
  int error = MAY_BLOCK(wordexp(words, &expansion, flags & ~(WRDE_APPEND | WRDE_DOOFFS)));
  if (error && error != WRDE_NOSPACE) return error;
  if (!(flags & WRDE_APPEND)) *list = (wordexp_t){.we_offs = flags & WRDE_DOOFFS ? list->we_offs : 0};
  if (!append_strings(&list->we_wordv, list->we_offs, &list->we_wordc, expansion.we_wordv,
                      expansion.we_wordc))
    error = WRDE_NOSPACE;
  wordfree(&expansion);
  return error;
}

uint64_t serve_tmpnam(uint64_t buffer) {
  const char *name = tmpnam(nullptr);
  if (!name || !buffer) return intern_remote_string(name);
  write_remote_bytes(buffer, name, strlen(name) + 1);
  return buffer;
}
