#include "wrapper/runtime/parallel/jump_ahead.h"

#include "wrapper/abi/idiom_buffers.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/parallel/idiom_jobs.h"

[[gnu::always_inline]] static uint64_t reduce_state(uint64_t value, uint64_t max_state) {
  return max_state & (max_state + 1) ? value % (max_state + 1) : value & max_state;
}

[[gnu::always_inline]] static uint64_t apply_map(struct affine_map map, uint64_t state) {
  return reduce_state(map.multiplier * state + map.addend, map.max_state);
}

[[gnu::always_inline]] static struct affine_map compose_maps(struct affine_map outer,
                                                             struct affine_map inner) {
  return (struct affine_map){reduce_state(outer.multiplier * inner.multiplier, outer.max_state),
                             apply_map(outer, inner.addend), outer.max_state};
}

struct affine_job {
  uint64_t *states;
  size_t count;
  struct affine_map map;
  uint64_t first_state, is_double;
};

static void run_affine_job(void *arguments) {
  struct affine_job job = *(struct affine_job *)arguments;
  struct affine_map power = job.map, stride_map = {1, 0, job.map.max_state};
  uint64_t state = job.first_state;
  for (size_t first = get_first_iteration(), stride = get_iteration_stride(); first | stride;
       first /= 2, stride /= 2, power = compose_maps(power, power)) {
    if (first % 2) state = apply_map(power, state);
    if (stride % 2) stride_map = compose_maps(power, stride_map);
  }
  FOR_EACH_LANE_ITERATION(i, job.count) {
    job.states[i] = job.is_double ? __builtin_bit_cast(uint64_t, (double)state) : state;
    state = apply_map(stride_map, state);
  }
}

void fill_affine_states(uint64_t *states, size_t count, struct affine_map map, uint64_t first_state,
                        bool is_double) {
  enum { STATES_PER_LANE = 8, LANE_COST = 300 };
  struct affine_job job = {states, count, map, first_state, is_double};
  RUN_IDIOM_JOB(run_affine_job, job, count / STATES_PER_LANE + 1, LANE_COST);
}

// The differences of an affine sequence form a geometric one. The modulus is the largest power of two for
// which the samples do.
static struct affine_map infer_binary_map(const uint64_t *samples) {
  uint64_t difference = samples[1] - samples[0];
  if (!difference) return (struct affine_map){1, 0, UINT64_MAX};
  unsigned shift = __builtin_ctzl(difference);
  // Newton's iteration doubles the number of correct bits, which starts at 3.
  uint64_t inverse = difference >> shift, residuals = 0;
  for (int i = 0; i < 5; i++) inverse *= 2 - (difference >> shift) * inverse;
  uint64_t multiplier = ((samples[2] - samples[1]) >> shift) * inverse,
           addend = samples[1] - multiplier * samples[0];
  for (int i = 2; i < GENERATOR_SAMPLE_COUNT; i++)
    residuals |= samples[i] - multiplier * samples[i - 1] - addend;
  return (struct affine_map){multiplier, addend, (residuals & -residuals) - 1};
}

// The modulus divides each determinant of three consecutive differences. Each sample must be below 2^31.
static struct affine_map infer_general_map(const uint64_t *samples) {
  uint64_t modulus = 0;
#pragma nounroll
  for (int i = 3; i < GENERATOR_SAMPLE_COUNT; i++) {
    uint64_t middle = samples[i - 1] - samples[i - 2];
    uint64_t divisor = __builtin_labs(
        (int64_t)((samples[i] - samples[i - 1]) * (samples[i - 2] - samples[i - 3]) - middle * middle));
    while (divisor) {
      uint64_t remainder = modulus % divisor;
      modulus = divisor;
      divisor = remainder;
    }
  }
  if (!modulus || modulus > INT32_MAX) return (struct affine_map){};
  // The extended Euclidean algorithm finds `factor` with factor * difference = divisor (mod modulus).
  int32_t divisor = (int32_t)modulus, next = (int32_t)((samples[1] + modulus - samples[0]) % modulus);
  int64_t factor = 0;
  for (int64_t next_factor = 1; next;) {
    int32_t quotient = divisor / next, remainder = divisor % next;
    int64_t remainder_factor = factor - quotient * next_factor;
    divisor = next, factor = next_factor;
    next = remainder, next_factor = remainder_factor;
  }
  uint64_t multiplier =
      (samples[2] + modulus - samples[1]) % modulus / divisor * (factor + modulus) % modulus;
  return (struct affine_map){multiplier, (samples[1] + (modulus - multiplier) * samples[0]) % modulus,
                             modulus - 1};
}

