// The launcher's part of fork: memory at fixed addresses, and the move of a forked process to a context of its own.
#pragma once

#include "rpc-host/hooks.h"
#include "wrapper/launcher/device.h"
#include "wrapper/launcher/run.h"

// Returns the device for the cold run of a program that can fork. It wraps `device`, and records the memory that a
// child's context needs.
struct device *prepare_forking_run(const struct device *device, const struct run *run,
                                   struct server_hooks *hooks);
