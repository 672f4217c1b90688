// The host's copies of the buffers of an MPI operation, which last until it completes.
#pragma once

#include "rpc-host/modules/mpi/datatypes.h"

#pragma GCC visibility push(hidden)

// What MPI does with an argument's memory.
enum access {
  ACCESS_NONE = 0,
  ACCESS_READ = 1,
  ACCESS_WRITE = 2,
  ACCESS_BOTH = ACCESS_READ | ACCESS_WRITE,
  ACCESS_RECEIVE = ACCESS_WRITE | 4, // Writes as many bytes as the status reports.
};

// The copy has the layout of the device's buffer, so MPI gets the program's own datatypes and displacements. Only the
// segments are copied, so the gaps between them are neither read nor written.
struct message_buffer {
  struct segment_list list;
  struct staged_range range;
  enum access access;
};

struct operation {
  struct message_buffer buffers[2];
  unsigned buffer_count;
  struct retained_array *arrays;
  bool is_persistent;
  bool is_active; // It has started, and its outputs have not been copied to the device.
  uint64_t request;
  struct operation *next;
};

// Copies nothing, and takes ownership of `list`. Returns the host address that corresponds to `address`.
uint64_t add_buffer(struct operation *operation, uint64_t address, struct segment_list list,
                    enum access access);

// Returns zeroed memory that lasts as long as `operation`. `address` identifies it for find_array, unless it is zero.
void *add_array(struct operation *operation, uint64_t address, size_t size);
void *find_array(const struct operation *operation, uint64_t address, size_t size);

// Copies the inputs to the host.
void start_operation(struct operation *operation);
// Copies the outputs to the device, if the operation is active. `status` is needed for ACCESS_RECEIVE.
void complete_operation(struct operation *operation, const void *status);
// Frees what the operation owns.
void clear_operation(struct operation *operation);

#pragma GCC visibility pop
