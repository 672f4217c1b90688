// What the MPI bindings need of <mpi.h>, for the two binary interfaces that implementations have. The bindings are
// therefore built without MPI, and every other constant passes through them unchanged.
#pragma once

#include <stdint.h>

struct mpi_abi {
  unsigned handle_bytes; // Of every handle but MPI_File, which is a pointer.
  unsigned status_bytes;
  uint64_t in_place, status_ignore;
  int root, cartesian_topology, graph_topology, c_order, named_combiner;
};

// MPICH's is also that of Intel MPI, MVAPICH and Cray MPICH.
static const struct mpi_abi MPICH_ABI = {4, 20, -1, 1, -3, 2, 1, 56, 1};
static const struct mpi_abi OPEN_MPI_ABI = {8, 24, 1, 0, -4, 1, 2, 0, 0};
enum {
  MPICH_BYTE = 0x4c00010d,
  MPICH_DATATYPE_NULL = 0x0c000000,
  MPICH_REQUEST_NULL = 0x2c000000,
  MPICH_INFO_NULL = 0x1c000000,
  MPICH_COMM_SELF = 0x44000001
};

// Open MPI's values of MPI_UNWEIGHTED and MPI_WEIGHTS_EMPTY, which the device also gives to MPICH's variables.
enum { UNWEIGHTED_ADDRESS = 2, EMPTY_WEIGHTS_ADDRESS = 3 };

// A predefined handle of Open MPI is the address of a variable. The device has a variable of each name, and the
// module's context is an array of these, which ends with a null address.
struct predefined_handle {
  const void *address;
  char name[40];
};

// The device calls `function` with `arguments`, for a callback that has more than REPLY_CALLBACK can pass. The
// callback's outputs point to `value` and `flag`.
struct attribute_callback {
  uint64_t function, arguments[6];
  uint64_t value;
  int flag;
};

static inline long sum_integers(const int *integers, long count) {
  long sum = 0;
  for (long i = 0; i < count; i++) sum += integers[i];
  return sum;
}
