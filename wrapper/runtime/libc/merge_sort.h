// A top-down merge sort on one thread, like glibc's qsort. The output of many programs depends on its order of
// equal elements, or even on its order of comparisons. It is inlined, so that a constant comparator is called
// directly.
#pragma once

#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/utilities.h"

typedef int compare_function(const void *a, const void *b, void *context);
typedef uint32_t aliased_int [[gnu::may_alias]];

struct sort_state {
  size_t element_size;
  bool is_indirect; // The sorted elements are pointers to the caller's elements.
  compare_function *compare;
  void *context;
  char *scratch;
};

#define ALWAYS_INLINE [[gnu::always_inline]] static inline

// As in glibc, so that a comparator receives the same addresses.
static inline bool is_sorted_indirectly(size_t size) {
  enum { MAX_DIRECT_BYTES = 32 };
  return size > MAX_DIRECT_BYTES;
}

static inline bool is_aligned_scalar(const void *element, size_t size, size_t scalar_size) {
  return size == scalar_size && (uint64_t)element % scalar_size == 0;
}

// `is_scalar` is the result of is_aligned_scalar for 4 or 8 bytes.
ALWAYS_INLINE void copy_element(char *destination, const char *source, size_t size, bool is_scalar) {
  if (is_scalar && size == sizeof(uint64_t))
    *(aliased_uint64_t *)destination = *(const aliased_uint64_t *)source;
  else if (is_scalar)
    *(aliased_int *)destination = *(const aliased_int *)source;
  else
    copy_memory(destination, source, size);
}

// The empty asm hides how the result is computed. If the comparator were inlined, `a - b <= 0` would
// otherwise become `a <= b`, which differs after an overflow.
ALWAYS_INLINE bool is_ordered(int comparison) {
  __asm__("" : "+r"(comparison));
  return comparison <= 0;
}

ALWAYS_INLINE void merge_halves(const struct sort_state *state, char *left, size_t count, size_t size,
                                bool is_scalar) {
  char *start = left, *middle = left + count / 2 * size, *right = middle, *end = left + count * size;
  char *output = state->scratch;
  for (; left < middle && right < end; output += size) {
    bool takes_left =
        is_ordered(state->compare(state->is_indirect ? *(char **)left : left,
                                  state->is_indirect ? *(char **)right : right, state->context));
    copy_element(output, takes_left ? left : right, size, is_scalar);
    left += takes_left ? size : 0;
    right += takes_left ? 0 : size;
  }
  // The rest of the right half is already in its final position. The rest of the left half goes directly
  // before it.
  size_t merged_size = output - state->scratch;
  if (count > 32 || !is_scalar) {
    copy_memory(output, left, middle - left);
    copy_memory(start, state->scratch, merged_size + (middle - left));
    return;
  }
#pragma nounroll
  for (; middle > left; middle -= size, right -= size)
    copy_element(right - size, middle - size, size, is_scalar);
#pragma nounroll
  for (size_t offset = 0; offset < merged_size; offset += size)
    copy_element(start + offset, state->scratch + offset, size, is_scalar);
}

// Iterates over the ranges in the order of the recursive algorithm. Bit 0 of `path` is set if the current
// range is a right half, and bit 0 of `odd_counts` if its parent has an odd count. Higher bits describe the
// ancestors.
ALWAYS_INLINE void merge_sort(const struct sort_state *state, char *elements, size_t count, size_t size,
                              bool is_scalar) {
  size_t first = 0;
  uint64_t path = 1, odd_counts = 0;
  for (;;) {
    for (; count > 1; count /= 2) {
      odd_counts = odd_counts << 1 | count % 2;
      path <<= 1;
    }
    for (; path % 2 && path > 1; path >>= 1, odd_counts >>= 1) {
      size_t left_count = count - odd_counts % 2;
      first -= left_count;
      count += left_count;
      merge_halves(state, elements + first * size, count, size, is_scalar);
    }
    if (path == 1) return;
    path |= 1;
    first += count;
    count += odd_counts % 2;
  }
}

// The fallback if the scratch buffer cannot be allocated. It is stable and in-place.
ALWAYS_INLINE void insertion_sort(const struct sort_state *state, char *elements, size_t count) {
  for (size_t i = 1; i < count; i++) {
    for (char *element = elements + i * state->element_size; element > elements;
         element -= state->element_size) {
      if (is_ordered(state->compare(element - state->element_size, element, state->context))) break;
      for (size_t offset = 0; offset < state->element_size; offset++) {
        char saved_byte = element[offset];
        element[offset] = (element - state->element_size)[offset];
        (element - state->element_size)[offset] = saved_byte;
      }
    }
  }
}

// Reorders `elements` to match `pointers`, one cycle of the permutation at a time.
static inline void permute_elements(char *elements, size_t count, size_t size, char **pointers,
                                    char *scratch) {
  for (size_t cycle_start = 0; cycle_start < count; cycle_start++) {
    if (pointers[cycle_start] == elements + cycle_start * size) continue;
    copy_memory(scratch, elements + cycle_start * size, size);
    for (size_t index = cycle_start, source_index;; index = source_index) {
      source_index = (pointers[index] - elements) / size;
      pointers[index] = elements + index * size;
      copy_memory(pointers[index], source_index == cycle_start ? scratch : elements + source_index * size,
                  size);
      if (source_index == cycle_start) break;
    }
  }
}

static inline size_t get_scratch_size(size_t count, size_t size) {
  return is_sorted_indirectly(size) ? 2 * count * sizeof(char *) + size : count * size;
}

// `scratch` has get_scratch_size bytes, or is null.
ALWAYS_INLINE void sort_sequentially(char *elements, size_t count, size_t size, compare_function *compare,
                                     void *context, char *scratch) {
  struct sort_state state = {size, is_sorted_indirectly(size), compare, context, scratch};
  if (!scratch) return insertion_sort(&state, elements, count);
  char **pointers = (char **)scratch + count;
  for (size_t i = 0; state.is_indirect && i < count; i++) pointers[i] = elements + i * size;
  if (state.is_indirect || is_aligned_scalar(elements, size, sizeof(uint64_t)))
    merge_sort(&state, state.is_indirect ? (char *)pointers : elements, count, sizeof(uint64_t), true);
  else if (is_aligned_scalar(elements, size, sizeof(uint32_t)))
    merge_sort(&state, elements, count, sizeof(uint32_t), true);
  else
    merge_sort(&state, elements, count, size, false);
  if (state.is_indirect) permute_elements(elements, count, size, pointers, (char *)(pointers + count));
}
