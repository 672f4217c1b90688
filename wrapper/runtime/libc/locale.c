// The locale-dependent functions. The host holds the locale. While it is "C", they execute on the device.
#include "wrapper/runtime/core/channel.h"
#include "wrapper/runtime/libc/decimal.h"

#include <ctype.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

// LLVM libc's implementations, which this file wraps.
#pragma GCC visibility push(hidden)
double libc_strtod(const char *nptr, char **endptr);
float libc_strtof(const char *nptr, char **endptr);
#pragma GCC visibility pop

#define IS_IN_RANGE(c, low, high) ((c) >= (low) && (c) <= (high))
#define GRAPHIC_CLASSES(c)                                                                                   \
  (IS_IN_RANGE(c, '0', '9')   ? _ISdigit | _ISalnum                                                          \
   : IS_IN_RANGE(c, 'A', 'Z') ? _ISupper | _ISalpha | _ISalnum                                               \
   : IS_IN_RANGE(c, 'a', 'z') ? _ISlower | _ISalpha | _ISalnum                                               \
                              : _ISpunct)
#define CHARACTER_CLASSES(c)                                                                                 \
  ((IS_IN_RANGE(c, '!', '~') ? _ISgraph | _ISprint | GRAPHIC_CLASSES(c)                                      \
    : (c) == ' '             ? _ISprint                                                                      \
    : IS_IN_RANGE(c, 0, 127) ? _IScntrl                                                                      \
                             : 0) |                                                                          \
   (IS_IN_RANGE(c, '0', '9') || IS_IN_RANGE((c) | 32, 'a', 'f') ? _ISxdigit : 0) |                           \
   ((c) == ' ' || IS_IN_RANGE(c, '\t', '\r') ? _ISspace : 0) | ((c) == ' ' || (c) == '\t' ? _ISblank : 0))
#define TO_LOWER(c) (IS_IN_RANGE(c, 'A', 'Z') ? (c) + 32 : (c) < -1 ? (c) + 256 : (c))
#define TO_UPPER(c) (IS_IN_RANGE(c, 'a', 'z') ? (c) - 32 : (c) < -1 ? (c) + 256 : (c))
#define MAP_4(function, c) function(c), function((c) + 1), function((c) + 2), function((c) + 3)
#define MAP_16(function, c)                                                                                  \
  MAP_4(function, c), MAP_4(function, (c) + 4), MAP_4(function, (c) + 8), MAP_4(function, (c) + 12)
#define MAP_64(function, c)                                                                                  \
  MAP_16(function, c), MAP_16(function, (c) + 16), MAP_16(function, (c) + 32), MAP_16(function, (c) + 48)
#define CTYPE_TABLE(function)                                                                                \
  {MAP_64(function, -128), MAP_64(function, -64), MAP_64(function, 0),                                       \
   MAP_64(function, 64),   MAP_64(function, 128), MAP_64(function, 192)}

static bool has_locale_changed;
static struct character_tables ctype_tables = {CTYPE_TABLE(CHARACTER_CLASSES), CTYPE_TABLE(TO_LOWER),
                                               CTYPE_TABLE(TO_UPPER)};

static void reload_ctype_tables(void) {
  has_locale_changed = true;
  HOST(get_character_tables, &ctype_tables);
}

char *setlocale(int category, const char *locale) {
  char *result = (char *)HOST(setlocale, category, locale);
  if (result && locale && (has_locale_changed || strcmp(result, "C") != 0)) reload_ctype_tables();
  return result;
}

locale_t uselocale(locale_t newloc) {
  locale_t previous = (locale_t)HOST(uselocale, newloc);
  if (newloc) reload_ctype_tables();
  return previous;
}

// <ctype.h>'s macros access ctype_tables through these pointers.
static const unsigned short *const class_table = ctype_tables.classes + 128;
static const int32_t *const lower_table = ctype_tables.lower + 128, *const upper_table =
                                                                        ctype_tables.upper + 128;

const unsigned short **__ctype_b_loc(void) { return (const unsigned short **)&class_table; }
const int32_t **__ctype_tolower_loc(void) { return (const int32_t **)&lower_table; }
const int32_t **__ctype_toupper_loc(void) { return (const int32_t **)&upper_table; }

