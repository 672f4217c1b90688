#include "wrapper/launcher/fork_worker.h"

#include "rpc-host/monotonic_time.h"
#include "rpc-host/process_mutex.h"
#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/abi/fork.h"
#include "wrapper/common/error.h"
#include "wrapper/common/settings.h"
#include "wrapper/launcher/allocation.h"
#include "wrapper/launcher/isolation.h"
#include "wrapper/launcher/memory.h"
#include "wrapper/launcher/memory_files.h"
#include "wrapper/launcher/notifications.h"
#include "wrapper/launcher/target_region.h"
#include "wrapper/launcher/termination.h"
#include "wrapper/launcher/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// Set in a worker, whose standard input is then the memory file of its connection.
#define WORKER_VARIABLE INTERNAL_SETTING_PREFIX "FORK_WORKER"

enum { POLL_INTERVAL_NANOSECONDS = 20000000, START_TIMEOUT_SECONDS = 60 };

enum worker_operation { WORKER_RESERVE, WORKER_COMMIT, WORKER_COPY, WORKER_ADD_BLOCK, WORKER_LAUNCH };

// The memory that the two processes share. They have no socket, because the program may close every descriptor.
static struct connection {
  struct channel channels[2];
  // Each process holds its mutex for as long as it runs.
  pthread_mutex_t client_mutex, worker_mutex;
  sem_t has_request, has_response;
  int device_choice, fork_result;
  // The data of a WORKER_COPY is in the first channel's window.
  enum worker_operation operation;
  uint64_t address, size;
  bool result;
  atomic_bool has_started, has_notification;
  struct notification notification; // A fault or a failure, after which the worker has terminated.
} *connection;

static struct {
  const struct image *image;
  struct device *device;
} worker;

static void forward_notification(const struct notification *notification) {
  if (notification->kind == NOTIFY_LAUNCHED) sem_post(&connection->has_response);
  if (notification->kind != NOTIFY_FAULT && notification->kind != NOTIFY_FAILURE) return;
  acquire_termination();
  connection->notification = *notification;
  connection->has_notification = true;
  _exit(EXIT_FAILURE);
}

static bool perform_operation(void) {
  switch (connection->operation) {
  case WORKER_RESERVE: return worker.device->reserve_addresses_at(connection->address, connection->size);
  case WORKER_COMMIT: return worker.device->commit_memory(connection->address, connection->size);
  case WORKER_COPY:
    return copy_to_device(connection->address, connection->channels->window, connection->size), true;
  case WORKER_ADD_BLOCK: return worker.device->add_block();
  case WORKER_LAUNCH: break;
  }
  return false;
}

// Returns at a WORKER_LAUNCH, to which forward_notification responds.
static void serve_operations(void *) {
  for (;; sem_post(&connection->has_response)) {
    while (sem_wait(&connection->has_request)) continue;
    if (connection->operation == WORKER_LAUNCH) return;
    connection->result = perform_operation();
  }
}

static void run_region(void *) {
  open_device(worker.device, connection->device_choice);
  load_image(worker.image);
  struct channel *channels =
      (struct channel *)worker.device->share_memory(connection->channels, sizeof connection->channels);
  sem_post(&connection->has_response);
  serve_operations(nullptr);
  unsigned profiler_block_count = worker.image->is_profiled ? worker.device->profiler_block_count : 0;
  struct fork_parameters parameters = {
      channels + 1,
      true,
      connection->fork_result,
      {.channel = channels, .block_count = worker.device->block_count - profiler_block_count}};
  copy_to_device(FORK_PARAMETERS_ADDRESS, &parameters, sizeof parameters);
  start_thread(serve_operations, nullptr);
  enter_target_region(worker.image, worker.device->block_count,
                      FORK_PARAMETERS_ADDRESS + offsetof(struct fork_parameters, launch));
}

static void handle_fault_signal(int signal, siginfo_t *info, void *) { handle_crash(signal, info); }

char **create_worker_environment(void) {
  size_t count = 0;
  while (environ[count]) count++;
  char **environment =
      memcpy(allocate_zeroed((count + 2) * sizeof *environ), environ, count * sizeof *environ);
  environment[count] = WORKER_VARIABLE "=1";
  return environment;
}

