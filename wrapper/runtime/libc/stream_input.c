// Stream input. Most reads are served from read_buffer, the device's copy of the host's buffer.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/core/memory.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/libc/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

[[gnu::noinline]] bool refill_read_buffer(struct stream_state *state, bool may_read) {
  if (!state->read_buffer && !(state->read_buffer = malloc(READ_BUFFER_BYTES + 1))) return false;
  begin_stream_operation((FILE *)state);
  ssize_t size = (ssize_t)HOST(peek_buffer, state, state->read_buffer, READ_BUFFER_BYTES, may_read);
  if (size > 0) {
    state->read_position = state->read_buffer;
    state->read_end = state->read_buffer + size;
    *state->read_end = 0;
    state->is_error_free = false;
  }
  end_stream_operation((FILE *)state);
  return size > 0;
}

static bool ensure_input(struct stream_state *state) {
  return __builtin_expect(state->read_position != state->read_end, true) || refill_read_buffer(state, true);
}

int fgetc(FILE *stream) {
  acquire_if_concurrent(&channel_lock);
  if (has_concurrent_threads()) wait_for_stream(get_stream_state(stream));
  int byte = ensure_input(get_stream_state(stream)) ? *get_stream_state(stream)->read_position++ : EOF;
  release_if_concurrent(&channel_lock);
  return byte;
}

int getc(FILE *stream) { return fgetc(stream); }
int getchar(void) { return fgetc(stdin); }
wint_t getwchar(void) { return fgetwc(stdin); }

int ungetc(int c, FILE *stream) {
  struct stream_state *state = get_stream_state(stream);
  acquire_if_concurrent(&channel_lock);
  if (has_concurrent_threads()) wait_for_stream(state);
  if (state->read_end && state->read_position != state->read_buffer && state->read_position[-1] == c)
    state->read_position--;
  else
    c = (int)HOST(ungetc, c, stream);
  release_if_concurrent(&channel_lock);
  return c;
}

// If read_buffer is valid, the host's last read succeeded, so the end-of-file indicator is clear.
int feof(FILE *stream) { return !get_stream_state(stream)->read_end && HOST(feof, stream); }

// Every operation that can set the error indicator discards read_buffer, so one query is valid until then.
// The query passes a temporary stream_state so that read_buffer is not discarded.
int ferror(FILE *stream) {
  struct stream_state *state = get_stream_state(stream);
  if (has_concurrent_threads() || !state->read_end) return (int)HOST(ferror, stream);
  if (!state->is_error_free)
    state->is_error_free = !HOST(ferror, &(struct stream_state){.handle = state->handle});
  return !state->is_error_free;
}

void clearerr(FILE *stream) {
  if (has_concurrent_threads() || !get_stream_state(stream)->read_end || ferror(stream))
    HOST(clearerr, stream);
}

[[gnu::noinline]] size_t fread(void *ptr, size_t size, size_t nmemb, FILE *stream) {
  struct stream_state *state = get_stream_state(stream);
  size_t total_size = size * nmemb, read_size = 0;
  if (!total_size) return 0;
  begin_stream_operation(stream);
  while (read_size < total_size) {
    if (total_size - read_size >= READ_BUFFER_BYTES) {
      read_size += HOST(get_bytes, stream, (char *)ptr + read_size, total_size - read_size);
      break;
    }
    if (!ensure_input(state)) break;
    size_t chunk_size = min_size(total_size - read_size, state->read_end - state->read_position);
    copy_memory((char *)ptr + read_size, state->read_position, chunk_size);
    state->read_position += chunk_size;
    read_size += chunk_size;
  }
  end_stream_operation(stream);
  return read_size == total_size ? nmemb : read_size / size;
}

int getw(FILE *stream) {
  int value;
  return fread(&value, sizeof value, 1, stream) ? value : EOF;
}

// Returns the number of buffered bytes, at most `limit`, that belong to the current line. Sets
// `*found_delimiter` if they include `delimiter`.
static size_t measure_line_chunk(const struct stream_state *state, int delimiter, size_t limit,
                                 bool *found_delimiter) {
  size_t available_size = min_size(state->read_end - state->read_position, limit);
  const unsigned char *found = memchr(state->read_position, delimiter, available_size);
  *found_delimiter = found;
  return found ? (size_t)(found + 1 - state->read_position) : available_size;
}

