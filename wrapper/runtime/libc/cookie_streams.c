// fopencookie. The stream is the host's, which requests each call of the program's functions.
#include "wrapper/runtime/core/cookie_streams.h"

#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/libc/stream.h"

#include <stdlib.h>

struct cookie_stream {
  void *cookie;
  cookie_io_functions_t functions;
  char *buffer;
};

// A missing function behaves as in glibc.
static int64_t call_cookie_function(struct cookie_stream *stream, enum cookie_operation operation,
                                    int64_t operand, int whence) {
  cookie_io_functions_t functions = stream->functions;
  void *cookie = stream->cookie;
  switch (operation) {
  case COOKIE_RESERVE: free(stream->buffer); return (int64_t)(stream->buffer = malloc(operand));
  case COOKIE_READ: return functions.read ? functions.read(cookie, stream->buffer, operand) : -1;
  case COOKIE_WRITE: return functions.write ? functions.write(cookie, stream->buffer, operand) : 0;
  case COOKIE_SEEK: return functions.seek && functions.seek(cookie, &operand, whence) != -1 ? operand : -1;
  default:
    free(stream->buffer);
    free(stream);
    return functions.close ? functions.close(cookie) : 0;
  }
}

// The function may wait for another thread, so that thread must be able to make host calls.
static uint64_t perform_operation(void) {
  device_fence_system();
  const uint64_t *arguments = launch_parameters.channel->callback;
  uint64_t stream = arguments[0], operation = arguments[1], operand = arguments[2], whence = arguments[3];
  unsigned depth = release_channel();
  int64_t result =
      call_cookie_function((struct cookie_stream *)stream, operation, (int64_t)operand, (int)whence);
  reacquire_channel(depth);
  return result;
}

static void flush_all_streams(void) { fflush(nullptr); }

FILE *fopencookie(void *cookie, const char *mode, cookie_io_functions_t io_funcs) {
  perform_cookie_operation = perform_operation;
  flush_cookie_streams = flush_all_streams;
  checks_output_streams = true;
  struct cookie_stream *stream = malloc(sizeof *stream);
  if (!stream) return nullptr;
  *stream = (struct cookie_stream){cookie, io_funcs};
  unsigned handle = HOST(open_cookie, stream, mode);
  if (!handle) free(stream);
  return create_stream(handle);
}
