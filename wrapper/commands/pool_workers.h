// The worker processes of a pool, and the number of running contexts on each of its devices.
#pragma once

#include "wrapper/common/warm.h"

#include <glib.h>
#include <signal.h>

struct worker {
  pid_t pid; // Zero for a client that has created its own context.
  int socket, device;
  struct worker_report report;
};

// Of struct worker.
extern GArray *workers;
#define FOR_EACH_WORKER(worker)                                                                              \
  for (struct worker *worker = (struct worker *)workers->data;                                               \
       (worker) < (struct worker *)workers->data + workers->len; (worker)++)

// Starts the first workers. They, and the command, get the signal mask `original_mask`.
void initialize_workers(bool is_host, const sigset_t *original_mask);
pid_t spawn_command(char **command);
// Initializes the CUDA driver, which is slow, to find how many workers the GPUs can hold.
void set_gpu_worker_limits(void);
// Whether workers may exist for the --device setting `choice`.
bool has_workers_for(int choice);
unsigned get_max_worker_count(void);

// Starts the workers that are missing, after it has increased their number if `is_worker_needed`. Returns false if
// that number is at its limit.
bool resize_pool(bool is_worker_needed);
// Handles a report or a hangup on the socket of the worker at `index`. The last worker may take that index.
void handle_worker_event(unsigned index);
void terminate_workers(void);

unsigned count_running_contexts(int device);
// Sends the `count` clients to `worker`, and closes their sockets.
void assign_clients(struct worker *worker, const int *sockets, unsigned count);
// Tells a client to create its own context.
void assign_cold_context(int socket, int device_choice);
