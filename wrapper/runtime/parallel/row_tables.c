// Finds whether the pointers of a table are evenly spaced. See plugins/parallel/lanes/row_speculation.h.
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/parallel/idiom_jobs.h"

struct row_check {
  const uint64_t *rows;
  size_t row_count;
  uint64_t first_row, stride;
  unsigned *has_mismatch;
};

static void check_rows(void *arguments) {
  struct row_check job = *(struct row_check *)arguments;
  uint64_t differences = 0;
  FOR_EACH_LANE_ITERATION(i, job.row_count) differences |= job.rows[i] ^ (job.first_row + i * job.stride);
  if (differences) STORE_RELAXED(*job.has_mismatch, true);
}

[[gnu::noinline]] uint64_t get_row_stride(const uint64_t *rows, size_t row_count) {
  // A nest with fewer rows gains less than the check costs.
  enum { MIN_ROW_COUNT = 3, ROW_COST = 20 };
  // Keeps the products in the nest's run-time checks from overflowing.
  enum : uint64_t { MAX_TABLE_SPAN = (uint64_t)1 << 48 };
  if (row_count < MIN_ROW_COUNT || !can_parallelize_loop()) return 0;
  uint64_t first_row = rows[0], stride = rows[1] - first_row, span = rows[row_count - 1] - first_row, product;
  if (span > MAX_TABLE_SPAN || __builtin_mul_overflow(stride, row_count - 1, &product) || product != span)
    return 0;
  unsigned has_mismatch = false;
  struct row_check job = {rows, row_count, first_row, stride, &has_mismatch};
  RUN_IDIOM_JOB(check_rows, job, row_count, ROW_COST);
  return LOAD_RELAXED(has_mismatch) ? 0 : stride;
}

[[gnu::always_inline]] uint64_t get_first_row(const uint64_t *rows, uint64_t stride) {
  return stride ? rows[0] : 0;
}
