#include "wrapper/launcher/termination.h"
#include "wrapper/abi/fault_cause.h"

#include "rpc-host/hooks.h"
#include "rpc-host/write_back.h"
#include "wrapper/abi/timing_report.h"
#include "wrapper/common/error.h"
#include "wrapper/launcher/log.h"
#include "wrapper/launcher/notifications.h"
#include "wrapper/launcher/probes.h"
#include "wrapper/launcher/threads.h"

#include <assert.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static struct {
  atomic_bool is_acquired, is_recorded;
  struct notification notification;
} device_fault;

[[noreturn]] static void wait_forever(void) {
  for (;;) pause();
}

void acquire_termination(void) {
  static atomic_int owner_id;
  int expected = 0;
  if (!atomic_compare_exchange_strong(&owner_id, &expected, gettid()) && expected != gettid()) wait_forever();
}

void terminate_by_failure(const char *message) {
  acquire_termination();
  perform_final_write_back(TERMINATED_BY_FAULT);
  fcloseall();
  log_message("%s", message);
  _exit(EXIT_TOOL_ERROR);
}

void fail(const char *format, ...) {
  struct notification notification = {NOTIFY_FAILURE};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(notification.string, sizeof notification.string, format, arguments);
  va_end(arguments);
  send_notification(&notification);
  _exit(EXIT_TOOL_ERROR);
}

// Libraries are not shut down, because the kernel frees their resources much faster.
void terminate_by_exit(struct exit_request request) {
  if (request.flushes_streams) fcloseall();
  acquire_termination();
  write_timing_report(TERMINATION_EXIT, request.status, nullptr);
  // Nsight saves its events in an exit handler.
  if (getenv("NVTX_INJECTION64_PATH")) exit(request.status);
  _exit(request.status);
}

void terminate_by_signal(int signal, const char *cause) {
  // SIGPIPE from flushing to a closed pipe must not replace `signal` as the cause of termination.
  sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, nullptr);
  perform_final_write_back(TERMINATED_BY_FAULT);
  fcloseall();
  acquire_termination();
  if (cause) log_message("%s", cause);
  write_timing_report(TERMINATION_FAULT, 128 + signal, cause ? cause : strsignal(signal));
  // A core dump of this process would be very large, and would not contain the program's state.
  prctl(PR_SET_DUMPABLE, 0);
  sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, nullptr);
  sigset_t signal_mask;
  sigemptyset(&signal_mask);
  sigaddset(&signal_mask, signal);
  pthread_sigmask(SIG_UNBLOCK, &signal_mask, nullptr);
  raise(signal);
  _exit(128 + signal);
}

void record_device_fault(const struct notification *notification) {
  assert(notification->kind == NOTIFY_FAULT);
  if (atomic_exchange(&device_fault.is_acquired, true)) return;
  device_fault.notification = *notification;
  device_fault.is_recorded = true;
}

void send_device_fault(int signal, const char *cause, bool is_traceable) {
  struct notification notification = {NOTIFY_FAULT, .signal = signal, .is_traceable = is_traceable};
  strncpy(notification.string, cause, sizeof notification.string - 1);
  send_notification(&notification);
  wait_forever();
}

void clear_device_fault(void) { device_fault.is_recorded = device_fault.is_acquired = false; }
bool has_device_faulted(void) { return device_fault.is_recorded; }

void report_device_fault(void) {
  static const char backtrace_hint[] =
      FAULT_HINT_SEPARATOR "for the source line, run with --backtrace or link with -fomp-gpu-backtrace";
  assert(device_fault.is_recorded);
  char cause[sizeof device_fault.notification.string + sizeof backtrace_hint];
  snprintf(cause, sizeof cause, "%s%s", device_fault.notification.string,
           device_fault.notification.is_traceable ? backtrace_hint : "");
  terminate_by_signal(device_fault.notification.signal, cause);
}

void handle_crash(int signal, const siginfo_t *info) {
  if (info->si_code <= 0 && info->si_pid != getpid()) terminate_by_signal(signal, nullptr);
  if (!is_program_thread())
    fail("libomptarget or the driver failed (%s); --debug-runtime shows its debug output", strsignal(signal));
  send_device_fault(signal,
                    signal == SIGSEGV || signal == SIGBUS ? "invalid memory access"
                                                          : "illegal instruction or operation",
                    true);
}
