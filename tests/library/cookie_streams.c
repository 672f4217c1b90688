// RUN: env OPT_LEVELS=-O2 compare-with-native %s -std=gnu23
// A stream from fopencookie calls its functions when glibc does, and with the same sizes.
#include "check.h"

#include <string.h>

static struct memory_file {
  char bytes[3 << 20];
  size_t size, offset;
} file;

static ssize_t read_file(void *, char *buffer, size_t size) {
  printf("read %zu\n", size);
  if (size > file.size - file.offset) size = file.size - file.offset;
  memcpy(buffer, file.bytes + file.offset, size);
  file.offset += size;
  return (ssize_t)size;
}

static ssize_t write_file(void *, const char *buffer, size_t size) {
  printf("write %zu\n", size);
  if (size > sizeof file.bytes - file.offset) return errno = ENOSPC, 0;
  memcpy(file.bytes + file.offset, buffer, size);
  if ((file.offset += size) > file.size) file.size = file.offset;
  return (ssize_t)size;
}

static int seek_file(void *, off64_t *offset, int whence) {
  printf("seek %ld %d\n", *offset, whence);
  *offset += (off64_t)(whence == SEEK_SET ? 0 : whence == SEEK_CUR ? file.offset : file.size);
  if ((size_t)*offset > file.size) return errno = EINVAL, -1;
  file.offset = *offset;
  return 0;
}

static int close_file(void *cookie) { return cookie == &file ? puts("close"), EOF : 0; }

// Forwards to the stream `cookie`.
static ssize_t write_quoted(void *cookie, const char *buffer, size_t size) {
  fprintf(cookie, "[%.*s]", (int)size, buffer);
  return (ssize_t)size;
}

int main(void) {
  static char block[2 << 20];
  FILE *stream =
      fopencookie(&file, "w+", (cookie_io_functions_t){read_file, write_file, seek_file, close_file});
  fprintf(stream, "value %d\nline\n", 42);
  for (int i = 0; i < 9000; i++) putc('a' + i % 26, stream);
  for (size_t i = 0; i < sizeof block; i += 512) block[i] = (char)(i >> 9);
  PRINT_INTEGER(fwrite(block, 1, sizeof block, stream));
  PRINT_WITH_ERRNO(fwrite(block, 1, sizeof block, stream) < sizeof block);
  rewind(stream);
  int value = 0;
  PRINT_INTEGER(fscanf(stream, "value %d ", &value) + value);
  PRINT_STRING(fgets(block, 100, stream));
  PRINT_INTEGER(ftell(stream));
  PRINT_INTEGER(fread(block, 1, 20000, stream));
  PRINT_INTEGER(compute_checksum(block, 20000));
  PRINT_WITH_ERRNO(fseek(stream, 1, SEEK_END));
  PRINT_INTEGER(fclose(stream));

  stream = fopencookie(nullptr, "r+", (cookie_io_functions_t){});
  printf("%d %d\n", fgetc(stream), fseek(stream, 0, SEEK_SET));
  PRINT_INTEGER(ferror(stream));
  PRINT_WITH_ERRNO(fopencookie(nullptr, "x", (cookie_io_functions_t){}));

  stream = fopencookie(stdout, "w", (cookie_io_functions_t){.write = write_quoted});
  FILE *outer = fopencookie(stream, "w", (cookie_io_functions_t){.write = write_quoted});
  setvbuf(outer, nullptr, _IOLBF, 0);
  fputs("first\nflushed by exit", outer);
}
