// Copies a call's arguments to the host, invokes the function of its table entry, and copies the outputs
// back.
#include "rpc-host/dispatch.h"

#include "rpc-host/call_statistics.h"
#include "rpc-host/coherence.h"
#include "rpc-host/hooks.h"
#include "rpc-host/host_libraries.h"
#include "rpc-host/remote.h"
#include "rpc-host/session.h"
#include "rpc-host/streams.h"
#include "rpc-host/threads.h"
#include "rpc-host/tracing.h"
#include "rpc-host/write_back.h"
#include "wrapper/abi/call_table.h"

#include <assert.h>
#include <complex.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef void host_function(void);

#define OPERAND(index, type) *(type *)&operands->slots[index]
#define HOST_CALL(name, device_symbol, host_symbol, ...) host_function target_##name __asm__(host_symbol);
#define COMPUTED(result, name, ...)                                                                          \
  static int compute_##name(struct operands *operands) {                                                     \
    OPERAND(0, result) = name(EACH_OPERAND(OPERAND, __VA_ARGS__));                                           \
    return 0;                                                                                                \
  }
#include "wrapper/abi/calls.def"

struct call_entry {
  void *function;
  struct signature signature;
};

static const struct call_entry builtin_entries[] = {
#define HOST_CALL(name, device_symbol, host_symbol, ...) {target_##name, {__VA_ARGS__}},
#define COMPUTED(result, name, ...) {compute_##name, {RETURNS_INT, .arguments = {INOUT(struct operands)}}},
#include "wrapper/abi/calls.def"
};

// An output string is prefilled with UNWRITTEN_PATTERN, to detect which bytes the function did not write.
enum { UNWRITTEN_PATTERN = 0xa5, MAX_PATTERN_BYTES = 1 << 16 };
enum { MAX_STRING_LENGTH = 1 << 24 };

// Returns the length that a pointer argument points to, read from the host's copy.
static uint64_t read_length(const struct argument_value *value) {
  uint64_t length = 0;
  if (value->host)
    memcpy(&length, (const void *)value->host, value->size < sizeof length ? value->size : sizeof length);
  return length;
}

// Returns SIZE_MAX if the count is negative, or if the size overflows.
static size_t get_buffer_size(struct call_frame *frame, const struct argument *argument) {
  if (!argument->count_index) return argument->size;
  struct argument_value *count = &frame->values[argument->count_index - 1];
  if (argument->extent == EXTENT_SIZED) return read_length(count);
  // Some programs pass SIZE_MAX to mean that the buffer is large enough, so such a count is clamped.
  bool is_size = frame->arguments[argument->count_index - 1].kind == ARGUMENT_LONG;
  if (argument->extent == EXTENT_STRING && is_size && count->host > MAX_STRING_LENGTH)
    count->host = MAX_STRING_LENGTH;
  if (argument->extent == EXTENT_RESULT && is_size && (int64_t)count->host > 0)
    count->host = clamp_transfer_size(count->host);
  size_t size;
  return (int64_t)count->host < 0 || __builtin_mul_overflow(count->host, argument->size, &size) ? SIZE_MAX
                                                                                                : size;
}

static void *copy_argument_to_host(struct call_frame *frame, const struct argument *argument,
                                   struct argument_value *value) {
  if (argument->kind == ARGUMENT_STRING) {
    void *string = read_remote_characters(value->device, argument->size, SIZE_MAX);
    value->size = ((argument->size == 1 ? strlen(string) : wcslen(string)) + 1) * argument->size;
    return string;
  }
  if (argument->kind == ARGUMENT_END) return allocate_zeroed_scratch(sizeof(uint64_t));
  value->size = get_buffer_size(frame, argument);
  // Given an invalid count, the function returns an error or faults at UNMAPPED_ADDRESS, as it would
  // natively.
  if (value->size == SIZE_MAX) return value->size = 0, (void *)UNMAPPED_ADDRESS;
  if (argument->in) return read_remote_bytes(value->device, value->size);
  if (argument->extent == EXTENT_WHOLE) return allocate_zeroed_scratch(value->size);
  void *buffer = allocate_transfer_buffer(value->device, value->size);
  if (argument->extent == EXTENT_STRING)
    memset(buffer, UNWRITTEN_PATTERN, value->size < MAX_PATTERN_BYTES ? value->size : MAX_PATTERN_BYTES);
  return buffer;
}

