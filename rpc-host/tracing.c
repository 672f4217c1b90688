#include "rpc-host/tracing.h"

#include "rpc-host/call_statistics.h"
#include "rpc-host/hooks.h"
#include "rpc-host/session.h"
#include "wrapper/abi/call_signature.h"
#include "wrapper/abi/call_types.h"
#include "wrapper/abi/opcodes.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_bytes(FILE *line, const unsigned char *bytes, size_t size) {
  static const char escaped_characters[] = "\n\t\r\"\\", escape_letters[] = "ntr\"\\";
  fputc('"', line);
  for (size_t i = 0; i < size && i < TRACED_BYTES; i++) {
    const char *match = bytes[i] ? strchr(escaped_characters, bytes[i]) : nullptr;
    if (match)
      fprintf(line, "\\%c", escape_letters[match - escaped_characters]);
    else
      fprintf(line, isascii(bytes[i]) && isprint(bytes[i]) ? "%c" : "\\%03o", bytes[i]);
  }
  fputs(size > TRACED_BYTES ? "\"..." : "\"", line);
}

static void print_argument(FILE *line, const struct argument *argument, const struct traced_value *value) {
  const FILE *stream = argument->kind == ARGUMENT_STREAM ? (const FILE *)value->device_value : nullptr;
  bool is_string = argument->size == 1 && value->bytes;
  if (argument->kind <= ARGUMENT_LONG)
    fprintf(line, "%ld", (long)value->device_value);
  else if (argument->kind == ARGUMENT_REAL)
    fprintf(line, "%g", __builtin_bit_cast(double, value->device_value));
  else if (!value->device_value)
    fputs("NULL", line);
  else if (stream && (stream == stdin || stream == stdout || stream == stderr))
    fputs(stream == stdin ? "stdin" : stream == stdout ? "stdout" : "stderr", line);
  else if (stream)
    fprintf(line, "stream %u", current_call->header.stream);
  else if (is_string)
    print_bytes(line, value->bytes, argument->kind == ARGUMENT_STRING ? strlen(value->bytes) : value->size);
  else if (argument->kind == ARGUMENT_ADDRESS && argument->size && current_call->traced_size)
    print_bytes(line, current_call->traced_bytes, current_call->traced_size);
  else
    fprintf(line, "%#lx", value->device_value);
}

void trace_call(enum opcode opcode, const struct call_frame *frame, const struct traced_value *values,
                uint64_t result, int error) {
  char *buffer;
  size_t size;
  FILE *line = open_memstream(&buffer, &size);
  if (!line) return;
  fprintf(line, "%s(", call_statistics[opcode].name);
  for (int i = 0; i < frame->argument_count; i++) {
    if (i) fputs(", ", line);
    print_argument(line, &frame->arguments[i], &values[i]);
  }
  bool is_write = opcode >= OPCODE_put_byte && opcode <= OPCODE_put_bytes && result != (uint64_t)-1;
  fprintf(line, frame->result > RESULT_VOID ? ") = %#lx" : ") = %ld",
          is_write ? result & WRITE_RESULT_MASK : result);
  if (error && strerrorname_np(error))
    fprintf(line, " %s (%s)", strerrorname_np(error), strerrordesc_np(error));
  fclose(line);
  hooks->print_trace(buffer);
  free(buffer);
}