#define DEFINE_CLASS_TESTS(name)                                                                             \
  int(is##name)(int c) { return ctype_tables.classes[c + 128] & _IS##name; }                                 \
  int(isw##name)(wint_t c) { return c < 128 ? (is##name)((int)c) : (int)HOST(is_in_wide_class, c, #name); }
// clang-format off
DEFINE_CLASS_TESTS(alnum) DEFINE_CLASS_TESTS(alpha) DEFINE_CLASS_TESTS(blank) DEFINE_CLASS_TESTS(cntrl) DEFINE_CLASS_TESTS(digit) DEFINE_CLASS_TESTS(graph)
DEFINE_CLASS_TESTS(lower) DEFINE_CLASS_TESTS(print) DEFINE_CLASS_TESTS(punct) DEFINE_CLASS_TESTS(space) DEFINE_CLASS_TESTS(upper) DEFINE_CLASS_TESTS(xdigit)

static bool is_in_ctype_tables(int c) { return c >= -128 && c < 256; }
// clang-format on

int(tolower)(int c) { return is_in_ctype_tables(c) ? ctype_tables.lower[c + 128] : c; }
int(toupper)(int c) { return is_in_ctype_tables(c) ? ctype_tables.upper[c + 128] : c; }
int(isascii)(int c) { return !(c & ~0x7f); }
int(toascii)(int c) { return c & 0x7f; }

// The Turkish locale maps an ASCII letter to a non-ASCII one, so the fast path applies only to the "C"
// locale.
wint_t towlower(wint_t wc) {
  return !has_locale_changed && wc < 128 ? (wint_t)(tolower)((int)wc) : HOST(towlower, wc);
}

wint_t towupper(wint_t wc) {
  return !has_locale_changed && wc < 128 ? (wint_t)(toupper)((int)wc) : HOST(towupper, wc);
}

int strcoll(const char *s1, const char *s2) {
  return has_locale_changed ? (int)HOST(strcoll, s1, s2) : strcmp(s1, s2);
}

static long double parse_on_host(const char *nptr, char **endptr, int type_size) {
  long double value;
  HOST(parse_float, nptr, endptr, &value, type_size);
  return value;
}

// LLVM libc supports neither locales nor this runtime's floating-point environment.
bool must_parse_on_host(void) {
  return has_locale_changed || observes_exceptions ||
         (changes_rounding_mode && get_float_environment()->rounding_mode);
}

static struct parsed_number parse_short_float(const char *nptr, char **endptr, bool is_float) {
  if (must_parse_on_host()) return (struct parsed_number){};
  struct parsed_number number = is_float ? parse_decimal_float(nptr) : parse_decimal_double(nptr);
  if (endptr && number.end) *endptr = (char *)number.end;
  return number;
}

[[gnu::noinline]] static double parse_any_double(const char *nptr, char **endptr) {
  return must_parse_on_host() ? (double)parse_on_host(nptr, endptr, sizeof(double))
                              : libc_strtod(nptr, endptr);
}

[[gnu::noinline]] static float parse_any_float(const char *nptr, char **endptr) {
  return must_parse_on_host() ? (float)parse_on_host(nptr, endptr, sizeof(float)) : libc_strtof(nptr, endptr);
}

double strtod(const char *nptr, char **endptr) {
  struct parsed_number number = parse_short_float(nptr, endptr, false);
  return number.end ? __builtin_bit_cast(double, number.bits) : parse_any_double(nptr, endptr);
}

float strtof(const char *nptr, char **endptr) {
  struct parsed_number number = parse_short_float(nptr, endptr, true);
  return number.end ? __builtin_bit_cast(float, (uint32_t)number.bits) : parse_any_float(nptr, endptr);
}

long double strtold(const char *nptr, char **endptr) {
  return parse_on_host(nptr, endptr, sizeof(long double));
}
double atof(const char *nptr) { return strtod(nptr, nullptr); }

static long double parse_wide_on_host(const wchar_t *nptr, wchar_t **endptr, int type_size) {
  long double value;
  HOST(parse_wide_float, nptr, endptr, &value, type_size);
  return value;
}

float wcstof(const wchar_t *nptr, wchar_t **endptr) {
  return (float)parse_wide_on_host(nptr, endptr, sizeof(float));
}
double wcstod(const wchar_t *nptr, wchar_t **endptr) {
  return (double)parse_wide_on_host(nptr, endptr, sizeof(double));
}
long double wcstold(const wchar_t *nptr, wchar_t **endptr) {
  return parse_wide_on_host(nptr, endptr, sizeof(long double));
}