uint64_t read_argument(enum argument_kind kind) {
  if (kind == ARGUMENT_STREAM) return (uint64_t)get_stream_file(current_call->header.stream);
  return kind == ARGUMENT_INT ? (uint64_t)(int)read_next_argument() : read_next_argument();
}

static void read_arguments(struct call_frame *frame) {
  const struct argument *arguments = frame->arguments;
  int count = 0;
  for (; count < MAX_CALL_ARGUMENTS && arguments[count].kind != ARGUMENT_NONE; count++) {
    uint64_t value = read_argument(arguments[count].kind);
    frame->values[count] = (struct argument_value){value, value};
    frame->has_pointer |= arguments[count].kind >= ARGUMENT_STRING;
  }
  frame->argument_count = count;
}

static void copy_arguments(struct call_frame *frame) {
  const struct argument *arguments = frame->arguments;
  // EXTENT_SIZED buffers are copied in a second pass, because their size is read from another argument's
  // copy.
  for (int is_sized = 0; is_sized <= 1; is_sized++)
    for (int i = 0; i < frame->argument_count; i++)
      if (arguments[i].kind >= ARGUMENT_STRING && frame->values[i].device && !frame->values[i].is_staged &&
          (arguments[i].extent == EXTENT_SIZED) == is_sized)
        frame->values[i].host = (uint64_t)copy_argument_to_host(frame, &arguments[i], &frame->values[i]);
  for (int i = 0; i < frame->argument_count; i++) {
    struct argument_value *value = &frame->values[i];
    if (value->size && !value->is_staged && arguments[i].out &&
        (arguments[i].in || arguments[i].kind == ARGUMENT_STRING))
      value->original = memcpy(allocate_scratch(value->size), (void *)value->host, value->size);
  }
}

// Returns the device address that corresponds to `pointer`, or zero if it does not point into an argument's
// copy.
static uint64_t translate_to_device(const struct call_frame *frame, uint64_t pointer) {
  for (int i = 0; i < frame->argument_count; i++) {
    const struct argument_value *value = &frame->values[i];
    if (pointer - value->host < value->size || (pointer == value->host && pointer != value->device))
      return value->device + (pointer - value->host);
  }
  return 0;
}

static size_t get_written_string_size(const struct argument *argument, const struct argument_value *value) {
  const unsigned char *bytes = (const unsigned char *)value->host;
  // Without a count, argument->size is that of the whole buffer.
  size_t character_size = argument->count_index ? argument->size : 1, capacity = value->size / character_size;
  size_t length = character_size == 1 ? strnlen((const char *)bytes, capacity)
                                      : wcsnlen((const wchar_t *)bytes, capacity);
  if (length < capacity && length * character_size < MAX_PATTERN_BYTES) return (length + 1) * character_size;
  size_t size = (length < capacity ? length + 1 : length) * character_size;
  for (size_t i = 0; i < size && i < MAX_PATTERN_BYTES; i++)
    if (bytes[i] != UNWRITTEN_PATTERN) return size;
  return 0;
}

static size_t get_output_size(const struct call_frame *frame, int index, uint64_t result, bool is_failure) {
  const struct argument *argument = &frame->arguments[index];
  const struct argument_value *value = &frame->values[index];
  if (argument->in || value->is_staged || argument->kind == ARGUMENT_STRING) return value->size;
  if (argument->extent == EXTENT_STRING) return get_written_string_size(argument, value);
  if (is_failure) return 0;
  size_t size = value->size;
  if (argument->extent == EXTENT_RESULT) size = argument->count_index ? result * argument->size : result;
  if (argument->extent == EXTENT_SIZED) size = read_length(&frame->values[argument->count_index - 1]);
  return size < value->size ? size : value->size;
}

