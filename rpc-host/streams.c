// The program's streams are the host libc's, so they buffer, interleave and fail as native ones do.
#include "rpc-host/streams.h"

#include "rpc-host/coherence.h"
#include "rpc-host/descriptors.h"
#include "rpc-host/errors.h"
#include "rpc-host/hooks.h"
#include "rpc-host/remote.h"
#include "rpc-host/session.h"
#include "rpc-host/threads.h"
#include "wrapper/abi/call_types.h"
#include "wrapper/abi/opcodes.h"

#include <errno.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

enum stream_kind {
  STREAM_KIND_FILE,
  STREAM_KIND_PIPE,
  STREAM_KIND_COOKIE,
  STREAM_KIND_FIXED_MEMORY,
  STREAM_KIND_DYNAMIC_MEMORY
};

struct stream {
  FILE *file;
  enum stream_kind kind;
  char *buffer; // Allocated for setvbuf.
  // A memory stream operates on `bytes`, which each flush copies to the device. `device_bytes` is the last
  // copy of a fixed-size stream.
  char *bytes, *device_bytes;
  size_t size, character_size;
  uint64_t address, address_field, size_field;
};

static struct stream **streams;
static unsigned stream_count, first_free_index;

static struct stream *create_stream(enum stream_kind kind) {
  struct stream *stream = calloc(1, sizeof *stream);
  if (!stream) report_out_of_memory(sizeof *stream);
  stream->kind = kind;
  return stream;
}

static void free_stream(struct stream *stream) {
  free(stream->buffer);
  free(stream->bytes);
  free(stream->device_bytes);
  free(stream);
}

// Returns the handle of `stream`. If `file` is null, frees `stream` and returns zero.
static int add_stream(struct stream *stream, FILE *file) {
  if (!file) {
    free_stream(stream);
    return 0;
  }
  stream->file = file;
  while (first_free_index < stream_count && streams[first_free_index]) first_free_index++;
  if (first_free_index == stream_count) {
    streams = reallocarray(streams, ++stream_count, sizeof *streams);
    if (!streams) report_out_of_memory(stream_count * sizeof *streams);
  }
  streams[first_free_index] = stream;
  return (int)++first_free_index;
}

void initialize_streams(void) {
  add_stream(create_stream(STREAM_KIND_FILE), stdin);
  add_stream(create_stream(STREAM_KIND_FILE), stdout);
  add_stream(create_stream(STREAM_KIND_FILE), stderr);
}

static struct stream *find_stream(unsigned handle) {
  if (handle - 1 >= stream_count || !streams[handle - 1])
    hooks->terminate_by_signal(SIGSEGV, "use of a stream that is not open");
  return streams[handle - 1];
}

static struct stream *get_current_stream(void) { return find_stream(current_call->header.stream); }

FILE *get_stream_file(unsigned handle) { return handle ? find_stream(handle)->file : nullptr; }

int serve_open_stream(const char *path, const char *mode) {
  return add_stream(create_stream(STREAM_KIND_FILE), MAY_BLOCK(fopen(path, mode)));
}

int serve_open_descriptor(int descriptor, const char *mode) {
  return add_stream(create_stream(STREAM_KIND_FILE), MAY_BLOCK(fdopen(descriptor, mode)));
}

int serve_open_temporary(void) { return add_stream(create_stream(STREAM_KIND_FILE), MAY_BLOCK(tmpfile())); }

int serve_open_pipe(const char *command, const char *mode) {
  return add_stream(create_stream(STREAM_KIND_PIPE), MAY_BLOCK(popen(command, mode)));
}

int add_cookie_stream(FILE *file) { return add_stream(create_stream(STREAM_KIND_COOKIE), file); }

static char *duplicate_bytes(const void *bytes, size_t size) {
  char *copy = malloc(size + 1);
  if (!copy) report_out_of_memory(size);
  return memcpy(copy, bytes, size);
}

int serve_open_memory(uint64_t address, size_t size, const char *mode) {
  struct stream *stream = create_stream(STREAM_KIND_FIXED_MEMORY);
  if (address) {
    stream->address = address;
    stream->size = size;
    stream->bytes = duplicate_bytes(read_remote_bytes(address, size), size);
    stream->device_bytes = duplicate_bytes(stream->bytes, size);
  }
  return add_stream(stream, MAY_BLOCK(fmemopen(stream->bytes, size, mode)));
}

