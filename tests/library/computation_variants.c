// RUN: env OPT_LEVELS=-O2 compare-with-native %s -std=gnu23 -fno-builtin
// Locale objects, the reentrant generators, obstacks, and the less common functions on numbers and strings.
#include "check.h"

#include <ctype.h>
#include <error.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <monetary.h>
#include <obstack.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <uchar.h>
#include <wchar.h>
#include <wctype.h>

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

static void test_locales(void) {
  locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr),
           utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", duplocale(c_locale));
  char text[64], *end;
  PRINT_WITH_ERRNO(newlocale(LC_ALL_MASK, "missing", utf8));
  for (locale_t locale = c_locale; locale; locale = locale == utf8 ? nullptr : utf8) {
    printf("%d %d %d\n", !!isalpha_l('a', locale), !!(isdigit_l)('a', locale), toupper_l('a', locale));
    printf("%d %d %d\n", !!iswalpha_l(0xe9, locale), towupper_l(0xe9, locale), towlower_l('A', locale));
    PRINT_STRING(nl_langinfo_l(CODESET, locale));
    PRINT_FLOAT(strtod_l("1.25e1x", &end, locale) + *end);
    PRINT_INTEGER(wcstol_l(L" 17", nullptr, 8, locale));
    PRINT_INTEGER(strcasecmp_l("abC", "ABd", locale));
    PRINT_INTEGER(wcsncasecmp_l(L"\xe9x", L"\xc9y", 1, locale));
    PRINT_INTEGER(strcoll_l("a", "b", locale) < 0);
    PRINT_INTEGER(strfmon_l(text, sizeof text, locale, "%%[%=n#5.1n] %Li.", 12.34, -5.L));
    PRINT_STRING(text);
  }
  PRINT_STRING(nl_langinfo(CODESET));
  PRINT_INTEGER(uselocale(utf8) == LC_GLOBAL_LOCALE);
  mbstate_t state = {};
  char8_t unit = 0;
  for (int i = 0; i < 2; i++) PRINT_INTEGER(mbrtoc8(&unit, "\xc3\xa9", 2, &state) * 1000 + unit);
  PRINT_INTEGER(uselocale(LC_GLOBAL_LOCALE) == utf8);
  freelocale(utf8);
  freelocale(c_locale);
  PRINT_WITH_ERRNO(strfmon(text, 4, "%n", 1234.5));
}

static void test_numbers(void) {
  char text[64];
  int point, sign;
  long double value;
  PRINT_INTEGER(strfromd(text, 4, "%.3f", 2.71828) + strfroml(text + 3, 40, "%a", 0.1L));
  PRINT_STRING(text);
  PRINT_STRING(ecvt(-123.456, 5, &point, &sign));
  PRINT_STRING(fcvt(0.0123, 3, &point, &sign));
  printf("%d %d %s\n", point, sign, gcvt(0.1, 30, text));
  PRINT_FLOAT(nextupl(1) + fmaximuml(-0.L, 0) + daddl(1, 0x1p-60L) + fmul(0.1, 0.3));
  PRINT_INTEGER(fromfp(-2.5, FP_INT_TONEARESTFROMZERO, 8) + llogbl(0x1p-9000L));
  PRINT_FLOAT(floorf32(2.5f) + strtof64("0.1", nullptr) + sqrtf64x(2) + f32addf64(1, 0x1p-40));
  const long double payloads[] = {0, 5, 0.5L, -1, 0x1p62L - 1, 0x1p62L};
  for (size_t i = 0; i < 2 * ARRAY_LENGTH(payloads); i++) {
    int result = (i % 2 ? setpayloadl : setpayloadsigl)(&value, payloads[i / 2]);
    printf("%d %d %La %d\n", result, issignaling(value), getpayloadl(&value),
           totalorderl(&value, &payloads[1]));
  }
  PRINT_WITH_ERRNO(iseqsig(READ_VOLATILE(NAN), 1.f));
  PRINT_FLOAT(pow(READ_VOLATILE(0x1p-1024), 0x1p-9) + pow(READ_VOLATILE(-0x1p-1074), 1) * 0x1p1000);
  printf("%.13g %g\n", expm1(READ_VOLATILE(709.7827128933839)), atan2(READ_VOLATILE(-0x1p-1022), 0x1p1023));
  PRINT_WITH_ERRNO(ilogb(READ_VOLATILE(NAN)) + llogbf(READ_VOLATILE(8.f)));
  PRINT_INTEGER(timespec_getres(&(struct timespec){}, TIME_UTC));
}

static void test_generators(void) {
  struct random_data generator = {};
  int32_t tables[2][16], value;
  for (int i = 0; i < 6; i++) {
    if (i < 2) initstate_r(i + 7, (char *)tables[i], i ? 8 : sizeof *tables, &generator);
    if (i == 3) setstate_r((char *)tables[0], &generator);
    if (i == 5) srandom_r(3, &generator);
    PRINT_INTEGER(random_r(&generator, &value) + value);
  }
  struct drand48_data data = {};
  for (int i = 0; i < 3; i++) {
    double real;
    long first, second;
    if (i == 1) srand48_r(42, &data);
    if (i == 2) lcong48_r((unsigned short[]){1, 2, 3, 4, 5, 6, 7}, &data);
    drand48_r(&data, &real);
    lrand48_r(&data, &first);
    mrand48_r(&data, &second);
    printf("%a %ld %ld\n", real, first, second);
  }
}

static void test_obstack(void) {
  struct obstack stack;
  obstack_init(&stack);
  char *first = obstack_copy0(&stack, "first", 5), *second = obstack_alloc(&stack, 100);
  for (int i = 0; i < 20; i++) obstack_printf(&stack, "%500d", i);
  size_t size = obstack_object_size(&stack);
  printf("%zu %u\n", size, compute_checksum(obstack_finish(&stack), size));
  obstack_free(&stack, second);
  printf("%s %d\n", first, obstack_memory_used(&stack));
  obstack_free(&stack, nullptr);
}

static void print_node(const void *node, VISIT order, void *prefix) {
  if (order == postorder || order == leaf) printf("%s%s\n", (char *)prefix, *(char *const *)node);
}

static void test_strings(void) {
  char options[] = "ro,size=3,,other=1,size", *value;
  void *root = nullptr;
  for (char *cursor = options; *cursor;) {
    tsearch(cursor, &root, (int (*)(const void *, const void *))strcmp);
    PRINT_INTEGER(getsubopt(&cursor, (char *[]){"r", "ro", "size", nullptr}, &value));
    PRINT_STRING(value);
  }
  twalk_r(root, print_node, "key ");
  PRINT_INTEGER(wcslen(wcschrnul(L"abc", 'b')) * 10 + wcslen(wcschrnul(L"abc", 'x')));
  PRINT_STRING(l64a(a64l("ab")));
  PRINT_STRING(strerrorname_np(ENOENT));
  error_one_per_line = true;
  for (int i = 0; i < 3; i++) error_at_line(0, i ? 0 : EPERM, "file", 1 + i / 2, "message %d", i);
}

int main(void) {
  test_locales();
  test_numbers();
  test_generators();
  test_obstack();
  test_strings();
}
