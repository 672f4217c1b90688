#include "wrapper/runtime/core/channel.h"

#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/cookie_streams.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/core/memory.h"
#include "wrapper/runtime/core/profile.h"
#include "wrapper/runtime/core/signals.h"
#include "wrapper/runtime/core/thread_context.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/clock.h"
#include "wrapper/runtime/devices/memory_access.h"
#include "wrapper/runtime/devices/program_features.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/synchronization.h"

struct lock channel_lock;

struct ring_cursor ring_cursor;

uint64_t (*perform_memory_operation)(enum memory_operation operation);
uint64_t (*perform_cookie_operation)(void);

static struct {
  uint64_t start_time;
  unsigned reply_count;
} call_state;

static void send_slot(uint64_t payload, union request_header header) {
  ring_cursor.position = write_ring_slot(ring_cursor.position, payload, header);
}

static uint64_t get_thread_index(void) {
  if (!has_concurrent_threads()) return MAIN_THREAD;
  return grid_get_thread_count()        ? GRID_THREADS
         : device_get_thread()->context ? device_get_thread()->context->thread_index
                                        : MAIN_THREAD;
}

static void send_thread_index(void) {
  if (ring_cursor.sender != get_thread_index())
    send_slot(ring_cursor.sender = get_thread_index(), (union request_header){.kind = REQUEST_THREAD});
}

[[gnu::noinline]] void acquire_channel(void) {
  acquire_if_concurrent(&channel_lock);
  send_thread_index();
}

uint64_t call_as_any_thread(enum opcode opcode, uint64_t argument) {
  acquire_if_concurrent(&channel_lock);
  // The main host thread must not accept a signal on behalf of another thread.
  if (uses_threads && (ring_cursor.sender != MAIN_THREAD || run_signal_handlers)) send_thread_index();
  return call_and_wait(opcode, 0, argument);
}

unsigned release_channel(void) {
  unsigned depth = has_concurrent_threads() && LOAD_RELAXED(channel_lock.owner) == get_thread_id()
                       ? channel_lock.depth
                       : 0;
  if (!depth) return 0;
  channel_lock.depth = 1;
  release_recursive_lock(&channel_lock);
  return depth;
}

void reacquire_channel(unsigned depth) {
  if (!uses_threads || !depth) return;
  acquire_channel();
  channel_lock.depth = depth;
}

struct channel_position switch_channel(struct channel *channel, struct channel_position position) {
  struct channel_position previous = {ring_cursor, call_state.reply_count};
  launch_parameters.channel = channel;
  ring_cursor = position.cursor;
  call_state.reply_count = position.reply_count;
  return previous;
}

bool has_thread_event(enum thread_event event) {
  return *(volatile uint8_t *)&launch_parameters.channel->thread_events[get_thread_index()] & event;
}

[[gnu::noinline]] void send_argument(uint64_t value) {
  send_slot(value, (union request_header){.kind = REQUEST_ARGUMENT});
}

[[gnu::noinline]] void send_two_arguments(uint64_t first, uint64_t second) {
  union request_header header = {.kind = REQUEST_ARGUMENT};
  ring_cursor.position =
      write_ring_slot(write_ring_slot(ring_cursor.position, first, header), second, header);
}

// Sends the aligned 8-byte values that contain [start, start + size), or only up to a null byte if
// `stops_at_terminator`. An aligned load cannot fault if one of its bytes is valid.
[[gnu::noinline]] static void send_aligned_data(uint64_t start, size_t size, bool stops_at_terminator) {
  uint64_t position = ring_cursor.position, end = start + min_size(size, MAX_PUSHED_BYTES);
  uint64_t prefix_mask = ((uint64_t)1 << start % sizeof(uint64_t) * 8) - 1;
  bool is_complete = size <= MAX_PUSHED_BYTES;
#pragma nounroll
  for (uint64_t address = __builtin_align_down(start, sizeof(uint64_t)); address < end;
       address += sizeof(uint64_t)) {
    uint64_t value = *(const aliased_uint64_t *)address;
    position =
        write_ring_slot(position, value, (union request_header){.kind = REQUEST_DATA, .address = address});
    if (stops_at_terminator && find_zero_bytes(value | prefix_mask)) {
      is_complete = true;
      break;
    }
    prefix_mask = 0;
    // If the next load fails its access check, the report must not overwrite this slot.
    if (is_ensemble) ring_cursor.position = position;
  }
  ring_cursor.position = position;
  // The host will fetch the rest, so the call cannot be posted.
  if (!is_complete) ring_cursor.posting_limit = 0;
}

void send_bytes(const void *bytes, size_t size) {
  if (size > MAX_PUSHED_BYTES)
    ring_cursor.posting_limit = 0;
  else if (bytes && size)
    send_aligned_data((uint64_t)bytes, size, false);
}

void send_string(const char *string, size_t max_length) {
  if (string && max_length) send_aligned_data((uint64_t)string, max_length, true);
}

// Performs the stores that `reply` carries, and for a REPLY_FETCH copies the requested bytes to the window.
[[gnu::noinline]] static void perform_transfers(uint64_t address, union reply_header reply) {
  struct channel *channel = launch_parameters.channel;
  if (reply.store_count) device_fence_system();
#pragma nounroll
  for (unsigned i = 0; i < reply.store_count; i++) {
    struct store store = channel->stores[i];
    if (store.size > sizeof store.data) {
      copy_host_memory((void *)store.address, channel->window + store.data, store.size);
      continue;
    }
#pragma nounroll
    for (unsigned byte = 0; byte < store.size; byte++)
      ((char *)store.address)[byte] = (char)(store.data >> byte * 8);
  }
  if (reply.kind == REPLY_FETCH)
    copy_host_memory(channel->window + address % 16, (void *)address, reply.value);
  if (reply.kind == REPLY_FETCH || reply.kind == REPLY_CONTINUE) device_fence_system();
}

