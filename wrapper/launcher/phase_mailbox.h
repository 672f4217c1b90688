// The host's side of wrapper/abi/phase_mailbox.h. Only the thread that runs phases uses it.
#pragma once

#include "wrapper/abi/phase_mailbox.h"
#include "wrapper/launcher/device.h"

extern struct phase_mailbox *phase_mailbox;

// Returns the mailbox's device address.
uint64_t create_phase_mailbox(const struct device *device);
// Waits until the device has published a request.
void wait_for_phase_request(void);
// Queues a transfer. Those that are queued together run concurrently.
void queue_transfer(struct transfer transfer);
// Waits until the device has performed the queued transfers.
void perform_transfers(void);
// Publishes the result, and lets the device continue.
void complete_phase_request(void);
