// The floating-point instructions for which SIMDe differs from the ISA: in the rounding of ties, the results of
// out-of-range conversions, the order of a dot product, fusion, or the accuracy of an approximation.
#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/runtime/x86/vectors.h"

#include <fenv.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

// The encodings of an instruction's rounding immediate.
enum {
  ROUND_TO_NEAREST,
  ROUND_DOWN,
  ROUND_UP,
  ROUND_TOWARD_ZERO,
  USE_CURRENT_MODE = 4,
  SUPPRESS_INEXACT = 8
};

#define WIDEN_UNARY(wide_name, name)                                                                         \
  i64x4 X86(wide_name)(i64x4 a) { return JOIN_HALVES(X86(name)(LOW_HALF(a)), X86(name)(HIGH_HALF(a))); }

// NaNs and values that are out of range convert to the minimum integer.
#define TO_INT32(value) (__builtin_elementwise_abs(value) < 0x1p31F ? (int32_t)(value) : INT32_MIN)
#define TO_INT64(value) (__builtin_elementwise_abs(value) < 0x1p63F ? (int64_t)(value) : INT64_MIN)
#define CONVERT_ELEMENTS(name, type, round)                                                                  \
  i32x4 X86(name)(type a) {                                                                                  \
    i32x4 result = {};                                                                                       \
    FOR_EACH_ELEMENT(i, a) result[i] = TO_INT32(round(a[i]));                                                \
    return result;                                                                                           \
  }
