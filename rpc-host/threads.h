// Each program thread that makes host calls has a dedicated host thread, which serves all of them. Its signal
// mask, locale and stream locks are therefore the C library's, and a call that blocks stops no other thread.
//
// One host thread at a time owns the channel, and only the owner may use the server's state. A REQUEST_THREAD
// slot transfers ownership. If the owner stays in a blocking region, a monitor thread acquires the channel
// and suspends the call.
#pragma once

#include "wrapper/abi/channel.h"

#include <sys/types.h>

// The index of the program thread that the calling host thread serves, or -1.
extern thread_local int current_thread_index;

// Transfers the channel to the host thread of `thread_index`, and returns when the caller owns it again.
void switch_thread(uint64_t thread_index);

// Starts the host thread of `thread_index` if necessary, and returns its kernel thread ID.
pid_t get_thread_id(uint64_t thread_index);

// Whether the current call can be suspended or interrupted by a handler in a blocking region.
bool is_call_interruptible(void);

// Between these two calls, the caller must not use the server's state, the window or any function of
// remote.h.
void enter_blocking_region(void);
void leave_blocking_region(void);
bool is_in_blocking_region(void);
// If false, the owner of the channel is the only host thread that is inside a call.
bool may_have_suspended_calls(void);

#define MAY_BLOCK(expression)                                                                                \
  ({                                                                                                         \
    enter_blocking_region();                                                                                 \
    auto blocking_result = (expression);                                                                     \
    leave_blocking_region();                                                                                 \
    blocking_result;                                                                                         \
  })

// Makes the calling thread, the only one in a child of fork, serve the main thread.
void reset_threads_in_child(void);

void set_thread_event(enum thread_event event, bool is_set);
