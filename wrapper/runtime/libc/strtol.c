// A fast path for decimal numbers that are too short to overflow. Other input goes to LLVM libc's functions,
// which perform a division for each digit.
#include "wrapper/runtime/libc/decimal.h"

#include <stdlib.h>

#pragma GCC visibility push(hidden)
long libc_strtol(const char *nptr, char **endptr, int base);
unsigned long libc_strtoul(const char *nptr, char **endptr, int base);
#pragma GCC visibility pop

[[gnu::always_inline]] static bool parse_short_decimal(const char *nptr, char **endptr, int base,
                                                       long *value) {
  if (base != 10) return false;
  struct parsed_number number = parse_decimal_integer(nptr);
  if (endptr && number.end) *endptr = (char *)number.end;
  *value = (long)number.bits;
  return __builtin_expect(number.end != nullptr, true);
}

long strtol(const char *nptr, char **endptr, int base) {
  long value;
  return parse_short_decimal(nptr, endptr, base, &value) ? value : libc_strtol(nptr, endptr, base);
}

unsigned long strtoul(const char *nptr, char **endptr, int base) {
  long value;
  return parse_short_decimal(nptr, endptr, base, &value) ? value : libc_strtoul(nptr, endptr, base);
}

long long strtoll(const char *nptr, char **endptr, int base) { return strtol(nptr, endptr, base); }
unsigned long long strtoull(const char *nptr, char **endptr, int base) { return strtoul(nptr, endptr, base); }
int atoi(const char *nptr) { return (int)strtol(nptr, nullptr, 10); }
long atol(const char *nptr) { return strtol(nptr, nullptr, 10); }
long long atoll(const char *nptr) { return strtol(nptr, nullptr, 10); }
