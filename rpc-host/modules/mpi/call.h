// The state of an MPI call, and the conversions of its arguments that wrapper/abi/mpi_functions.def names. Each takes
// the device's values, and a stage_ function returns the argument for MPI. They may run in any order.
#pragma once

#include "rpc-host/modules/mpi/library.h"
#include "rpc-host/modules/mpi/operations.h"

#pragma GCC visibility push(hidden)

// Memory that is copied to the device if the call changes it.
struct output {
  uint64_t address;
  size_t size;
  void *bytes;
  const void *original; // Null if the program's memory is not an input.
  size_t handle_bytes;  // Nonzero for an array of handles.
};

struct mpi_call {
  struct mpi_call *outer; // The call whose callback made this one.
  struct operation operation;
  struct output outputs[4];
  unsigned output_count;
  void *status, *request; // Either may be null.
  bool is_blocking;       // The thread is in MAY_BLOCK.
};

// Null on a thread that serves no MPI call.
extern thread_local struct mpi_call *current_mpi_call;

void begin_mpi_call(struct mpi_call *call);
// Calls a function that may block, or run callbacks.
int call_blocking(void *function, const uint64_t arguments[MAX_MPI_ARGUMENTS]);
#define CALL_BLOCKING(name, ...) call_blocking(GET_FUNCTION(name), (uint64_t[MAX_MPI_ARGUMENTS]){__VA_ARGS__})
// Copies the outputs to the device, and returns `result`.
int end_mpi_call(int result);
// Copies the inputs of the current call's operation, and then performs both of the above.
int run_mpi_call(void *function, const uint64_t arguments[MAX_MPI_ARGUMENTS]);

uint64_t stage_handles(uint64_t address, long count, enum access access, size_t handle_bytes);
// The module needs a status even if the program passes MPI_STATUS_IGNORE.
uint64_t stage_statuses(uint64_t address, long count);
uint64_t stage_status(uint64_t address);
uint64_t stage_request(uint64_t address, bool is_persistent);
uint64_t stage_weights(uint64_t address, long count, enum access access);

// These return copies that last as long as the operation.
const void *retain_array(uint64_t address, long count, size_t element_size);
const void *retain_handles(uint64_t address, long count);
// Widens integers of `element_size` bytes.
const int64_t *retain_offsets(uint64_t address, long count, size_t element_size);

uint64_t stage_data(uint64_t address, enum access access, long count, uint64_t type);
uint64_t stage_blocks(uint64_t address, enum access access, long block_count, uint64_t counts,
                      uint64_t offsets, uint64_t type);
uint64_t stage_typed_blocks(uint64_t address, enum access access, long block_count, uint64_t counts,
                            const int64_t *offsets, uint64_t types);
// The part of a buffer of `size` bytes in which `count` elements are packed at `position`.
uint64_t stage_packed_data(uint64_t address, enum access access, long size, long position, long count,
                           uint64_t type, uint64_t communicator);

static inline bool is_in_place(uint64_t address) { return address == abi->in_place; }

#pragma GCC visibility pop
