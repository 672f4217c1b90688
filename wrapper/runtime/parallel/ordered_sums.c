// Prefix sums of integers, and floating-point sums with the rounding of the sequential order. Lanes summarize
// chunks of the terms, and the caller combines the summaries.
#include "wrapper/abi/idiom_buffers.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/memory_access.h"
#include "wrapper/runtime/parallel/idiom_jobs.h"

// The terms of a batch are loaded together, so that their latencies overlap.
enum { BATCH_LENGTH = 16, PREFETCH_DISTANCE = 128, TERM_COST = 8, MAX_CHUNK_COUNT = 1024 };
typedef uint64_t batch [[clang::ext_vector_type(BATCH_LENGTH), gnu::aligned(8), gnu::may_alias]];

// Runs `statement` for each `term` of `terms`. It reads beyond `count`, but within the scratch space.
#define FOR_EACH_TERM(terms, count, statement)                                                               \
  for (size_t batch_start = 0; batch_start < (count); batch_start += BATCH_LENGTH) {                         \
    batch loaded_terms = *(batch *)((terms) + batch_start);                                                  \
    device_prefetch((terms) + batch_start + PREFETCH_DISTANCE);                                              \
    _Pragma("unroll") for (size_t offset = 0; offset < BATCH_LENGTH; offset++) {                             \
      uint64_t term = loaded_terms[offset];                                                                  \
      if (batch_start + offset < (count)) statement;                                                         \
    }                                                                                                        \
  }

struct chunked_terms {
  uint64_t *terms;
  size_t count, chunk_length, chunk_count, is_double;
};

static struct chunked_terms divide_terms(uint64_t *terms, size_t count, bool is_double) {
  static_assert(MAX_CHUNK_COUNT * MAX_CHUNK_COUNT >= MAX_STRIP_LENGTH);
  size_t length = BATCH_LENGTH;
  while (length * length < count) length *= 2;
  return (struct chunked_terms){terms, count, length, (count + length - 1) / length, is_double};
}

// Declares `terms` and `count` for chunk `index` of `job`.
#define SELECT_CHUNK(job, index)                                                                             \
  uint64_t *terms = (job).terms + (index) * (job).chunk_length;                                              \
  size_t count = min_size((job).chunk_length, (job).count - (index) * (job).chunk_length)

// One slot for each chunk.
[[gnu::always_inline]] static uint64_t *get_chunk_sums(struct chunked_terms job) {
  return job.terms + job.count + BATCH_LENGTH;
}

[[gnu::always_inline]] static uint64_t scan_in_place(uint64_t *terms, size_t count, uint64_t sum) {
  uint64_t *output = terms;
  FOR_EACH_TERM(terms, count, (*output++ = sum, sum += term));
  return sum;
}

static void sum_integer_chunks(void *arguments) {
  struct chunked_terms job = *(struct chunked_terms *)arguments;
  FOR_EACH_LANE_ITERATION(i, job.chunk_count) {
    SELECT_CHUNK(job, i);
    uint64_t sum = 0;
    FOR_EACH_TERM(terms, count, sum += term);
    get_chunk_sums(job)[i] = sum;
  }
}

static void scan_integer_chunks(void *arguments) {
  struct chunked_terms job = *(struct chunked_terms *)arguments;
  FOR_EACH_LANE_ITERATION(i, job.chunk_count) {
    SELECT_CHUNK(job, i);
    scan_in_place(terms, count, get_chunk_sums(job)[i]);
  }
}

// Replaces each term with the sum of `initial` and the terms before it, and appends the total.
void compute_prefix_sums(uint64_t *terms, size_t count, uint64_t initial) {
  struct chunked_terms job = divide_terms(terms, count, false);
  RUN_IDIOM_JOB(sum_integer_chunks, job, job.chunk_count, job.chunk_length * TERM_COST);
  terms[count] = scan_in_place(get_chunk_sums(job), job.chunk_count, initial);
  RUN_IDIOM_JOB(scan_integer_chunks, job, job.chunk_count, job.chunk_length * TERM_COST);
}

// Floating-point values are passed as the bits of doubles, also in a sum of floats.
#define TO_DOUBLE(bits) __builtin_bit_cast(double, (uint64_t)(bits))
#define TO_BITS(value) __builtin_bit_cast(uint64_t, (double)(value))
enum { FRACTION_BITS = 52, FLOAT_ULP_BIT = 29, MIN_FLOAT_EXPONENT = 1023 - 126, NAN_EXPONENT = 2047 };

// While a sum stays within one binade, what a term adds to it depends only on the parity of its significand,
// which breaks ties. So a chunk's additions from an even and an odd estimate of its start give its result
// for any other start in that binade.
struct chunk_summary {
  uint64_t increments[2], low, high; // Of the sum's bits. The bounds include the estimates.
};