static size_t read_buffered(struct stream_state *state, char *destination, size_t size) {
  copy_memory(destination, state->read_position, size);
  state->read_position += size;
  return size;
}

// Continues fgets after the first `length` characters.
[[gnu::noinline]] static char *finish_line(char *s, int n, FILE *stream, size_t length) {
  if (n <= 0) return nullptr;
  struct stream_state *state = get_stream_state(stream);
  size_t limit = n - 1;
  begin_stream_operation(stream);
  for (bool found_delimiter = false; !found_delimiter && length < limit && ensure_input(state);)
    length +=
        read_buffered(state, s + length, measure_line_chunk(state, '\n', limit - length, &found_delimiter));
  end_stream_operation(stream);
  if (!length && limit) return nullptr;
  s[length] = 0;
  return s;
}

// A short line is searched and copied in one pass, 8 bytes at a time.
[[gnu::noinline]] char *fgets(char *s, int n, FILE *stream) {
  enum { MAX_SHORT_LINE_BYTES = 192 };
  if (has_concurrent_threads() | ((uint64_t)s % sizeof(uint64_t) != 0)) return finish_line(s, n, stream, 0);
  struct stream_state *state = get_stream_state(stream);
  unsigned char *line = state->read_position;
  int length = 0, limit = (int)min_size((unsigned)(state->read_end - line), MAX_SHORT_LINE_BYTES);
#pragma nounroll
  for (limit = n < limit ? n : limit; length + (int)sizeof(uint64_t) < limit; length += sizeof(uint64_t)) {
    aliased_uint64_t *destination = (aliased_uint64_t *)(s + length);
    uint64_t bytes = read_unaligned_word((uint64_t)line + length, sizeof bytes),
             newline_mask = find_zero_bytes(bytes ^ '\n' * 0x0101010101010101);
    // The bytes after the newline keep their values.
    uint64_t line_mask = newline_mask ^ (newline_mask - 1);
    *destination = (bytes & line_mask) | (*destination & ~line_mask);
    if (!newline_mask) continue;
    length += __builtin_popcountl(line_mask) / 8;
    s[length] = 0;
    state->read_position = line + length;
    return s;
  }
  state->read_position = line + length;
  return finish_line(s, n, stream, length);
}

// C11 removed gets, but old programs call it and glibc still defines it.
char *gets(char *s) {
  if (!fgets(s, INT_MAX, stdin)) return nullptr;
  s[strcspn(s, "\n")] = 0;
  return s;
}

static bool reserve_line(char **line, size_t *capacity, size_t required_size) {
  enum { INITIAL_CAPACITY = 120 };
  size_t size = *line && *capacity ? *capacity : 0;
  if (required_size <= size) return true;
  size = size ? 2 * size : INITIAL_CAPACITY;
  if (size < required_size) size = required_size;
  char *new_line = realloc(*line, size);
  if (!new_line) return false;
  *line = new_line;
  *capacity = size;
  return true;
}

[[gnu::noinline]] ssize_t getdelim(char **lineptr, size_t *n, int delimiter, FILE *stream) {
  if (!lineptr || !n) {
    errno = EINVAL;
    return -1;
  }
  struct stream_state *state = get_stream_state(stream);
  size_t length = 0;
  begin_stream_operation(stream);
  bool is_reserved = reserve_line(lineptr, n, 1);
  for (bool found_delimiter = false; is_reserved && !found_delimiter && ensure_input(state);) {
    size_t chunk_size = measure_line_chunk(state, delimiter, SIZE_MAX, &found_delimiter);
    is_reserved = reserve_line(lineptr, n, length + chunk_size + 1);
    if (is_reserved) length += read_buffered(state, *lineptr + length, chunk_size);
  }
  end_stream_operation(stream);
  if (!is_reserved || !length) return -1;
  (*lineptr)[length] = 0;
  return (ssize_t)length;
}

ssize_t getline(char **lineptr, size_t *n, FILE *stream) { return getdelim(lineptr, n, '\n', stream); }
