// The channel between a device and the host server. Both sides include this header.
//
// Ownership. Only the device writes `ring`. Only the host writes `reply`, `stores` and `callback`. The host
// owns `window`, except between a REPLY_FETCH and its REQUEST_RESUME.
//
// Ordering. A slot is written and read with one 16-byte access and contains its own tag, so it needs no
// fence, and a call costs one round trip. All other data is published by the slot that follows it.
//
// Protocol. A call is any number of REQUEST_DATA and REQUEST_ARGUMENT slots, and then a REQUEST_CALL or a
// REQUEST_POST. A REQUEST_POST gets no reply. After a REQUEST_CALL the host sends replies until REPLY_DONE,
// and the device answers each earlier reply with a REQUEST_RESUME. After a REPLY_SUSPEND or a REPLY_SIGNAL,
// other calls may precede the REQUEST_RESUME. A REQUEST_THREAD slot identifies the sender of the slots that
// follow it.
#pragma once

#include "wrapper/abi/phases.h"

#include <stdint.h>

enum {
  PAGE_BYTES = 4096,
  RING_SLOTS = 1 << 13,
  WINDOW_BYTES = 1 << 20,
  AGENT_BUFFER_BYTES = 1 << 18,
  // The limit for one MEMORY_FIND_DIRTY.
  MAX_SCAN_PAGES = 1 << 14,
  MAX_STORES = 64,
  // The limits for an entry of calls.def and for one of another .def file. The latter is C's minimum limit.
  MAX_CALL_ARGUMENTS = 7,
  MAX_LIBRARY_ARGUMENTS = 127,
  // The number of values that compiled code may push for one printf.
  MAX_PUSHED_VALUES = 32,
  // Longer data is not pushed; the host fetches it.
  MAX_PUSHED_BYTES = 512,
  // The device waits for a reply after posting this many slots, so it cannot overrun the ring.
  MAX_POSTED_SLOTS = RING_SLOTS / 2,
};
static_assert((MAX_PUSHED_VALUES + MAX_CALL_ARGUMENTS) * (MAX_PUSHED_BYTES / 8 + 3) <
              RING_SLOTS - MAX_POSTED_SLOTS);

struct channel_slot {
  alignas(16) uint64_t payload;
  uint64_t header;
};

enum request_kind {
  REQUEST_DATA,     // The payload is the 8 bytes of device memory at the header's address.
  REQUEST_ARGUMENT, // The payload is the next argument.
  REQUEST_CALL,     // The payload is the last argument.
  REQUEST_POST,     // Like REQUEST_CALL, but with no reply.
  REQUEST_RESUME,   // The payload is the result of the operation that the last reply requested.
  REQUEST_THREAD,   // The payload is the index of the program thread that sends the next messages.
};

union request_header {
  uint64_t bits;
  struct {
    uint64_t tag : 8, kind : 8, address : 48;
  };
  struct {
    uint64_t : 16, opcode : 12, error : 11;
    uint64_t may_suspend : 1; // Other threads may need the channel while this call blocks.
    uint64_t stream : 24;
  };
};

enum reply_kind {
  REPLY_DONE,     // The payload is the result. A nonzero `value` is the new errno.
  REPLY_CONTINUE, // Only apply the stores.
  REPLY_FETCH,    // Copy `value` bytes at the payload's address to the window.
  REPLY_ALLOCATE, // realloc(callback[0], callback[1])
  REPLY_CALLBACK, // Call the function in the payload with the callback's arguments.
  REPLY_SUSPEND,  // Release the channel, and resume after EVENT_CALL_READY.
  REPLY_SIGNAL,   // Run the signal handlers. The result is nonzero if one of them left the call by longjmp.
  REPLY_MEMORY,   // Perform the memory_operation in `value` on the callback's arguments.
  REPLY_GATHER,   // Copy `value` transfer_pieces to the window.
  REPLY_SCATTER,  // Copy `value` transfer_pieces from the window.
};

// A short range of device memory, and its offset in the window. An array of them is at the start of the window.
struct transfer_piece {
  alignas(16) uint64_t address;
  uint32_t offset, size;
};

enum memory_operation {
  MEMORY_ZERO,       // address, size
  MEMORY_COPY,       // destination, source, size
  MEMORY_FIND_DIRTY, // address, snapshot, page count. Writes a byte for each page to the window, or returns zero.
};

// Thread indices. The threads of a grid job share GRID_THREADS. Worker threads have indices from
// FIRST_WORKER_THREAD on.
enum { MAIN_THREAD, GRID_THREADS, FIRST_WORKER_THREAD, MAX_PROGRAM_THREADS = 8192 };

// Flags that the host sets for a program thread that is not waiting for a reply.
enum thread_event { EVENT_CALL_READY = 1, EVENT_SIGNAL = 2 };

// A reply header that means that the server has terminated, so the device must leave the target region. The
// value is unlikely to result from a stray write.
enum : uint64_t { SHUTDOWN_HEADER = 0x5d1a77c3e94bff00 };

union reply_header {
  uint64_t bits;
  struct {
    uint64_t tag : 8, kind : 8, store_count : 8;
    uint64_t signal_pending : 1, : 7; // A signal handler is pending.
    uint64_t value : 32;
  };
};

// A write to device memory, which the device applies before it handles the reply.
struct store {
  alignas(16) uint64_t data; // The data if `size` is at most 8, and otherwise its offset in the window.
  uint64_t address;
  uint64_t size;
};

// A block of the grid copies between `buffer` and the device address in the request's payload. It then writes the
// request's header to `done`.
union copy_request {
  uint64_t bits;
  struct {
    uint64_t sequence : 32, size : 31, is_write : 1;
  };
};

struct copy_agent {
  alignas(128) struct channel_slot request;
  alignas(128) struct channel_slot done;
  alignas(128) unsigned char buffer[AGENT_BUFFER_BYTES];
};

// The server may be configured to use only a prefix of `window`, and then the rest of the structure need not
// be allocated. `window` is page-aligned for O_DIRECT.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
struct channel {
  struct channel_slot ring[RING_SLOTS];
  alignas(128) struct channel_slot reply;
  alignas(128) uint64_t callback[4];
  alignas(128) struct profile_record profile;
  alignas(128) struct store stores[MAX_STORES];
  alignas(128) uint8_t thread_events[MAX_PROGRAM_THREADS];
  alignas(PAGE_BYTES) unsigned char window[WINDOW_BYTES];
  struct copy_agent agent;
};

// Returns the tag of the slot at `position`. It differs from the tag of the previous pass over the ring, and
// is nonzero in the first pass.
static inline unsigned get_ring_tag(uint64_t position) { return (position / RING_SLOTS + 1) & 0xff; }

enum {
  STREAM_INPUT = 1,
  STREAM_OUTPUT,
  STREAM_ERROR,
};
