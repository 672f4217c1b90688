// Exact conversions of short decimal numbers in the "C" locale, for strtol, strtod and scanf. They never set errno.
#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden)

// `end` is null if the string does not start with a number that these functions can convert.
struct parsed_number {
  uint64_t bits;
  const char *end;
};

// Each skips leading white space. The first accepts the range of long. The others require that must_parse_on_host
// is false.
struct parsed_number parse_decimal_integer(const char *string);
struct parsed_number parse_decimal_double(const char *string);
struct parsed_number parse_decimal_float(const char *string);

// Whether the locale or the floating-point environment may affect a conversion.
bool must_parse_on_host(void);

static inline bool is_whitespace(char character) {
  return (character == ' ') | ((unsigned)character - '\t' <= '\r' - '\t');
}

#pragma GCC visibility pop