int serve_open_dynamic_memory(uint64_t address_field, uint64_t size_field, int is_wide) {
  struct stream *stream = create_stream(STREAM_KIND_DYNAMIC_MEMORY);
  stream->address_field = address_field;
  stream->size_field = size_field;
  stream->character_size = is_wide ? sizeof(wchar_t) : 1;
  return add_stream(stream, is_wide ? open_wmemstream((wchar_t **)&stream->bytes, &stream->size)
                                    : open_memstream(&stream->bytes, &stream->size));
}

// Copies what a memory stream has written to the program's buffer.
static bool copy_stream_to_device(struct stream *stream) {
  if (stream->kind == STREAM_KIND_FIXED_MEMORY) {
    for (size_t start = 0, end; start < stream->size; start = end + 1) {
      for (end = start; end < stream->size && stream->bytes[end] != stream->device_bytes[end];) end++;
      write_remote_bytes(stream->address + start, stream->bytes + start, end - start);
      memcpy(stream->device_bytes + start, stream->bytes + start, end - start);
    }
  } else if (stream->kind == STREAM_KIND_DYNAMIC_MEMORY) {
    size_t size = (stream->size + 1) * stream->character_size;
    uint64_t address = reallocate_remote(stream->address, size);
    if (!address) return false;
    stream->address = address;
    write_remote_bytes(address, stream->bytes, size);
    write_remote_uint64(stream->address_field, address);
    write_remote_uint64(stream->size_field, stream->size);
  }
  return true;
}

int serve_fflush(FILE *file) {
  int result = MAY_BLOCK(fflush(file));
  if (file) return copy_stream_to_device(get_current_stream()) ? result : EOF;
  for (unsigned i = 0; i < stream_count; i++)
    if (streams[i] && !copy_stream_to_device(streams[i])) result = EOF;
  return result;
}

// Evaluates `call`, which positions `file` and so flushes what it has written.
#define REPOSITION(file, call)                                                                               \
  ({                                                                                                         \
    bool has_output = get_current_stream()->kind == STREAM_KIND_FIXED_MEMORY && __fwriting(file);            \
    int result = MAY_BLOCK(call);                                                                            \
    if (has_output) copy_stream_to_device(get_current_stream());                                             \
    result;                                                                                                  \
  })

int serve_fseek(FILE *file, long offset, int whence) { return REPOSITION(file, fseek(file, offset, whence)); }
int serve_fseeko(FILE *file, off_t offset, int whence) { return serve_fseek(file, offset, whence); }
int serve_fsetpos(FILE *file, const fpos_t *position) { return REPOSITION(file, fsetpos(file, position)); }
// NOLINTNEXTLINE(clang-analyzer-unix.Errno): the program receives errno.
int serve_rewind(FILE *file) { return REPOSITION(file, (rewind(file), 0)); }

int serve_reopen_stream(const char *path, const char *mode, FILE *file) {
  return MAY_BLOCK(freopen(path, mode, file)) != nullptr;
}

int serve_close_stream(FILE *file) {
  unsigned index = current_call->header.stream - 1;
  struct stream *stream = get_current_stream();
  for (const struct call *outer = current_call->outer; outer; outer = outer->outer)
    if (stream->kind >= STREAM_KIND_FIXED_MEMORY &&
        (outer->header.stream == index + 1 || outer->header.opcode == OPCODE_fflush))
      report_protocol_error("a stream is closed while in use");
  int result = MAY_BLOCK(stream->kind == STREAM_KIND_PIPE ? pclose(file) : fclose(file));
  if (index >= STREAM_ERROR) stream->file = nullptr;
  if (!copy_stream_to_device(stream)) result = EOF;
  // The libc does not free a standard stream's FILE, and later calls on it fail with EBADF.
  if (index < STREAM_ERROR) return result;
  free_stream(stream);
  streams[index] = nullptr;
  if (index < first_free_index) first_free_index = index;
  return result;
}

// Only a stream without a descriptor is looked up.
static bool is_cookie_stream(FILE *file) {
  return file->_fileno < 0 && get_current_stream()->kind == STREAM_KIND_COOKIE;
}

int serve_get_descriptor_kind(FILE *file) {
  // As for a mapped file, no write that may flush the buffer can be posted.
  if (is_cookie_stream(file)) return DESCRIPTOR_MAPPED;
  return file->_fileno < 0               ? DESCRIPTOR_PLAIN
         : can_block(file->_fileno)      ? DESCRIPTOR_MAY_BLOCK
         : is_mapped_file(file->_fileno) ? DESCRIPTOR_MAPPED
                                         : DESCRIPTOR_PLAIN;
}

int serve_set_buffering(FILE *file, int mode, size_t size) {
  struct stream *stream = get_current_stream();
  char *buffer = size ? malloc(size) : nullptr;
  int result = MAY_BLOCK(setvbuf(file, buffer, mode, size));
  if (!buffer) return result;
  free(result ? buffer : stream->buffer);
  if (!result) stream->buffer = buffer;
  return result;
}

