// The conversions of numbers to strings other than printf: strfromd, ecvt and their variants.
#include "wrapper/runtime/core/channel.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

int strfromd(char *s, size_t n, const char *format, double fp) { return snprintf(s, n, format, fp); }
int strfromf(char *s, size_t n, const char *format, float fp) { return snprintf(s, n, format, fp); }

// `format` is one conversion without a length modifier.
int strfroml(char *s, size_t n, const char *format, long double fp) {
  size_t prefix_length = strlen(format) - 1;
  char long_format[prefix_length + sizeof "Lf"];
  memcpy(mempcpy(long_format, format, prefix_length), (char[]){'L', format[prefix_length], 0}, sizeof "Lf");
  return snprintf(s, n, long_format, fp);
}

int ecvt_r(double number, int ndigits, int *decpt, int *sign, char *buf, size_t len) {
  return (int)HOST(convert_to_digits, &number, ndigits, decpt, sign, buf, len, false);
}

int fcvt_r(double number, int ndigits, int *decpt, int *sign, char *buf, size_t len) {
  return (int)HOST(convert_to_digits, &number, ndigits, decpt, sign, buf, len, true);
}

enum { MAX_DIGITS_BYTES = DBL_MAX_10_EXP + DBL_DECIMAL_DIG + sizeof "0.0" };

char *ecvt(double number, int ndigits, int *decpt, int *sign) {
  static char digits[MAX_DIGITS_BYTES];
  return ecvt_r(number, ndigits, decpt, sign, digits, sizeof digits), digits;
}

char *fcvt(double number, int ndigits, int *decpt, int *sign) {
  static char digits[MAX_DIGITS_BYTES];
  return fcvt_r(number, ndigits, decpt, sign, digits, sizeof digits), digits;
}

char *gcvt(double number, int ndigit, char *buf) {
  sprintf(buf, "%.*g", ndigit < DBL_DECIMAL_DIG ? ndigit : DBL_DECIMAL_DIG, number);
  return buf;
}
