#include "wrapper/commands/pool_workers.h"

#include "wrapper/common/cuda.h"
#include "wrapper/common/error.h"
#include "wrapper/common/messages.h"
#include "wrapper/common/paths.h"
#include "wrapper/common/settings.h"
#include "wrapper/common/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// Per device. The minimum is 2, so that one worker is ready while another replaces its context after a fault.
enum { MIN_WORKERS = 2, MAX_WORKERS = 24 };
// About twice the GPU memory that a context uses.
static const size_t WORKER_BYTES = (size_t)2 << 30;

// The number of running contexts on a GPU, in a memory file that its clients map.
struct context_counter {
  int descriptor;
  atomic_uint *value;
};

GArray *workers;

static struct {
  int first_device, device_count;
  unsigned target_size, max_size;
  GArray *counters; // For each GPU.
  sigset_t original_mask;
} pool;

unsigned count_running_contexts(int device) {
  unsigned count = 0;
  FOR_EACH_WORKER (worker) count += worker->device == device && worker->report.state == WORKER_RUNNING;
  return count;
}

// Returns the descriptor of the counter of `device`, or -1 for the host device, whose contexts run in parallel.
static int update_context_counter(int device) {
  if (device == DEVICE_HOST) return -1;
  while (pool.counters->len <= (unsigned)device) {
    struct context_counter counter = {memfd_create("omp-gpu-contexts", MFD_CLOEXEC)};
    if (counter.descriptor < 0 || ftruncate(counter.descriptor, sizeof *counter.value) ||
        (counter.value = mmap(nullptr, sizeof *counter.value, PROT_WRITE, MAP_SHARED, counter.descriptor,
                              0)) == MAP_FAILED)
      fail("cannot create a memory file: %s", g_strerror(errno));
    g_array_append_val(pool.counters, counter);
  }
  struct context_counter *counter = &g_array_index(pool.counters, struct context_counter, device);
  *counter->value = count_running_contexts(device);
  return counter->descriptor;
}

static void admit_client(int socket, int device, unsigned batch_size) {
  int counter_descriptor = update_context_counter(device);
  send_message(socket, &(struct admission){batch_size}, sizeof(struct admission), &counter_descriptor,
               counter_descriptor >= 0);
}

void assign_clients(struct worker *worker, const int *sockets, unsigned count) {
  worker->report.state = WORKER_RUNNING;
  for (unsigned i = 0; i < count; i++) {
    admit_client(sockets[i], worker->device, count);
    // The worker would wait for the rest of the batch. Without it, the clients find their sockets closed.
    if (!send_message(worker->socket, &(struct admission){count}, sizeof(struct admission), &sockets[i], 1))
      shutdown(worker->socket, SHUT_RDWR);
    close(sockets[i]);
  }
}

void assign_cold_context(int socket, int device_choice) {
  struct worker client = {
      0, socket, pool.first_device == DEVICE_HOST ? DEVICE_HOST : MAX(device_choice, 0), {WORKER_RUNNING}};
  g_array_append_val(workers, client);
  // Discards the run request, and with it the client's descriptors.
  recv(socket, &(char){}, 1, MSG_DONTWAIT);
  admit_client(socket, client.device, 0);
}

static unsigned count_workers(int device) {
  unsigned count = 0;
  FOR_EACH_WORKER (worker) count += worker->pid && worker->device == device;
  return count;
}

static unsigned count_all_workers(void) {
  unsigned count = 0;
  FOR_EACH_WORKER (worker) count += worker->pid != 0;
  return count;
}

static int find_least_loaded_device(void) {
  int best_device = pool.first_device;
  for (int device = best_device + 1; device < pool.first_device + pool.device_count; device++)
    if (count_workers(device) < count_workers(best_device)) best_device = device;
  return best_device;
}

static pid_t spawn_process(char **command, char **environment, const posix_spawn_file_actions_t *actions,
                           short flags) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &pool.original_mask);
  posix_spawnattr_setflags(&attributes, (short)(POSIX_SPAWN_SETSIGMASK | flags));
  pid_t pid;
  int error = posix_spawnp(&pid, command[0], actions, &attributes, command, environment);
  if (error) fail("cannot run %s: %s", command[0], g_strerror(error));
  return pid;
}

