#include "wrapper/launcher/speculation.h"

#include "wrapper/common/error.h"
#include "wrapper/common/settings.h"
#include "wrapper/launcher/isolation.h"
#include "wrapper/launcher/log.h"
#include "wrapper/launcher/memory_files.h"
#include "wrapper/launcher/probes.h"
#include "wrapper/launcher/reversible_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// A run that writes a larger file is abandoned. This bounds the memory of the captured output.
enum { MAX_FILE_BYTES = 16 << 20 };

static bool is_child;

// Shared by the two processes.
static struct {
  enum speculation_state state;
  struct undo_log undo_log;
} *shared;

// Whether nobody watches `descriptor`, and a write to it that is made later would have the same result.
static bool can_delay_output(int descriptor) {
  struct stat status;
  int flags = fcntl(descriptor, F_GETFL);
  return !fstat(descriptor, &status) && (flags & O_ACCMODE) != O_RDONLY && !(flags & O_NONBLOCK) &&
         (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode) || is_stateless_device(&status));
}

bool can_speculate(const struct run *run) {
  return !run->image->uses_threads && !run->image->is_profiled && !run->debugs_runtime &&
         can_replace_report() && can_delay_output(STDOUT_FILENO) && can_delay_output(STDERR_FILENO);
}

bool is_speculating(void) { return is_child; }

void abandon_speculation(enum speculation_state state) {
  shared->state = state;
  _exit(EXIT_TOOL_ERROR);
}

void check_speculative_call(unsigned opcode, const uint64_t *arguments) {
  int error = errno;
  if (!prepare_to_undo(&shared->undo_log, opcode, arguments)) abandon_speculation(SPECULATION_FAILED);
  errno = error;
}

struct captured_output {
  int stdout_descriptor, stderr_descriptor;
};

// If the two streams go to the same file, one memory file keeps the order of their writes.
static struct captured_output create_captured_output(void) {
  struct stat output, error;
  int descriptor = move_to_private_range(create_memory_file("omp-gpu-stdout", 0));
  bool is_same_file = !fstat(STDOUT_FILENO, &output) && !fstat(STDERR_FILENO, &error) &&
                      output.st_dev == error.st_dev && output.st_ino == error.st_ino;
  return (struct captured_output){
      descriptor, is_same_file ? descriptor : move_to_private_range(create_memory_file("omp-gpu-stderr", 0))};
}

static void print_captured_output(struct captured_output output) {
  if (output.stderr_descriptor != output.stdout_descriptor)
    print_memory_file(output.stderr_descriptor, stderr);
  print_memory_file(output.stdout_descriptor, stdout);
}

static void handle_file_size_limit(int) { abandon_speculation(SPECULATION_FAILED); }

static void initialize_child(pid_t parent, struct captured_output output) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent) _exit(EXIT_TOOL_ERROR);
  is_child = true;
  dup2(output.stdout_descriptor, STDOUT_FILENO);
  dup2(output.stderr_descriptor, STDERR_FILENO);
  dup2(output.stderr_descriptor, get_log_descriptor());
  struct rlimit limit;
  getrlimit(RLIMIT_FSIZE, &limit);
  limit.rlim_cur = MIN(limit.rlim_cur, MAX_FILE_BYTES);
  setrlimit(RLIMIT_FSIZE, &limit);
  sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = handle_file_size_limit}, nullptr);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGXFSZ);
  sigprocmask(SIG_UNBLOCK, &signals, nullptr);
}

// Returns SIGCHLD, and those requests to terminate that would end this process.
static sigset_t get_awaited_signals(void) {
  static const int termination_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  sigset_t signals, blocked_signals;
  sigprocmask(SIG_BLOCK, nullptr, &blocked_signals);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  for (size_t i = 0; i < sizeof termination_signals / sizeof *termination_signals; i++) {
    struct sigaction action;
    sigaction(termination_signals[i], nullptr, &action);
    if (action.sa_handler == SIG_DFL && !sigismember(&blocked_signals, termination_signals[i]))
      sigaddset(&signals, termination_signals[i]);
  }
  return signals;
}

// Returns the signal that has requested termination, or zero after it has stored the child's `*wait_status`.
static int wait_for_child(pid_t child, const sigset_t *awaited_signals, int *wait_status) {
  for (;;) {
    int signal_number = sigwaitinfo(awaited_signals, nullptr);
    if (signal_number > 0 && signal_number != SIGCHLD) {
      kill(child, SIGKILL);
      return signal_number;
    }
    if (waitpid(child, wait_status, WNOHANG) == child) return 0;
  }
}

enum speculation_state fork_speculative_run(int worker_socket, bool commits_timeout) {
  if (!shared)
    shared = mmap(nullptr, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) fail("cannot map shared memory: %s", strerror(errno));
  shared->state = SPECULATION_FAILED;
  initialize_undo_log(&shared->undo_log);
  struct captured_output output = create_captured_output();
  sigset_t awaited_signals = get_awaited_signals(), original_mask;
  sigprocmask(SIG_BLOCK, &awaited_signals, &original_mask);
  sighandler_t original_handler = signal(SIGCHLD, SIG_DFL);
  pid_t parent = getpid(), child = fork();
  int termination_signal = 0, wait_status = -1;
  if (child) close(worker_socket);
  if (child > 0) termination_signal = wait_for_child(child, &awaited_signals, &wait_status);
  signal(SIGCHLD, original_handler);
  sigprocmask(SIG_SETMASK, &original_mask, nullptr);
  if (!child) {
    initialize_child(parent, output);
    return SPECULATION_RUNNING;
  }

  bool has_timed_out = wait_status == W_EXITCODE(EXIT_TIMEOUT, 0);
  if (termination_signal || !wait_status || (has_timed_out && commits_timeout)) {
    print_captured_output(output);
    if (termination_signal) raise(termination_signal);
    _exit(WEXITSTATUS(wait_status));
  }
  undo_effects(&shared->undo_log);
  close(output.stdout_descriptor);
  close(output.stderr_descriptor);
  return has_timed_out ? SPECULATION_TIMED_OUT : shared->state;
}
