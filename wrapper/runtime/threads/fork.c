// fork. Each thread of a program that can fork runs as a continuation, which fork suspends. The thread's root then has
// the host take a snapshot of device memory and fork its server, and resumes the continuation in both processes.
//
// A child normally starts from the snapshot in a context of its own. One that is likely to call exec borrows the
// parent's context instead, after which the parent restores the snapshot. See rpc-host/context_loan.h.
#include "wrapper/abi/fork.h"
#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/channel.h"
#include "wrapper/runtime/core/chunks.h"
#include "wrapper/runtime/core/continuations.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/stack.h"
#include "wrapper/runtime/core/thread_context.h"
#include "wrapper/runtime/libc/mmap.h"
#include "wrapper/runtime/libc/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <utmp.h>

// The loop iterations that a child may run in its parent's context, in the units of count_work.
enum { MAX_BORROWED_WORK = 1 << 18 };

struct fork_request {
  // For vfork, the end of the frames that the child may overwrite although it shares the parent's memory.
  char *private_stack_end;
  pid_t result;
};

// The state of the forking thread that is not in device memory.
static struct {
  struct continuation continuation;
  struct launch launch;
  struct warp warp;
  struct thread_context *context;
  struct fork_request *request;
  struct thread_pool *thread_pools;
  int error_number;
  bool is_borrowing;
} saved_thread;

// Nonzero in a child that borrows its parent's context, or that repeats in its own what it did there.
static unsigned remaining_work;

// In no snapshot. `channel` is the parent's while a child borrows this context, and null otherwise.
static struct {
  struct channel *channel;
  struct channel_position position;
  pid_t child;
} lender_state;

// NOLINTBEGIN(clang-analyzer-core.FixedAddressDereference): the launcher maps this address.
static const struct fork_parameters *get_fork_parameters(void) {
  return (const struct fork_parameters *)FORK_PARAMETERS_ADDRESS;
}

void require_own_context(void) {
  if (!remaining_work) return;
  remaining_work = 0;
  HOST(require_context);
}

[[gnu::always_inline]] void count_borrowed_work(unsigned work) {
  if (__builtin_expect(!remaining_work, true)) return;
  if (work >= remaining_work) return require_own_context();
  remaining_work -= work;
}

static void initialize_root_stack(void) {
  stack_initialize(launch_parameters.stack_top, launch_parameters.stack_top + FORK_ROOT_STACK_BYTES);
}

static void enter_program(void *continuation) { enter_continuation(continuation, start_forkable_program); }

static void finish_request(struct fork_request *request, pid_t result) {
  request->result = result;
  get_thread_context()->fork_request = nullptr;
}

// Makes the calling device thread the forking thread, and the only thread of its process.
static void adopt_saved_thread(pid_t result) {
  *get_warp() = saved_thread.warp;
  device_get_thread()->context = saved_thread.context;
  device_get_thread()->error_number = saved_thread.error_number;
  struct thread_context *context = get_thread_context();
  context->thread_index = MAIN_THREAD;
  if (context->posix_thread) *(unsigned *)context->posix_thread = MAIN_THREAD;
  context->thread_pools = saved_thread.thread_pools;
  finish_request(saved_thread.request, result);
  if (result) return;
  launch_parameters.is_timed = false;
  remaining_work = saved_thread.is_borrowing ? MAX_BORROWED_WORK : 0;
  // A posted write that blocks could not be interrupted to return the context.
  checks_output_streams |= saved_thread.is_borrowing;
}

static void lend_context(pid_t child) {
  post_call(OPCODE_supervise_child, 0, 0);
  lender_state.child = child;
  lender_state.channel = launch_parameters.channel;
  lender_state.position = switch_channel(get_fork_parameters()->child_channel, (struct channel_position){});
  adopt_saved_thread(0);
}

// Other threads take these two locks in either order.
static void lock_channel_and_heap(void) {
  BACKOFF_UNTIL((acquire_recursive_lock(&channel_lock), try_acquire_spin_lock(&heap_lock.owner)) ||
                (release_recursive_lock(&channel_lock), false));
}

static void fork_suspended_thread(const struct continuation *continuation) {
  struct fork_request *request = get_thread_context()->fork_request;
  if (has_concurrent_threads()) lock_channel_and_heap();
  saved_thread.request = request;
  saved_thread.thread_pools = get_thread_context()->thread_pools;
  saved_thread.continuation = *continuation;
  saved_thread.launch = launch_parameters;
  saved_thread.warp = *get_warp();
  saved_thread.context = device_get_thread()->context;
  saved_thread.error_number = errno;
  saved_thread.is_borrowing = lends_context && is_only_thread() && !start_copy_agent;
  uint64_t result = HOST(fork, continuation->stack_pointer, launch_parameters.stack_bottom,
                         launch_parameters.stack_top, saved_thread.is_borrowing, request->private_stack_end);
  if (has_concurrent_threads()) {
    release_spin_lock(&heap_lock.owner);
    release_recursive_lock(&channel_lock);
  }
  if (lends_context && (pid_t)result > 0 && saved_thread.is_borrowing) return lend_context((pid_t)result);
  finish_request(request, (pid_t)result);
}

// Returns when the thread's function does. The main thread's continuation has no `function`.
static void run_root(struct continuation continuation) {
  for (;; fork_suspended_thread(&continuation)) {
    continuation.function ? run_continuation(&continuation)
                          : stack_spill_and_call(enter_program, &continuation);
    if (!continuation.is_suspended) return;
  }
}

[[noreturn, gnu::noinline]] static void resume_saved_thread(pid_t result) {
  adopt_saved_thread(result);
  if (start_copy_agent) start_copy_agent();
  run_root(saved_thread.continuation);
  __builtin_trap();
}

