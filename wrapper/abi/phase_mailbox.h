// Reverse offload: the mailbox through which the device's main thread has the host run a phase, which is the rest
// of a loop or a call of a recursive function.
//
// Protocol. The two sides take turns. The device writes the next sequence number to `device_slot`, and waits until
// the header of `host_slot` equals it. Its first turn publishes `request`. If the payload of `host_slot` is nonzero,
// the device performs that many `transfers` and takes another turn. Otherwise the phase has ended with `result`.
//
// During a phase, the host's code uses the channel in place of the main thread.
#pragma once

#include "wrapper/abi/cache_blocks.h"
#include "wrapper/abi/channel.h"

enum {
  MAX_TRANSFERS = 256,
  // `request.state` has the main thread's `struct thread` at offset 0, and its `struct block` at BLOCK_STATE_OFFSET.
  BLOCK_STATE_OFFSET = 256,
  PHASE_STATE_BYTES = 8192,
  // An upper bound on the size of the runtime's `struct phase_site`.
  PHASE_SITE_BYTES = 64,
};

// All times are in nanoseconds.
struct phase_request {
  uint64_t site_index;
  uint64_t symbol_table; // The address of the array of the shared symbols' addresses.
  uint64_t thread_address, block_address;
  uint64_t device_clock;
  // The host returns a loop to the device if n iterations take longer than time_limit + n * iteration_time_limit.
  uint64_t time_limit;
  double iteration_time_limit;
  uint64_t state[PHASE_STATE_BYTES / sizeof(uint64_t)];
};

struct state_change {
  uint16_t offset, value; // A byte of `request.state`, and its new value.
};

struct phase_result {
  uint64_t iteration_count;
  uint64_t compute_time;
  uint64_t setup_time; // For pinning memory, which later phases reuse.
  uint32_t change_count;
  bool is_rejected; // The host has not run this phase, and will run no other.
  struct state_change changes[PHASE_STATE_BYTES];
};

// A copy of at most CACHE_BLOCK_BYTES. The addresses and the size are multiples of 16.
struct transfer {
  alignas(16) uint64_t destination;
  uint64_t source;
  uint64_t
      baseline; // If nonzero, only the bytes of `source` that differ from those at this address are copied.
  uint64_t size;
};

struct phase_mailbox {
  alignas(128) struct channel_slot device_slot;
  alignas(128) struct channel_slot host_slot;
  alignas(128) struct phase_request request;
  alignas(128) struct phase_result result;
  alignas(128) struct transfer transfers[MAX_TRANSFERS];
};
