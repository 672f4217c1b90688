// SSE4.2's string comparisons, most of which SIMDe lacks.
#include "wrapper/runtime/x86/vectors.h"

// The fields of the control byte.
enum {
  WORD_ELEMENTS = 0x01,
  SIGNED_ELEMENTS = 0x02,
  AGGREGATION = 0x0c,
  EQUAL_ANY = 0x00,
  RANGES = 0x04,
  EQUAL_EACH = 0x08,
  NEGATE = 0x10,
  NEGATE_ONLY_VALID = 0x20,
  MOST_SIGNIFICANT = 0x40, // For an index. For a mask, it selects one element per bit.
};

static unsigned get_capacity(uint8_t control) { return control & WORD_ELEMENTS ? 8 : 16; }

static int get_element(u64x2 string, unsigned index, uint8_t control) {
  unsigned bit_offset = index * (control & WORD_ELEMENTS ? 16 : 8);
  uint64_t bits = (bit_offset & 64 ? string[1] : string[0]) >> bit_offset % 64;
  if (control & WORD_ELEMENTS) return control & SIGNED_ELEMENTS ? (int16_t)bits : (uint16_t)bits;
  return control & SIGNED_ELEMENTS ? (int8_t)bits : (uint8_t)bits;
}

static unsigned get_implicit_length(u64x2 string, uint8_t control) {
  unsigned length = 0;
  while (length < get_capacity(control) && get_element(string, length, control)) length++;
  return length;
}

static unsigned get_explicit_length(int length, uint8_t control) {
  return __builtin_elementwise_min(length < 0 ? -(unsigned)length : (unsigned)length, get_capacity(control));
}

struct comparison {
  u64x2 a, b;
  unsigned a_length, b_length;
  uint8_t control;
};

// Whether the element of `b` at `index` matches, before any negation.
[[gnu::always_inline]] static bool match_element(struct comparison operands, unsigned index) {
  uint8_t control = operands.control;
  bool is_valid = index < operands.b_length;
  int element = get_element(operands.b, index, control);
  switch (control & AGGREGATION) {
  case EQUAL_ANY:
    for (unsigned i = 0; is_valid && i < operands.a_length; i++)
      if (get_element(operands.a, i, control) == element) return true;
    return false;
  case RANGES:
    for (unsigned i = 0; is_valid && i + 1 < operands.a_length; i += 2)
      if (get_element(operands.a, i, control) <= element &&
          element <= get_element(operands.a, i + 1, control))
        return true;
    return false;
  case EQUAL_EACH:
    return index < operands.a_length ? is_valid && get_element(operands.a, index, control) == element
                                     : !is_valid;
  default:
    for (unsigned i = 0; i < operands.a_length && index + i < get_capacity(control); i++)
      if (index + i >= operands.b_length ||
          get_element(operands.a, i, control) != get_element(operands.b, index + i, control))
        return false;
    return true;
  }
}

// Returns one bit for each element of `b`.
[[gnu::always_inline]] static unsigned compare_strings(struct comparison operands) {
  unsigned matches = 0, capacity = get_capacity(operands.control);
#pragma nounroll
  for (unsigned index = 0; index < capacity; index++)
    matches |= (unsigned)match_element(operands, index) << index;
  if (!(operands.control & NEGATE)) return matches;
  return matches ^ ((1U << (operands.control & NEGATE_ONLY_VALID ? operands.b_length : capacity)) - 1);
}

[[gnu::always_inline]] static unsigned compute_index(struct comparison operands) {
  unsigned matches = compare_strings(operands);
  if (!matches) return get_capacity(operands.control);
  return operands.control & MOST_SIGNIFICANT ? 31 - __builtin_clz(matches) : __builtin_ctz(matches);
}

[[gnu::always_inline]] static u8x16 compute_mask(struct comparison operands) {
  unsigned matches = compare_strings(operands);
  if (!(operands.control & MOST_SIGNIFICANT)) return (u8x16)(u32x4){matches};
  u8x16 mask = {};
  FOR_EACH_ELEMENT(i, mask) mask[i] = -(matches >> (operands.control & WORD_ELEMENTS ? i / 2 : i) & 1);
  return mask;
}

// Defines the forms with implicit and with explicit lengths. `result` is an expression of `operands`.
#define STRING_COMPARISON(suffix, type, result)                                                              \
  type X86(sse42_pcmpistr##suffix##128)(u64x2 a, u64x2 b, uint8_t control) {                                 \
    struct comparison operands = {a, b, get_implicit_length(a, control), get_implicit_length(b, control),    \
                                  control};                                                                  \
    return result;                                                                                           \
  }                                                                                                          \
  type X86(sse42_pcmpestr##suffix##128)(u64x2 a, int a_length, u64x2 b, int b_length, uint8_t control) {     \
    struct comparison operands = {a, b, get_explicit_length(a_length, control),                              \
                                  get_explicit_length(b_length, control), control};                          \
    return result;                                                                                           \
  }
STRING_COMPARISON(i, unsigned, compute_index(operands))
STRING_COMPARISON(m, u8x16, compute_mask(operands))
STRING_COMPARISON(ia, int, !compare_strings(operands) && operands.b_length == get_capacity(control))
STRING_COMPARISON(ic, int, compare_strings(operands) != 0)
STRING_COMPARISON(io, unsigned, compare_strings(operands) & 1)
STRING_COMPARISON(is, int, operands.a_length < get_capacity(control))
STRING_COMPARISON(iz, int, operands.b_length < get_capacity(control))
