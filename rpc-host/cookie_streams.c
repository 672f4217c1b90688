// The streams of fopencookie, whose functions request a cookie_operation from the device.
#include "rpc-host/remote.h"
#include "rpc-host/session.h"
#include "rpc-host/streams.h"
#include "rpc-host/threads.h"
#include "wrapper/abi/opcodes.h"
#include "wrapper/abi/posix_call_types.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct cookie {
  uint64_t device_stream, device_buffer;
  size_t buffer_size;
  unsigned handle;
};

// False if glibc flushes the stream while the program terminates, when the device cannot answer.
static bool can_call_device(const struct cookie *cookie) {
  return current_call && current_call->header.kind == REQUEST_CALL &&
         (current_call->header.stream == cookie->handle || current_call->header.opcode == OPCODE_fflush);
}

static int64_t exchange_with_device(struct cookie *cookie, enum cookie_operation operation, char *bytes,
                                    int64_t operand, int whence) {
  if (bytes && (size_t)operand > cookie->buffer_size) {
    cookie->device_buffer = call_remote_function(0, cookie->device_stream, COOKIE_RESERVE, operand, 0);
    cookie->buffer_size = cookie->device_buffer ? operand : 0;
    if (!cookie->device_buffer) return errno = ENOMEM, -1;
  }
  if (operation == COOKIE_WRITE) write_remote_bytes(cookie->device_buffer, bytes, operand);
  int64_t result = (int64_t)call_remote_function(0, cookie->device_stream, operation, operand, whence);
  size_t read_size =
      bytes && operation == COOKIE_READ && result > 0 ? (result < operand ? result : operand) : 0;
  for (size_t offset = 0, size; offset < read_size; offset += size) {
    size = read_size - offset;
    const void *chunk = view_remote_bytes(cookie->device_buffer + offset, &size);
    memcpy(bytes + offset, chunk, size);
  }
  return result;
}

static int64_t request_operation(void *cookie, enum cookie_operation operation, char *bytes, int64_t operand,
                                 int whence) {
  if (!can_call_device(cookie)) return errno = EIO, -1;
  bool was_blocking = is_in_blocking_region();
  leave_blocking_region();
  int64_t result = exchange_with_device(cookie, operation, bytes, operand, whence);
  if (was_blocking) enter_blocking_region();
  return result;
}

static ssize_t read_cookie(void *cookie, char *bytes, size_t size) {
  return request_operation(cookie, COOKIE_READ, bytes, (int64_t)size, 0);
}

static ssize_t write_cookie(void *cookie, const char *bytes, size_t size) {
  ssize_t count = request_operation(cookie, COOKIE_WRITE, (char *)bytes, (int64_t)size, 0);
  return count < 0 ? 0 : count;
}

static int seek_cookie(void *cookie, off64_t *offset, int whence) {
  return (*offset = request_operation(cookie, COOKIE_SEEK, nullptr, *offset, whence)) == -1 ? -1 : 0;
}

static int close_cookie(void *cookie) {
  int result = (int)request_operation(cookie, COOKIE_CLOSE, nullptr, 0, 0);
  free(cookie);
  return result;
}

int serve_open_cookie(uint64_t device_stream, const char *mode) {
  struct cookie *cookie = calloc(1, sizeof *cookie);
  if (!cookie) return 0;
  cookie->device_stream = device_stream;
  int handle = add_cookie_stream(fopencookie(
      cookie, mode, (cookie_io_functions_t){read_cookie, write_cookie, seek_cookie, close_cookie}));
  cookie->handle = handle;
  if (!handle) free(cookie);
  return handle;
}
