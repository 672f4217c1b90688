// RUN: compare-with-native %s
// Write errors, memory streams, pipes, wide streams and large transfers.
#include "check.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static void test_write_errors(void) {
  FILE *file = fopen("/dev/full", "w");
  int written_count = 0;
  while (fputc('x', file) != EOF) written_count++;
  printf("%d %d %d\n", written_count, errno, ferror(file));
  clearerr(file);
  fprintf(file, "%d", 1);
  PRINT_WITH_ERRNO(fflush(file));
  fputs("more", file);
  PRINT_WITH_ERRNO(fclose(file));
  setbuf(file = fopen("/dev/full", "w"), NULL);
  PRINT_WITH_ERRNO(fprintf(file, "%d", 1));
  PRINT_WITH_ERRNO(fwrite("abc", 1, 3, file));
  errno = 0;
  fputs("ignored", file);
  PRINT_INTEGER(ferror(file) ? errno : 0);
}

static void test_memory_streams(void) {
  char *contents, fixed_buffer[16] = "12 34..........";
  size_t size;
  FILE *file = open_memstream(&contents, &size);
  fprintf(file, "%s", "first");
  fflush(file);
  printf("%s %zu\n", contents, size);
  for (int i = 0; i < 3000; i++) putc('a' + i % 26, file);
  fclose(file);
  printf("%x %zu\n", compute_checksum(contents, size + 1), size);
  free(contents);

  int number;
  file = fmemopen(fixed_buffer, sizeof fixed_buffer, "r+");
  PRINT_INTEGER(fscanf(file, "%d", &number) + number);
  fseek(file, 6, SEEK_SET);
  fputs("xy", file);
  rewind(file);
  PRINT_STRING(fixed_buffer);
  fclose(file);
  PRINT_STRING(fixed_buffer);
}

static void test_large_transfer(void) {
  enum { TRANSFER_SIZE = (5 << 20) + 13 };
  unsigned char *bytes = calloc(2, TRANSFER_SIZE + 8);
  for (size_t i = 0; i < TRANSFER_SIZE; i += 4093) bytes[i] = (unsigned char)(i % 251 + 1);
  FILE *file = tmpfile();
  PRINT_INTEGER(fwrite(bytes + 1, 1, TRANSFER_SIZE - 1, file));
  rewind(file);
  unsigned char *copy = bytes + TRANSFER_SIZE + 3;
  PRINT_INTEGER(fgetc(file) + fread(copy + 2, 1, TRANSFER_SIZE, file));
  int mismatch_count = 0;
  for (size_t i = 4093; i < TRANSFER_SIZE; i += 4093)
    mismatch_count += memcmp(bytes + i - 2, copy + i - 2, 5) != 0;
  PRINT_INTEGER(mismatch_count);
}

int main(void) {
  test_write_errors();
  test_memory_streams();
  test_large_transfer();
  char line[32];
  FILE *file = popen("echo from a child; exit 3", "r");
  PRINT_STRING(fgets(line, sizeof line, file));
  PRINT_INTEGER(pclose(file));

  wchar_t wide_buffer[16];
  file = fopen("wide", "w+");
  PRINT_INTEGER(fwprintf(file, L"%d %ls\n", 4, L"wide") + fwide(file, 0));
  rewind(file);
  PRINT_INTEGER(fgetwc(file) + (int)wcslen(fgetws(wide_buffer, 16, file)));
  PRINT_WITH_ERRNO(fopen("no/such/file", "r") != NULL);
  perror("opening");
  PRINT_WITH_ERRNO(rename("wide", "moved") + remove("moved") + remove("moved"));
  PRINT_INTEGER(fwrite("\0\377\r\n", 1, 4, stdout) + puts("") + fputs("", stdout));
}
