// The state of the call that is being served, and the exchange of messages with the device during it.
#pragma once

#include "wrapper/abi/channel.h"

#include <obstack.h>
#include <setjmp.h>
#include <stddef.h>

// A range of device memory of which the host has a copy.
struct cached_range {
  uint64_t address;
  size_t size;
  const unsigned char *bytes;
  struct cached_range *next;
};

struct large_block {
  alignas(16) struct large_block *next;
};

enum { TRACED_BYTES = 32 };

struct call {
  struct call *outer; // The call whose callback or signal handler made this one.
  union request_header header;
  uint64_t arguments[2 * MAX_LIBRARY_ARGUMENTS + 1];
  unsigned argument_count, next_argument_index;
  struct cached_range *cached_ranges;
  struct large_block *large_blocks;
  sigjmp_buf *abort_target; // The siglongjmp target if a signal handler leaves the call by longjmp.
  bool was_suspended;
  size_t transferred_bytes;
  // For tracing: a prefix of the first data transfer, and that transfer's full size.
  unsigned char traced_bytes[TRACED_BYTES];
  size_t traced_size;
};

static_assert(2 * MAX_LIBRARY_ARGUMENTS >= MAX_CALL_ARGUMENTS + 2 * MAX_PUSHED_VALUES);

extern struct channel *channel;
extern size_t window_bytes;
extern thread_local struct call *current_call;
extern thread_local struct obstack scratch_memory;

// Serves calls on the calling thread, which owns the channel, until the program ends.
[[noreturn]] void serve_calls(void);

// Returns the nanoseconds that the program has spent outside host calls.
uint64_t get_program_time(void);

// Called in each iteration of a loop that polls the channel.
void yield_to_device(void);

// Returns the next argument that the device sent.
uint64_t read_next_argument(void);

// Sends a reply with the queued stores, and returns the payload of the device's REQUEST_RESUME.
uint64_t reply_and_wait(enum reply_kind kind, uint64_t payload, uint32_t value);

// Serves the calls that precede the device's REQUEST_RESUME, and returns its payload.
uint64_t wait_for_resume(void);

// Called by the monitor thread. Suspends the blocked call, and returns the index of the thread that uses the
// channel next.
uint64_t suspend_call(void);

// Makes the device run the pending signal handlers. Does not return if one of them leaves by longjmp.
void run_device_handlers(void);
