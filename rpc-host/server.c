// Reads the ring, serves each call in order, and replies.
#include "rpc-host/server.h"

#include "rpc-host/call_statistics.h"
#include "rpc-host/context_loan.h"
#include "rpc-host/dispatch.h"
#include "rpc-host/errors.h"
#include "rpc-host/hooks.h"
#include "rpc-host/monotonic_time.h"
#include "rpc-host/remote.h"
#include "rpc-host/session.h"
#include "rpc-host/signals.h"
#include "rpc-host/streams.h"
#include "rpc-host/threads.h"
#include "rpc-host/write_back.h"
#include "wrapper/abi/opcodes.h"
#include "wrapper/abi/yield.h"

#include <assert.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define obstack_chunk_alloc allocate_chunk
#define obstack_chunk_free free

enum {
  // After a call, the server polls for at least MIN_SPIN_NANOSECONDS before it starts to sleep between polls, which
  // adds about 50 us to a call. It continues up to MAX_SPIN_NANOSECONDS while no other thread needs its core.
  MIN_SPIN_NANOSECONDS = 15000000,
  MAX_SPIN_NANOSECONDS = 1000000000,
  // A longer interval between two checks means that another thread has run.
  PREEMPTION_NANOSECONDS = 2000000,
  SLEEP_NANOSECONDS = 40000,
  POLLS_BETWEEN_CHECKS = 2048,
  SLEEPS_BETWEEN_CHECKS = 2048,
  FAULT_REPORT_ARGUMENTS = 4,
};

const struct server_hooks *hooks;
struct channel *channel;
size_t window_bytes;
thread_local struct call *current_call;
thread_local struct obstack scratch_memory;
// The errno of a failed posted call, which the next reply delivers.
static thread_local int posted_error;

static struct {
  bool shares_cores, is_timed, has_exited;
  struct exit_request exit_request;
  uint64_t position;
  unsigned reply_count;
  uint64_t start_time, blocked_nanoseconds;
} server;

uint64_t get_program_time(void) {
  return get_monotonic_time() - server.start_time - server.blocked_nanoseconds;
}

void reset_program_time(void) {
  server.start_time = get_monotonic_time();
  server.blocked_nanoseconds = 0;
}

static void *allocate_chunk(size_t size) {
  void *chunk = malloc(size);
  if (!chunk) report_out_of_memory(size);
  return chunk;
}

static bool poll_slot(union request_header *header) {
  header->bits = __atomic_load_n(&channel->ring[server.position % RING_SLOTS].header, __ATOMIC_ACQUIRE);
  return header->tag == get_ring_tag(server.position);
}

// The slots that the device wrote before its fault are served before the fault is reported.
static void check_for_device_fault(union request_header *header) {
  if (is_context_borrowed) check_loan();
  if (hooks->has_device_faulted() && !poll_slot(header)) hooks->report_device_fault();
}

// Slots may become visible slightly out of order. If a later slot is ready at two consecutive checks and the
// slot at server.position is not, the program has overwritten that slot.
static void check_for_lost_slot(void) {
  static uint64_t suspect_position = -1;
  bool has_later_slot = false;
  for (uint64_t distance = 1; distance < RING_SLOTS; distance++)
    has_later_slot |= is_slot_ready(channel, server.position + distance);
  if (has_later_slot && suspect_position == server.position && !is_slot_ready(channel, server.position))
    report_protocol_error("a ring slot was lost");
  suspect_position = has_later_slot ? server.position : (uint64_t)-1;
}

// Only a device that shares the CPU needs this core. Otherwise the thread never sleeps, which minimizes
// latency.
void yield_to_device(void) {
  static thread_local uint64_t sleep_until;
  if (server.shares_cores)
    yield_processor(&sleep_until);
  else
    sched_yield();
}

static void wait_for_slot(union request_header *header) {
  uint64_t idle_start_time = 0, check_time = 0;
  for (bool is_core_needed = server.shares_cores;;) {
    for (int remaining_polls = server.shares_cores ? POLLS_BETWEEN_CHECKS / 64 : POLLS_BETWEEN_CHECKS;
         remaining_polls; remaining_polls--) {
      if (poll_slot(header)) return;
      __builtin_ia32_pause();
    }
    check_for_device_fault(header);
    if (hooks->wait_for_slot) break;
    uint64_t now = get_monotonic_time();
    if (!idle_start_time) idle_start_time = check_time = now;
    is_core_needed |= now - check_time > PREEMPTION_NANOSECONDS;
    check_time = now;
    if (now - idle_start_time > (is_core_needed ? MIN_SPIN_NANOSECONDS : MAX_SPIN_NANOSECONDS)) break;
    yield_to_device();
  }
  for (unsigned sleep_count = 1; !poll_slot(header); sleep_count++) {
    check_for_device_fault(header);
    if (sleep_count % SLEEPS_BETWEEN_CHECKS == 0) check_for_lost_slot();
    hooks->wait_for_slot ? hooks->wait_for_slot(server.position)
                         : (void)nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, nullptr);
  }
}

