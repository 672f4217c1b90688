// Diagnostics: assert, <err.h>, <error.h>, <syslog.h> and <execinfo.h>.
#include "wrapper/runtime/core/lazy_calls.h"

#include <assert.h>
#include <err.h>
#include <errno.h>
#include <execinfo.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

[[gnu::cold, gnu::noinline]] void __assert_fail(const char *assertion, const char *file, unsigned line,
                                                const char *function) {
  fprintf(stderr, "%s: %s:%u: %s: Assertion `%s' failed.\n", program_invocation_short_name, file, line,
          function, assertion);
  abort();
}

[[gnu::cold]] void __assert_perror_fail(int errnum, const char *file, unsigned line, const char *function) {
  fprintf(stderr, "%s: %s:%u: %s: Unexpected error: %s.\n", program_invocation_short_name, file, line,
          function, strerror(errnum));
  abort();
}

// `program_name` is null if the caller has printed a prefix.
static void print_diagnostic(const char *program_name, int errnum, const char *format, va_list ap) {
  if (program_name) fprintf(stderr, "%s: ", program_name);
  if (format) vfprintf(stderr, format, ap);
  if (errnum >= 0) fprintf(stderr, "%s%s", format ? ": " : "", strerror(errnum));
  fputc('\n', stderr);
}

void vwarn(const char *format, va_list ap) {
  print_diagnostic(program_invocation_short_name, errno, format, ap);
}
void vwarnx(const char *format, va_list ap) {
  print_diagnostic(program_invocation_short_name, -1, format, ap);
}

void verr(int status, const char *format, va_list ap) {
  vwarn(format, ap);
  exit(status);
}

void verrx(int status, const char *format, va_list ap) {
  vwarnx(format, ap);
  exit(status);
}

#define FORWARD_VARIADIC(function, ...)                                                                      \
  va_list ap;                                                                                                \
  va_start(ap);                                                                                              \
  function(__VA_ARGS__, ap);                                                                                 \
  va_end(ap)

void warn(const char *format, ...) { FORWARD_VARIADIC(vwarn, format); }
void warnx(const char *format, ...) { FORWARD_VARIADIC(vwarnx, format); }
void err(int status, const char *format, ...) { FORWARD_VARIADIC(verr, status, format); }
void errx(int status, const char *format, ...) { FORWARD_VARIADIC(verrx, status, format); }

unsigned error_message_count;
[[gnu::weak]] int error_one_per_line;
[[gnu::weak]] void (*error_print_progname)(void);

void error(int status, int errnum, const char *format, ...) {
  fflush(stdout);
  if (error_print_progname) error_print_progname();
  FORWARD_VARIADIC(print_diagnostic, error_print_progname ? nullptr : program_invocation_name,
                   errnum ? errnum : -1, format);
  error_message_count++;
  if (status) exit(status);
}

void error_at_line(int status, int errnum, const char *filename, unsigned linenum, const char *format, ...) {
  static const char *previous_filename;
  static unsigned previous_linenum;
  if (error_one_per_line) {
    if (linenum == previous_linenum &&
        (filename == previous_filename ||
         (filename && previous_filename && !strcmp(filename, previous_filename))))
      return;
    previous_filename = filename;
    previous_linenum = linenum;
  }
  fflush(stdout);
  error_print_progname ? error_print_progname() : (void)fprintf(stderr, "%s:", program_invocation_name);
  fprintf(stderr, filename ? "%s:%u: " : " ", filename, linenum);
  FORWARD_VARIADIC(print_diagnostic, nullptr, errnum ? errnum : -1, format);
  error_message_count++;
  if (status) exit(status);
}

void vsyslog(int priority, const char *format, va_list ap) {
  char *message;
  if (vasprintf(&message, format, ap) < 0) return;
  HOST(syslog, priority, "%s", message);
  free(message);
}

void syslog(int priority, const char *format, ...) { FORWARD_VARIADIC(vsyslog, priority, format); }

// Return addresses are not readable on a GPU, so a backtrace has no frames.
int backtrace(void **, int) { return 0; }

char **backtrace_symbols(void *const *buffer, int size) {
  enum { SYMBOL_BYTES = sizeof "[0x0123456789abcdef]" };
  char **symbols = calloc(size, sizeof *symbols + SYMBOL_BYTES);
  for (int i = 0; symbols && i < size; i++)
    sprintf(symbols[i] = (char *)(symbols + size) + i * SYMBOL_BYTES, "[%p]", buffer[i]);
  return symbols;
}

void backtrace_symbols_fd(void *const *buffer, int size, int fd) {
  for (int i = 0; i < size; i++) dprintf(fd, "[%p]\n", buffer[i]);
}
