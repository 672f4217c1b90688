#include "wrapper/commands/pool_queue.h"

#include "wrapper/commands/pool_workers.h"

#include <unistd.h>

// In microseconds.
enum {
  // No program can join a running batch, so a batch is delayed until no client has arrived for MIN_BATCH_DELAY. Each
  // context that already time-slices the GPU doubles that time.
  MAX_DELAY_DOUBLINGS = 6,
  MIN_BATCH_DELAY = 20000,
  MAX_BATCH_DELAY = MIN_BATCH_DELAY << MAX_DELAY_DOUBLINGS,
  // The pool grows when clients have lacked a worker for this long.
  GROWTH_DELAY = 20000,
  // At its maximum size, a client then creates its own context, because the running programs may be waiting for it.
  QUEUE_TIMEOUT = 1000000,
};

GArray *clients;
// False while the command seems to run one program at a time, so that those are not delayed.
static bool has_concurrent_clients = true;

static struct client *get_client(unsigned index) { return &g_array_index(clients, struct client, index); }

static bool has_running_worker(void) {
  FOR_EACH_WORKER (worker)
    if (worker->report.state == WORKER_RUNNING) return true;
  return false;
}

void add_client(int socket) {
  has_concurrent_clients |= clients->len || has_running_worker();
  g_array_append_val(clients, ((struct client){socket, .arrival_time = g_get_monotonic_time()}));
}

void handle_client_event(unsigned index) {
  struct client *client = get_client(index);
  client->has_request = !client->has_request && recv(client->socket, &client->request, sizeof client->request,
                                                     MSG_PEEK) == sizeof client->request;
  if (client->has_request) return;
  close(client->socket);
  g_array_remove_index(clients, index);
}

static bool is_available(const struct worker *worker, int device_choice) {
  return worker->report.state == WORKER_IDLE && (device_choice < 0 || worker->device == device_choice);
}

// Returns an idle worker on the device with the fewest running contexts, or null.
static struct worker *find_idle_worker(int device_choice) {
  struct worker *best = nullptr;
  FOR_EACH_WORKER (worker)
    if (is_available(worker, device_choice) &&
        (!best || count_running_contexts(worker->device) < count_running_contexts(best->device)))
      best = worker;
  return best;
}

static unsigned count_idle_devices(int device_choice) {
  g_autoptr(GHashTable) devices = g_hash_table_new(nullptr, nullptr);
  FOR_EACH_WORKER (worker)
    if (is_available(worker, device_choice) && !count_running_contexts(worker->device))
      g_hash_table_add(devices, GINT_TO_POINTER(worker->device));
  return g_hash_table_size(devices);
}

static bool can_share_batch(const struct client *first, const struct client *second) {
  return second->has_request && first->request.device_choice == second->request.device_choice &&
         first->request.max_batch_size == second->request.max_batch_size;
}

// Returns the size of the batch that starts with the client at `index`, or zero if it should wait for more clients.
static unsigned choose_batch_size(unsigned index, const struct worker *worker, int64_t now) {
  const struct client *first = get_client(index), *last = first;
  unsigned client_count = 0, capacity = MIN(first->request.max_batch_size, worker->report.max_batch_size),
           context_count = count_running_contexts(worker->device);
  for (; index < clients->len; index++)
    if (can_share_batch(first, get_client(index))) last = get_client(index), client_count++;
  int64_t delay = has_concurrent_clients ? MIN_BATCH_DELAY << MIN(context_count, MAX_DELAY_DOUBLINGS) : 0;
  if (client_count < capacity && now - last->arrival_time < delay &&
      now - first->arrival_time < MAX_BATCH_DELAY)
    return 0;
  has_concurrent_clients = clients->len > 1 || has_running_worker();
  unsigned device_count = MAX(count_idle_devices(first->request.device_choice), 1);
  return MIN((client_count + device_count - 1) / device_count, capacity);
}

static void start_batch(unsigned index, struct worker *worker, unsigned size) {
  struct client first = *get_client(index);
  int sockets[MAX_BATCH_SIZE];
  for (unsigned count = 0; count < size;) {
    if (!can_share_batch(&first, get_client(index))) {
      index++;
      continue;
    }
    sockets[count++] = get_client(index)->socket;
    g_array_remove_index(clients, index);
  }
  assign_clients(worker, sockets, size);
}

static void start_cold_client(unsigned index) {
  assign_cold_context(get_client(index)->socket, get_client(index)->request.device_choice);
  g_array_remove_index(clients, index);
}

static unsigned count_cold_clients(void) {
  unsigned count = 0;
  FOR_EACH_WORKER (worker) count += !worker->pid;
  return count;
}

static int64_t get_queue_timeout(void) { return (int64_t)QUEUE_TIMEOUT * (1 + count_cold_clients()); }

// The contexts of clients that cannot use a worker have the same limit as the workers.
static bool should_start_cold(const struct client *client, int64_t now) {
  return !has_workers_for(client->request.device_choice) ||
         (!client->request.max_batch_size && (count_cold_clients() < get_max_worker_count() ||
                                              now - client->arrival_time > get_queue_timeout()));
}

// Returns the index of the first client for which no worker is idle, or -1.
static int start_batches(int64_t now) {
  int blocked_index = -1;
  for (unsigned index = 0; index < clients->len;) {
    const struct client *client = get_client(index);
    if (client->has_request && should_start_cold(client, now)) {
      start_cold_client(index);
      continue;
    }
    bool needs_worker = client->has_request && client->request.max_batch_size;
    struct worker *worker = needs_worker ? find_idle_worker(client->request.device_choice) : nullptr;
    unsigned size = worker ? choose_batch_size(index, worker, now) : 0;
    if (needs_worker && !worker && blocked_index < 0) blocked_index = (int)index;
    if (size)
      start_batch(index, worker, size);
    else
      index++;
  }
  return blocked_index;
}

void schedule_clients(void) {
  static int64_t shortage_start_time;
  int64_t now = g_get_monotonic_time();
  int blocked_index = start_batches(now);
  if (blocked_index < 0 || !shortage_start_time) shortage_start_time = blocked_index < 0 ? 0 : now;
  int64_t shortage_time = blocked_index < 0 ? 0 : now - shortage_start_time;
  if (resize_pool(shortage_time > GROWTH_DELAY)) {
    if (shortage_time > GROWTH_DELAY) shortage_start_time = now;
  } else if (shortage_time > get_queue_timeout()) {
    start_cold_client(blocked_index);
    shortage_start_time = now;
  }
}
