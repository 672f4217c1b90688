// strfmon, ecvt and fcvt.
#include "rpc-host/remote.h"
#include "rpc-host/variadic.h"

#include <monetary.h>
#include <stdlib.h>
#include <string.h>

// Returns the length of `format` up to the end of its first conversion, or its whole length if it has none.
static size_t measure_segment(const char *format, bool *has_conversion) {
  const char *cursor = strchrnul(format, '%');
  while (*cursor && cursor[1] == '%') cursor = strchrnul(cursor + 2, '%');
  *has_conversion = *cursor;
  // The flag `=` takes any character.
  while (*cursor && !strchr("in", *cursor)) cursor += *cursor == '=' && cursor[1] ? 2 : 1;
  return cursor - format + (*cursor != 0);
}

// glibc has no strfmon that takes a va_list, so each conversion is a call.
ssize_t serve_format_money(char *buffer, size_t size, const char *format, uint64_t list_address) {
  struct va_list_state list = read_va_list(list_address);
  size_t length = 0;
  do {
    bool has_conversion;
    size_t segment_length = measure_segment(format, &has_conversion);
    const char *segment = memcpy(allocate_zeroed_scratch(segment_length + 1), format, segment_length);
    union {
      uint64_t halves[2];
      double real;
      long double long_real;
    } value = {};
    bool is_long = has_conversion && segment_length > 2 && segment[segment_length - 2] == 'L';
    if (is_long)
      read_variadic_long_double(&list, value.halves);
    else if (has_conversion)
      value.halves[0] = read_variadic_double(&list);
    ssize_t added_length = is_long ? strfmon(buffer + length, size - length, segment, value.long_real)
                                   : strfmon(buffer + length, size - length, segment, value.real);
    if (added_length < 0) return -1;
    length += added_length;
    format += segment_length;
  } while (*format);
  return (ssize_t)length;
}

int serve_convert_to_digits(const double *value, int digit_count, int *point, int *sign, char *buffer,
                            size_t size, int is_fixed) {
  return (is_fixed ? fcvt_r : ecvt_r)(*value, digit_count, point, sign, buffer, size);
}
