// The instructions for which SIMDe's portable code gives the results that the ISA defines.
#include "wrapper/runtime/x86/vectors.h"

#define SIMDE_NO_NATIVE
#define SIMDE_NO_CHECK_IMMEDIATE_CONSTANT
#include <simde/x86/avx2.h>
#include <simde/x86/clmul.h>

#define UNARY(name, function, result_type, type)                                                             \
  result_type X86(name)(type a) { return simde_##function(a); }
#define BINARY(name, function, result_type, type)                                                            \
  result_type X86(name)(type a, type b) { return simde_##function(a, b); }

// An instruction of two operands, and its 256-bit form.
#define VERTICAL(name, wide_name, function)                                                                  \
  BINARY(name, function, i64x2, i64x2)                                                                       \
  WIDEN_BINARY(wide_name, name)
VERTICAL(sse_min_ps, avx_min_ps_256, mm_min_ps)
VERTICAL(sse_max_ps, avx_max_ps_256, mm_max_ps)
VERTICAL(sse2_min_pd, avx_min_pd_256, mm_min_pd)
VERTICAL(sse2_max_pd, avx_max_pd_256, mm_max_pd)
VERTICAL(sse2_packsswb_128, avx2_packsswb, mm_packs_epi16)
VERTICAL(sse2_packssdw_128, avx2_packssdw, mm_packs_epi32)
VERTICAL(sse2_packuswb_128, avx2_packuswb, mm_packus_epi16)
VERTICAL(sse41_packusdw, avx2_packusdw, mm_packus_epi32)
VERTICAL(sse2_pavg_b, avx2_pavg_b, mm_avg_epu8)
VERTICAL(sse2_pavg_w, avx2_pavg_w, mm_avg_epu16)
VERTICAL(sse2_pmulh_w, avx2_pmulh_w, mm_mulhi_epi16)
VERTICAL(sse2_pmulhu_w, avx2_pmulhu_w, mm_mulhi_epu16)
VERTICAL(sse2_pmadd_wd, avx2_pmadd_wd, mm_madd_epi16)
VERTICAL(sse2_psad_bw, avx2_psad_bw, mm_sad_epu8)
VERTICAL(sse3_addsub_ps, avx_addsub_ps_256, mm_addsub_ps)
VERTICAL(sse3_addsub_pd, avx_addsub_pd_256, mm_addsub_pd)
VERTICAL(sse3_hadd_ps, avx_hadd_ps_256, mm_hadd_ps)
VERTICAL(sse3_hadd_pd, avx_hadd_pd_256, mm_hadd_pd)
VERTICAL(sse3_hsub_ps, avx_hsub_ps_256, mm_hsub_ps)
VERTICAL(sse3_hsub_pd, avx_hsub_pd_256, mm_hsub_pd)
VERTICAL(ssse3_phadd_w_128, avx2_phadd_w, mm_hadd_epi16)
VERTICAL(ssse3_phadd_d_128, avx2_phadd_d, mm_hadd_epi32)
VERTICAL(ssse3_phadd_sw_128, avx2_phadd_sw, mm_hadds_epi16)
VERTICAL(ssse3_phsub_w_128, avx2_phsub_w, mm_hsub_epi16)
VERTICAL(ssse3_phsub_d_128, avx2_phsub_d, mm_hsub_epi32)
VERTICAL(ssse3_phsub_sw_128, avx2_phsub_sw, mm_hsubs_epi16)
VERTICAL(ssse3_pmadd_ub_sw_128, avx2_pmadd_ub_sw, mm_maddubs_epi16)
VERTICAL(ssse3_pmul_hr_sw_128, avx2_pmul_hr_sw, mm_mulhrs_epi16)
VERTICAL(ssse3_psign_b_128, avx2_psign_b, mm_sign_epi8)
VERTICAL(ssse3_psign_w_128, avx2_psign_w, mm_sign_epi16)
VERTICAL(ssse3_psign_d_128, avx2_psign_d, mm_sign_epi32)
VERTICAL(avx_vpermilvar_ps, avx_vpermilvar_ps_256, mm_permutevar_ps)
VERTICAL(avx_vpermilvar_pd, avx_vpermilvar_pd_256, mm_permutevar_pd)
VERTICAL(avx2_psrav_d, avx2_psrav_d_256, mm_srav_epi32)

BINARY(sse_min_ss, mm_min_ss, f32x4, f32x4)
BINARY(sse_max_ss, mm_max_ss, f32x4, f32x4)
BINARY(sse2_min_sd, mm_min_sd, f64x2, f64x2)
BINARY(sse2_max_sd, mm_max_sd, f64x2, f64x2)
BINARY(avx2_permd, mm256_permutevar8x32_epi32, i64x4, i64x4)
BINARY(avx2_permps, mm256_permutevar8x32_epi32, i64x4, i64x4)
UNARY(sse41_phminposuw, mm_minpos_epu16, i64x2, i64x2)

// SIMDe's unordered comparisons save the floating-point environment, which would slow the whole program.
#define COMPARISON(relation)                                                                                 \
  BINARY(sse_comi##relation##_ss, mm_comi##relation##_ss, int, f32x4)                                        \
  BINARY(sse_ucomi##relation##_ss, mm_comi##relation##_ss, int, f32x4)                                       \
  BINARY(sse2_comi##relation##_sd, mm_comi##relation##_sd, int, f64x2)                                       \
  BINARY(sse2_ucomi##relation##_sd, mm_comi##relation##_sd, int, f64x2)
COMPARISON(eq)
COMPARISON(neq)
COMPARISON(lt)
COMPARISON(le)
COMPARISON(gt)
COMPARISON(ge)

#define MOVE_MASK(name, wide_name, function, element_count)                                                  \
  UNARY(name, function, unsigned, i64x2)                                                                     \
  unsigned X86(wide_name)(i64x4 a) {                                                                         \
    return X86(name)(LOW_HALF(a)) | X86(name)(HIGH_HALF(a)) << (element_count);                              \
  }
MOVE_MASK(sse_movmsk_ps, avx_movmsk_ps_256, mm_movemask_ps, 4)
MOVE_MASK(sse2_movmsk_pd, avx_movmsk_pd_256, mm_movemask_pd, 2)
MOVE_MASK(sse2_pmovmskb_128, avx2_pmovmskb, mm_movemask_epi8, 16)

// SIMDe's testz and testnzc differ from the ISA, so those are derived from testc.
#define TEST(prefix, suffix, function, type)                                                                 \
  BINARY(prefix##c##suffix, function, int, type)                                                             \
  int X86(prefix##z##suffix)(type a, type b) { return X86(prefix##c##suffix)(~a, b); }                       \
  int X86(prefix##nzc##suffix)(type a, type b) {                                                             \
    return !X86(prefix##z##suffix)(a, b) && !X86(prefix##c##suffix)(a, b);                                   \
  }
TEST(sse41_ptest, , mm_testc_si128, i64x2)
TEST(avx_vtest, _ps, mm_testc_ps, i64x2)
TEST(avx_vtest, _pd, mm_testc_pd, i64x2)
TEST(avx_ptest, _256, mm256_testc_si256, i64x4)
TEST(avx_vtest, _ps_256, mm256_testc_ps, i64x4)
TEST(avx_vtest, _pd_256, mm256_testc_pd, i64x4)

#define BLEND(name, wide_name, function)                                                                     \
  i64x2 X86(name)(i64x2 a, i64x2 b, i64x2 mask) { return simde_##function(a, b, mask); }                     \
  i64x4 X86(wide_name)(i64x4 a, i64x4 b, i64x4 mask) {                                                       \
    return JOIN_HALVES(X86(name)(LOW_HALF(a), LOW_HALF(b), LOW_HALF(mask)),                                  \
                       X86(name)(HIGH_HALF(a), HIGH_HALF(b), HIGH_HALF(mask)));                              \
  }
BLEND(sse41_pblendvb, avx2_pblendvb, mm_blendv_epi8)
BLEND(sse41_blendvps, avx_blendv_ps_256, mm_blendv_ps)
BLEND(sse41_blendvpd, avx_blendv_pd_256, mm_blendv_pd)

#define WITH_IMMEDIATE(name, function)                                                                       \
  i64x2 X86(name)(i64x2 a, i64x2 b, uint8_t immediate) { return simde_##function(a, b, immediate); }
WITH_IMMEDIATE(sse41_insertps, mm_insert_ps)
WITH_IMMEDIATE(sse41_mpsadbw, mm_mpsadbw_epu8)
WITH_IMMEDIATE(pclmulqdq, mm_clmulepi64_si128)

i64x4 X86(avx2_mpsadbw)(i64x4 a, i64x4 b, uint8_t immediate) {
  return JOIN_HALVES(X86(sse41_mpsadbw)(LOW_HALF(a), LOW_HALF(b), immediate),
                     X86(sse41_mpsadbw)(HIGH_HALF(a), HIGH_HALF(b), immediate >> 3));
}

uint32_t X86(sse42_crc32_32_8)(uint32_t crc, uint8_t value) { return simde_mm_crc32_u8(crc, value); }
uint32_t X86(sse42_crc32_32_16)(uint32_t crc, uint16_t value) { return simde_mm_crc32_u16(crc, value); }
uint32_t X86(sse42_crc32_32_32)(uint32_t crc, uint32_t value) { return simde_mm_crc32_u32(crc, value); }
uint64_t X86(sse42_crc32_64_64)(uint64_t crc, uint64_t value) { return simde_mm_crc32_u64(crc, value); }

void X86(sse2_maskmov_dqu)(i64x2 a, i64x2 mask, int8_t *address) {
  simde_mm_maskmoveu_si128(a, mask, address);
}

// The integer form also serves the floating-point form of the same element size.
#define MASKED_STORE(name, float_name, function, type)                                                       \
  void X86(name)(void *address, type mask, type a) { simde_##function(address, mask, a); }                   \
  void X86(float_name)(void *address, type mask, type a) { X86(name)(address, mask, a); }
MASKED_STORE(avx2_maskstore_d, avx_maskstore_ps, mm_maskstore_epi32, i64x2)
MASKED_STORE(avx2_maskstore_q, avx_maskstore_pd, mm_maskstore_epi64, i64x2)
MASKED_STORE(avx2_maskstore_d_256, avx_maskstore_ps_256, mm256_maskstore_epi32, i64x4)
MASKED_STORE(avx2_maskstore_q_256, avx_maskstore_pd_256, mm256_maskstore_epi64, i64x4)

#define GATHER_FORM(name, function, type, index_type)                                                        \
  type X86(avx2_gather_##name)(type source, const void *base, index_type indices, type mask,                 \
                               uint8_t scale) {                                                              \
    return simde_##function(source, base, indices, mask, scale);                                             \
  }
#define GATHER(name, float_name, ...) GATHER_FORM(name, __VA_ARGS__) GATHER_FORM(float_name, __VA_ARGS__)
GATHER(d_d, d_ps, mm_mask_i32gather_epi32, i64x2, i64x2)
GATHER(d_q, d_pd, mm_mask_i32gather_epi64, i64x2, i64x2)
GATHER(q_d, q_ps, mm_mask_i64gather_epi32, i64x2, i64x2)
GATHER(q_q, q_pd, mm_mask_i64gather_epi64, i64x2, i64x2)
GATHER(d_d_256, d_ps_256, mm256_mask_i32gather_epi32, i64x4, i64x4)
GATHER(d_q_256, d_pd_256, mm256_mask_i32gather_epi64, i64x4, i64x2)
GATHER(q_d_256, q_ps_256, mm256_mask_i64gather_epi32, i64x2, i64x4)
GATHER(q_q_256, q_pd_256, mm256_mask_i64gather_epi64, i64x4, i64x4)

UNARY(sse3_ldu_dq, mm_lddqu_si128, i64x2, const void *)
UNARY(avx_ldu_dq_256, mm256_lddqu_si256, i64x4, const void *)
