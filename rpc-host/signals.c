// Signals. The kernel chooses the thread, and applies masks, queueing and default actions. For a signal that has
// a handler, the host thread records a frame and extends its mask, as the kernel does on entry to a handler. The
// device runs the handler when it polls, when the current call returns, or during a blocked system call.
#include "rpc-host/signals.h"

#include "rpc-host/errors.h"
#include "rpc-host/hooks.h"
#include "rpc-host/mappings.h"
#include "rpc-host/session.h"
#include "rpc-host/shared_files.h"
#include "rpc-host/threads.h"
#include "rpc-host/write_back.h"
#include "wrapper/abi/call_types.h"

#include <errno.h>
#include <locale.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

// A set of signals, in the kernel's format, which is also that of the first element of a sigset_t.
typedef uint64_t signal_set;
#define SIGNAL_BIT(signal) ((signal_set)1 << ((signal) - 1))

enum {
  // Interrupts a system call that began after a frame was recorded. Linux does not use this signal.
  INTERRUPT_SIGNAL = SIGSTKFLT,
  INTERRUPT_DELAY_NANOSECONDS = 100000,
  MAX_FRAMES = 16,
};

static const signal_set FAULT_SIGNALS = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |
                                        SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGABRT);
static const signal_set UNCATCHABLE_SIGNALS = SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP);
static const signal_set NONFATAL_SIGNALS = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) |
                                           SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) |
                                           SIGNAL_BIT(SIGTTOU);

// The program's actions for the signals in `changed_signals`. Their handlers are device addresses.
static struct sigaction actions[NSIG];
static signal_set changed_signals;
static _Atomic signal_set handled_signals;
// The host catches these signals even if the program's action is SIG_DFL.
static signal_set intercepted_signals;
static _Atomic bool has_had_handler;
static signal_set unblockable_signals = UNCATCHABLE_SIGNALS;

static struct thread_signals {
  _Atomic signal_set mask;
  // An OpenMP worker cannot run a handler while it is idle, so it accepts signals only during its calls. The
  // main thread and POSIX threads accept them at all times.
  bool always_accepts, has_mask;
} threads[MAX_PROGRAM_THREADS];

static thread_local struct signal_frame frames[MAX_FRAMES];
static thread_local volatile sig_atomic_t frame_count, is_timer_armed;
static thread_local timer_t interrupt_timer;
static thread_local bool has_timer;

static struct thread_signals *get_thread_state(void) { return &threads[current_thread_index]; }

static signal_set convert_from_sigset(const sigset_t *set) { return set->__val[0]; }
static sigset_t convert_to_sigset(signal_set set) { return (sigset_t){{set}}; }