static bool has_failed(const struct call_frame *frame, uint64_t result) {
  return frame->result <= RESULT_REAL ? result == (uint64_t)-1 : !result;
}

static void copy_outputs_to_device(const struct call_frame *frame, uint64_t result) {
  bool is_failure = has_failed(frame, result);
  for (int i = 0; i < frame->argument_count; i++) {
    const struct argument *argument = &frame->arguments[i];
    const struct argument_value *value = &frame->values[i];
    if (!value->host || value->is_staged) continue;
    if (argument->kind == ARGUMENT_END && *(uint64_t *)value->host)
      write_remote_uint64(value->device, translate_to_device(frame, *(uint64_t *)value->host));
    else if (value->original)
      write_remote_changes(value->device, value->original, (void *)value->host, value->size);
    else if (argument->out)
      write_remote_bytes(value->device, (void *)value->host, get_output_size(frame, i, result, is_failure));
  }
}

static uint64_t translate_result(const struct call_frame *frame, uint64_t result) {
  enum result_kind kind = frame->result;
  if (kind <= RESULT_REAL || !result) return result;
  uint64_t address = translate_to_device(frame, result);
  if (address || kind == RESULT_POINTER) return address;
  char *string = (char *)result;
  if (kind == RESULT_TEXT) return intern_remote_string(string);
  address = copy_to_remote_heap(string, strlen(string) + 1);
  free(string);
  return address;
}

static void trace_frame(enum opcode opcode, const struct call_frame *frame, uint64_t result) {
  int error = errno;
  struct traced_value traced_values[MAX_LIBRARY_ARGUMENTS];
  for (int i = 0; i < frame->argument_count; i++) {
    const struct argument_value *value = &frame->values[i];
    bool has_bytes =
        value->size && !(frame->arguments[i].extent == EXTENT_RESULT && has_failed(frame, result));
    traced_values[i] =
        (struct traced_value){value->device, has_bytes ? (const void *)value->host : nullptr,
                              has_bytes ? get_output_size(frame, i, result, has_failed(frame, result)) : 0};
  }
  trace_call(opcode, frame, traced_values, result,
             error == (int)current_call->header.error && result != (uint64_t)-1 ? 0 : error);
  errno = error;
}

static uint64_t invoke_in_blocking_region(struct call_frame *frame) {
  return frame->blocks ? MAY_BLOCK(invoke_function(frame)) : invoke_function(frame);
}

static uint64_t invoke_with_checks(enum opcode opcode, struct call_frame *frame) {
  uint64_t arguments[MAX_CALL_ARGUMENTS] = {};
  for (int i = 0; i < frame->argument_count && i < MAX_CALL_ARGUMENTS; i++)
    arguments[i] = frame->values[i].host;
  if (hooks->check_call) hooks->check_call(opcode, arguments);
  if (!has_mapped_shared_files()) return invoke_in_blocking_region(frame);
  struct coherence_plan plan = synchronize_before_call(opcode, arguments);
  uint64_t result = invoke_in_blocking_region(frame);
  synchronize_after_call(plan, result);
  return result;
}

uint64_t run_call(enum opcode opcode, struct call_frame *frame) {
  if (frame->has_pointer) copy_arguments(frame);
  uint64_t result = hooks->check_call || has_mapped_shared_files() ? invoke_with_checks(opcode, frame)
                                                                   : invoke_in_blocking_region(frame);
  if (frame->has_pointer) copy_outputs_to_device(frame, result);
  result = translate_result(frame, result);
  if (hooks->print_trace && is_program_call(opcode)) trace_frame(opcode, frame, result);
  return result;
}

uint64_t dispatch_call(enum opcode opcode) {
  assert(opcode < OPCODE_COUNT);
  if (opcode >= OPCODE_FIRST_USER_CALL) return dispatch_library_call(opcode);
  const struct call_entry *entry = &builtin_entries[opcode];
  struct argument_value values[MAX_CALL_ARGUMENTS];
  struct call_frame frame = {entry->function, entry->signature.result, entry->signature.blocks,
                             .arguments = entry->signature.arguments, .values = values};
  read_arguments(&frame);
  return run_call(opcode, &frame);
}
