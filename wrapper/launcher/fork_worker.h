// A fork worker: a process that owns the device context of a forked program. The forked process still serves the
// program's calls, but cannot initialize the driver, so it executes this executable again.
#pragma once

#include "rpc-host/snapshot.h"
#include "wrapper/abi/channel.h"
#include "wrapper/launcher/device.h"
#include "wrapper/launcher/run.h"

#include <sys/types.h>

// Returns the environment for start_fork_worker. Called at start-up, before the program can change its own.
char **create_worker_environment(void);

// Does not return if this process was started as a fork worker.
void run_if_fork_worker(const struct image *image);

// Starts a worker with `environment`, and waits until it has loaded the image. The other functions then use that worker,
// which terminates when the calling thread does.
void start_fork_worker(const struct run *run, char **environment);
// These are the operations of struct device.
bool reserve_in_worker(uint64_t address, size_t size);
bool commit_in_worker(uint64_t address, size_t size);
bool add_block_in_worker(void);
// Copies `snapshot` to the device, and starts the program from it. Returns its channel, which the channel of its own
// children follows.
struct channel *launch_in_worker(const struct snapshot_chunk *snapshot, pid_t fork_result);
// Like has_device_faulted, after handling the worker's notification.
bool poll_worker_fault(void);