[[gnu::always_inline]] static struct chunk_summary *get_summaries(struct chunked_terms job) {
  static_assert(IDIOM_SCRATCH_SLOTS >= 2 * PREFETCH_DISTANCE + MAX_CHUNK_COUNT * 5);
  return (struct chunk_summary *)(get_chunk_sums(job) + MAX_CHUNK_COUNT);
}

[[gnu::always_inline]] static uint64_t get_ulp(bool is_double) { return is_double ? 1 : 1 << FLOAT_ULP_BIT; }

[[gnu::always_inline]] static uint64_t add_directly(uint64_t *terms, size_t count, uint64_t initial,
                                                    bool is_double) {
  double sum = TO_DOUBLE(initial);
  float float_sum = (float)sum;
  if (is_double) {
    FOR_EACH_TERM(terms, count, sum += TO_DOUBLE(term));
  } else {
    FOR_EACH_TERM(terms, count, float_sum += (float)TO_DOUBLE(term));
  }
  return TO_BITS(is_double ? sum : float_sum);
}

static void estimate_chunk_sums(void *arguments) {
  struct chunked_terms job = *(struct chunked_terms *)arguments;
  FOR_EACH_LANE_ITERATION(i, job.chunk_count) {
    SELECT_CHUNK(job, i);
    get_chunk_sums(job)[i] = add_directly(terms, count, 0, true);
  }
}

// Rounding the sum of two floats to double first does not change the result.
[[gnu::always_inline]] static uint64_t add_term(uint64_t sum, uint64_t term, bool is_double) {
  double result = TO_DOUBLE(sum) + TO_DOUBLE(term);
  return TO_BITS(is_double ? result : (float)result);
}

static void summarize_chunks(void *arguments) {
  struct chunked_terms job = *(struct chunked_terms *)arguments;
  FOR_EACH_LANE_ITERATION(i, job.chunk_count) {
    SELECT_CHUNK(job, i);
    uint64_t start = get_chunk_sums(job)[i], ulp = get_ulp(job.is_double), even = start, odd = start + ulp,
             low = even, high = odd;
    FOR_EACH_TERM(terms, count, {
      even = add_term(even, term, job.is_double);
      odd = add_term(odd, term, job.is_double);
      low = min_size(low, min_size(even, odd));
      high = max_size(high, max_size(even, odd));
    });
    struct chunk_summary *summary = &get_summaries(job)[i];
    summary->increments[0] = even - start, summary->increments[1] = odd - start - ulp;
    summary->low = low, summary->high = high;
  }
}

// Whether the estimated sums, and those that are `shift` from them, are all in the interior of one binade.
static bool stays_in_binade(uint64_t low, uint64_t high, uint64_t shift, bool is_double) {
  uint64_t differences = ((low - 1) ^ high) | ((low + shift - 1) ^ high) | ((high + shift) ^ high),
           exponent = high >> FRACTION_BITS & NAN_EXPONENT;
  return !(differences >> FRACTION_BITS) && low && exponent != NAN_EXPONENT &&
         (is_double || exponent >= MIN_FLOAT_EXPONENT);
}

[[gnu::noinline]] static uint64_t add_sequentially(uint64_t *terms, size_t count, uint64_t sum,
                                                   bool is_double) {
  return add_directly(terms, count, sum, is_double);
}

uint64_t add_terms_in_order(uint64_t *all_terms, size_t term_count, uint64_t sum, bool is_double) {
  enum { MIN_PARALLEL_TERM_COUNT = 4096 };
  if (term_count < MIN_PARALLEL_TERM_COUNT) return add_sequentially(all_terms, term_count, sum, is_double);
  struct chunked_terms job = divide_terms(all_terms, term_count, is_double);
  RUN_IDIOM_JOB(estimate_chunk_sums, job, job.chunk_count, job.chunk_length * TERM_COST);
  uint64_t *starts = get_chunk_sums(job), *output = starts, ulp = get_ulp(is_double);
  double estimate = TO_DOUBLE(sum);
  FOR_EACH_TERM(starts, job.chunk_count,
                (*output++ = TO_BITS(estimate) & -(2 * ulp), estimate += TO_DOUBLE(term)));
  RUN_IDIOM_JOB(summarize_chunks, job, job.chunk_count, job.chunk_length * 2 * TERM_COST);
  for (size_t i = 0; i < job.chunk_count; i++) {
    const struct chunk_summary *summary = &get_summaries(job)[i];
    device_prefetch((const uint64_t *)summary + PREFETCH_DISTANCE);
    device_prefetch(starts + i + BATCH_LENGTH);
    SELECT_CHUNK(job, i);
    sum = stays_in_binade(summary->low, summary->high, (sum & ~ulp) - starts[i], is_double)
              ? sum + summary->increments[(sum & ulp) != 0]
              : add_sequentially(terms, count, sum, is_double);
  }
  return sum;
}
