// Formatted I/O, which executes on the host. For a constant format, plugins/lowering/output.c emits
// print_begin or print_begin_string, one call for each argument, and then print_wait, print_post or
// print_end_string.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/libc/scanf.h"
#include "wrapper/runtime/libc/stream.h"

#include <stdarg.h>

[[gnu::noinline]] void print_string(const char *string, long precision) {
  send_string(string, precision);
  send_argument((uint64_t)string);
}

static void begin_stream_print(FILE *stream, const char *format) {
  begin_call();
  bool must_wait = needs_synchronous_write(stream);
  prepare_stream_for_write(stream);
  // The output length is unknown, so the capacity that remains after this call is unknown too.
  if (must_wait) get_stream_state(stream)->write_capacity = ring_cursor.posting_limit = 0;
  send_string(format, SIZE_MAX);
}

static void begin_string_print(char *s, size_t n, const char *format) {
  begin_call();
  send_two_arguments((uint64_t)s, n);
  print_string(format, -1);
}

[[gnu::noinline]] void print_begin(FILE *stream, const char *format) {
  begin_stream_print(stream, format);
  send_two_arguments((uint64_t)format, 0);
}

[[gnu::noinline]] void print_begin_string(char *s, size_t n, const char *format) {
  begin_string_print(s, n, format);
  send_argument(0);
}

int print_wait(FILE *stream) { return (int)call_and_wait(OPCODE_print, get_stream_state(stream)->handle, 0); }
[[gnu::noinline]] void print_post(FILE *stream) {
  post_call(OPCODE_print, get_stream_state(stream)->handle, 0);
}
int print_end_string(void) { return (int)call_and_wait(OPCODE_print_to_string, 0, 0); }

// Sends the va_list and its register save area, which holds most arguments.
[[gnu::noinline]] static uint64_t send_va_list(va_list ap, bool includes_floats) {
  enum { INTEGER_BYTES = 48, FLOAT_BYTES = 128 };
  send_bytes(ap, sizeof *ap);
  send_bytes((char *)ap->reg_save_area + ap->gp_offset, INTEGER_BYTES - ap->gp_offset);
  if (includes_floats) send_bytes((char *)ap->reg_save_area + INTEGER_BYTES, FLOAT_BYTES / 2);
  return (uint64_t)ap;
}

int vfprintf(FILE *stream, const char *format, va_list ap) {
  begin_stream_print(stream, format);
  send_argument((uint64_t)format);
  return (int)call_and_wait(OPCODE_print, get_stream_state(stream)->handle, send_va_list(ap, true));
}

int vsnprintf(char *s, size_t n, const char *format, va_list ap) {
  begin_string_print(s, n, format);
  return (int)call_and_wait(OPCODE_print_to_string, 0, send_va_list(ap, true));
}

int scan_file(FILE *stream, const char *format, va_list ap, bool is_c23) {
  begin_stream_operation(stream);
  begin_call();
  synchronize_stream(stream);
  int result = (int)HOST(scan, stream, format, send_va_list(ap, false), is_c23);
  release_if_concurrent(&channel_lock);
  end_stream_operation(stream);
  return result;
}

int scan_string(const char *s, const char *format, va_list ap, bool is_c23) {
  begin_call();
  int result = (int)HOST(scan_string, s, format, send_va_list(ap, false), is_c23);
  release_if_concurrent(&channel_lock);
  return result;
}

int vprintf(const char *format, va_list ap) { return vfprintf(stdout, format, ap); }
int vsprintf(char *s, const char *format, va_list ap) { return vsnprintf(s, SIZE_MAX, format, ap); }
int vwprintf(const wchar_t *format, va_list ap) { return vfwprintf(stdout, format, ap); }

#define FORWARD_VARIADIC(function, ...)                                                                      \
  va_list ap;                                                                                                \
  va_start(ap);                                                                                              \
  int result = function(__VA_ARGS__, ap);                                                                    \
  va_end(ap);                                                                                                \
  return result

int printf(const char *format, ...) { FORWARD_VARIADIC(vprintf, format); }
int fprintf(FILE *stream, const char *format, ...) { FORWARD_VARIADIC(vfprintf, stream, format); }
int dprintf(int fd, const char *format, ...) { FORWARD_VARIADIC(vdprintf, fd, format); }
int sprintf(char *s, const char *format, ...) { FORWARD_VARIADIC(vsprintf, s, format); }
int snprintf(char *s, size_t n, const char *format, ...) { FORWARD_VARIADIC(vsnprintf, s, n, format); }
int asprintf(char **strp, const char *format, ...) { FORWARD_VARIADIC(vasprintf, strp, format); }
int wprintf(const wchar_t *format, ...) { FORWARD_VARIADIC(vwprintf, format); }
int fwprintf(FILE *stream, const wchar_t *format, ...) { FORWARD_VARIADIC(vfwprintf, stream, format); }
int swprintf(wchar_t *s, size_t n, const wchar_t *format, ...) { FORWARD_VARIADIC(vswprintf, s, n, format); }