void run_if_fork_worker(const struct image *image) {
  if (!getenv(WORKER_VARIABLE)) return;
  connection = map_memory_file(STDIN_FILENO, sizeof *connection);
  pthread_mutex_lock(&connection->worker_mutex);
  connection->has_started = true;
  send_notification = forward_notification;
  static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};
  for (size_t i = 0; i < sizeof fault_signals / sizeof *fault_signals; i++)
    sigaction(fault_signals[i],
              &(struct sigaction){.sa_sigaction = handle_fault_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              nullptr);
  worker.image = image;
  worker.device = get_image_device(image, connection->device_choice);
  begin_isolation(false);
  start_thread(run_region, nullptr);
  pthread_mutex_lock(&connection->client_mutex);
  _exit(EXIT_SUCCESS);
}

bool poll_worker_fault(void) {
  if (has_device_faulted()) return true;
  if (!connection->has_started || pthread_mutex_trylock(&connection->worker_mutex) == EBUSY) return false;
  pthread_mutex_unlock(&connection->worker_mutex);
  if (!connection->has_notification)
    fail("the process that owns the context of this forked program has terminated");
  handle_notification(&connection->notification);
  return true;
}

// Returns false if the device has faulted.
static bool wait_for_response(void) {
  int error = errno;
  uint64_t start_deadline = get_monotonic_time() + START_TIMEOUT_SECONDS * NANOSECONDS_PER_SECOND;
  bool has_response = false;
  do {
    struct timespec deadline = get_deadline(POLL_INTERVAL_NANOSECONDS);
    has_response = !sem_clockwait(&connection->has_response, CLOCK_MONOTONIC, &deadline);
    if (!connection->has_started && get_monotonic_time() > start_deadline)
      fail("the process for the context of this forked program did not start" UNSUPPORTED_CALL("fork"));
  } while (!has_response && !poll_worker_fault());
  errno = error;
  return has_response;
}

static bool request_operation(enum worker_operation operation, uint64_t address, size_t size) {
  connection->operation = operation;
  connection->address = address;
  connection->size = size;
  sem_post(&connection->has_request);
  return wait_for_response() && connection->result;
}

// The worker gets none of the program's descriptors, and leaves its session. Returns zero or an error number.
static int spawn_worker(int descriptor, char **environment) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, descriptor, STDIN_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // The program must neither wait for the worker nor get its SIGCHLD. So the worker is an orphan, and its parent has no
  // termination signal.
  pid_t intermediate = (pid_t)syscall(SYS_clone, 0, nullptr, nullptr, nullptr, 0);
  if (!intermediate) {
    setsid();
    _exit(posix_spawn(nullptr, "/proc/self/exe", &actions, nullptr,
                      (char *[]){"omp-gpu-fork-worker", nullptr}, environment));
  }
  int status,
      error = intermediate < 0 || waitpid(intermediate, &status, __WALL) < 0 ? errno : WEXITSTATUS(status);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

void start_fork_worker(const struct run *run, char **environment) {
  int descriptor = create_memory_file("omp-gpu-fork", sizeof *connection);
  connection = map_memory_file(descriptor, sizeof *connection);
  initialize_process_mutex(&connection->client_mutex);
  initialize_process_mutex(&connection->worker_mutex);
  sem_init(&connection->has_request, true, 0);
  sem_init(&connection->has_response, true, 0);
  connection->device_choice = run->device_choice;
  pthread_mutex_lock(&connection->client_mutex);
  int error = spawn_worker(descriptor, environment);
  if (error)
    fail("cannot start /proc/self/exe for the context of a forked program: %s" UNSUPPORTED_CALL("fork"),
         strerror(error));
  close(descriptor);
  wait_for_response();
}

bool reserve_in_worker(uint64_t address, size_t size) {
  return request_operation(WORKER_RESERVE, address, size);
}
bool commit_in_worker(uint64_t address, size_t size) {
  return request_operation(WORKER_COMMIT, address, size);
}
bool add_block_in_worker(void) { return request_operation(WORKER_ADD_BLOCK, 0, 0); }

// The memory of a new process is zero.
static void copy_snapshot(const struct snapshot_chunk *snapshot) {
  unsigned char *window = connection->channels->window;
  for (const struct snapshot_chunk *chunk = snapshot; chunk; chunk = chunk->next) {
    if (chunk->is_zero) continue;
    memcpy(window, chunk->bytes, chunk->size);
    request_operation(WORKER_COPY, chunk->address, chunk->size);
  }
}

struct channel *launch_in_worker(const struct snapshot_chunk *snapshot, pid_t fork_result) {
  copy_snapshot(snapshot);
  connection->fork_result = fork_result;
  request_operation(WORKER_LAUNCH, 0, 0);
  return connection->channels;
}
