// qsort on the grid, for the comparators that plugins/parallel/sort_calls.c has proved pure. It performs the merges
// of merge_sort.h one level of the recursion at a time, with the same element addresses.
//
// The output of a merge is divided into spans. A thread finds by binary search how many left elements precede its
// span, and merges from there. If each span ends where the next one starts, the threads have together made exactly
// the comparisons of the sequential merge. Otherwise the comparator is not a consistent order, and the level is
// repeated with one span for each merge.
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/memory.h"
#include "wrapper/runtime/libc/merge_sort.h"

#include <errno.h>

struct comparator {
  unsigned index;
  void *context;
};

struct parallel_sort {
  struct comparator comparator;
  char *elements;
  size_t count, element_size;
  // The keys are the elements or, if is_sorted_indirectly, pointers to them. A level merges `keys` into `output`.
  char *keys, *output;
  unsigned has_mismatched_span;
  // The comparator has set errno, or read an element other than its arguments while the elements are moved. The
  // result may then depend on the order of the merges.
  unsigned is_order_observable;
};

static size_t get_key_size(const struct parallel_sort *sort) {
  return is_sorted_indirectly(sort->element_size) ? sizeof(char *) : sort->element_size;
}

[[gnu::always_inline]] void check_comparator_read(const void *address, const void *a, const void *b,
                                                  struct parallel_sort *sort) {
  size_t size = sort->element_size;
  if ((uint64_t)address - (uint64_t)a >= size && (uint64_t)address - (uint64_t)b >= size &&
      (uint64_t)address - (uint64_t)sort->elements < sort->count * size && !is_sorted_indirectly(size))
    STORE_RELAXED(sort->is_order_observable, true);
}

// One merge. Its left half precedes its right half at `keys`.
struct merge {
  struct parallel_sort *sort;
  char *keys;
  size_t key_size, left_count, right_count;
  bool is_indirect;
};

ALWAYS_INLINE char *get_key(const struct merge *merge, size_t index) {
  return merge->keys + index * merge->key_size;
}

ALWAYS_INLINE bool takes_left(const struct merge *merge, size_t left_index, size_t right_index) {
  char *left = get_key(merge, left_index), *right = get_key(merge, merge->left_count + right_index);
  return is_ordered(call_checked_comparator(
      merge->sort->comparator.index, merge->is_indirect ? *(char **)left : left,
      merge->is_indirect ? *(char **)right : right, merge->sort->comparator.context, merge->sort));
}

