// The files that a link reads: their formats, the members of archives, and the search for -l.
#pragma once

#include "wrapper/commands/build_record.h"
#include "wrapper/commands/invocation.h"

enum file_format {
  FORMAT_BITCODE,
  FORMAT_ARCHIVE,
  FORMAT_SHARED_LIBRARY, // Created by omp-gpu-cc -shared.
  FORMAT_MACHINE_CODE,   // Any other ELF file, or an archive that contains one.
  FORMAT_UNKNOWN,
};

enum file_format get_file_format(const char *path);

struct archive_member {
  char *name;
  GBytes *contents;
};

// An array of struct archive_member, for a regular archive or a thin one.
GArray *read_archive_members(const char *path);

// Whether `path` exists. If not, it is added to `record->missing_paths`. `record` may be null.
bool probe_file(const char *path, struct build_record *record);

// The path of an INPUT_OBJECT or an INPUT_LIBRARY, or null for a system library that the device library
// replaces. Fails unless omp-gpu-cc created the file, or it is a host library with bindings, whose format is
// FORMAT_MACHINE_CODE. The caller frees the path.
char *find_input_file(const struct invocation *invocation, const struct input *input, bool is_static,
                      struct build_record *record, enum file_format *format);
