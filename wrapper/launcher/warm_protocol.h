// The protocol between a program's process, the client, and a warm worker.
//
// The client sends a run_request with two descriptors: a file that holds its image and strings, and the
// destination of the runtime's debug output. After the pool's admission, the worker closes the connection if it
// cannot run the image. Otherwise it responds with the channel's descriptor, and then sends notifications. The client
// may then send device_requests, and closes the connection when the program terminates.
#pragma once

#include "rpc-host/hooks.h"
#include "wrapper/common/messages.h"
#include "wrapper/common/warm.h"
#include "wrapper/launcher/device.h"
#include "wrapper/launcher/run.h"

enum { VISIBLE_DEVICES_BYTES = 256 };

struct run_request {
  struct admission_request admission;
  struct run run; // Its pointers are not valid in the worker.
  size_t image_size, file_size;
  size_t variable_count;
  char visible_devices[VISIBLE_DEVICES_BYTES];
};

struct device_request {
  enum { DEVICE_REQUEST_MEMORY, DEVICE_REQUEST_ADD_BLOCK } kind;
  enum memory_request memory_request;
  uint64_t address;
  size_t size;
};

// The limit that `device` and the --batch-size setting impose.
unsigned get_max_batch_size(const struct device *device);
// Stores "=" and the value of device->visibility_variable, truncated to fit, or "" if it is not set.
void read_visible_devices(const struct device *device, char buffer[static VISIBLE_DEVICES_BYTES]);