[[noreturn, gnu::noinline]] static void resume_in_new_context(const struct launch *launch) {
  launch_parameters.channel = launch->channel;
  launch_parameters.block_count = launch->block_count;
  // Their workers are threads of the previous context.
  saved_thread.thread_pools = nullptr;
  resume_saved_thread(get_fork_parameters()->fork_result);
}

[[noreturn, gnu::noinline]] static void start_root(struct launch *launch) {
  copy_memory((void *)GLOBALS_ADDRESS, get_initial_globals(), get_globals_size());
  run_root((struct continuation){nullptr, launch, launch->stack_top, launch->stack_bottom});
  __builtin_trap();
}

// Starts before the software stack exists, and so has no frame on it.
[[gnu::noinline]] void run_forkable_program(void *argument) {
  struct launch *launch = argument;
  bool is_resumed = get_fork_parameters()->is_resumed;
  if (!is_resumed) launch->stack_top -= FORK_ROOT_STACK_BYTES;
  launch_parameters = *(is_resumed ? &saved_thread.launch : launch);
  initialize_root_stack();
  is_resumed ? resume_in_new_context(launch) : start_root(launch);
}

// NOLINTEND(clang-analyzer-core.FixedAddressDereference)

[[gnu::noinline]] void run_forkable_thread(void (*function)(void *), void *argument) {
  run_root((struct continuation){function, argument, (char *)stack_save() - FORK_ROOT_STACK_BYTES,
                                 device_get_thread()->stack_limit});
}

[[noreturn, gnu::noinline]] static void restore_parent(void) {
  switch_channel(lender_state.channel, lender_state.position);
  lender_state.channel = nullptr;
  HOST(restore_memory);
  remaining_work = 0;
  launch_parameters = saved_thread.launch;
  resume_saved_thread(lender_state.child);
}

static void reset_to_parent(void *) {
  device_get_thread()->jump_target = nullptr;
  initialize_root_stack();
  restore_parent();
}

void return_borrowed_context(void) {
  if (lender_state.channel) stack_reset_and_call(reset_to_parent, nullptr);
}

#define FORK_FAILURE(reason) "omp-gpu: fork fails: " reason UNSUPPORTED_CALL("fork") "\n"

static pid_t report_failure(const char *message) {
  fputs(message, stderr);
  errno = ENOSYS;
  return -1;
}

[[gnu::noinline]] static pid_t fork_process(char *private_stack_end) {
  if (!can_fork)
    return report_failure(FORK_FAILURE(
        "an ensemble or a program with reverse offload or backtraces cannot be copied; link it without "
        "those options, or use posix_spawn"));
  struct thread_context *context = get_thread_context();
  if (is_lane() || get_warp()->team_size > 1 ||
      (context->thread_index != MAIN_THREAD && !context->posix_thread))
    return report_failure(
        FORK_FAILURE("an OpenMP team cannot be copied; fork outside the region, or use posix_spawn"));
  require_own_context();
  // No handler may run while the thread is suspended.
  sigset_t mask;
  sigprocmask(SIG_BLOCK, &(sigset_t){{UINT64_MAX}}, &mask);
  struct fork_request request = {context->coroutine ? nullptr : private_stack_end};
  context->fork_request = &request;
  suspend_continuation();
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  return request.result;
}

pid_t _Fork(void) { return fork_process(nullptr); }
pid_t vfork(void) { return fork_process(stack_save()); }

static struct fork_handlers {
  struct fork_handlers *previous;
  void (*prepare)(void), (*parent)(void), (*child)(void);
} *last_handlers;

int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
  struct fork_handlers *handlers = malloc(sizeof *handlers);
  if (!handlers) return ENOMEM;
  *handlers = (struct fork_handlers){LOAD_RELAXED(last_handlers), prepare, parent, child};
  while (!__atomic_compare_exchange_n(&last_handlers, &handlers->previous, handlers, false, __ATOMIC_ACQ_REL,
                                      __ATOMIC_RELAXED))
    continue;
  return 0;
}

// In the order of registration, up to `last`.
static void run_handlers_after_fork(const struct fork_handlers *last, bool is_child) {
  int error = errno;
  for (const struct fork_handlers *finished = nullptr, *handlers; finished != last; finished = handlers) {
    for (handlers = last; handlers->previous != finished;) handlers = handlers->previous;
    void (*handler)(void) = is_child ? handlers->child : handlers->parent;
    if (handler) handler();
  }
  errno = error;
}

pid_t fork(void) {
  const struct fork_handlers *last = LOAD_ACQUIRE(last_handlers);
  for (const struct fork_handlers *handlers = last; handlers; handlers = handlers->previous)
    if (handlers->prepare) handlers->prepare();
  pid_t result = fork_process(nullptr);
  run_handlers_after_fork(last, !result);
  return result;
}

int daemon(int nochdir, int noclose) {
  pid_t child = fork();
  if (child > 0) _exit(EXIT_SUCCESS);
  if (child < 0 || setsid() < 0) return -1;
  if (!nochdir) chdir("/");
  if (noclose) return 0;
  int null_descriptor = open("/dev/null", O_RDWR);
  if (null_descriptor < 0) return -1;
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
    dup2(null_descriptor, descriptor);
  if (null_descriptor > STDERR_FILENO) close(null_descriptor);
  return 0;
}

pid_t forkpty(int *amaster, char *name, const struct termios *termp, const struct winsize *winp) {
  int master, slave;
  if (openpty(&master, &slave, name, termp, winp)) return -1;
  pid_t child = fork();
  if (child <= 0) close(master);
  if (!child) return login_tty(slave) ? (_exit(EXIT_FAILURE), -1) : 0;
  close(slave);
  if (child > 0) *amaster = master;
  return child;
}
