// Starting and stopping the server of host calls.
#pragma once

#include "rpc-host/hooks.h"
#include "wrapper/abi/channel.h"

#include <stddef.h>

// Must be called on the serving thread, before any other thread starts.
void initialize_server(const struct server_hooks *launcher_hooks);

struct server_options {
  struct channel *channel;
  size_t window_bytes;
  bool shares_cores; // The device runs on this CPU.
  bool is_timed;
};

// Serves calls until the program exits.
[[noreturn]] void run_server(struct server_options options);

// Abandons the current call, and serves the calls of a channel that has just been replaced.
[[noreturn]] void restart_server(void);
void reset_program_time(void);

// Whether the device has written the ring's slot at `position`.
bool is_slot_ready(const struct channel *channel, uint64_t position);
// Makes the program leave the target region at its next call. Used after its server has terminated.
void request_shutdown(struct channel *channel);
