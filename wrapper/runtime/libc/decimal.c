#include "wrapper/runtime/libc/decimal.h"

#include "wrapper/runtime/libc/string_window.h"

#include <float.h>
#include <limits.h>

// MAX_DIGITS digits always fit a uint64_t, and MAX_EXACT_DIGITS a double, which holds the powers of ten up to
// MAX_EXACT_POWER exactly.
enum { MAX_DIGITS = 19, MAX_EXACT_DIGITS = 15, MAX_EXACT_POWER = 22 };

#define POWER(value) {value, 1 / (value)}
static const struct power {
  alignas(16) double value;
  double reciprocal;
} powers_of_ten[MAX_EXACT_POWER + 1] = {
    POWER(1e0),  POWER(1e1),  POWER(1e2),  POWER(1e3),  POWER(1e4),  POWER(1e5),  POWER(1e6),  POWER(1e7),
    POWER(1e8),  POWER(1e9),  POWER(1e10), POWER(1e11), POWER(1e12), POWER(1e13), POWER(1e14), POWER(1e15),
    POWER(1e16), POWER(1e17), POWER(1e18), POWER(1e19), POWER(1e20), POWER(1e21), POWER(1e22)};

// Markstein's division by a constant, which is correctly rounded and has a third of the latency of a GPU's division.
static double divide_by_power(double dividend, struct power power) {
  double quotient = dividend * power.reciprocal;
  return __builtin_fma(__builtin_fma(-quotient, power.value, dividend), power.reciprocal, quotient);
}

// The digits of a number that have been read. `value` may have wrapped.
struct digits {
  const char *end;
  uint64_t value;
  size_t count;
  char next_character; // `*end`, without the latency of a load.
  bool is_negative;
};

// `digits` has one in each byte, and the most significant in the lowest.
static uint32_t combine_four_digits(uint32_t digits) {
  return ((digits * 10 + (digits >> 8)) & 0x00ff00ff) * (100 << 16 | 1) >> 16;
}

// Appends the digits at `digits->end`, where `window` starts.
[[gnu::always_inline]] static void append_digits(struct digits *digits, struct string_window window) {
  static const uint32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
#pragma nounroll
  for (;; window = load_string_window(digits->end)) {
    uint64_t bytes = window.bytes ^ '0' * LOW_BYTE_BITS;
    unsigned count =
        find_first_byte(window, ((bytes + (0x80 - 10) * LOW_BYTE_BITS) | bytes) & HIGH_BYTE_BITS);
    bytes = count ? bytes << (64 - 8 * count) : 0;
    digits->value = digits->value * powers[count] +
                    (combine_four_digits(bytes) * 10000 + combine_four_digits(bytes >> 32));
    digits->end += count;
    digits->count += count;
    digits->next_character = get_window_byte(window, count);
    if (__builtin_expect(count < window.length, true)) return;
  }
}

// Skips white space and a sign at `digits->end`, and returns the window that follows them.
[[gnu::always_inline]] static struct string_window read_sign(struct digits *digits) {
  struct string_window window = load_string_window(digits->end);
  static_assert(' ' < '.' && '+' < '.' && '-' < '.');
  if (__builtin_expect((uint8_t)window.bytes >= '.', true)) return window;
  char sign = (char)window.bytes;
  while (is_whitespace(sign)) sign = *++digits->end;
  digits->is_negative = sign == '-';
  return load_string_window(digits->end += digits->is_negative | (sign == '+'));
}

[[gnu::noinline]] struct parsed_number parse_decimal_integer(const char *string) {
  struct digits digits = {string};
  append_digits(&digits, read_sign(&digits));
  bool is_valid = (digits.count - 1 < MAX_DIGITS) & (digits.value <= LONG_MAX);
  return (struct parsed_number){digits.is_negative ? -digits.value : digits.value,
                                is_valid ? digits.end : nullptr};
}

// The number of digits from `cursor` to `end`, without leading zeros.
static size_t count_significant_digits(const char *cursor, const char *end) {
  size_t count = 0;
#pragma nounroll
  for (; cursor < end; cursor++) count += *cursor >= (count ? '0' : '1');
  return count;
}

