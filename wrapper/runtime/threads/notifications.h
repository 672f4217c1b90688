// Asynchronous notification, as a struct sigevent requests it.
#pragma once

#include <signal.h>

#pragma GCC visibility push(hidden)

// Runs `function` on a detached thread that blocks all signals. `stack_size` is zero for the default. Returns an
// error number.
int start_helper_thread(void *(*function)(void *), void *argument, size_t stack_size);

// Reports the completion of asynchronous I/O.
void send_notification(const struct sigevent *event);

#pragma GCC visibility pop
