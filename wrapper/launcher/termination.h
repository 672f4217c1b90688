// Terminates the run after an exit, a signal, a device fault or a failure of omp-gpu.
#pragma once

#include "rpc-host/hooks.h"
#include "wrapper/launcher/notifications.h"

// Makes the calling thread the only one that terminates the run. Never returns if another thread called it first.
void acquire_termination(void);

[[noreturn]] void terminate_by_exit(struct exit_request request);
// `cause` may be null.
[[noreturn]] void terminate_by_signal(int signal, const char *cause);
[[noreturn]] void terminate_by_failure(const char *message);
// Handles a fault signal on a thread that serves no calls.
[[noreturn]] void handle_crash(int signal, const siginfo_t *info);

// Called on the device side. The server first serves the calls that the program sent before the fault, and then
// calls report_device_fault. If `is_traceable`, the report suggests --backtrace.
[[noreturn]] void send_device_fault(int signal, const char *cause, bool is_traceable);
// Called on the serving side. Only the first fault is recorded.
void record_device_fault(const struct notification *notification);
// For a program that continues in another context.
void clear_device_fault(void);
bool has_device_faulted(void);
[[noreturn]] void report_device_fault(void);