static bool is_handler(const struct sigaction *action) {
  return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

// Returns the previous mask of the host thread.
static signal_set set_host_mask(signal_set mask) {
  sigset_t requested = convert_to_sigset(mask & ~SIGNAL_BIT(INTERRUPT_SIGNAL)), previous = {};
  pthread_sigmask(SIG_SETMASK, &requested, &previous);
  return convert_from_sigset(&previous);
}

static signal_set block_signals(void) { return set_host_mask(~FAULT_SIGNALS); }

// While `frames` is full, blocks all signals except faults, so that they stay pending in the kernel.
static signal_set add_backpressure(signal_set mask) {
  return frame_count < MAX_FRAMES ? mask : ~FAULT_SIGNALS;
}

static void apply_program_mask(void) {
  set_host_mask(current_thread_index == GRID_THREADS ? threads[MAIN_THREAD].mask | handled_signals
                                                     : add_backpressure(get_thread_state()->mask));
}

bool has_signal_handlers(void) { return has_had_handler; }
bool has_signal_frames(void) { return frame_count; }
bool has_handler_for(int signal) { return handled_signals & SIGNAL_BIT(signal); }

void begin_accepting_signals(void) {
  if (get_thread_state()->always_accepts) return;
  if (!get_thread_state()->has_mask) get_thread_state()->mask = threads[MAIN_THREAD].mask;
  get_thread_state()->has_mask = true;
  apply_program_mask();
}

void end_accepting_signals(void) {
  if (!get_thread_state()->always_accepts) block_signals();
}

void update_interrupt_timer(void) {
  bool is_needed = frame_count && is_in_blocking_region();
  if (!is_needed && !is_timer_armed) return;
  struct sigevent event = {.sigev_signo = INTERRUPT_SIGNAL, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = gettid();
  if (!has_timer) has_timer = !timer_create(CLOCK_MONOTONIC, &event, &interrupt_timer);
  struct itimerspec delay = {.it_value.tv_nsec = is_needed ? INTERRUPT_DELAY_NANOSECONDS : 0};
  if (has_timer) timer_settime(interrupt_timer, 0, &delay, nullptr);
  is_timer_armed = is_needed;
}

static void receive_signal(int signal, siginfo_t *info, void *context);

static int install_action(int signal) {
  const struct sigaction *action = &actions[signal];
  bool is_caught = is_handler(action) ||
                   SIGNAL_BIT(signal) & (FAULT_SIGNALS | SIGNAL_BIT(INTERRUPT_SIGNAL)) ||
                   (action->sa_handler == SIG_DFL && intercepted_signals & SIGNAL_BIT(signal));
  struct sigaction host_action = {.sa_sigaction = receive_signal,
                                  .sa_mask = convert_to_sigset(~FAULT_SIGNALS),
                                  .sa_flags =
                                      SA_SIGINFO | (action->sa_flags & (SA_NOCLDSTOP | SA_NOCLDWAIT))};
  if (action->sa_flags & SA_RESTART || signal == INTERRUPT_SIGNAL) host_action.sa_flags |= SA_RESTART;
  // The host device's runtime switches stacks, so a fault handler needs the alternate signal stack.
  if (SIGNAL_BIT(signal) & FAULT_SIGNALS) host_action.sa_flags |= SA_ONSTACK;
  if (sigaction(signal, is_caught ? &host_action : action, nullptr)) return -1;
  changed_signals |= SIGNAL_BIT(signal);
  if (is_handler(action))
    handled_signals |= SIGNAL_BIT(signal);
  else
    handled_signals &= ~SIGNAL_BIT(signal);
  return 0;
}

// Returns the signals that are blocked while the handler runs. Signals must be blocked on the host thread.
static signal_set push_frame(const siginfo_t *info) {
  struct sigaction *action = &actions[info->si_signo];
  if (frame_count == MAX_FRAMES) return 0;
  frames[frame_count] = (struct signal_frame){*info, *action, convert_to_sigset(get_thread_state()->mask)};
  frame_count++;
  signal_set added_signals = convert_from_sigset(&action->sa_mask) & ~UNCATCHABLE_SIGNALS;
  if (!(action->sa_flags & SA_NODEFER)) added_signals |= SIGNAL_BIT(info->si_signo);
  get_thread_state()->mask |= added_signals;
  if (action->sa_flags & SA_RESETHAND) {
    action->sa_handler = SIG_DFL;
    install_action(info->si_signo);
  }
  set_thread_event(EVENT_SIGNAL, true);
  return added_signals;
}

// The kernel restarts a system call by moving RIP back to its instruction. RCX holds the address after that
// instruction only if the call was entered.
enum { SYSCALL_BYTES = 2 };
static bool will_restart(const greg_t *registers) {
  return registers[REG_RCX] == registers[REG_RIP] + SYSCALL_BYTES &&
         !memcmp((const void *)registers[REG_RIP], "\x0f\x05", SYSCALL_BYTES);
}

static bool was_interrupted(const greg_t *registers) {
  return registers[REG_RCX] == registers[REG_RIP] && registers[REG_RAX] == -EINTR;
}

// Makes the device run the pending handlers while the C library is inside a system call, where a native
// handler would run.
static void interrupt_system_call(ucontext_t *context) {
  greg_t *registers = context->uc_mcontext.gregs;
  if (will_restart(registers) && !(frames[0].action.sa_flags & SA_RESTART)) {
    registers[REG_RIP] += SYSCALL_BYTES;
    registers[REG_RAX] = -EINTR;
  }
  // The C library may have blocked more signals than the program has.
  signal_set library_mask = convert_from_sigset(&context->uc_sigmask) & ~get_thread_state()->mask;
  leave_blocking_region();
  set_host_mask(get_thread_state()->mask | library_mask);
  run_device_handlers();
  block_signals();
  context->uc_sigmask.__val[0] = (get_thread_state()->mask | library_mask) & ~SIGNAL_BIT(INTERRUPT_SIGNAL);
  enter_blocking_region();
}

static void handle_signal(int signal, siginfo_t *info, ucontext_t *context) {
  const struct sigaction *action = &actions[signal];
  if (SIGNAL_BIT(signal) & FAULT_SIGNALS) {
    if (signal == SIGBUS && info->si_code > 0) recover_from_truncation();
    if (current_thread_index < 0) hooks->handle_crash(signal, info);
    if (info->si_code > 0) hooks->terminate_by_signal(signal, "invalid argument to a library function");
    if (action->sa_handler == SIG_DFL) hooks->terminate_by_signal(signal, nullptr);
  }
  if (signal != INTERRUPT_SIGNAL || info->si_code != SI_TIMER) {
    if (action->sa_handler == SIG_IGN) return;
    if (action->sa_handler == SIG_DFL) return terminate_after_write_back(signal);
    signal_set mask = convert_from_sigset(&context->uc_sigmask) | push_frame(info);
    context->uc_sigmask.__val[0] = add_backpressure(mask) & ~SIGNAL_BIT(INTERRUPT_SIGNAL);
  }
  const greg_t *registers = context->uc_mcontext.gregs;
  if (frame_count && is_in_blocking_region() && (will_restart(registers) || was_interrupted(registers)))
    interrupt_system_call(context);
  else
    update_interrupt_timer();
}

static void receive_signal(int signal, siginfo_t *info, void *context) {
  int error = errno;
  handle_signal(signal, info, context);
  errno = error;
}

static int get_action(int signal, struct sigaction *action) {
  struct sigaction inherited = {};
  if (sigaction(signal, nullptr, &inherited)) return -1;
  *action = changed_signals & SIGNAL_BIT(signal) ? actions[signal] : inherited;
  return 0;
}

static void reinstall_action(int signal) {
  if (!get_action(signal, &actions[signal])) install_action(signal);
}

int serve_sigaction(int signal, const struct sigaction *action, struct sigaction *old_action) {
  struct sigaction previous = {};
  if (get_action(signal, &previous)) return -1;
  if (old_action) *old_action = previous;
  if (!action) return 0;
  if (signal == SIGSEGV && is_handler(action) && !has_handler_for(SIGSEGV) && has_protected_pages())
    return fail_unsupported_call(ENOTSUP, "sigaction",
                                 "a GPU does not raise SIGSEGV for the pages that mprotect protected");
  if (is_handler(action) && !has_had_handler) reinstall_action(INTERRUPT_SIGNAL);
  has_had_handler |= is_handler(action);
  signal_set mask = block_signals();
  actions[signal] = *action;
  int result = install_action(signal);
  set_host_mask(mask);
  return result;
}

void initialize_signals(void) {
  sigset_t mask = {};
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  threads[MAIN_THREAD].mask = convert_from_sigset(&mask);
  threads[MAIN_THREAD].always_accepts = true;
  for (int signal = 1; signal < NSIG; signal++)
    if (SIGNAL_BIT(signal) & FAULT_SIGNALS) install_action(signal);
}

void reset_signals_in_child(void) {
  signal_set mask = get_thread_state()->mask;
  memset(threads, 0, sizeof threads);
  threads[MAIN_THREAD].mask = mask;
  threads[MAIN_THREAD].always_accepts = true;
  // A child inherits no timer.
  has_timer = is_timer_armed = false;
}

void intercept_fatal_signals(void) {
  intercepted_signals = ~(NONFATAL_SIGNALS | UNCATCHABLE_SIGNALS);
  for (int signal = 1; signal < NSIG; signal++)
    if (intercepted_signals & SIGNAL_BIT(signal)) reinstall_action(signal);
}

bool queue_signal(int signal) {
  if (signal < 1 || signal >= NSIG || !has_handler_for(signal) || current_thread_index == GRID_THREADS)
    return false;
  block_signals();
  push_frame(&(siginfo_t){.si_signo = signal});
  apply_program_mask();
  return true;
}

// Frames that were recorded under the old mask must not run under the new one.
static void drain_frames_and_block(void) {
  for (block_signals(); frame_count; block_signals()) {
    apply_program_mask();
    run_device_handlers();
  }
}

int serve_sigprocmask(int how, const sigset_t *set, sigset_t *old_set) {
  if (set && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) return errno = EINVAL, -1;
  drain_frames_and_block();
  signal_set mask = get_thread_state()->mask,
             change = set ? convert_from_sigset(set) & ~unblockable_signals : 0;
  if (old_set) old_set->__val[0] = mask;
  if (set)
    get_thread_state()->mask = how == SIG_SETMASK ? change
                               : how == SIG_BLOCK ? mask | change
                                                  : mask & ~change;
  apply_program_mask();
  return 0;
}

int serve_accept_cancellation(void) {
  unblockable_signals |= SIGNAL_BIT(CANCELLATION_SIGNAL);
  drain_frames_and_block();
  get_thread_state()->mask &= ~unblockable_signals;
  apply_program_mask();
  return 0;
}

int serve_leave_handler(const sigset_t *mask) { return serve_sigprocmask(SIG_SETMASK, mask, nullptr); }

// Returns the oldest frame. The device runs the newer ones first, as the kernel would.
int serve_dequeue_signal(struct signal_frame *frame) {
  if (!frame_count) return -1;
  block_signals();
  *frame = frames[0];
  frame_count--;
  memmove(frames, frames + 1, frame_count * sizeof *frames);
  set_thread_event(EVENT_SIGNAL, frame_count);
  apply_program_mask();
  return 0;
}

// The creator of a POSIX thread calls this before the thread calls serve_begin_thread.
int serve_create_thread(uint64_t thread_index) {
  get_thread_id(thread_index);
  drain_frames_and_block();
  threads[thread_index].mask = get_thread_state()->mask;
  threads[thread_index].has_mask = true;
  apply_program_mask();
  return 0;
}

int serve_begin_thread(void) {
  get_thread_state()->always_accepts = true;
  uselocale(LC_GLOBAL_LOCALE);
  return 0;
}

int serve_end_thread(void) {
  drain_frames_and_block();
  get_thread_state()->always_accepts = get_thread_state()->has_mask = false;
  return 0;
}

int serve_signal_thread(uint64_t thread_index, int signal) {
  return tgkill(getpid(), get_thread_id(thread_index), signal) ? errno : 0;
}
