// The device's state for a FILE. The host's libc owns the stream; the device caches only what avoids round
// trips.
#pragma once

#include "wrapper/runtime/core/channel.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/locks.h"

#pragma GCC visibility push(hidden)

enum { READ_BUFFER_BYTES = 4096 };

struct stream_state {
  // For code that accesses glibc's FILE fields directly, as gnulib does. It shows no buffered data, and a
  // state that makes such code fall back on the library's functions.
  FILE dummy_file;
  // read_buffer is a copy of the host's input buffer, none of which the host has consumed yet. It is valid if
  // read_end is not null, and then `*read_end` is zero.
  unsigned char *read_position, *read_end, *read_buffer;
  unsigned handle;
  // The number of bytes that the host can buffer without failing. A write within this capacity is posted.
  unsigned write_capacity;
  // The flockfile lock. Its owner keeps it while channel_lock is released. Guarded by channel_lock.
  struct lock lock;
  // descriptor_kind is valid while this equals the global descriptor_generation, which is never zero.
  unsigned descriptor_generation;
  enum descriptor_kind descriptor_kind;
  // The host has reported a clear error indicator since read_buffer was filled.
  bool is_error_free;
  // The number of scanf calls that the host has performed since the device last performed one.
  unsigned host_scan_count;
};

#define STREAM_INITIALIZER(stream_handle) {.dummy_file._IO_save_base = (char *)1, .handle = (stream_handle)}

extern struct stream_state stdin_state;

static inline struct stream_state *get_stream_state(FILE *stream) { return (struct stream_state *)stream; }

// Returns null if `handle` is zero. If the heap is exhausted, also closes the host's stream.
FILE *create_stream(unsigned handle);

// Null until the program calls fopencookie. The host cannot flush such a stream after the program has exited.
extern void (*flush_cookie_streams)(void);

// Returns false on end of file or error or, unless `may_read`, if the host's buffer is empty.
bool refill_read_buffer(struct stream_state *state, bool may_read);
// Reports the number of consumed bytes to the host, and invalidates read_buffer.
void discard_read_buffer(struct stream_state *state);

// Waits until no other thread owns the stream's lock. Requires channel_lock. Needed only if other threads
// run.
void wait_for_stream(struct stream_state *state);

// Set if the program has signal handlers, shared file mappings or streams from fopencookie.
extern bool checks_output_streams;
// Must follow each call that can change the file behind a stream's descriptor.
void invalidate_descriptor_kinds(void);
bool has_synchronous_descriptor(struct stream_state *state);

// Whether a write that can reach the descriptor must not be posted. The host can neither suspend nor
// interrupt a posted call, and the program could access a mapping of the file before the host executes the
// write.
static inline bool needs_synchronous_write(FILE *stream) {
  return (has_concurrent_threads() || checks_output_streams) &&
         has_synchronous_descriptor(get_stream_state(stream));
}

// Synchronizes the host's stream with the device's state before a host call on it. Returns the handle.
static inline unsigned synchronize_stream(void *stream) {
  struct stream_state *state = stream;
  if (has_concurrent_threads()) wait_for_stream(state);
  if (state->read_end) discard_read_buffer(state);
  state->write_capacity = 0;
  return state->handle;
}

// Like synchronize_stream, but preserves write_capacity.
static inline unsigned prepare_stream_for_write(FILE *stream) {
  if (has_concurrent_threads()) wait_for_stream(get_stream_state(stream));
  if (get_stream_state(stream)->read_end) discard_read_buffer(get_stream_state(stream));
  return get_stream_state(stream)->handle;
}

// These two bracket an operation of several host calls. Between those calls, another thread may acquire
// channel_lock but not the stream's lock.
static inline void begin_stream_operation(FILE *stream) {
  if (!has_concurrent_threads()) return;
  begin_call();
  flockfile(stream);
}

static inline void end_stream_operation(FILE *stream) {
  if (!has_concurrent_threads()) return;
  funlockfile(stream);
  release_if_concurrent(&channel_lock);
}

#pragma GCC visibility pop
