// The device's side of wrapper/abi/phase_mailbox.h.
#pragma once

#include "wrapper/abi/phase_mailbox.h"

#pragma GCC visibility push(hidden)

// Has the host run the phase of `site_index`, and copies memory for it meanwhile. Requires is_only_thread. The
// result is in host memory.
const struct phase_result *request_phase(unsigned site_index, uint64_t time_limit,
                                         double iteration_time_limit);

#pragma GCC visibility pop
