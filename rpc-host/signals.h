// Delivery of signals to the program's handlers on the device.
#pragma once

void initialize_signals(void);
// In a child of fork, makes the calling thread's mask that of the main thread.
void reset_signals_in_child(void);
// Whether the program has ever installed a handler.
bool has_signal_handlers(void);
// Whether the program currently has a handler for `signal`.
bool has_handler_for(int signal);
// Whether a handler is pending on the current thread.
bool has_signal_frames(void);
// Queues `signal` if the program has a handler for it. Returns whether it was queued.
bool queue_signal(int signal);
// Called before and after each host call.
void begin_accepting_signals(void);
void end_accepting_signals(void);
// Arms a timer that interrupts a blocked system call if a handler is pending, and otherwise disarms it.
void update_interrupt_timer(void);
// After this call, a signal whose default action terminates the program calls terminate_after_write_back.
void intercept_fatal_signals(void);
