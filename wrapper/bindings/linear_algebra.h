// What the entries of BLAS and LAPACK share. The build compiles each table for its Fortran and for its C interface,
// and sets IS_FORTRAN.
#pragma once

#include <stdlib.h>
#include <sys/param.h>

// These return the number of elements from the first that a routine may access to the last.
static inline long get_vector_size(long count, long stride) {
  return count > 0 ? (count - 1) * labs(stride) + 1 : 0;
}
static inline long get_packed_size(long order) { return order > 0 ? order * (order + 1) / 2 : 0; }
static inline long get_matrix_size(long row_count, long column_count, long stride, bool is_row_major) {
  if (row_count <= 0 || column_count <= 0) return 0;
  return is_row_major ? (row_count - 1) * stride + column_count : (column_count - 1) * stride + row_count;
}

// Every count of these tables is an expression. Omitting the checks of indices halves their compile time.
#undef COUNT_INDEX
#define COUNT_INDEX(n) COMPUTED_COUNT
#undef SUM_ARGUMENTS
#define SUM_ARGUMENTS(...) 0
#undef CHECK_ENTRY
#define CHECK_ENTRY(...)

#define JOIN(first, second) JOIN_EXPANDED(first, second)
#define JOIN_EXPANDED(first, second) first##second
// Expands `name`, unlike DIRECT.
#define ENTRY(result, name, ...) DEFINE_BINDING(nullptr, result, name, __VA_ARGS__)
#define IS_LETTER(character, letter) (((character) & 0xff | ' ') == (letter))

// LAYOUT includes the comma that follows it.
#if IS_FORTRAN
#define INTEGER INT_REFERENCE
#define OPTION CHARACTER
#define REAL_SCALAR IN(real_type)
#define LAYOUT
#define IS_ROW_MAJOR false
#else
enum { ROW_MAJOR = 101 };
#define INTEGER INT
#define OPTION INT
#define REAL_SCALAR REAL
#define LAYOUT INT layout,
#define IS_ROW_MAJOR (layout == ROW_MAJOR)
#endif
