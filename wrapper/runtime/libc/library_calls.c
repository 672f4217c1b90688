// The device's side of the calls that LIBRARY entries declare. wrapper/abi/user_calls.h generates their stubs.
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/channel.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/memory.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/libc/host_requests.h"
#include "wrapper/runtime/libc/stream.h"

#pragma GCC visibility push(hidden)

// After this many slots, the host fetches the data of a call's remaining arguments.
enum { MAX_PUSHED_SLOTS = 1024 };
static_assert(MAX_PUSHED_SLOTS + MAX_PUSHED_BYTES / 8 + 2 * MAX_LIBRARY_ARGUMENTS + 4 <
              RING_SLOTS - MAX_POSTED_SLOTS);

// Null unless the program has passed a function to a library, so that other programs have no indirect call.
static struct channel_slot (*callback_server)(struct channel_slot reply);

void enable_library_callbacks(void) { callback_server = serve_callbacks; }

static void copy_piece(uint64_t destination, uint64_t source, unsigned size) {
  if ((destination | source | size) % sizeof(uint64_t))
    return copy_partition(destination, source, size, 0, 1);
#pragma nounroll
  for (unsigned offset = 0; offset < size; offset += sizeof(uint64_t))
    *(aliased_uint64_t *)(destination + offset) = *(const aliased_uint64_t *)(source + offset);
}

static void copy_pieces(uint64_t window, unsigned piece_count, bool is_gather, unsigned rank,
                        unsigned thread_count) {
#pragma nounroll
  for (unsigned i = rank; i < piece_count; i += thread_count) {
    struct transfer_piece piece = ((const struct transfer_piece *)window)[i];
    copy_piece(is_gather ? window + piece.offset : piece.address,
               is_gather ? piece.address : window + piece.offset, piece.size);
  }
}

static void run_piece_job(void *arguments) {
  const uint64_t *values = arguments;
  copy_pieces(values[0], values[1], values[2], grid_get_rank(), grid_get_thread_count());
}

[[gnu::noinline]] static void transfer_pieces(union reply_header reply) {
  uint64_t window = (uint64_t)launch_parameters.channel->window;
  bool is_gather = reply.kind == REPLY_GATHER;
  device_fence_system();
  if (device_is_cpu() || !grid_try_run(run_piece_job, window, reply.value, is_gather, reply.value))
    copy_pieces(window, reply.value, is_gather, 0, 1);
  device_fence_system();
}

[[gnu::noinline]] static struct channel_slot serve_request(struct channel_slot slot) {
  union reply_header reply = {slot.header};
  if (reply.kind == REPLY_ALLOCATE) return serve_allocations(slot);
  if (callback_server && reply.kind == REPLY_CALLBACK) return callback_server(slot);
  if (reply.kind == REPLY_GATHER || reply.kind == REPLY_SCATTER) transfer_pieces(reply);
  return resume_call(0);
}

static void push_pointee(struct argument argument, struct library_value value,
                         const struct library_value *values) {
  // Lower addresses, and -1, are constants such as MPI_IN_PLACE.
  if ((int64_t)value.bits < PAGE_BYTES) return;
  if (argument.kind == ARGUMENT_STRING && argument.size == 1) send_string((const char *)value.bits, SIZE_MAX);
  if (argument.kind == ARGUMENT_ADDRESS) send_bytes((const void *)value.bits, value.count);
  if (argument.kind != ARGUMENT_BUFFER) return;
  uint64_t count = argument.count_index == COMPUTED_COUNT
                       ? (uint64_t)value.count * (argument.in || argument.out)
                   : !argument.in         ? 0
                   : argument.count_index ? values[argument.count_index - 1].bits
                                          : 1;
  if (count <= MAX_PUSHED_BYTES) send_bytes((const void *)value.bits, count * argument.size);
}

// The host stores the imaginary part of a COMPLEX result in values[0].bits.
uint64_t call_library(struct library_call *entry, struct library_value *values) {
  // If two threads bind a function at once, both get the same opcode.
  unsigned opcode = LOAD_RELAXED(entry->opcode), stream = 0;
  if (!opcode) STORE_RELAXED(entry->opcode, opcode = HOST(bind_function, entry));
  const struct argument *arguments = entry->arguments;
  unsigned argument_count = entry->argument_count;
  begin_call();
  if (entry->stream_index && values[entry->stream_index - 1].bits)
    stream = synchronize_stream((FILE *)values[entry->stream_index - 1].bits);
  uint64_t push_limit = ring_cursor.position + MAX_PUSHED_SLOTS;
#pragma nounroll
  for (unsigned i = 0; i < argument_count; i++) {
    struct argument argument = arguments[i];
    struct library_value value = values[i];
    if (argument.kind >= ARGUMENT_ADDRESS && ring_cursor.position < push_limit)
      push_pointee(argument, value, values);
    if (argument.count_index == COMPUTED_COUNT)
      send_two_arguments(value.bits, value.count);
    else if (argument.kind != ARGUMENT_STREAM)
      send_argument(value.bits);
  }
  struct channel_slot reply = start_call(opcode, stream, (uint64_t)values);
  while ((union reply_header){reply.header}.kind != REPLY_DONE) reply = serve_request(reply);
  end_call(opcode, reply.header);
  return reply.payload;
}

#pragma GCC visibility pop