#define CONVERSIONS(mnemonic, round)                                                                         \
  int32_t X86(sse_##mnemonic##ss2si)(f32x4 a) { return TO_INT32(round(a[0])); }                              \
  int64_t X86(sse_##mnemonic##ss2si64)(f32x4 a) { return TO_INT64(round(a[0])); }                            \
  int32_t X86(sse2_##mnemonic##sd2si)(f64x2 a) { return TO_INT32(round(a[0])); }                             \
  int64_t X86(sse2_##mnemonic##sd2si64)(f64x2 a) { return TO_INT64(round(a[0])); }                           \
  CONVERT_ELEMENTS(sse2_##mnemonic##ps2dq, f32x4, round)                                                     \
  CONVERT_ELEMENTS(sse2_##mnemonic##pd2dq, f64x2, round)                                                     \
  CONVERT_ELEMENTS(avx_##mnemonic##_pd2dq_256, f64x4, round)                                                 \
  WIDEN_UNARY(avx_##mnemonic##_ps2dq_256, sse2_##mnemonic##ps2dq)
CONVERSIONS(cvt, __builtin_elementwise_rint)
CONVERSIONS(cvtt, )

f32x4 X86(sse2_cvtpd2ps)(f64x2 a) { return (f32x4){(float)a[0], (float)a[1]}; }
f32x4 X86(avx_cvt_pd2_ps_256)(f64x4 a) { return __builtin_convertvector(a, f32x4); }
f32x4 X86(sse2_cvtsd2ss)(f32x4 a, f64x2 b) { return (f32x4){(float)b[0], a[1], a[2], a[3]}; }

static uint16_t convert_to_half(uint32_t bits, unsigned mode) {
  enum { INFINITY_BITS = 0x7c00, QUIET_BIT = 0x200, DROPPED_BITS = 13, MIN_NORMAL_EXPONENT = 127 - 14 };
  uint32_t sign = bits >> 16 & 0x8000, exponent = bits >> 23 & 0xff, fraction = bits & 0x7fffff;
  if (exponent == 0xff) return sign | INFINITY_BITS | (fraction ? QUIET_BIT | fraction >> DROPPED_BITS : 0);
  uint32_t significand = fraction | (exponent ? 1U << 23 : 0);
  bool is_normal = exponent >= MIN_NORMAL_EXPONENT, rounds_away = mode == (sign ? ROUND_DOWN : ROUND_UP);
  uint32_t shift =
      DROPPED_BITS + (is_normal ? 0 : __builtin_elementwise_min(MIN_NORMAL_EXPONENT - exponent, 12U));
  uint32_t result = (is_normal ? (exponent - MIN_NORMAL_EXPONENT) << 10 : 0) + (significand >> shift);
  uint32_t remainder = significand & ((1U << shift) - 1);
  result +=
      mode == ROUND_TO_NEAREST ? remainder + (result & 1) > 1U << (shift - 1) : rounds_away && remainder;
  uint32_t limit = mode == ROUND_TO_NEAREST || rounds_away ? INFINITY_BITS : INFINITY_BITS - 1;
  return sign | __builtin_elementwise_min(result, limit);
}

static unsigned get_rounding_mode(unsigned immediate) {
  if (!(immediate & USE_CURRENT_MODE)) return immediate & 3;
  int direction = FLT_ROUNDS;
  return direction == 0   ? ROUND_TOWARD_ZERO
         : direction == 1 ? ROUND_TO_NEAREST
         : direction == 2 ? ROUND_UP
                          : ROUND_DOWN;
}

#define CONVERT_TO_HALVES(name, type)                                                                        \
  u16x8 X86(name)(type a, unsigned immediate) {                                                              \
    u16x8 result = {};                                                                                       \
    FOR_EACH_ELEMENT(i, a) result[i] = convert_to_half(a[i], get_rounding_mode(immediate));                  \
    return result;                                                                                           \
  }
CONVERT_TO_HALVES(vcvtps2ph_128, i32x4)
CONVERT_TO_HALVES(vcvtps2ph_256, i32x8)

#define ROUND(name, type)                                                                                    \
  type X86(name)(type a, unsigned immediate) {                                                               \
    if (immediate & USE_CURRENT_MODE)                                                                        \
      return immediate & SUPPRESS_INEXACT ? __builtin_elementwise_nearbyint(a)                               \
                                          : __builtin_elementwise_rint(a);                                   \
    switch (immediate & 3) {                                                                                 \
    case ROUND_TO_NEAREST: return __builtin_elementwise_roundeven(a);                                        \
    case ROUND_DOWN: return __builtin_elementwise_floor(a);                                                  \
    case ROUND_UP: return __builtin_elementwise_ceil(a);                                                     \
    default: return __builtin_elementwise_trunc(a);                                                          \
    }                                                                                                        \
  }
ROUND(sse41_round_ps, f32x4)
ROUND(sse41_round_pd, f64x2)
ROUND(avx_round_ps_256, f32x8)
ROUND(avx_round_pd_256, f64x4)

f32x4 X86(sse41_round_ss)(f32x4 a, f32x4 b, unsigned immediate) {
  a[0] = X86(sse41_round_ps)((f32x4){b[0]}, immediate)[0];
  return a;
}

f64x2 X86(sse41_round_sd)(f64x2 a, f64x2 b, unsigned immediate) {
  a[0] = X86(sse41_round_pd)((f64x2){b[0]}, immediate)[0];
  return a;
}

// Bit 4 of `predicate` only selects whether a quiet NaN signals. Bit 2 negates the result, and bit 3 negates it for
// unordered operands.
#define COMPARE(name, type)                                                                                  \
  type X86(name)(type a, type b, uint8_t predicate) {                                                        \
    auto is_unordered = (a != a) | (b != b);                                                                 \
    auto result = is_unordered;                                                                              \
    if ((predicate & 3) == 0) result = a == b;                                                               \
    if ((predicate & 3) == 1) result = a < b;                                                                \
    if ((predicate & 3) == 2) result = a <= b;                                                               \
    if (predicate & 8) result ^= is_unordered;                                                               \
    return (type)(predicate & 4 ? ~result : result);                                                         \
  }
COMPARE(sse_cmp_ps, f32x4)
COMPARE(sse2_cmp_pd, f64x2)
COMPARE(avx_cmp_ps_256, f32x8)
COMPARE(avx_cmp_pd_256, f64x4)

f32x4 X86(sse_cmp_ss)(f32x4 a, f32x4 b, uint8_t predicate) {
  return __builtin_shufflevector(X86(sse_cmp_ps)(a, b, predicate), a, 0, 5, 6, 7);
}

f64x2 X86(sse2_cmp_sd)(f64x2 a, f64x2 b, uint8_t predicate) {
  return __builtin_shufflevector(X86(sse2_cmp_pd)(a, b, predicate), a, 0, 3);
}

// The high bits of `mask` select the products, and the low bits the elements that receive their sum.
#define DOT_PRODUCT(name, type, sum)                                                                         \
  type X86(name)(type a, type b, uint8_t mask) {                                                             \
    type products = {}, result = {};                                                                         \
    FOR_EACH_ELEMENT(i, a) products[i] = mask >> (4 + i) & 1 ? a[i] * b[i] : 0;                              \
    FOR_EACH_ELEMENT(i, a) result[i] = mask >> i & 1 ? (sum) : 0;                                            \
    return result;                                                                                           \
  }
DOT_PRODUCT(sse41_dpps, f32x4, (products[0] + products[1]) + (products[2] + products[3]))
DOT_PRODUCT(sse41_dppd, f64x2, products[0] + products[1])

i64x4 X86(avx_dp_ps_256)(i64x4 a, i64x4 b, uint8_t mask) {
  return JOIN_HALVES(X86(sse41_dpps)(LOW_HALF(a), LOW_HALF(b), mask),
                     X86(sse41_dpps)(HIGH_HALF(a), HIGH_HALF(b), mask));
}

#define FUSED_ADD_SUBTRACT(name, type)                                                                       \
  type X86(name)(type a, type b, type c) {                                                                   \
    FOR_EACH_ELEMENT(i, c) c[i] = i % 2 ? c[i] : -c[i];                                                      \
    return __builtin_elementwise_fma(a, b, c);                                                               \
  }
FUSED_ADD_SUBTRACT(fma_vfmaddsub_ps, f32x4)
FUSED_ADD_SUBTRACT(fma_vfmaddsub_pd, f64x2)
FUSED_ADD_SUBTRACT(fma_vfmaddsub_ps_256, f32x8)
FUSED_ADD_SUBTRACT(fma_vfmaddsub_pd_256, f64x4)

// The ISA only bounds the error of these approximations. They treat subnormal operands and results as zero.
static float flush_to_zero(float value) {
  return __builtin_fabsf(value) < FLT_MIN ? __builtin_copysignf(0, value) : value;
}

#define APPROXIMATION(name, denominator)                                                                     \
  f32x4 X86(sse_##name##_ss)(f32x4 a) {                                                                      \
    a[0] = flush_to_zero(1 / denominator(flush_to_zero(a[0])));                                              \
    return a;                                                                                                \
  }                                                                                                          \
  f32x4 X86(sse_##name##_ps)(f32x4 a) {                                                                      \
    FOR_EACH_ELEMENT(i, a) a[i] = X86(sse_##name##_ss)((f32x4){a[i]})[0];                                    \
    return a;                                                                                                \
  }                                                                                                          \
  WIDEN_UNARY(avx_##name##_ps_256, sse_##name##_ps)
APPROXIMATION(rcp, )
APPROXIMATION(rsqrt, __builtin_elementwise_sqrt)

void X86(sse_stmxcsr)(unsigned *mxcsr) {
  fenv_t environment;
  fegetenv(&environment);
  *mxcsr = environment.__mxcsr;
}

void X86(sse_ldmxcsr)(const unsigned *mxcsr) {
  // fesetenv unmasks exceptions only in a program that refers to this function.
  feenableexcept(0);
  if (!fesetenv(&(fenv_t){.__mxcsr = *mxcsr})) return;
  fputs(
      "omp-gpu: _mm_setcsr fails: the device has no flush-to-zero or denormals-are-zero mode; remove those bits" UNSUPPORTED_CALL(
          "_mm_setcsr") "\n",
      stderr);
  abort();
}
