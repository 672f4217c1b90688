// The clients that wait for a worker of the pool, and the policy that groups them into batches.
#pragma once

#include "wrapper/common/warm.h"

#include <glib.h>

struct client {
  int socket;
  bool has_request;
  struct admission_request request;
  int64_t arrival_time; // In microseconds.
};

// Of struct client, in the order of arrival.
extern GArray *clients;

void add_client(int socket);
// Handles a request or a hangup on the socket of the client at `index`, which may remove that client.
void handle_client_event(unsigned index);
// Assigns the clients that need not wait any longer, and adds workers for the rest.
void schedule_clients(void);
