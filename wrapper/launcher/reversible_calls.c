#include "wrapper/launcher/reversible_calls.h"

#include "wrapper/abi/opcodes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

bool is_stateless_device(const struct stat *status) {
  return S_ISCHR(status->st_mode) && (status->st_rdev == makedev(1, 3) || status->st_rdev == makedev(1, 5));
}

static bool is_observed(const struct undo_log *log, const struct stat *status) {
  for (size_t i = 0; i < log->observed_file_count; i++)
    if (log->observed_files[i].device == status->st_dev && log->observed_files[i].inode == status->st_ino)
      return true;
  return false;
}

static bool record_observation(struct undo_log *log, const struct stat *status) {
  if (is_observed(log, status)) return true;
  if (log->observed_file_count == MAX_TRACKED_FILES) return false;
  log->observed_files[log->observed_file_count++] = (struct file_id){status->st_dev, status->st_ino};
  return true;
}

void initialize_undo_log(struct undo_log *log) {
  for (int descriptor = 0; descriptor < TRACKED_DESCRIPTOR_COUNT; descriptor++)
    log->is_inherited[descriptor] = fcntl(descriptor, F_GETFD) >= 0;
  log->observed_file_count = log->created_paths_size = 0;
  struct stat status;
  bool can_rewind =
      !fstat(STDIN_FILENO, &status) && (S_ISREG(status.st_mode) || is_stateless_device(&status));
  log->stdin_offset = can_rewind && record_observation(log, &status) ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
}

#define FOR_EACH_CREATED_PATH(path, log)                                                                     \
  for (const char *path = (log)->created_paths; (path) < (log)->created_paths + (log)->created_paths_size;   \
       (path) += strlen(path) + 1)

void undo_effects(const struct undo_log *log) {
  if (log->stdin_offset >= 0) lseek(STDIN_FILENO, log->stdin_offset, SEEK_SET);
  FOR_EACH_CREATED_PATH (path, log) unlink(path);
}

static bool is_created(const struct undo_log *log, const char *path) {
  FOR_EACH_CREATED_PATH (created_path, log)
    if (!strcmp(path, created_path)) return true;
  return false;
}

static bool record_creation(struct undo_log *log, const char *path) {
  size_t size = strlen(path) + 1;
  if (size > CREATED_PATHS_BYTES - log->created_paths_size) return false;
  memcpy(log->created_paths + log->created_paths_size, path, size);
  log->created_paths_size += size;
  return true;
}

// A path such as /dev/stdout leads to the memory file that captures the output, which has no links.
static bool is_ordinary_file(const struct stat *status) {
  return (S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)) && status->st_nlink;
}

// An existing file may be truncated unless the run has observed it, because a repeated run truncates it again.
static bool prepare_to_open(struct undo_log *log, const char *path, int flags) {
  struct stat status;
  if (!path) return false;
  if (is_created(log, path)) return true;
  if (stat(path, &status))
    return !(flags & O_CREAT) || (lstat(path, &status) && errno == ENOENT && record_creation(log, path));
  if (!is_ordinary_file(&status)) return is_stateless_device(&status);
  if (flags & O_TRUNC) return !is_observed(log, &status);
  return (flags & O_ACCMODE) == O_RDONLY && record_observation(log, &status);
}

static bool prepare_to_open_stream(struct undo_log *log, const char *path, const char *mode) {
  return mode && prepare_to_open(log, path,
                                 *mode == 'w'        ? O_WRONLY | O_CREAT | O_TRUNC
                                 : *mode == 'a'      ? O_WRONLY | O_CREAT
                                 : strchr(mode, '+') ? O_RDWR
                                                     : O_RDONLY);
}

// prepare_to_open has checked every descriptor that is not inherited. A memory stream has none.
static bool is_own_descriptor(const struct undo_log *log, int descriptor) {
  return descriptor < 0 || (descriptor < TRACKED_DESCRIPTOR_COUNT && !log->is_inherited[descriptor]);
}

static bool can_read(const struct undo_log *log, int descriptor) {
  return is_own_descriptor(log, descriptor) || (descriptor == STDIN_FILENO && log->stdin_offset >= 0);
}

static bool can_write(const struct undo_log *log, int descriptor) {
  return is_own_descriptor(log, descriptor) || descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO;
}

static int get_stream_descriptor(uint64_t stream) { return stream ? fileno((FILE *)stream) : -1; }

