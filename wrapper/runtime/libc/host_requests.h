// What the host may request from the device during a call.
#pragma once

#include "wrapper/abi/channel.h"

#pragma GCC visibility push(hidden)

// These answer replies of their kind, and return the first reply of another kind. serve_callbacks also serves the
// allocations that follow a callback.
struct channel_slot serve_allocations(struct channel_slot reply);
struct channel_slot serve_callbacks(struct channel_slot reply);

#pragma GCC visibility pop
