// The device's side of the channel to the host. wrapper/abi/channel.h describes the messages.
#pragma once

#include "wrapper/abi/call_table.h"
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/float_environment.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/devices/memory_access.h"
#include "wrapper/runtime/devices/program_features.h"

#pragma GCC visibility push(hidden)

// Held from a call's first slot until end_call. It also guards the streams' state.
extern struct lock channel_lock;

extern struct ring_cursor {
  uint64_t position;
  uint64_t posting_limit; // A call that ends at or after this position waits, even if it is posted.
  uint64_t sender;        // The thread index to which the host attributes the next slot.
} ring_cursor;

// release_channel releases every level of `channel_lock` that the caller holds, and returns the depth for
// reacquire_channel.
unsigned release_channel(void);
void reacquire_channel(unsigned depth);

// Acquires `channel_lock`, and sends the caller's thread index if it is not `ring_cursor.sender`.
void acquire_channel(void);

// The steps of a call, in order. Sending the memory that an argument points to saves the host a fetch.
static inline void begin_call(void) {
  if (uses_threads && (has_concurrent_threads() || ring_cursor.sender != MAIN_THREAD)) acquire_channel();
  if (uses_float_environment()) send_float_environment();
}
void send_bytes(const void *bytes, size_t size);
void send_string(const char *string, size_t max_length);

// Sends `last_argument` with the call, and returns the call's result.
uint64_t call_and_wait(enum opcode opcode, unsigned stream, uint64_t last_argument);

// A whole call of a function that neither blocks nor depends on its caller. Where possible, the host serves it on
// its main thread, because starting and waking the caller's host thread takes about 0.2 ms.
uint64_t call_as_any_thread(enum opcode opcode, uint64_t argument);

static inline uint64_t write_ring_slot(uint64_t position, uint64_t payload, union request_header header) {
  header.tag = get_ring_tag(position);
  device_write_slot(&launch_parameters.channel->ring[position % RING_SLOTS], payload, header.bits);
  return position + 1;
}

static inline union request_header make_call_header(enum request_kind kind, enum opcode opcode,
                                                    unsigned stream) {
  union request_header header = {.kind = kind};
  header.opcode = opcode;
  header.stream = stream;
  return header;
}

// Sends a call whose result is unused, without waiting. Inline, since a function call would double its cost
// on a GPU.
static inline void post_call(enum opcode opcode, unsigned stream, uint64_t last_argument) {
  if (__builtin_expect(ring_cursor.position >= ring_cursor.posting_limit, false)) {
    call_and_wait(opcode, stream, last_argument);
    return;
  }
  ring_cursor.position =
      write_ring_slot(ring_cursor.position, last_argument, make_call_header(REQUEST_POST, opcode, stream));
  release_if_concurrent(&channel_lock);
}

// The steps of call_and_wait, for calls during which the host may request an allocation or a callback.
struct channel_slot start_call(enum opcode opcode, unsigned stream, uint64_t last_argument);
struct channel_slot resume_call(uint64_t result);
void end_call(enum opcode opcode, uint64_t reply_header);

// Makes `channel` the one for the following calls, from `position` on. Returns the position in the previous one.
struct channel_position {
  struct ring_cursor cursor;
  unsigned reply_count;
};
struct channel_position switch_channel(struct channel *channel, struct channel_position position);

bool has_thread_event(enum thread_event event);

// Null until the program calls mmap.
extern uint64_t (*perform_memory_operation)(enum memory_operation operation);

// HOST(name, ...) makes one of the INTERNAL or WRAPPED calls of calls.def.
#define CALL(name) uint64_t host_##name(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
#include "wrapper/abi/calls.def"
#define HOST(name, ...) CALL_WITH_SEVEN_ARGUMENTS(host_##name, __VA_ARGS__ __VA_OPT__(, ) 0, 0, 0, 0, 0, 0, 0)
#define CALL_WITH_SEVEN_ARGUMENTS(function, a, b, c, d, e, f, g, ...)                                        \
  function((uint64_t)(a), (uint64_t)(b), (uint64_t)(c), (uint64_t)(d), (uint64_t)(e), (uint64_t)(f),         \
           (uint64_t)(g))

#pragma GCC visibility pop
