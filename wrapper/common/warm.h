// The sockets of a pool of warm contexts, and the messages with which it assigns client programs to workers.
//
// A pool listens on an abstract address that contains its PID. A client tries each of its ancestors' PIDs,
// because test runners clear the environment.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

// A launcher without an image runs as a worker when its arguments are
//   WORKER_ARGUMENT POOL-SOCKET DEVICE
#define WORKER_ARGUMENT "--be-worker"

// A batch is the set of programs that one context runs concurrently. A GPU runs at most this many kernels at once.
enum { MAX_BATCH_SIZE = 128 };

// The start of a client's first message. The pool peeks at it, and leaves the message for the worker.
struct admission_request {
  int device_choice;
  unsigned max_batch_size; // If zero, the client needs a context in its own process.
};

// The pool sends this to the worker, with the client's socket, and to the client. For a GPU, the client also gets a
// memory file with an atomic_uint: the number of contexts that are time-slicing that GPU.
struct admission {
  unsigned batch_size; // If zero, the client must create its own context.
};

struct worker_report {
  // After an admission a worker is running, until it reports that it is releasing the batch's resources.
  enum worker_state { WORKER_STARTING, WORKER_IDLE, WORKER_RUNNING, WORKER_RELEASING } state;
  unsigned max_batch_size;
};

// These return a socket, or -1.
int create_pool_listener(bool is_host_device);
int connect_to_pool(bool is_host_device);
// Non-blocking. Also returns -1 if the client belongs to another user.
int accept_client(int listener);
// Zero if the process does not exist.
pid_t get_parent_pid(pid_t pid);