// Releases the channel to other threads until the host thread's blocking call has returned.
[[gnu::noinline]] static void wait_while_suspended(void) {
  enum { MAX_PAUSE_NANOSECONDS = 500000 };
  // Other threads run during the suspension, so it is excluded from the call's wait time.
  uint64_t wait_nanoseconds =
      launch_parameters.is_timed ? device_get_nanoseconds() - call_state.start_time : 0;
  // The host's monitor thread now reads the channel, so even this thread must send its index again.
  ring_cursor.sender = MAX_PROGRAM_THREADS;
  unsigned depth = release_channel();
  for (unsigned pause_nanoseconds = 1024; !has_thread_event(EVENT_CALL_READY);
       pause_nanoseconds += pause_nanoseconds < MAX_PAUSE_NANOSECONDS ? pause_nanoseconds / 16 : 0)
    device_pause_thread(pause_nanoseconds);
  reacquire_channel(depth);
  if (launch_parameters.is_timed) call_state.start_time = device_get_nanoseconds() - wait_nanoseconds;
}

// Sends a request, and returns the first reply that is not a transfer, a suspension or a memory operation.
[[gnu::always_inline]] static struct channel_slot exchange_with_transfers(uint64_t payload,
                                                                          union request_header header) {
  for (;; header = (union request_header){.kind = REQUEST_RESUME}) {
    send_slot(payload, header);
    ring_cursor.posting_limit = ring_cursor.position + MAX_POSTED_SLOTS;
    unsigned tag = ++call_state.reply_count & 0xff;
    struct channel_slot slot;
    union reply_header reply;
    while (slot = device_read_slot(&launch_parameters.channel->reply), reply.bits = slot.header,
           reply.tag != tag && reply.bits != SHUTDOWN_HEADER)
      device_yield_cpu();
    if (reply.bits == SHUTDOWN_HEADER) grid_exit_thread();
    bool is_transfer = reply.kind == REPLY_FETCH || reply.kind == REPLY_CONTINUE;
    if (is_transfer || reply.store_count) perform_transfers(slot.payload, reply);
    if (uses_threads && reply.kind == REPLY_SUSPEND)
      wait_while_suspended();
    else if (perform_memory_operation && reply.kind == REPLY_MEMORY)
      payload = perform_memory_operation(reply.value);
    else if (!is_transfer)
      return slot;
  }
}

// Like exchange_with_transfers, but also runs the handlers of signals that interrupt the call.
[[gnu::noinline]] static struct channel_slot exchange_with_signals(uint64_t payload,
                                                                   union request_header header) {
  for (const struct jump_buffer *jump = nullptr;; header = (union request_header){.kind = REQUEST_RESUME}) {
    struct channel_slot reply = exchange_with_transfers(payload, header);
    if (perform_cookie_operation && (union reply_header){reply.header}.kind == REPLY_CALLBACK &&
        !reply.payload) {
      payload = perform_cookie_operation();
      continue;
    }
    if (run_signal_handlers && jump) {
      // The host has abandoned the call, and the longjmp continues in the caller.
      release_channel();
      device_get_thread()->jump_target = jump;
    }
    if (!run_signal_handlers || (union reply_header){reply.header}.kind != REPLY_SIGNAL) return reply;
    unsigned depth = release_channel();
    jump = deliver_signals_catching_jump();
    reacquire_channel(depth);
    payload = jump != nullptr;
  }
}

struct channel_slot start_call(enum opcode opcode, unsigned stream, uint64_t last_argument) {
  if (launch_parameters.is_timed) call_state.start_time = device_get_nanoseconds();
  union request_header header = make_call_header(REQUEST_CALL, opcode, stream);
  header.error = device_get_thread()->error_number;
  header.may_suspend = has_concurrent_threads();
  profile_set_waiting(true);
  return exchange_with_signals(last_argument, header);
}

struct channel_slot resume_call(uint64_t result) {
  return exchange_with_signals(result, (union request_header){.kind = REQUEST_RESUME});
}

void end_call(enum opcode opcode, uint64_t reply_header) {
  union reply_header reply = {reply_header};
  profile_set_waiting(false);
  if (reply.value) device_get_thread()->error_number = (int)reply.value;
  if (launch_parameters.is_timed) {
    uint64_t wait_nanoseconds = device_get_nanoseconds() - call_state.start_time;
    send_argument(opcode);
    send_slot(wait_nanoseconds, make_call_header(REQUEST_POST, OPCODE_record_wait_time, 0));
  }
  int exceptions = observes_exceptions ? receive_exceptions(opcode) : 0;
  release_if_concurrent(&channel_lock);
  if (observes_exceptions) raise_exceptions(exceptions);
  if (reply.signal_pending && run_signal_handlers && opcode != OPCODE_leave_handler && opcode != OPCODE_exit)
    deliver_signals();
}

[[gnu::noinline]] uint64_t call_and_wait(enum opcode opcode, unsigned stream, uint64_t last_argument) {
  struct channel_slot reply = start_call(opcode, stream, last_argument);
  end_call(opcode, reply.header);
  return reply.payload;
}
