// The contexts of the program's threads other than the main thread. A context is not bound to a device thread.
#pragma once

#include "wrapper/runtime/core/thread_context.h"

#pragma GCC visibility push(hidden)

// Returns an unused context with reinitialized thread-local variables, or null if there is none.
struct thread_context *acquire_context(void);
void release_context(struct thread_context *context);

#pragma GCC visibility pop
