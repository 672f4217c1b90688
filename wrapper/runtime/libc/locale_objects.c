// The functions that take a locale_t and need more than a generated stub. A locale_t is the host's pointer.
#include "wrapper/runtime/core/lazy_calls.h"
#include "wrapper/runtime/libc/decimal.h"

#include <ctype.h>
#include <locale.h>
#include <monetary.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

// Evaluates `expression`, whose host calls use `locale`.
#define WITH_LOCALE(locale, expression)                                                                      \
  ({                                                                                                         \
    uint64_t previous_locale = HOST(uselocale, locale);                                                      \
    auto locale_result = (expression);                                                                       \
    HOST(uselocale, previous_locale);                                                                        \
    locale_result;                                                                                           \
  })

// glibc has one static object for the "C" locale.
static bool is_c_locale(locale_t locale) {
  static locale_t c_locale;
  if (!__atomic_load_n(&c_locale, __ATOMIC_RELAXED))
    __atomic_store_n(&c_locale, newlocale(LC_ALL_MASK, "C", nullptr), __ATOMIC_RELAXED);
  return locale == __atomic_load_n(&c_locale, __ATOMIC_RELAXED);
}

// ASCII has the same classes in every locale.
#define DEFINE_CLASS_TESTS(name)                                                                             \
  int(is##name##_l)(int c, locale_t locale) {                                                                \
    return (unsigned)c < 128 ? (is##name)(c) : (int)WITH_LOCALE(locale, HOST(isctype, c, _IS##name));        \
  }                                                                                                          \
  int isw##name##_l(wint_t c, locale_t locale) {                                                             \
    return c < 128 ? (is##name)((int)c) : WITH_LOCALE(locale, isw##name(c));                                 \
  }
// clang-format off
DEFINE_CLASS_TESTS(alnum) DEFINE_CLASS_TESTS(alpha) DEFINE_CLASS_TESTS(blank) DEFINE_CLASS_TESTS(cntrl)
DEFINE_CLASS_TESTS(digit) DEFINE_CLASS_TESTS(graph) DEFINE_CLASS_TESTS(lower) DEFINE_CLASS_TESTS(print)
DEFINE_CLASS_TESTS(punct) DEFINE_CLASS_TESTS(space) DEFINE_CLASS_TESTS(upper) DEFINE_CLASS_TESTS(xdigit)

// In the "C" locale, the 26 letters from `first` on map to those from `image` on.
#define DEFINE_CASE_MAPPING(type, name, first, image)                                                        \
  type(name)(type c, locale_t locale) {                                                                      \
    if ((unsigned)c >= 128 || !is_c_locale(locale)) return (type)HOST(name, c, locale);                      \
    return (unsigned)c - (first) < 26 ? c - (first) + (image) : c;                                           \
  }
DEFINE_CASE_MAPPING(int, tolower_l, 'A', 'a') DEFINE_CASE_MAPPING(wint_t, towlower_l, 'A', 'a')
DEFINE_CASE_MAPPING(int, toupper_l, 'a', 'A') DEFINE_CASE_MAPPING(wint_t, towupper_l, 'a', 'A')

#define DEFINE_FLOAT_PARSERS(type, suffix)                                                                   \
  type strto##suffix##_l(const char *nptr, char **endptr, locale_t locale) {                                 \
    if (is_c_locale(locale) && !must_parse_on_host()) return strto##suffix(nptr, endptr);                    \
    long double value;                                                                                       \
    WITH_LOCALE(locale, HOST(parse_float, nptr, endptr, &value, sizeof(type)));                              \
    return (type)value;                                                                                      \
  }                                                                                                          \
  type wcsto##suffix##_l(const wchar_t *nptr, wchar_t **endptr, locale_t locale) {                           \
    return WITH_LOCALE(locale, wcsto##suffix(nptr, endptr));                                                 \
  }
DEFINE_FLOAT_PARSERS(float, f) DEFINE_FLOAT_PARSERS(double, d) DEFINE_FLOAT_PARSERS(long double, ld)

size_t strftime_l(char *s, size_t maxsize, const char *format, const struct tm *timeptr, locale_t locale) {
  return WITH_LOCALE(locale, strftime(s, maxsize, format, timeptr));
}

size_t wcsftime_l(wchar_t *s, size_t maxsize, const wchar_t *format, const struct tm *timeptr, locale_t locale) {
  return WITH_LOCALE(locale, wcsftime(s, maxsize, format, timeptr));
}

int strcoll_l(const char *s1, const char *s2, locale_t locale) {
  return is_c_locale(locale) ? strcmp(s1, s2) : (int)WITH_LOCALE(locale, HOST(strcoll, s1, s2));
}
// clang-format on

// The body of a function that compares at most `n` characters of `s1` and `s2`. `fold` maps the character `c`.
#define COMPARE_FOLDED(type, fold)                                                                           \
  for (int difference; n--; s1++, s2++) {                                                                    \
    type c = *s1;                                                                                            \
    difference = (int)(fold);                                                                                \
    c = *s2;                                                                                                 \
    if ((difference -= (int)(fold)) || !c) return difference;                                                \
  }                                                                                                          \
  return 0

int strncasecmp_l(const char *s1, const char *s2, size_t n, locale_t locale) {
  COMPARE_FOLDED(unsigned char, (tolower_l)(c, locale));
}
int wcsncasecmp_l(const wchar_t *s1, const wchar_t *s2, size_t n, locale_t locale) {
  COMPARE_FOLDED(wint_t, towlower_l(c, locale));
}
int wcsncasecmp(const wchar_t *s1, const wchar_t *s2, size_t n) { COMPARE_FOLDED(wint_t, towlower(c)); }
int strcasecmp_l(const char *s1, const char *s2, locale_t locale) {
  return strncasecmp_l(s1, s2, SIZE_MAX, locale);
}

ssize_t strfmon(char *s, size_t maxsize, const char *format, ...) {
  va_list ap;
  va_start(ap);
  ssize_t length = (ssize_t)HOST(format_money, s, maxsize, format, ap);
  va_end(ap);
  return length;
}

ssize_t strfmon_l(char *s, size_t maxsize, locale_t locale, const char *format, ...) {
  va_list ap;
  va_start(ap);
  ssize_t length = (ssize_t)WITH_LOCALE(locale, HOST(format_money, s, maxsize, format, ap));
  va_end(ap);
  return length;
}