static uint64_t receive_slot(union request_header *header) {
  if (!poll_slot(header)) wait_for_slot(header);
  if (is_context_borrowed) record_request(*header);
  return channel->ring[server.position++ % RING_SLOTS].payload;
}

static void send_reply(union reply_header header, uint64_t payload) {
  header.tag = ++server.reply_count;
  header.store_count = dequeue_stores();
  channel->reply.payload = payload;
  __atomic_store_n(&channel->reply.header, header.bits, __ATOMIC_RELEASE);
  if (is_context_borrowed) record_reply();
}

// Adds the REQUEST_DATA payloads received so far to the call's cached ranges. `end` is their end address.
static void finish_range(struct call *call, uint64_t end) {
  size_t size = obstack_object_size(&scratch_memory);
  if (!size) return;
  const unsigned char *bytes = obstack_finish(&scratch_memory);
  struct cached_range *range = allocate_scratch(sizeof *range);
  *range = (struct cached_range){end - size, size, bytes, call->cached_ranges};
  call->cached_ranges = range;
}

// Reads slots up to the one that ends a message, and returns that slot's payload.
static uint64_t receive_message(struct call *call) {
  for (uint64_t range_end = 0, slot_count = 0; slot_count < RING_SLOTS; slot_count++) {
    uint64_t payload = receive_slot(&call->header);
    if (call->header.kind == REQUEST_THREAD && !call->argument_count && !range_end) {
      switch_thread(payload);
      slot_count = 0;
      continue;
    }
    if (call->header.kind == REQUEST_DATA) {
      if (call->header.address != range_end) finish_range(call, range_end);
      obstack_grow(&scratch_memory, &payload, sizeof payload);
      range_end = call->header.address + sizeof payload;
      continue;
    }
    if (call->argument_count == sizeof call->arguments / sizeof *call->arguments) break;
    call->arguments[call->argument_count++] = payload;
    if (call->header.kind == REQUEST_ARGUMENT) continue;
    finish_range(call, range_end);
    return payload;
  }
  report_protocol_error("a message is too long");
}

uint64_t read_next_argument(void) {
  if (current_call->next_argument_index == current_call->argument_count)
    report_protocol_error("an argument is missing");
  return current_call->arguments[current_call->next_argument_index++];
}

static uint64_t dispatch_interruptibly(enum opcode opcode) {
  sigjmp_buf abort_target;
  current_call->abort_target = &abort_target;
  if (sigsetjmp(abort_target, false)) return errno = EINTR, -1;
  return dispatch_call(opcode);
}

static void serve_call(struct call *call) {
  unsigned opcode = call->header.opcode;
  bool is_posted = call->header.kind == REQUEST_POST;
  if (opcode >= OPCODE_COUNT || (!is_posted && call->header.kind != REQUEST_CALL))
    report_protocol_error("invalid opcode");

  // A fault may occur after some arguments of another call have been sent.
  if (opcode == OPCODE_report_fault && call->argument_count > FAULT_REPORT_ARGUMENTS)
    call->next_argument_index = call->argument_count - FAULT_REPORT_ARGUMENTS;

  // A posted call runs concurrently with the program, so its duration is not subtracted from the program's
  // CPU time.
  bool is_measured = server.is_timed || !is_posted;
  uint64_t start = is_measured ? get_monotonic_time() : 0;
  // A posted call has no reply that could report a pending signal to a worker.
  bool accepts_signals = !is_posted || current_thread_index == GRID_THREADS;
  if (accepts_signals) begin_accepting_signals();
  errno = (int)call->header.error;
  uint64_t result =
      has_signal_handlers() && !is_posted ? dispatch_interruptibly(opcode) : dispatch_call(opcode);
  int error = errno == (int)call->header.error ? 0 : errno;
  if (accepts_signals || call->outer) end_accepting_signals();

  if (is_posted) {
    if (error && call->header.stream && ferror_unlocked(get_stream_file(call->header.stream)))
      posted_error = error;
  } else {
    send_reply((union reply_header){.kind = REPLY_DONE,
                                    .signal_pending = has_signal_frames(),
                                    .value = error ? error : posted_error},
               result);
    posted_error = 0;
  }

  uint64_t duration = is_measured ? get_monotonic_time() - start : 0;
  if (!is_posted && !call->outer && !call->was_suspended) server.blocked_nanoseconds += duration;
  if (hooks->record_call && is_program_call(opcode))
    hooks->record_call(call_statistics[opcode].name, start, duration);
  call_statistics[opcode].count++;
  call_statistics[opcode].bytes += call->transferred_bytes;
  call_statistics[opcode].service_nanoseconds += duration;
  if (server.has_exited) hooks->handle_exit(server.exit_request);
}