// The number of left keys among the first `output_count` of the output, if the comparator is consistent.
ALWAYS_INLINE size_t count_left_keys(const struct merge *merge, size_t output_count) {
  size_t low = output_count - min_size(output_count, merge->right_count),
         high = min_size(output_count, merge->left_count);
#pragma nounroll
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (takes_left(merge, middle, output_count - 1 - middle))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// Merges the output positions from `start` to `end`, and returns whether that reached the next span's start.
ALWAYS_INLINE bool merge_span(const struct merge *merge, char *output, size_t start, size_t end) {
  size_t size = merge->key_size, left_index = count_left_keys(merge, start);
  bool is_scalar = is_aligned_scalar(merge->keys, size, sizeof(uint64_t)) ||
                   is_aligned_scalar(merge->keys, size, sizeof(uint32_t));
#pragma nounroll
  for (size_t position = start; position < end; position++) {
    size_t right_index = position - left_index;
    bool is_left = right_index == merge->right_count ||
                   (left_index < merge->left_count && takes_left(merge, left_index, right_index));
    copy_element(output + position * size,
                 get_key(merge, is_left ? left_index : merge->left_count + right_index), size, is_scalar);
    left_index += is_left;
  }
  return left_index == count_left_keys(merge, end);
}

// The arguments are the sort, the level's depth, and the base-2 logarithm of the number of spans in a merge.
static void run_merge_job(void *arguments) {
  const uint64_t *values = arguments;
  struct parallel_sort *sort = (struct parallel_sort *)values[0];
  unsigned depth = values[1], span_bits = values[2];
  int saved_errno = errno;
  errno = 0;
#pragma nounroll
  for (size_t item = grid_get_rank(); item < (size_t)1 << (depth + span_bits);
       item += grid_get_thread_count()) {
    // The high bits of `item` are the path from the root to its merge, and the low bits select the span.
    size_t first = 0, count = sort->count, span = item & (((size_t)1 << span_bits) - 1);
#pragma nounroll
    for (unsigned bit = depth + span_bits; bit-- > span_bits;) {
      bool is_right = item >> bit & 1;
      first += is_right ? count / 2 : 0;
      count = (count + is_right) / 2;
    }
    size_t size = get_key_size(sort);
    struct merge merge = {sort,      sort->keys + first * size, size,
                          count / 2, count - count / 2,         is_sorted_indirectly(sort->element_size)};
    if (!merge_span(&merge, sort->output + first * size, count * span >> span_bits,
                    count * (span + 1) >> span_bits))
      STORE_RELAXED(sort->has_mismatched_span, true);
  }
  if (errno) STORE_RELAXED(sort->is_order_observable, true);
  errno = saved_errno;
}

// The arguments are the sort and a buffer. Without a buffer, this initializes the pointers in `keys`. Otherwise it
// copies the elements that they point to into the buffer.
static void run_pointer_job(void *arguments) {
  const uint64_t *values = arguments;
  const struct parallel_sort *sort = (const struct parallel_sort *)values[0];
  char **pointers = (char **)sort->keys, *buffer = (char *)values[1];
  size_t size = sort->element_size;
#pragma nounroll
  for (size_t i = grid_get_rank(); i < sort->count; i += grid_get_thread_count()) {
    if (buffer)
      copy_partition((uint64_t)buffer + i * size, (uint64_t)pointers[i], size, 0, 1);
    else
      pointers[i] = sort->elements + i * size;
  }
}

// The number of blocks for `item_count` independent items. Zero selects the local warps.
static size_t choose_block_count(const struct parallel_sort *sort, size_t item_count) {
  enum { MIN_CPU_GRID_COUNT = 1 << 14 };
  if (device_is_cpu()) return sort->count < MIN_CPU_GRID_COUNT ? 0 : SIZE_MAX;
  // Enough blocks to run every item on the blocks' first warps.
  return item_count <= grid_get_local_thread_count() ? 0 : item_count / device_get_warp_size();
}

ALWAYS_INLINE bool try_run_job(void (*function)(void *), struct parallel_sort *sort, uint64_t second,
                               uint64_t third, size_t item_count) {
  return grid_try_run_on_blocks(function, (uint64_t)sort, second, third, choose_block_count(sort, item_count),
                                get_stack_requirement(function));
}

// Sorts `keys`. Returns false, and leaves them in any order, if the sort must be sequential.
static bool merge_levels(struct parallel_sort *sort) {
  enum { MIN_GPU_SPAN_BITS = 1, MIN_CPU_SPAN_BITS = 6, MAX_ITEM_BITS = 17 };
  unsigned level_count = 64 - __builtin_clzl(sort->count - 1);
  unsigned item_bits =
      min_size(level_count - (device_is_cpu() ? MIN_CPU_SPAN_BITS : MIN_GPU_SPAN_BITS), MAX_ITEM_BITS);
  for (unsigned depth = level_count; depth--;) {
    for (unsigned span_bits = item_bits - min_size(item_bits, depth);; span_bits = 0) {
      STORE_RELAXED(sort->has_mismatched_span, false);
      if (!try_run_job(run_merge_job, sort, depth, span_bits, (size_t)1 << (depth + span_bits)) ||
          LOAD_RELAXED(sort->is_order_observable))
        return false;
      if (!LOAD_RELAXED(sort->has_mismatched_span)) break;
    }
    // A comparator may use the addresses of elements, but does not receive those of pointers.
    char *merged_keys = sort->output;
    if (is_sorted_indirectly(sort->element_size)) {
      sort->output = sort->keys;
      sort->keys = merged_keys;
    } else {
      copy_memory(sort->keys, merged_keys, sort->count * sort->element_size);
    }
  }
  return true;
}

// Returns false, with the elements unchanged, if the sort must be sequential.
[[gnu::noinline]] static bool try_sort_in_parallel(char *elements, size_t count, size_t size,
                                                   struct comparator comparator) {
  enum { VECTOR_BYTES = 16 };
  struct parallel_sort sort = {comparator, elements, count, size, .keys = elements};
  bool is_indirect = is_sorted_indirectly(size);
  size_t array_bytes = count * size,
         key_bytes = __builtin_align_up(count * get_key_size(&sort), VECTOR_BYTES);
  char *scratch = heap_allocate_in_any_thread(key_bytes * (1 + is_indirect) + array_bytes);
  if (!scratch) return false;
  char *array_copy = scratch + key_bytes * (1 + is_indirect);
  sort.output = scratch;
  bool is_sorted;
  if (is_indirect) {
    sort.keys = scratch + key_bytes;
    is_sorted = try_run_job(run_pointer_job, &sort, 0, 0, count) && merge_levels(&sort) &&
                try_run_job(run_pointer_job, &sort, (uint64_t)array_copy, 0, count);
  } else {
    copy_memory(array_copy, elements, array_bytes);
    is_sorted = merge_levels(&sort);
  }
  // `array_copy` is the result of an indirect sort, and the input of a direct one.
  if (is_sorted == is_indirect) copy_memory(elements, array_copy, array_bytes);
  heap_free_in_any_thread(scratch);
  return is_sorted;
}

ALWAYS_INLINE int compare_by_index(const void *a, const void *b, void *context) {
  const struct comparator *comparator = context;
  return call_comparator(comparator->index, a, b, comparator->context);
}

[[gnu::noinline]] void sort_with_pure_comparator(void *elements, size_t count, size_t size,
                                                 unsigned comparator_index, void *context) {
  enum { MIN_GPU_PARALLEL_COUNT = 48, MIN_CPU_PARALLEL_COUNT = 256, STACK_SCRATCH_BYTES = 512 };
  if (count < 2 || !size) return;
  struct comparator comparator = {comparator_index, context};
  if (count >= (device_is_cpu() ? MIN_CPU_PARALLEL_COUNT : MIN_GPU_PARALLEL_COUNT) && can_acquire_lanes() &&
      has_local_warps() && try_sort_in_parallel(elements, count, size, comparator))
    return;
  alignas(uint64_t) char stack_scratch[STACK_SCRATCH_BYTES];
  size_t scratch_size = get_scratch_size(count, size);
  char *scratch =
      scratch_size <= sizeof stack_scratch ? stack_scratch : heap_allocate_in_any_thread(scratch_size);
  sort_sequentially(elements, count, size, compare_by_index, &comparator, scratch);
  if (scratch != stack_scratch) heap_free_in_any_thread(scratch);
}