// The samples follow states[0], which may be a seed outside the range of the generator. The caller verifies
// the prediction, which is stored from states[1] to states[count].
bool predict_generator_states(uint64_t *states, size_t count, bool is_double) {
  // A shorter loop would not amortize the divisions.
  enum { MIN_GENERAL_COUNT = 4096 };
  uint64_t *samples = states + 1, max_sample = 0;
  for (int i = 0; i < GENERATOR_SAMPLE_COUNT; i++) {
    double value = __builtin_bit_cast(double, samples[i]);
    if (is_double && !(value >= 0 && value < 0x1p63)) return false;
    if (is_double) samples[i] = (uint64_t)(int64_t)value;
    max_sample = max_size(max_sample, samples[i]);
  }
  struct affine_map map = infer_binary_map(samples);
  if (map.max_state < max_sample && max_sample < INT32_MAX && count >= MIN_GENERAL_COUNT)
    map = infer_general_map(samples);
  if (map.max_state < max_sample) return false;
  fill_affine_states(samples, count, map, samples[0], is_double);
  return true;
}

// Row `level` has the coefficients of x^(FIRST_JUMP << level) modulo the characteristic polynomial. A value
// that many positions ahead is their linear combination of FIBONACCI_DEGREE consecutive values.
enum { FIRST_JUMP = 128, MAX_LEVEL_COUNT = 24 };
static uint32_t jump_polynomials[MAX_LEVEL_COUNT][FIBONACCI_DEGREE];
static unsigned level_count;

// Multiplies `product` by x, and adds `factor` times `polynomial`.
[[gnu::always_inline]] static void shift_and_add(uint32_t *product, uint32_t factor,
                                                 const uint32_t *polynomial) {
  uint32_t carry = product[FIBONACCI_DEGREE - 1];
#pragma unroll
  for (int i = FIBONACCI_DEGREE - 1; i >= 0; i--)
    product[i] = (i ? product[i - 1] : carry) + factor * polynomial[i];
  product[FIBONACCI_DEGREE - FIBONACCI_SEPARATION] += carry;
}

static void add_jump_polynomial(void) {
  uint32_t product[FIBONACCI_DEGREE] = {!level_count};
  const uint32_t *previous = jump_polynomials[level_count ? level_count - 1 : 0];
#pragma nounroll
  for (int i = level_count ? FIBONACCI_DEGREE : FIRST_JUMP; i--;)
    shift_and_add(product, level_count ? previous[i] : 0, previous);
#pragma unroll
  for (int i = 0; i < FIBONACCI_DEGREE; i++) jump_polynomials[level_count][i] = product[i];
  level_count++;
}

struct fibonacci_job {
  uint64_t *values;
  size_t count, level;
};

static void run_fibonacci_job(void *arguments) {
  struct fibonacci_job job = *(struct fibonacci_job *)arguments;
  FOR_EACH_LANE_ITERATION(i, job.count) {
    uint32_t sum = 0;
#pragma unroll
    for (int j = 0; j < FIBONACCI_DEGREE; j++)
      sum += jump_polynomials[job.level][j] * (uint32_t)job.values[i + j];
    job.values[i + ((size_t)FIRST_JUMP << job.level)] = sum;
  }
}

// Each job doubles the length of the sequence.
void extend_fibonacci_sequence(uint64_t *values, size_t count) {
  for (size_t length = FIBONACCI_DEGREE, level = 0; length < count; level++) {
    size_t jump = (size_t)FIRST_JUMP << level;
    for (size_t end = min_size(count, jump + FIBONACCI_DEGREE - 1); length < end; length++)
      values[length] = (uint32_t)(values[length - FIBONACCI_DEGREE] + values[length - FIBONACCI_SEPARATION]);
    if (length == count) return;
    if (level == level_count) add_jump_polynomial();
    // The first FIBONACCI_DEGREE - 1 results are known, and other lanes read them.
    length = min_size(count, 2 * jump);
    struct fibonacci_job job = {values + FIBONACCI_DEGREE - 1, length - jump - (FIBONACCI_DEGREE - 1), level};
    RUN_IDIOM_JOB(run_fibonacci_job, job, job.count, 4 * FIBONACCI_DEGREE);
  }
}
