// The structures that the calls of posix_calls.def exchange.
#pragma once

#include <signal.h>
#include <stddef.h>

// What SIGEV_THREAD asks for. `function` is a device address.
struct notification {
  void (*function)(union sigval value);
  union sigval value;
  size_t stack_size; // Zero for the default.
};

// `key` is the device address of an address of `key_size` bytes, or of a name if `is_name`. `error` receives h_errno.
struct host_query {
  const void *key;
  unsigned key_size;
  int family, error;
  bool is_name;
};

// What the host asks of a stream from fopencookie. The request is a REPLY_CALLBACK without a function, whose arguments
// are the device's record of the stream, the operation, and the operands in parentheses.
enum cookie_operation {
  COOKIE_RESERVE, // (size) Returns a buffer for the next read or write, or null.
  COOKIE_READ,    // (size)
  COOKIE_WRITE,   // (size)
  COOKIE_SEEK,    // (offset, whence) Returns the new offset, or -1.
  COOKIE_CLOSE,
};