// Receives and serves the next message. If it is a REQUEST_RESUME, stores its payload in `*result` and
// returns false.
static bool serve_next_message(uint64_t *result) {
  struct call call;
  call.outer = current_call;
  call.argument_count = call.next_argument_index = 0;
  call.cached_ranges = nullptr;
  call.large_blocks = nullptr;
  call.abort_target = nullptr;
  call.was_suspended = false;
  call.transferred_bytes = call.traced_size = 0;
  void *scratch_start = obstack_alloc(&scratch_memory, 0);
  *result = receive_message(&call);
  bool is_call = call.header.kind != REQUEST_RESUME;
  if (is_call) {
    current_call = &call;
    serve_call(&call);
    current_call = call.outer;
  }
  for (struct large_block *block = call.large_blocks, *next; block; block = next) {
    next = block->next;
    free(block);
  }
  obstack_free(&scratch_memory, scratch_start);
  return is_call;
}

uint64_t wait_for_resume(void) {
  int error = errno;
  uint64_t result;
  while (serve_next_message(&result)) begin_accepting_signals();
  errno = error;
  return result;
}

uint64_t reply_and_wait(enum reply_kind kind, uint64_t payload, uint32_t value) {
  if (current_call->header.kind == REQUEST_POST) report_protocol_error("a posted call needs a reply");
  send_reply((union reply_header){.kind = kind, .value = value}, payload);
  return wait_for_resume();
}

uint64_t suspend_call(void) {
  send_reply((union reply_header){.kind = REPLY_SUSPEND}, 0);
  union request_header header;
  uint64_t thread_index = receive_slot(&header);
  if (header.kind != REQUEST_THREAD) report_protocol_error("expected REQUEST_THREAD after REPLY_SUSPEND");
  return thread_index;
}

void run_device_handlers(void) {
  current_call->cached_ranges = nullptr;
  if (reply_and_wait(REPLY_SIGNAL, 0, 0) && current_call->abort_target)
    siglongjmp(*current_call->abort_target, 1);
}

void serve_calls(void) {
  obstack_begin(&scratch_memory, 1 << 16);
  for (uint64_t ignored; serve_next_message(&ignored);) continue;
  report_protocol_error("REQUEST_RESUME outside a call");
}

void initialize_server(const struct server_hooks *launcher_hooks) {
  hooks = launcher_hooks;
  current_thread_index = MAIN_THREAD;
  initialize_streams();
  initialize_signals();
}

bool is_slot_ready(const struct channel *polled_channel, uint64_t position) {
  union request_header header = {
      __atomic_load_n(&polled_channel->ring[position % RING_SLOTS].header, __ATOMIC_RELAXED)};
  return header.tag == get_ring_tag(position);
}

void request_shutdown(struct channel *program_channel) {
  __atomic_store_n(&program_channel->reply.header, SHUTDOWN_HEADER, __ATOMIC_RELEASE);
}

void run_server(struct server_options options) {
  assert(hooks && options.channel && options.window_bytes <= WINDOW_BYTES);
  channel = options.channel;
  window_bytes = options.window_bytes;
  server.shares_cores = options.shares_cores;
  server.is_timed = options.is_timed;
  reset_program_time();
  serve_calls();
}

void restart_server(void) {
  server.position = server.reply_count = 0;
  current_call = nullptr;
  serve_calls();
}

int serve_exit(int status, int flushes_streams, int leaves_region) {
  perform_final_write_back(TERMINATED_IN_CALL);
  server.exit_request = (struct exit_request){status, flushes_streams, leaves_region};
  server.has_exited = true;
  return 0;
}
