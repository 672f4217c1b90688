// The processor that a program detects: x86-64-v3 with AES, PCLMUL and ADX. cpuid and __builtin_cpu_supports read one
// table. Everything is constant, so the optimizer resolves a program's dispatch.
#include "wrapper/runtime/x86/vectors.h"

#include <cpuid.h>

// The bit numbers in __cpu_model and __cpu_features2.
enum {
#define X86_FEATURE_COMPAT(name, string, priority, index) FEATURE_##name = (index),
#define X86_MICROARCH_LEVEL(name, string, priority, index) FEATURE_##name = (index),
#include <llvm/TargetParser/X86TargetParser.def>
};

#define EXTENDED_LEAF(index) (0x80000000U + (index))

// FEATURE(name, cpuid leaf, register, mask, argument)
#define FOR_EACH_FEATURE(FEATURE, ...)                                                                       \
  FEATURE(CMOV, 1, EDX, bit_CMOV, __VA_ARGS__)                                                               \
  FEATURE(MMX, 1, EDX, bit_MMX, __VA_ARGS__)                                                                 \
  FEATURE(SSE, 1, EDX, bit_SSE, __VA_ARGS__)                                                                 \
  FEATURE(SSE2, 1, EDX, bit_SSE2, __VA_ARGS__)                                                               \
  FEATURE(SSE3, 1, ECX, bit_SSE3, __VA_ARGS__)                                                               \
  FEATURE(SSSE3, 1, ECX, bit_SSSE3, __VA_ARGS__)                                                             \
  FEATURE(SSE4_1, 1, ECX, bit_SSE4_1, __VA_ARGS__)                                                           \
  FEATURE(SSE4_2, 1, ECX, bit_SSE4_2, __VA_ARGS__)                                                           \
  FEATURE(POPCNT, 1, ECX, bit_POPCNT, __VA_ARGS__)                                                           \
  FEATURE(CMPXCHG16B, 1, ECX, bit_CMPXCHG16B, __VA_ARGS__)                                                   \
  FEATURE(MOVBE, 1, ECX, bit_MOVBE, __VA_ARGS__)                                                             \
  FEATURE(AES, 1, ECX, bit_AES, __VA_ARGS__)                                                                 \
  FEATURE(PCLMUL, 1, ECX, bit_PCLMUL, __VA_ARGS__)                                                           \
  FEATURE(XSAVE, 1, ECX, bit_XSAVE | bit_OSXSAVE, __VA_ARGS__)                                               \
  FEATURE(AVX, 1, ECX, bit_AVX, __VA_ARGS__)                                                                 \
  FEATURE(F16C, 1, ECX, bit_F16C, __VA_ARGS__)                                                               \
  FEATURE(FMA, 1, ECX, bit_FMA, __VA_ARGS__)                                                                 \
  FEATURE(AVX2, 7, EBX, bit_AVX2, __VA_ARGS__)                                                               \
  FEATURE(BMI, 7, EBX, bit_BMI, __VA_ARGS__)                                                                 \
  FEATURE(BMI2, 7, EBX, bit_BMI2, __VA_ARGS__)                                                               \
  FEATURE(ADX, 7, EBX, bit_ADX, __VA_ARGS__)                                                                 \
  FEATURE(SAHF, EXTENDED_LEAF(1), ECX, bit_LAHF_LM, __VA_ARGS__)                                             \
  FEATURE(LZCNT, EXTENDED_LEAF(1), ECX, bit_LZCNT, __VA_ARGS__)                                              \
  FEATURE(64BIT, EXTENDED_LEAF(1), EDX, bit_LM, __VA_ARGS__)                                                 \
  FEATURE(X86_64_BASELINE, 1, EDX, bit_FPU | bit_TSC | bit_CX8 | bit_CLFSH | bit_FXSR, __VA_ARGS__)          \
  FEATURE(X86_64_V2, 1, EDX, 0, __VA_ARGS__)                                                                 \
  FEATURE(X86_64_V3, 1, EDX, 0, __VA_ARGS__)

#define MODEL_BIT(name, leaf, output, mask, word)                                                            \
  | (FEATURE_##name / 32 == (word) ? 1U << FEATURE_##name % 32 : 0)
#define MODEL_WORD(word) (0 FOR_EACH_FEATURE(MODEL_BIT, word))
#define CPUID_BIT(name, feature_leaf, feature_output, mask, leaf, output)                                    \
  | ((leaf) == (feature_leaf) && (output) == CPUID_##feature_output ? (mask) : 0)

enum { VENDOR_OTHER = 3 };
const struct {
  unsigned vendor, type, subtype, features;
} __cpu_model = {VENDOR_OTHER, .features = MODEL_WORD(0)};
const unsigned __cpu_features2[] = {MODEL_WORD(1), MODEL_WORD(2), MODEL_WORD(3)};

void __cpu_indicator_init(void) {}

static uint32_t get_string_word(const char *string, size_t index) {
  uint32_t word;
  __builtin_memcpy(&word, string + index * sizeof word, sizeof word);
  return word;
}

uint32_t X86(cpuid)(uint32_t leaf, uint32_t subleaf, enum cpuid_register output) {
  enum { MAX_LEAF = 7, FAMILY_6 = 0x600, CACHE_LINE_64_BYTES = 0x800 };
  static const char vendor[] = "OmpGpuDevice", brand[48] = "omp-gpu";
  if (leaf == 0)
    return output == CPUID_EAX ? MAX_LEAF
                               : get_string_word(vendor, output == CPUID_EBX   ? 0
                                                         : output == CPUID_EDX ? 1
                                                                               : 2);
  if (leaf == 1 && output <= CPUID_EBX) return output == CPUID_EAX ? FAMILY_6 : CACHE_LINE_64_BYTES;
  if (leaf == 7 && subleaf) return 0;
  if (leaf == EXTENDED_LEAF(0)) return output == CPUID_EAX ? EXTENDED_LEAF(4) : 0;
  if (leaf >= EXTENDED_LEAF(2) && leaf <= EXTENDED_LEAF(4))
    return get_string_word(brand, (leaf - EXTENDED_LEAF(2)) * CPUID_REGISTER_COUNT + output);
  return 0 FOR_EACH_FEATURE(CPUID_BIT, leaf, output);
}

// The x87, SSE and AVX states are enabled.
uint64_t X86(xgetbv)(uint32_t) { return 0b111; }

uint64_t X86(rdtscp)(uint32_t *processor_id) {
  *processor_id = 0;
  return __builtin_readcyclecounter();
}

// These change only the state of registers and caches, which a program cannot read.
void X86(mmx_emms)(void) {}
void X86(avx_vzeroupper)(void) {}
void X86(avx_vzeroall)(void) {}
void X86(sse2_clflush)(const void *) {}
