// Decides which host calls a speculative run may make. A call is reversible if the program behaves the same when it is
// repeated from the start, after undo_effects. Calls that are not listed are irreversible.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

enum { TRACKED_DESCRIPTOR_COUNT = 256, MAX_TRACKED_FILES = 256, CREATED_PATHS_BYTES = 1 << 14 };

struct undo_log {
  bool is_inherited[TRACKED_DESCRIPTOR_COUNT];
  off_t stdin_offset; // Negative if stdin cannot be rewound.
  // The files whose initial contents or status the run has read.
  struct file_id {
    dev_t device;
    ino_t inode;
  } observed_files[MAX_TRACKED_FILES];
  size_t observed_file_count;
  // The files that the run has created, as consecutive strings.
  char created_paths[CREATED_PATHS_BYTES];
  size_t created_paths_size;
};

// Whether the file is /dev/null or /dev/zero.
bool is_stateless_device(const struct stat *status);

void initialize_undo_log(struct undo_log *log);
// Called before a host call. Returns false if the call is irreversible.
bool prepare_to_undo(struct undo_log *log, unsigned opcode, const uint64_t *arguments);
void undo_effects(const struct undo_log *log);
