// The host's MPI library: its binary interface, its functions and its handles.
#pragma once

#include "wrapper/abi/mpi_abi.h"

#include <stddef.h>

#pragma GCC visibility push(hidden)

enum { MPI_SUCCESS, MAX_MPI_ARGUMENTS = 12 };

extern const struct mpi_abi *abi;
extern uint64_t byte_type, null_type, null_request, null_info, self_communicator;

void *find_symbol(const char *name);
// Every argument of an MPI function is an integer or a pointer.
uint64_t invoke_mpi_function(void *function, const uint64_t arguments[MAX_MPI_ARGUMENTS]);

#define GET_FUNCTION(name)                                                                                   \
  ({                                                                                                         \
    static void *function;                                                                                   \
    function ? function : (function = find_symbol("MPI_" #name));                                            \
  })
// Calls MPI_name, which must not block.
#define CALL_MPI(name, ...)                                                                                  \
  (int)invoke_mpi_function(GET_FUNCTION(name), (uint64_t[MAX_MPI_ARGUMENTS]){__VA_ARGS__})
#define POINTER(pointer) (uint64_t)(pointer)

// These convert between the program's handles and the library's, and leave a converted handle unchanged.
uint64_t get_host_handle(uint64_t handle);
uint64_t get_device_handle(uint64_t handle);

// Access an array of handles of the library's size.
uint64_t load_handle(const void *handles, size_t index);
void store_handle(void *handles, size_t index, uint64_t handle);

// Like calloc and realloc, but a failure is fatal.
void *allocate_array(size_t count, size_t size);
void *reallocate_array(void *array, size_t count, size_t size);

#pragma GCC visibility pop
