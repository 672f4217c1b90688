// Opening, closing and configuring streams.
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/core/signals.h"
#include "wrapper/runtime/devices/program_features.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/libc/stream.h"

#include <stdlib.h>

struct stream_state stdin_state = STREAM_INITIALIZER(STREAM_INPUT);
static struct stream_state stdout_state = STREAM_INITIALIZER(STREAM_OUTPUT),
                           stderr_state = STREAM_INITIALIZER(STREAM_ERROR);

FILE *stdin = (FILE *)&stdin_state, *stdout = (FILE *)&stdout_state, *stderr = (FILE *)&stderr_state;

[[gnu::noinline]] void discard_read_buffer(struct stream_state *state) {
  size_t consumed_size = state->read_position - state->read_buffer;
  state->read_position = state->read_end = nullptr;
  begin_call();
  post_call(OPCODE_consume_buffer, state->handle, consumed_size);
}

bool checks_output_streams;
void (*flush_cookie_streams)(void);
static unsigned descriptor_generation = 1;

void invalidate_descriptor_kinds(void) {
  if (!uses_threads && !checks_output_streams) return;
  acquire_if_concurrent(&channel_lock);
  descriptor_generation += 2;
  release_if_concurrent(&channel_lock);
}

[[gnu::noinline]] static void update_descriptor_kind(struct stream_state *state) {
  acquire_if_concurrent(&channel_lock);
  unsigned generation = descriptor_generation;
  state->descriptor_kind = HOST(get_descriptor_kind, state);
  __atomic_store_n(&state->descriptor_generation, generation, __ATOMIC_RELEASE);
  release_if_concurrent(&channel_lock);
}

bool has_synchronous_descriptor(struct stream_state *state) {
  // The host does not suspend the calls of a grid job.
  if (is_lane()) return false;
  if (state->descriptor_generation != descriptor_generation) update_descriptor_kind(state);
  return state->descriptor_kind == DESCRIPTOR_MAPPED || (state->descriptor_kind == DESCRIPTOR_MAY_BLOCK &&
                                                         (has_concurrent_threads() || run_signal_handlers));
}

FILE *create_stream(unsigned handle) {
  if (!handle) return nullptr;
  struct stream_state *state = malloc(sizeof *state);
  if (state)
    *state = (struct stream_state)STREAM_INITIALIZER(handle);
  else
    HOST(close_stream, &(struct stream_state){.handle = handle});
  return (FILE *)state;
}

FILE *fopen(const char *pathname, const char *mode) {
  return create_stream(HOST(open_stream, pathname, mode));
}
FILE *fdopen(int fd, const char *mode) { return create_stream(HOST(open_descriptor, fd, mode)); }
FILE *tmpfile(void) { return create_stream(HOST(open_temporary)); }
FILE *popen(const char *command, const char *mode) { return create_stream(HOST(open_pipe, command, mode)); }

FILE *fmemopen(void *buf, size_t size, const char *mode) {
  return create_stream(HOST(open_memory, buf, size, mode));
}
FILE *open_memstream(char **bufp, size_t *sizep) {
  return create_stream(HOST(open_dynamic_memory, bufp, sizep, false));
}
FILE *open_wmemstream(wchar_t **bufp, size_t *sizep) {
  return create_stream(HOST(open_dynamic_memory, bufp, sizep, true));
}

FILE *freopen(const char *pathname, const char *mode, FILE *stream) {
  get_stream_state(stream)->descriptor_generation = 0;
  return HOST(reopen_stream, pathname, mode, stream) ? stream : nullptr;
}

int fflush(FILE *stream) { return (int)HOST(fflush, stream); }

int fclose(FILE *stream) {
  struct stream_state *state = get_stream_state(stream);
  bool is_standard = state->handle <= STREAM_ERROR;
  int result = (int)HOST(close_stream, stream);
  if (!is_standard) {
    free(state->read_buffer);
    free(state);
  }
  return result;
}

int pclose(FILE *stream) { return fclose(stream); }

// The host does not use `buf`. It allocates a buffer of the same size.
int setvbuf(FILE *stream, char *buf, int mode, size_t size) {
  return (int)HOST(set_buffering, stream, mode, buf ? size : 0);
}

void setbuffer(FILE *stream, char *buf, size_t size) { setvbuf(stream, buf, buf ? _IOFBF : _IONBF, size); }
void setbuf(FILE *stream, char *buf) { setbuffer(stream, buf, BUFSIZ); }
void setlinebuf(FILE *stream) { setvbuf(stream, nullptr, _IOLBF, 0); }
