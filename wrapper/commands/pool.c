// The event loop of a pool of warm contexts, which assigns the programs that a command starts to workers.
#include "wrapper/commands/pool.h"

#include "wrapper/commands/pool_queue.h"
#include "wrapper/commands/pool_workers.h"
#include "wrapper/commands/target.h"
#include "wrapper/common/error.h"
#include "wrapper/common/warm.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_MILLISECONDS = 10 };
// Further clients wait in the listener's backlog, so that the pool stays within the usual limit of 1024 descriptors.
enum { MAX_QUEUED_CLIENTS = 512 };

static void add_poll_entry(GArray *entries, int descriptor, short events) {
  g_array_append_val(entries, ((struct pollfd){descriptor, events}));
}

// Waits for up to one tick, and handles the events on the pool's sockets.
static void handle_socket_events(int listener, int signal_descriptor) {
  g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct pollfd));
  FOR_EACH_WORKER (worker) add_poll_entry(entries, worker->socket, POLLIN);
  // A request stays in its socket, so only a hangup is awaited after it.
  for (unsigned i = 0; i < clients->len; i++) {
    const struct client *client = &g_array_index(clients, struct client, i);
    add_poll_entry(entries, client->socket, client->has_request ? 0 : POLLIN);
  }
  add_poll_entry(entries, listener, clients->len < MAX_QUEUED_CLIENTS ? POLLIN : 0);
  add_poll_entry(entries, signal_descriptor, POLLIN);
  struct pollfd *worker_entries = (struct pollfd *)entries->data,
                *client_entries = worker_entries + workers->len;
  if (poll(worker_entries, entries->len, TICK_MILLISECONDS) <= 0) return;
  // In descending order, because a handler may remove its element.
  for (unsigned i = workers->len; i--;)
    if (worker_entries[i].revents) handle_worker_event(i);
  for (unsigned i = clients->len; i--;)
    if (client_entries[i].revents) handle_client_event(i);
  for (int socket; clients->len < MAX_QUEUED_CLIENTS && (socket = accept_client(listener)) >= 0;)
    add_client(socket);
}

// Returns the wait status of `command_pid`.
static int supervise_pool(pid_t command_pid, int listener, int signal_descriptor) {
  for (;;) {
    schedule_clients();
    handle_socket_events(listener, signal_descriptor);
    struct signalfd_siginfo info;
    if (read(signal_descriptor, &info, sizeof info) <= 0) continue;
    // A signal from the terminal (SI_KERNEL) already reaches the command, so it is not forwarded.
    if (info.ssi_signo != SIGCHLD && info.ssi_code != SI_KERNEL) kill(command_pid, (int)info.ssi_signo);
    int status;
    for (pid_t terminated_pid; (terminated_pid = waitpid(-1, &status, WNOHANG)) > 0;)
      if (terminated_pid == command_pid) return status;
  }
}

int run_with_pool(char **command) {
  struct target target = select_target(nullptr);
  bool is_host = !is_gpu_target(&target);
  g_free(target.architecture);
  int listener = create_pool_listener(is_host);
  if (listener < 0) fail("cannot listen on the pool's socket: %s", g_strerror(errno));
  // Orphaned clients must remain descendants, since they search their ancestors for the pool.
  prctl(PR_SET_CHILD_SUBREAPER, true);
  signal(SIGCHLD, SIG_DFL);
  static const int watched_signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  sigset_t mask, original_mask;
  sigemptyset(&mask);
  for (size_t i = 0; i < G_N_ELEMENTS(watched_signals); i++) sigaddset(&mask, watched_signals[i]);
  sigprocmask(SIG_BLOCK, &mask, &original_mask);
  int signal_descriptor = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);

  clients = g_array_new(false, false, sizeof(struct client));
  initialize_workers(is_host, &original_mask);
  pid_t child = spawn_command(command);
  if (!is_host) set_gpu_worker_limits();
  int status = supervise_pool(child, listener, signal_descriptor);

  close(listener);
  for (unsigned i = 0; i < clients->len; i++) close(g_array_index(clients, struct client, i).socket);
  terminate_workers();
  close(signal_descriptor);
  sigprocmask(SIG_SETMASK, &original_mask, nullptr);
  return status;
}