// Reads the exponent at `end`, if any. `bits` is then `mantissa` times 10 to the sum of that and `exponent`, as a
// correctly rounded double. Rejects a number that is too close to the midpoint of two doubles to decide.
[[gnu::noinline]] static struct parsed_number scale_mantissa(uint64_t mantissa, long exponent,
                                                             const char *end) {
  enum { MAX_EXPONENT_DIGITS = 4 };
  char suffix = (char)(*end | ('a' - 'A'));
  if (suffix == 'e') {
    struct parsed_number number =
        is_whitespace(end[1]) ? (struct parsed_number){} : parse_decimal_integer(end + 1);
    if (!number.end || (mantissa && number.end - end > MAX_EXPONENT_DIGITS + 1))
      return (struct parsed_number){};
    // LLVM's libc would report a range error for zero with a large exponent.
    exponent = mantissa ? exponent + (long)number.bits : 0;
    end = number.end;
  }
  if (suffix == 'x' || exponent < -MAX_EXACT_POWER || exponent > MAX_EXACT_POWER)
    return (struct parsed_number){};
  struct power power = powers_of_ten[exponent < 0 ? -exponent : exponent];
  double high = (double)mantissa, estimate = exponent < 0 ? divide_by_power(high, power) : high * power.value;
  if (mantissa >> DBL_MANT_DIG == 0)
    return (struct parsed_number){__builtin_bit_cast(uint64_t, estimate), end};
  // `high + low` is `mantissa`, and the inner fma is exact, so `correction` has a relative error below 2^-50.
  double low = (double)(int64_t)(mantissa - (uint64_t)high);
  double correction = exponent < 0
                          ? (__builtin_fma(-estimate, power.value, high) + low) * power.reciprocal
                          : __builtin_fma(low, power.value, __builtin_fma(high, power.value, -estimate));
  double result = estimate + correction * (1 + 0x1p-40);
  return (struct parsed_number){__builtin_bit_cast(uint64_t, result),
                                result == estimate + correction * (1 - 0x1p-40) ? end : nullptr};
}

[[gnu::noinline]] struct parsed_number parse_decimal_double(const char *string) {
  struct digits digits = {string};
  struct string_window window = read_sign(&digits);
  // Most numbers have one digit before the point, which then needs no search.
  unsigned first_digit = (uint16_t)window.bytes - ('.' << 8 | '0');
  if ((first_digit < 10) & (window.length > 1))
    digits = (struct digits){digits.end + 1, first_digit, 1, '.', digits.is_negative};
  else
    append_digits(&digits, window);
  size_t integer_count = digits.count;
  if (__builtin_expect(digits.next_character == '.', true))
    append_digits(&digits, load_string_window(++digits.end));
  size_t fraction_count = digits.count - integer_count;
  struct parsed_number number = {};
  // The letters that may continue a number come after '@'.
  if (__builtin_expect((digits.count - 1 < MAX_EXACT_DIGITS) & (digits.next_character <= '@'), true))
    number = (struct parsed_number){
        __builtin_bit_cast(uint64_t, divide_by_power((double)digits.value, powers_of_ten[fraction_count])),
        digits.end};
  else if (digits.count &&
           (digits.count <= MAX_DIGITS || count_significant_digits(string, digits.end) <= MAX_DIGITS))
    number = scale_mantissa(digits.value, -(long)fraction_count, digits.end);
  number.bits |= (uint64_t)digits.is_negative << 63;
  return number;
}

struct parsed_number parse_decimal_float(const char *string) {
  enum { FLOAT_ULP = 1 << (DBL_MANT_DIG - FLT_MANT_DIG) };
  struct parsed_number number = parse_decimal_double(string);
  double value = __builtin_bit_cast(double, number.bits);
  // A second rounding is harmless unless the first has produced the midpoint of two floats.
  bool is_valid = (__builtin_fabs(value) <= FLT_MAX) & (number.bits % FLOAT_ULP != FLOAT_ULP / 2);
  return (struct parsed_number){__builtin_bit_cast(uint32_t, (float)value), is_valid ? number.end : nullptr};
}