pid_t spawn_command(char **command) { return spawn_process(command, environ, nullptr, 0); }

static void start_worker(void) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
    fail("cannot create a socket: %s", g_strerror(errno));
  struct worker worker = {.socket = sockets[0], .device = find_least_loaded_device()};
  g_autofree char *launcher = get_library_path("launcher");
  g_autoptr(GPtrArray) command = create_command(launcher);
  append_arguments(command, WORKER_ARGUMENT, nullptr);
  append_formatted_argument(command, "%d", sockets[1]);
  append_formatted_argument(command, "%d", worker.device);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, sockets[1], sockets[1]);
  for (int stream = STDIN_FILENO;
       stream <= (get_boolean_setting(SETTING_DEBUG_RUNTIME) ? STDERR_FILENO : STDOUT_FILENO); stream++)
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  // Each host device image permanently consumes static TLS space.
  g_auto(GStrv) environment =
      g_environ_setenv(g_get_environ(), "GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=65536", true);
  // A separate session keeps the terminal's signals from the worker; the client program handles them.
  worker.pid = spawn_process((char **)command->pdata, environment, &actions, POSIX_SPAWN_SETSID);
  posix_spawn_file_actions_destroy(&actions);
  close(sockets[1]);
  g_array_append_val(workers, worker);
}

// At most about a third of the workers are starting at any time.
bool resize_pool(bool is_worker_needed) {
  unsigned starting_count = 0;
  FOR_EACH_WORKER (worker) starting_count += worker->report.state == WORKER_STARTING;
  if (is_worker_needed && pool.target_size < pool.max_size && starting_count < (pool.target_size + 2) / 3)
    pool.target_size++;
  while (count_all_workers() < pool.target_size) start_worker();
  return pool.target_size < pool.max_size;
}

void handle_worker_event(unsigned index) {
  struct worker *worker = &g_array_index(workers, struct worker, index);
  int device = worker->device;
  if (!worker->pid ||
      recv(worker->socket, &worker->report, sizeof worker->report, 0) != sizeof worker->report) {
    // A worker that exits before it has a context indicates that the device is full, so the pool stops growing.
    if (worker->report.state == WORKER_STARTING) pool.target_size = pool.max_size = count_all_workers() - 1;
    close(worker->socket);
    g_array_remove_index_fast(workers, index);
  }
  update_context_counter(device);
}

unsigned get_max_worker_count(void) { return pool.max_size; }

bool has_workers_for(int choice) {
  return pool.max_size &&
         (choice < 0 || (choice >= pool.first_device && choice < pool.first_device + pool.device_count));
}

void initialize_workers(bool is_host, const sigset_t *original_mask) {
  workers = g_array_new(false, false, sizeof(struct worker));
  pool = (typeof(pool)){is_host ? DEVICE_HOST : MAX(get_device_setting(), 0),
                        1,
                        is_host ? MIN_WORKERS : 1,
                        is_host ? MAX_WORKERS : 1,
                        g_array_new(false, false, sizeof(struct context_counter)),
                        *original_mask};
  resize_pool(false);
}

void set_gpu_worker_limits(void) {
  const char *reason;
  bool is_gpu_broken;
  int device_count = initialize_cuda(&reason, &is_gpu_broken);
  if (device_count <= pool.first_device) return;
  if (get_device_setting() < 0) pool.device_count = device_count;
  pool.max_size = pool.device_count *
                  CLAMP(query_gpu_properties(pool.first_device).memory_bytes / WORKER_BYTES, 1, MAX_WORKERS);
  pool.target_size = MIN(MIN_WORKERS * (unsigned)pool.device_count, pool.max_size);
}

void terminate_workers(void) {
  FOR_EACH_WORKER (worker) {
    if (worker->pid) kill(worker->pid, SIGKILL);
    close(worker->socket);
  }
  FOR_EACH_WORKER (worker)
    if (worker->pid) waitpid(worker->pid, nullptr, 0);
  g_array_set_size(workers, 0);
}
