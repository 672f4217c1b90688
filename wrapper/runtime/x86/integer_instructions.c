// The integer instructions that SIMDe lacks, or for which it differs from the ISA: it mishandles large shift counts,
// and its masked loads access the elements that the mask excludes.
#include "wrapper/runtime/x86/vectors.h"

// The count is a scalar, or the low 64 bits of a vector. `overflow_result` is the result for a count of at least
// the element's width.
#define SHIFT(operation, size, type, operator, overflow_result)                                              \
  type X86(sse2_##operation##i_##size)(type a, uint64_t count) {                                             \
    return count < 8 * sizeof a[0] ? a operator(typeof(a[0])) count : (overflow_result);                     \
  }                                                                                                          \
  type X86(sse2_##operation##_##size)(type a, u64x2 count) {                                                 \
    return X86(sse2_##operation##i_##size)(a, count[0]);                                                     \
  }                                                                                                          \
  i64x4 X86(avx2_##operation##i_##size)(i64x4 a, uint64_t count) {                                           \
    return JOIN_HALVES(X86(sse2_##operation##i_##size)(LOW_HALF(a), count),                                  \
                       X86(sse2_##operation##i_##size)(HIGH_HALF(a), count));                                \
  }                                                                                                          \
  i64x4 X86(avx2_##operation##_##size)(i64x4 a, u64x2 count) {                                               \
    return X86(avx2_##operation##i_##size)(a, count[0]);                                                     \
  }
SHIFT(psll, w, u16x8, <<, (u16x8){})
SHIFT(psll, d, u32x4, <<, (u32x4){})
SHIFT(psll, q, u64x2, <<, (u64x2){})
SHIFT(psrl, w, u16x8, >>, (u16x8){})
SHIFT(psrl, d, u32x4, >>, (u32x4){})
SHIFT(psrl, q, u64x2, >>, (u64x2){})
SHIFT(psra, w, i16x8, >>, a >> 15)
SHIFT(psra, d, i32x4, >>, a >> 31)

#define VARIABLE_SHIFT(name, type, operator)                                                                 \
  type X86(name)(type a, type counts) {                                                                      \
    FOR_EACH_ELEMENT(i, a) a[i] = counts[i] < 8 * sizeof a[0] ? a[i] operator counts[i] : 0;                 \
    return a;                                                                                                \
  }                                                                                                          \
  WIDEN_BINARY(name##_256, name)
VARIABLE_SHIFT(avx2_psllv_d, u32x4, <<)
VARIABLE_SHIFT(avx2_psllv_q, u64x2, <<)
VARIABLE_SHIFT(avx2_psrlv_d, u32x4, >>)
VARIABLE_SHIFT(avx2_psrlv_q, u64x2, >>)

// Shifts select the bytes. SIMDe indexes an array, which would be on the software stack.
u8x16 X86(ssse3_pshuf_b_128)(u64x2 table, i8x16 indices) {
  u8x16 result = {};
  FOR_EACH_ELEMENT(i, result)
  result[i] = indices[i] < 0 ? 0 : (indices[i] & 8 ? table[1] : table[0]) >> 8 * (indices[i] & 7);
  return result;
}
WIDEN_BINARY(avx2_pshuf_b, ssse3_pshuf_b_128)

#define MASKED_LOAD(name, float_name, type)                                                                  \
  type X86(name)(const void *address, type mask) {                                                           \
    type result = {};                                                                                        \
    FOR_EACH_ELEMENT(i, result)                                                                              \
    if (mask[i] < 0) result[i] = ((const typeof(mask[0]) *)address)[i];                                      \
    return result;                                                                                           \
  }                                                                                                          \
  type X86(float_name)(const void *address, type mask) { return X86(name)(address, mask); }
MASKED_LOAD(avx2_maskload_d, avx_maskload_ps, i32x4)
MASKED_LOAD(avx2_maskload_q, avx_maskload_pd, i64x2)
MASKED_LOAD(avx2_maskload_d_256, avx_maskload_ps_256, i32x8)
MASKED_LOAD(avx2_maskload_q_256, avx_maskload_pd_256, i64x4)

#define SCALAR_INSTRUCTIONS(width, type)                                                                     \
  type X86(bmi_bzhi_##width)(type value, uint8_t index) {                                                    \
    return index < (width) ? value & (((type)1 << index) - 1) : value;                                       \
  }                                                                                                          \
  type X86(bmi_bextr_##width)(type value, uint16_t control) {                                                \
    uint8_t start = control, length = control >> 8;                                                          \
    return start < (width) ? X86(bmi_bzhi_##width)(value >> start, length) : 0;                              \
  }                                                                                                          \
  type X86(bmi_pdep_##width)(type value, type mask) {                                                        \
    type result = 0;                                                                                         \
    for (; mask; mask &= mask - 1, value >>= 1) result |= value & 1 ? mask & -mask : 0;                      \
    return result;                                                                                           \
  }                                                                                                          \
  type X86(bmi_pext_##width)(type value, type mask) {                                                        \
    type result = 0;                                                                                         \
    for (type bit = 1; mask; mask &= mask - 1, bit <<= 1) result |= value & mask & -mask ? bit : 0;          \
    return result;                                                                                           \
  }                                                                                                          \
  uint8_t X86(addcarry_##width)(uint8_t carry, type a, type b, typeof(type) *sum) {                          \
    *sum = a + b + !!carry;                                                                                  \
    return carry ? *sum <= a : *sum < a;                                                                     \
  }                                                                                                          \
  uint8_t X86(subborrow_##width)(uint8_t borrow, type a, type b, typeof(type) *difference) {                 \
    *difference = a - b - !!borrow;                                                                          \
    return borrow ? a <= b : a < b;                                                                          \
  }
SCALAR_INSTRUCTIONS(32, uint32_t)
SCALAR_INSTRUCTIONS(64, uint64_t)
