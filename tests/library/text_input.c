// RUN: env OPT_LEVELS=-O2 compare-with-native %s
// The device's paths for scanf, strtod and strtok give the host libc's results on generated input.
#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Multiplies the amount of input.
#ifndef SCALE
#define SCALE 1
#endif

enum { FORMAT_COUNT = 12, TARGET_BYTES = 256, PAGE_BYTES = 4096 };
static unsigned char targets[3][TARGET_BYTES];

// The second target is misaligned.
#define SCAN(format)                                                                                         \
  (stream ? fscanf(stream, format, targets[0], targets[1] + 1, targets[2])                                   \
          : sscanf(string, format, targets[0], targets[1] + 1, targets[2]))

static int scan_with_format(unsigned format_index, FILE *stream, const char *string) {
  switch (format_index) {
  case 0: return SCAN("%d %lf");
  case 1: return SCAN("%f%hhd%n");
  case 2: return SCAN("%lg,%zu\n");
  case 3: return SCAN("%99s %c%hu");
  case 4: return SCAN("%3d%4le%2s");
  case 5: return SCAN("%*d %n%c");
  case 6: return SCAN("%99[^,\n]%*c%lld");
  case 7: return SCAN(" e%%%u");
  case 8: return SCAN("%9[0123456789.]%ln%E");
  case 9: return SCAN("%*[^ ] ");
  case 10: return SCAN("%*s%lf%lf");
  default: return SCAN("%c%c");
  }
}

static int append_number(char *output) {
  double value = ldexp((double)(get_random_bits() >> 11), (int)get_random_below(120) - 110);
  switch (get_random_below(6)) {
  case 0: return sprintf(output, "%ld", (long)get_random_bits() >> get_random_below(64));
  case 1: return sprintf(output, "%.*f", (int)get_random_below(20), -value);
  case 2: return sprintf(output, "%.*e", (int)get_random_below(20), value);
  // The neighborhoods of the midpoints of two doubles, and of two floats.
  case 3: return sprintf(output, "%.19Lg", ((long double)value + nextafter(value, INFINITY)) / 2);
  case 4: return sprintf(output, "%.17g", ((double)(float)value + nextafterf((float)value, INFINITY)) / 2);
  default: return sprintf(output, "%u", get_random_below(1000));
  }
}

static size_t generate_line(char *line) {
  static const char *const tokens[] = {" ", " ", " ", "\n", ",",   "\t",  "-",   "+",     ".",    "e",
                                       "%", "0", "x", "E+", "inf", "nan", "abc", "1e400", "4e38", "\xe9"};
  char *end = line;
  *end = 0;
  for (unsigned count = get_random_below(6); count; count--) {
    if (get_random_below(3)) end += append_number(end);
    end = stpcpy(end, tokens[get_random_below(get_random_below(2) ? 6 : ARRAY_LENGTH(tokens))]);
  }
  return end - line;
}

static void print_scan(unsigned format_index, FILE *stream, const char *string) {
  memset(targets, 0x11, sizeof targets);
  int count = scan_with_format(format_index, stream, string);
  printf(" %d %x", count, compute_checksum(targets, sizeof targets));
}

static void test_string(char *string) {
  printf("'%s':", string);
  print_scan(get_random_below(FORMAT_COUNT), NULL, string);
  char *ends[3];
  errno = 0;
  double value = strtod(string, &ends[0]);
  float float_value = strtof(string, &ends[1]);
  long integer = strtol(string, &ends[2], 10);
  int error = errno;
  printf(" %a %a %ld %td %td %td %d", value, float_value, integer, ends[0] - string, ends[1] - string,
         ends[2] - string, error);
  const char *set =
      (const char *[]){" ", ", \n", "", "0123456", "-.0123456789", "\xe9."}[get_random_below(6)];
  printf(" %zu %zu", strspn(string, set), strcspn(string, set));
  if (get_random_below(4))
    for (char *token = strtok(string, set); token; token = strtok(NULL, set)) printf(" [%s]", token);
  else
    for (char *token; (token = strsep(&string, set));) printf(" [%s]", token);
  putchar('\n');
}

static void test_stream(int buffer_mode, unsigned line_count) {
  _Alignas(8) char line[TARGET_BYTES] = {};
  FILE *stream = tmpfile();
  setvbuf(stream, NULL, buffer_mode, 0);
  for (unsigned i = 0; i < line_count; i++) {
    size_t length = generate_line(line);
    fwrite(line, 1, length + !get_random_below(20), stream);
  }
  rewind(stream);
  while (!feof(stream)) {
    print_scan(get_random_below(FORMAT_COUNT), stream, NULL);
    switch (get_random_below(12)) {
    case 0: printf(" at %ld", get_random_below(4) ? 0 : ftell(stream)); break;
    case 1: printf(" %d", get_random_below(4) ? 0 : ungetc('7', stream)); break;
    case 2: printf(" %d", fgetc(stream)); break;
    case 3:
      printf(" %s", fgets(line + get_random_below(2), 1 + get_random_below(40), stream) ? "" : "null");
      printf("%x", compute_checksum(line, sizeof line));
      break;
    default: putchar('\n');
    }
  }
  PRINT_INTEGER(ftell(stream));
  fclose(stream);
}

int main(void) {
  // Each string either ends before an unmapped page, or crosses a page boundary.
  char *page = mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(page + PAGE_BYTES, PAGE_BYTES);
  char *pages = aligned_alloc(PAGE_BYTES, 2 * PAGE_BYTES), line[TARGET_BYTES];
  for (int i = 0; i < SCALE * 1500; i++) {
    size_t size = generate_line(line) + 1;
    test_string(
        memcpy(i % 2 ? page + PAGE_BYTES - size : pages + PAGE_BYTES - get_random_below(24), line, size));
  }
  test_stream(_IOFBF, SCALE * 1000);
  test_stream(_IONBF, 20);
  free(pages);
}
