// LLVM's libm does not set errno on a GPU. These wrappers derive glibc's errno value from the arguments and
// result.
#include "wrapper/runtime/devices/program_features.h"

#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>

#define HIDDEN [[gnu::visibility("hidden")]]

// If `underflows` is true, a zero result is an underflow and not an exact value.
#define DEFINE_ERRNO_WRAPPER(type, name, parameters, arguments, all_finite, any_nan, underflows)             \
  HIDDEN type libc_##name parameters;                                                                        \
  type name parameters {                                                                                     \
    type result = libc_##name arguments;                                                                     \
    if (reads_errno && __builtin_expect(!isfinite(result) || ((underflows) && result == 0), false)) {        \
      if (isnan(result) ? !(any_nan) : (all_finite)) errno = isnan(result) ? EDOM : ERANGE;                  \
    }                                                                                                        \
    return result;                                                                                           \
  }

#define UNARY(type, name, underflows)                                                                        \
  DEFINE_ERRNO_WRAPPER(type, name, (type x), (x), isfinite(x), isnan(x), underflows)
#define BINARY(type, name, underflows)                                                                       \
  DEFINE_ERRNO_WRAPPER(type, name, (type x, type y), (x, y), isfinite(x) && isfinite(y),                     \
                       isnan(x) || isnan(y), underflows)
#define SCALING(type, name, exponent)                                                                        \
  DEFINE_ERRNO_WRAPPER(type, name, (type x, exponent n), (x, n), isfinite(x), isnan(x), x != 0)
#define DOUBLE_AND_FLOAT(define, name, argument)                                                             \
  define(double, name, argument) define(float, name##f, argument)

// LLVM's pow returns an incorrect value if the exact result is very far outside the range of double.
HIDDEN double upstream_pow(double x, double y) __asm__("__omp_gpu_libc_pow");

static double compute_normal_pow(double x, double y) {
  enum { MAX_LOG_RESULT = 4000 };
  if (__builtin_expect(fabs(y) < 0x1p16, true) || !isfinite(x) || !isfinite(y) || x == 0)
    return upstream_pow(x, y);
  // log_bound has the sign of log(magnitude), and its absolute value is no larger.
  double magnitude = fabs(x), log_bound = magnitude < 1 ? magnitude - 1 : 1 - 1 / magnitude;
  if (fabs(log_bound * y) < MAX_LOG_RESULT || (x < 0 && y != trunc(y))) return upstream_pow(x, y);
  return copysign(log_bound * y > 0 ? INFINITY : 0, x < 0 && y / 2 != trunc(y / 2) ? -1 : 1);
}

// LLVM's pow also misreads the exponent of a subnormal `x`.
[[gnu::noinline, gnu::cold]] static double compute_subnormal_pow(double x, double y) {
  return compute_normal_pow(x * 0x1p64, y) * compute_normal_pow(0x1p-64, y);
}

HIDDEN double compute_pow(double x, double y) {
  return fabs(x) < DBL_MIN && x != 0 ? compute_subnormal_pow(x, y) : compute_normal_pow(x, y);
}
#define libc_pow compute_pow

// LLVM's expm1 is wrong just below its overflow threshold, and its atan2 loses the sign of an underflow.
HIDDEN double upstream_expm1(double x) __asm__("__omp_gpu_libc_expm1");
HIDDEN double upstream_atan2(double y, double x) __asm__("__omp_gpu_libc_atan2");

HIDDEN double compute_expm1(double x) {
  bool is_near_overflow = x > 709.78;
  return upstream_expm1(is_near_overflow ? x - 1 : x) * (is_near_overflow ? M_E : 1);
}
#define libc_expm1 compute_expm1

HIDDEN double compute_atan2(double y, double x) { return copysign(upstream_atan2(y, x), y); }
#define libc_atan2 compute_atan2

// On x86-64, FP_ILOGBNAN and FP_LLOGBNAN are the least values of their types.
#define EXPONENT(type, name, result, nan_result)                                                             \
  HIDDEN result libc_##name(type x);                                                                         \
  result name(type x) {                                                                                      \
    if (reads_errno && (!isfinite(x) || x == 0)) errno = EDOM;                                               \
    return isnan(x) ? nan_result : libc_##name(x);                                                           \
  }
EXPONENT(double, ilogb, int, INT_MIN)
EXPONENT(float, ilogbf, int, INT_MIN)
EXPONENT(double, llogb, long, LONG_MIN)
EXPONENT(float, llogbf, long, LONG_MIN)

// clang-format off
DOUBLE_AND_FLOAT(UNARY, sin, false)   DOUBLE_AND_FLOAT(UNARY, cos, false)   DOUBLE_AND_FLOAT(UNARY, tan, false)
DOUBLE_AND_FLOAT(UNARY, asin, false)  DOUBLE_AND_FLOAT(UNARY, acos, false)  DOUBLE_AND_FLOAT(UNARY, sqrt, false)
DOUBLE_AND_FLOAT(UNARY, log, false)   DOUBLE_AND_FLOAT(UNARY, log2, false)  DOUBLE_AND_FLOAT(UNARY, log10, false)  DOUBLE_AND_FLOAT(UNARY, log1p, false)
DOUBLE_AND_FLOAT(UNARY, exp, true)    DOUBLE_AND_FLOAT(UNARY, exp2, true)   DOUBLE_AND_FLOAT(UNARY, exp10, true)   DOUBLE_AND_FLOAT(UNARY, expm1, false)
DOUBLE_AND_FLOAT(UNARY, sinh, false)  DOUBLE_AND_FLOAT(UNARY, cosh, false)  DOUBLE_AND_FLOAT(UNARY, acosh, false)  DOUBLE_AND_FLOAT(UNARY, atanh, false)
DOUBLE_AND_FLOAT(UNARY, erfc, true)
DOUBLE_AND_FLOAT(BINARY, pow, x != 0)   DOUBLE_AND_FLOAT(BINARY, atan2, x != 0) DOUBLE_AND_FLOAT(BINARY, hypot, false)   DOUBLE_AND_FLOAT(BINARY, fdim, false)
DOUBLE_AND_FLOAT(BINARY, fmod, false)   DOUBLE_AND_FLOAT(BINARY, remainder, false)
DOUBLE_AND_FLOAT(SCALING, ldexp, int)   DOUBLE_AND_FLOAT(SCALING, scalbn, int)  DOUBLE_AND_FLOAT(SCALING, scalbln, long)