// Combines `result` with the number of bytes that can still be buffered without a system call, and thus
// without failing.
static uint64_t encode_write_result(FILE *file, uint64_t result) {
  uint64_t free_bytes = 0;
  if (__fwriting(file) && file->_mode <= 0 && file->_IO_write_ptr < file->_IO_write_end)
    free_bytes = file->_IO_write_end - file->_IO_write_ptr;
  return (result & WRITE_RESULT_MASK) | (free_bytes < 1 << 19 ? free_bytes : 1 << 19) << WRITE_RESULT_BITS;
}

uint64_t serve_put_byte(FILE *file, int byte) {
  current_call->transferred_bytes++;
  // The stream's lock would be a large part of this call's cost.
  int result = MAY_BLOCK(may_have_suspended_calls() ? putc(byte, file) : putc_unlocked(byte, file));
  return encode_write_result(file, result);
}

// Like puts, but for any `file`, because the program may have assigned another stream to stdout.
static uint64_t write_line(const char *string, FILE *file) {
  flockfile(file);
  bool has_failed = fputs_unlocked(string, file) == EOF || putc_unlocked('\n', file) == EOF;
  funlockfile(file);
  return has_failed ? (uint64_t)EOF : strlen(string) + 1;
}

uint64_t serve_put_string(FILE *file, uint64_t address, int is_line) {
  const char *string = read_remote_string(address);
  return encode_write_result(file,
                             MAY_BLOCK(is_line ? write_line(string, file) : (uint64_t)fputs(string, file)));
}

// A transfer that may be suspended, or may call the program, cannot use the window as its buffer.
static bool needs_private_buffer(FILE *file) {
  return is_cookie_stream(file) || (is_call_interruptible() && can_block(file->_fileno));
}

uint64_t serve_put_bytes(FILE *file, uint64_t address, size_t size) {
  if (needs_private_buffer(file)) {
    const void *bytes = read_remote_bytes(address, size);
    return encode_write_result(file, MAY_BLOCK(fwrite(bytes, 1, size, file)));
  }
  size_t completed_bytes = 0;
  while (completed_bytes < size) {
    size_t chunk_size = size - completed_bytes;
    const void *bytes = view_remote_bytes(address + completed_bytes, &chunk_size);
    size_t written_count = fwrite(bytes, 1, chunk_size, file);
    completed_bytes += written_count;
    if (written_count < chunk_size) break;
  }
  return encode_write_result(file, completed_bytes);
}

// Copies the buffered input to `buffer` without consuming it, so that the stream reads ahead no further than
// a native one. Unless `may_read`, an empty buffer is not refilled.
ssize_t serve_peek_buffer(FILE *file, char *buffer, size_t capacity, int may_read) {
  if (!may_read && (file->_mode > 0 || file->_IO_read_ptr >= file->_IO_read_end || feof_unlocked(file)))
    return -1;
  if (getc_unlocked(file) == EOF) return -1;
  size_t size = file->_IO_read_end - --file->_IO_read_ptr;
  if (size > capacity) size = capacity;
  memcpy(buffer, file->_IO_read_ptr, size);
  return (ssize_t)size;
}

int serve_consume_buffer(FILE *file, size_t size) {
  // fflush(NULL) or the end of a popen may have discarded the buffered input since the device copied it.
  if (size > (size_t)(file->_IO_read_end - file->_IO_read_ptr)) return fseek(file, (long)size, SEEK_CUR);
  file->_IO_read_ptr += size;
  return 0;
}

size_t serve_get_bytes(FILE *file, uint64_t address, size_t size) {
  void *buffer = needs_private_buffer(file) ? allocate_scratch(WINDOW_BYTES) : nullptr;
  size_t completed_bytes = 0;
  while (completed_bytes < size) {
    size_t chunk_size = size - completed_bytes, read_count;
    if (buffer) {
      if (chunk_size > WINDOW_BYTES) chunk_size = WINDOW_BYTES;
      read_count = MAY_BLOCK(fread_unlocked(buffer, 1, chunk_size, file));
      write_remote_bytes(address + completed_bytes, buffer, read_count);
    } else {
      void *destination = reserve_store(address + completed_bytes, &chunk_size);
      read_count = fread_unlocked(destination, 1, chunk_size, file);
      commit_store(address + completed_bytes, read_count);
    }
    completed_bytes += read_count;
    if (read_count < chunk_size) break;
  }
  return completed_bytes;
}
