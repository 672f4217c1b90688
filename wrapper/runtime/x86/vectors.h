// The types of the operands of x86 instructions. A cast between vectors of one size keeps the bits.
#pragma once

#include "wrapper/abi/x86_library.h"

#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8x16 __attribute__((vector_size(16)));
typedef int8_t i8x16 __attribute__((vector_size(16)));
typedef uint16_t u16x8 __attribute__((vector_size(16)));
typedef int16_t i16x8 __attribute__((vector_size(16)));
typedef uint32_t u32x4 __attribute__((vector_size(16)));
typedef int32_t i32x4 __attribute__((vector_size(16)));
typedef uint64_t u64x2 __attribute__((vector_size(16)));
typedef int64_t i64x2 __attribute__((vector_size(16)));
typedef float f32x4 __attribute__((vector_size(16)));
typedef double f64x2 __attribute__((vector_size(16)));
typedef int32_t i32x8 __attribute__((vector_size(32)));
typedef int64_t i64x4 __attribute__((vector_size(32)));
typedef float f32x8 __attribute__((vector_size(32)));
typedef double f64x4 __attribute__((vector_size(32)));

#define FOR_EACH_ELEMENT(index, vector)                                                                      \
  _Pragma("unroll") for (size_t index = 0; index < sizeof(vector) / sizeof((vector)[0]); index++)

// Most 256-bit instructions apply their 128-bit form to each half. The result of LOW_HALF and HIGH_HALF converts
// implicitly to any vector of 16 bytes.
#define LOW_HALF(vector) __builtin_shufflevector((i64x4)(vector), (i64x4){}, 0, 1)
#define HIGH_HALF(vector) __builtin_shufflevector((i64x4)(vector), (i64x4){}, 2, 3)
#define JOIN_HALVES(low, high) __builtin_shufflevector((i64x2)(low), (i64x2)(high), 0, 1, 2, 3)
#define WIDEN_BINARY(wide_name, name)                                                                        \
  i64x4 X86(wide_name)(i64x4 a, i64x4 b) {                                                                   \
    return JOIN_HALVES(X86(name)(LOW_HALF(a), LOW_HALF(b)), X86(name)(HIGH_HALF(a), HIGH_HALF(b)));          \
  }
