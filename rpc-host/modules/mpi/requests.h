// The operations of the program's requests. The function that completes a request copies its outputs to the device.
#pragma once

#include "rpc-host/modules/mpi/operations.h"

#pragma GCC visibility push(hidden)

// Moves `operation` to the table of pending ones.
void add_pending_operation(uint64_t request, struct operation *operation);

// Completes the operations whose requests the program has freed while they were active, if they have finished.
void poll_freed_requests(void);

#pragma GCC visibility pop
