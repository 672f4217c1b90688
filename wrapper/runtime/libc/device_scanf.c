// scanf on the device: the calls into which plugins/lowering/scanning.c expands a constant format. They match the
// directives against a string or a stream's read_buffer, and then store the values. If the result needs input beyond
// the buffer or a conversion that decimal.h rejects, they change nothing, and the host performs the whole call.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/abi/runtime_limits.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/libc/decimal.h"
#include "wrapper/runtime/libc/stream.h"

#include <string.h>

// Inlining lets the optimizer keep a scan_state in registers.
#define ALWAYS_INLINE [[gnu::always_inline]]

enum scan_status { SCAN_MATCHING, SCAN_MISMATCH, SCAN_END_OF_INPUT, SCAN_UNSUPPORTED };

struct scan_state {
  const char *start, *cursor;  // In null-terminated input.
  struct stream_state *stream; // Null for sscanf.
  enum scan_status status;
  unsigned value_count, assigned_count; // The first includes %n.
};
static_assert(sizeof(struct scan_state) <= SCAN_STATE_BYTES);

ALWAYS_INLINE void scan_begin_string(struct scan_state *scan, const char *string) {
  *scan =
      (struct scan_state){string, string, nullptr, must_parse_on_host() ? SCAN_UNSUPPORTED : SCAN_MATCHING};
}

ALWAYS_INLINE void scan_begin_stream(struct scan_state *scan, FILE *stream) {
  struct stream_state *state = get_stream_state(stream);
  acquire_if_concurrent(&channel_lock);
  if (has_concurrent_threads()) wait_for_stream(state);
  scan_begin_string(scan, state->read_end ? (const char *)state->read_position : "");
  scan->stream = state;
}

ALWAYS_INLINE FILE *get_standard_input(void) { return stdin; }

ALWAYS_INLINE static bool is_matching(const struct scan_state *scan) {
  return __builtin_expect(scan->status == SCAN_MATCHING, true);
}

// Consumes `length` characters. Zero means that the directive has failed.
ALWAYS_INLINE static void consume_characters(struct scan_state *scan, size_t length) {
  if (__builtin_expect(!length, false)) scan->status = *scan->cursor ? SCAN_MISMATCH : SCAN_END_OF_INPUT;
  scan->cursor += length;
}

static const char *skip_whitespace(const char *string) {
#pragma nounroll
  while (is_whitespace(*string)) string++;
  return string;
}

ALWAYS_INLINE void scan_whitespace(struct scan_state *scan) {
  if (is_matching(scan)) scan->cursor = skip_whitespace(scan->cursor);
}

ALWAYS_INLINE void scan_literal(struct scan_state *scan, int character) {
  if (is_matching(scan)) consume_characters(scan, *scan->cursor == character);
}

// The status after a number was rejected at `character`. glibc may consume a prefix of an invalid number.
[[gnu::noinline, gnu::cold]] static enum scan_status classify_rejection(char character, bool is_integer) {
  bool is_prefix =
      (character >= '0' && character <= '9') || character == '-' || character == '+' ||
      (!is_integer && (character == '.' || (character | 0x20) == 'i' || (character | 0x20) == 'n'));
  return !character ? SCAN_END_OF_INPUT : is_prefix ? SCAN_UNSUPPORTED : SCAN_MISMATCH;
}

ALWAYS_INLINE static uint64_t scan_number(struct scan_state *scan, size_t width,
                                          struct parsed_number (*parse)(const char *string)) {
  if (!is_matching(scan)) return 0;
  // `parse` is fastest without white space, of which there is usually one character.
  const char *start =
      width == SIZE_MAX ? scan->cursor + is_whitespace(*scan->cursor) : skip_whitespace(scan->cursor);
  struct parsed_number number = parse(start);
  if (__builtin_expect(number.end && (size_t)(number.end - start) <= width, true)) {
    scan->cursor = number.end;
  } else {
    scan->cursor = skip_whitespace(start);
    scan->status = classify_rejection(*scan->cursor, parse == parse_decimal_integer);
  }
  return number.bits;
}

ALWAYS_INLINE uint64_t scan_integer(struct scan_state *scan, size_t width) {
  return scan_number(scan, width, parse_decimal_integer);
}

ALWAYS_INLINE uint64_t scan_float(struct scan_state *scan, size_t width, size_t size) {
  return size == sizeof(float) ? scan_number(scan, width, parse_decimal_float)
                               : scan_number(scan, width, parse_decimal_double);
}

ALWAYS_INLINE uint64_t scan_character(struct scan_state *scan) {
  if (!is_matching(scan)) return 0;
  unsigned char character = *scan->cursor;
  consume_characters(scan, character != 0);
  return character;
}

ALWAYS_INLINE void scan_set(struct scan_state *scan, size_t width, const char *set, bool is_negated) {
  if (is_matching(scan))
    consume_characters(scan,
                       min_size(is_negated ? strcspn(scan->cursor, set) : strspn(scan->cursor, set), width));
}

ALWAYS_INLINE uint64_t scan_get_offset(struct scan_state *scan) { return scan->cursor - scan->start; }

ALWAYS_INLINE void scan_count_value(struct scan_state *scan, bool is_assignment) {
  scan->value_count += is_matching(scan);
  scan->assigned_count += is_matching(scan) && is_assignment;
}

// A null byte in a stream is either the end of read_buffer or data at which a directive should not have stopped.
ALWAYS_INLINE void scan_end_directives(struct scan_state *scan) {
  if (scan->stream && !*scan->cursor) scan->status = SCAN_UNSUPPORTED;
  if (scan->status == SCAN_UNSUPPORTED) scan->value_count = 0;
}

ALWAYS_INLINE void scan_store_number(struct scan_state *scan, unsigned value_index, void *destination,
                                     uint64_t value, size_t size) {
  if (value_index < scan->value_count) __builtin_memcpy(destination, &value, size);
}

ALWAYS_INLINE void scan_store_string(struct scan_state *scan, unsigned value_index, char *destination,
                                     uint64_t start_offset, uint64_t end_offset) {
  if (value_index >= scan->value_count) return;
  move_memory(destination, scan->start + start_offset, end_offset - start_offset);
  destination[end_offset - start_offset] = 0;
}

ALWAYS_INLINE int scan_finish(struct scan_state *scan) {
  if (scan->stream && scan->status != SCAN_UNSUPPORTED) {
    scan->stream->read_position = (unsigned char *)scan->cursor;
    scan->stream->host_scan_count = 0;
  }
  if (scan->stream) release_if_concurrent(&channel_lock);
  return scan->status == SCAN_UNSUPPORTED                             ? SCAN_NEEDS_HOST
         : scan->status == SCAN_END_OF_INPUT && !scan->assigned_count ? EOF
                                                                      : (int)scan->assigned_count;
}

// Copying the host's buffer costs a round trip, so it backs off exponentially while every call goes to the host.
[[gnu::noinline]] void scan_prefetch_input(FILE *stream) {
  enum { MAX_BACKOFF = 64 };
  struct stream_state *state = get_stream_state(stream);
  acquire_if_concurrent(&channel_lock);
  unsigned count = ++state->host_scan_count;
  if (!must_parse_on_host() && (!(count & (count - 1)) || count % MAX_BACKOFF == 0))
    refill_read_buffer(state, false);
  release_if_concurrent(&channel_lock);
}
