#include "wrapper/runtime/offload/mailbox.h"

#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/clock.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/memory_access.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/synchronization.h"

typedef uint64_t uint64x2_t [[gnu::vector_size(16), gnu::may_alias]];

enum {
  VECTORS_PER_TRANSFER = CACHE_BLOCK_BYTES / sizeof(uint64x2_t),
  // The host's frames start this far below the software stack pointer, which leaves space for perform_transfers.
  RESERVED_STACK_BYTES = 1024,
};
static_assert(sizeof(struct thread) <= BLOCK_STATE_OFFSET &&
              BLOCK_STATE_OFFSET + sizeof(struct block) <= PHASE_STATE_BYTES);

static void store_changed_bytes(char *destination, uint64_t value, uint64_t baseline) {
#pragma nounroll
  for (uint64_t difference = value ^ baseline; difference; difference >>= 8, value >>= 8, destination++)
    if (difference & 0xff) *destination = (char)value;
}

[[gnu::noinline]] static void perform_transfer_partition(const struct transfer *transfers,
                                                         size_t transfer_count, unsigned rank,
                                                         unsigned thread_count) {
#pragma nounroll
  for (size_t index = rank; index < transfer_count * VECTORS_PER_TRANSFER; index += thread_count) {
    struct transfer transfer = transfers[index / VECTORS_PER_TRANSFER];
    size_t offset = index % VECTORS_PER_TRANSFER * sizeof(uint64x2_t);
    if (offset >= transfer.size) continue;
    char *destination = (char *)transfer.destination + offset;
    uint64x2_t value = *(const uint64x2_t *)(transfer.source + offset);
    if (!transfer.baseline) {
      *(uint64x2_t *)destination = value;
      continue;
    }
    uint64x2_t baseline = *(const uint64x2_t *)(transfer.baseline + offset);
    store_changed_bytes(destination, value[0], baseline[0]);
    store_changed_bytes(destination + sizeof(uint64_t), value[1], baseline[1]);
  }
}

static void run_transfer_job(void *arguments) {
  const uint64_t *values = arguments;
  perform_transfer_partition((const struct transfer *)values[0], values[1], grid_get_rank(),
                             grid_get_thread_count());
}

// Each access to host memory has the interconnect's latency, so a GPU uses a thread for each vector.
static void perform_transfers(const struct transfer *transfers, size_t transfer_count) {
  if (!grid_try_run(run_transfer_job, (uint64_t)transfers, transfer_count, 0,
                    device_is_cpu() ? 0 : transfer_count * VECTORS_PER_TRANSFER))
    perform_transfer_partition(transfers, transfer_count, 0, 1);
}

static void copy_words(uint64_t *destination, const void *source, size_t size) {
#pragma nounroll
  for (size_t i = 0; i < size / sizeof(uint64_t); i++) destination[i] = ((const aliased_uint64_t *)source)[i];
}

static void send_thread_state(struct phase_request *request) {
  struct thread *thread = device_get_thread();
  size_t reserved_bytes = min_size(RESERVED_STACK_BYTES, thread->stack_pointer - thread->stack_limit);
  thread->stack_pointer -= reserved_bytes;
  copy_words(request->state, thread, sizeof *thread);
  thread->stack_pointer += reserved_bytes;
  copy_words((uint64_t *)((char *)request->state + BLOCK_STATE_OFFSET), device_get_block(),
             sizeof(struct block));
  request->thread_address = (uint64_t)thread;
  request->block_address = (uint64_t)device_get_block();
}

static void receive_thread_state(const struct phase_result *result) {
#pragma nounroll
  for (unsigned i = 0, change_count = result->change_count; i < change_count; i++) {
    struct state_change change = result->changes[i];
    if (change.offset < BLOCK_STATE_OFFSET)
      ((char *)device_get_thread())[change.offset] = (char)change.value;
    else
      ((char *)device_get_block())[change.offset - BLOCK_STATE_OFFSET] = (char)change.value;
  }
}

const struct phase_result *request_phase(unsigned site_index, uint64_t time_limit,
                                         double iteration_time_limit) {
  static uint64_t sequence_number;
  struct phase_mailbox *mailbox = launch_parameters.phase_mailbox;
  mailbox->request.site_index = site_index;
  mailbox->request.symbol_table = (uint64_t)get_symbol_table();
  mailbox->request.time_limit = time_limit;
  mailbox->request.iteration_time_limit = iteration_time_limit;
  send_thread_state(&mailbox->request);
  mailbox->request.device_clock = device_get_nanoseconds();
  for (;;) {
    device_fence_system();
    uint64_t expected_header = ++sequence_number;
    device_write_slot(&mailbox->device_slot, 0, expected_header);
    struct channel_slot reply;
    while ((reply = device_read_slot(&mailbox->host_slot)).header != expected_header) device_yield_cpu();
    device_fence_system();
    if (!reply.payload) break;
    perform_transfers(mailbox->transfers, reply.payload);
  }
  receive_thread_state(&mailbox->result);
  return &mailbox->result;
}
