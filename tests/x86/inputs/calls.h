// The operands of the calls that generate_calls.py prints, and the program that runs them.
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { ROUND_COUNT = 400, RANDOM_OPERAND_COUNT = 5 };

union operand {
  __m256i vector;
  uint8_t bytes[32];
  uint16_t shorts[16];
  uint32_t ints[8];
  uint64_t longs[4];
  float floats[8];
  double doubles[4];
};

struct test {
  const char *name;
  void (*call)(void);
  int nan_size; // If not 0, the results are floating-point values of this size, and all NaNs are equivalent.
};

extern const struct test tests[];
extern uint64_t random_state;

static struct inputs {
  union operand operands[RANDOM_OPERAND_COUNT], strings[2], indices32, indices64, memory[8];
} inputs;
static union operand result;

#define OPERAND(index, type) (*(const type *)&inputs.operands[(index) % RANDOM_OPERAND_COUNT])
#define POINTER(index, unused) ((void *)&inputs.memory[4 + (index) % 2])
#define STRING(index, unused) (*(const __m128i *)&inputs.strings[(index) != 0])
#define LENGTH(index, unused) ((int)inputs.operands[index].ints[0] % 20)
#define INDICES32(index, type) (*(const type *)&inputs.indices32)
#define INDICES64(index, type) (*(const type *)&inputs.indices64)
#define RESULT(type) *(type *)&result

static uint64_t generate_random(void) {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;
  return random_state ^ random_state >> 29;
}

#define CHOOSE(array) (array)[(generate_random() >> 20) % (sizeof(array) / sizeof *(array))]

static double generate_real(void) {
  static const double edges[] = {0,          0.5,          1,      1.5,      2.5,   0x1p31,  0x1p31 - 0.5,
                                 0x1p31 - 1, 0x1p31 + 0.5, 0x1p63, 65504,    65520, 0x1p-14, 0x1p-25,
                                 0x1p-140,   0x1p-1030,    1e300,  INFINITY, NAN};
  uint64_t bits = generate_random();
  double magnitude =
      bits >> 62 ? ldexp((double)(bits >> 8 & 0xffffffffffff), (int)(bits % 40) - 70) : CHOOSE(edges);
  return bits >> 60 & 1 ? -magnitude : magnitude;
}

static void generate_operand(union operand *operand, uint64_t kind) {
  static const uint16_t edges[] = {0, 1, 0x7f, 0x80, 0xff, 0x7f7f, 0x7fff, 0x8000, 0x8080, 0xffff};
  for (int i = 0; i < 4; i++) operand->longs[i] = generate_random();
  for (int i = 0; i < 16 && kind == 1; i++) operand->shorts[i] = CHOOSE(edges);
  for (int i = 0; i < 8 && kind == 2; i++) operand->floats[i] = (float)generate_real();
  for (int i = 0; i < 4 && kind == 3; i++) operand->doubles[i] = generate_real();
  for (int i = 0; i < 8 && kind == 4; i++) operand->ints[i] %= 40;
  for (int i = 0; i < 4 && kind == 5; i++) operand->longs[i] %= 70;
  for (int i = 0; i < 8 && kind == 6; i++) operand->ints[i] = operand->ints[i] % 4 ? 0 : UINT32_MAX;
}

static void generate_inputs(struct inputs *generated, int round) {
  static const uint8_t characters[] = {1, 1, 1, 1, 1, 1, 'a', 'a', 'a', 'a', 'a', 'a', 0xf0, 0xf0, 0};
  for (int i = 0; i < RANDOM_OPERAND_COUNT; i++)
    generate_operand(&generated->operands[i], round % 3 ? round % 7 : (generate_random() >> 20) % 7);
  for (int i = 0; i < 8; i++) generate_operand(&generated->memory[i], 0);
  for (int i = 0; i < 32; i++) generated->strings[i / 16].bytes[i % 16] = CHOOSE(characters);
  for (int i = 0; i < 8; i++) generated->indices32.ints[i] = (generate_random() >> 20) % 16 - 8;
  for (int i = 0; i < 4; i++) generated->indices64.longs[i] = (generate_random() >> 20) % 16 - 8;
}

static uint64_t hash_operand(uint64_t hash, const union operand *operand) {
  for (int i = 0; i < 4; i++) hash = (hash ^ hash >> 32 ^ operand->longs[i]) * 0x9e3779b97f4a7c15;
  return hash;
}

int main(void) {
  static struct inputs rounds[ROUND_COUNT];
  for (int round = 0; round < ROUND_COUNT; round++) generate_inputs(&rounds[round], round);
  for (const struct test *test = tests; test->name; test++) {
    uint64_t hash = 0;
    for (int round = 0; round < ROUND_COUNT; round++) {
      inputs = rounds[round];
      result = (union operand){};
      test->call();
      for (int i = 0; i < 8 && test->nan_size == 4; i++)
        if (isnan(result.floats[i])) result.ints[i] = UINT32_MAX;
      for (int i = 0; i < 4 && test->nan_size == 8; i++)
        if (isnan(result.doubles[i])) result.longs[i] = UINT64_MAX;
      hash = hash_operand(hash_operand(hash_operand(hash, &result), &inputs.memory[4]), &inputs.memory[5]);
    }
    printf("%s %016lx\n", test->name, hash);
  }
}
