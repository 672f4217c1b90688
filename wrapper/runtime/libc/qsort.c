// qsort for any comparator. parallel_sort.c handles the pure ones.
#include "wrapper/runtime/libc/merge_sort.h"

#include <errno.h>
#include <stdlib.h>

ALWAYS_INLINE void sort_elements(void *elements, size_t count, size_t size, compare_function *compare,
                                 void *context) {
  if (count < 2 || !size) return;
  int saved_errno = errno;
  char *scratch = malloc(get_scratch_size(count, size));
  errno = saved_errno;
  sort_sequentially(elements, count, size, compare, context, scratch);
  free(scratch);
}

void qsort_r(void *base, size_t nmemb, size_t size, compare_function *compar, void *arg) {
  sort_elements(base, nmemb, size, compar, arg);
}

ALWAYS_INLINE int compare_without_context(const void *a, const void *b, void *compare) {
  return ((int (*)(const void *, const void *))compare)(a, b);
}

void qsort(void *base, size_t nmemb, size_t size, int (*compar)(const void *, const void *)) {
  sort_elements(base, nmemb, size, compare_without_context, compar);
}