// clang-format off
// Whether the call affects nothing outside the process, and has the same result in a child process.
static bool is_process_local(enum opcode opcode) {
  switch (opcode) {
#define HOST_CALL(...)
#define COMPUTED(result, name, ...) case OPCODE_##name:
#include "wrapper/abi/calls.def"
  case OPCODE_evaluate_two_results: case OPCODE_evaluate_libm: case OPCODE_reset_float_environment:
  case OPCODE_get_exceptions:
  case OPCODE_exit: case OPCODE_report_fault: case OPCODE_begin_phase: case OPCODE_record_wait_time:
  case OPCODE_grow_heap: case OPCODE_get_mapping_space: case OPCODE_munmap: case OPCODE_mremap: case OPCODE_mprotect:
  case OPCODE_madvise:
  case OPCODE_open_descriptor: case OPCODE_open_temporary: case OPCODE_open_memory: case OPCODE_open_dynamic_memory:
  case OPCODE_close_stream: case OPCODE_close: case OPCODE_consume_buffer: case OPCODE_set_buffering:
  case OPCODE_get_descriptor_kind: case OPCODE_ungetc: case OPCODE_feof: case OPCODE_fflush: case OPCODE_ferror:
  case OPCODE_clearerr: case OPCODE_fileno: case OPCODE_isatty: case OPCODE_perror:
  case OPCODE_print_to_string: case OPCODE_vasprintf: case OPCODE_vswprintf: case OPCODE_scan_string:
  case OPCODE_vswscanf: case OPCODE_parse_float: case OPCODE_parse_wide_float:
  case OPCODE_fnmatch: case OPCODE_regcomp: case OPCODE_regexec: case OPCODE_regerror: case OPCODE_regfree:
  case OPCODE_getopt: case OPCODE_dirname: case OPCODE___xpg_basename: case OPCODE_basename: case OPCODE_getcwd:
  case OPCODE_clock_getres: case OPCODE_get_clock_time: case OPCODE_getrusage: case OPCODE_times:
  case OPCODE_get_calendar_time: case OPCODE_convert_calendar_time: case OPCODE_get_time_zone: case OPCODE_strftime:
  case OPCODE_asctime_r:
  case OPCODE_strerror: case OPCODE_setlocale: case OPCODE_localeconv: case OPCODE_get_character_tables:
  case OPCODE___ctype_get_mb_cur_max: case OPCODE_strcoll: case OPCODE_mbrtowc: case OPCODE_wcrtomb:
  case OPCODE_newlocale: case OPCODE_duplocale: case OPCODE_freelocale: case OPCODE_uselocale:
  case OPCODE_setenv: case OPCODE_unsetenv: case OPCODE_getuid: case OPCODE_geteuid: case OPCODE_uname:
  case OPCODE_gethostname: case OPCODE_sysconf: case OPCODE_getpagesize: return true;
  default: return false;
  }
}

bool prepare_to_undo(struct undo_log *log, unsigned opcode, const uint64_t *arguments) {
  const char *path = (const char *)arguments[0];
  switch (opcode) {
  case OPCODE_put_byte: case OPCODE_put_string: case OPCODE_put_bytes: case OPCODE_print: case OPCODE_vfwprintf:
    return can_write(log, get_stream_descriptor(arguments[0]));
  case OPCODE_write: case OPCODE_writev: case OPCODE_vdprintf: return can_write(log, (int)arguments[0]);
  case OPCODE_peek_buffer: case OPCODE_get_bytes: case OPCODE_scan: case OPCODE_fseek: case OPCODE_fseeko:
  case OPCODE_ftell: case OPCODE_ftello: case OPCODE_rewind: case OPCODE_fgetpos: case OPCODE_fsetpos:
    return can_read(log, get_stream_descriptor(arguments[0]));
  case OPCODE_read: case OPCODE_pread: case OPCODE_readv: case OPCODE_lseek: case OPCODE_fstat:
    return can_read(log, (int)arguments[0]);
  case OPCODE_open_stream: case OPCODE_reopen_stream: return prepare_to_open_stream(log, path, (const char *)arguments[1]);
  case OPCODE_openat: return (int)arguments[0] == AT_FDCWD && prepare_to_open(log, (const char *)arguments[1], (int)arguments[2]);
  case OPCODE_creat: return prepare_to_open(log, path, O_WRONLY | O_CREAT | O_TRUNC);
  case OPCODE_stat: case OPCODE_access: return prepare_to_open(log, path, O_RDONLY);
  case OPCODE_remove: case OPCODE_unlink: return path && is_created(log, path);
  case OPCODE_mmap: return (arguments[3] & (MAP_TYPE | MAP_ANONYMOUS)) == (MAP_PRIVATE | MAP_ANONYMOUS);
  default: return is_process_local(opcode);
  }
}
// clang-format on
