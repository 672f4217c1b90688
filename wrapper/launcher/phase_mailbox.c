#include "wrapper/launcher/phase_mailbox.h"

#include "rpc-host/monotonic_time.h"
#include "rpc-host/session.h"
#include "wrapper/launcher/memory_files.h"

#include <assert.h>
#include <unistd.h>

struct phase_mailbox *phase_mailbox;

static uint64_t sequence_number;
static unsigned queued_count;

uint64_t create_phase_mailbox(const struct device *device) {
  int descriptor = create_memory_file("omp-gpu-mailbox", sizeof *phase_mailbox);
  phase_mailbox = map_memory_file(descriptor, sizeof *phase_mailbox);
  close(descriptor);
  return device->share_memory(phase_mailbox, sizeof *phase_mailbox);
}

static void wait_for_device_turn(void) {
  enum { POLLS_BETWEEN_YIELDS = 256, SPIN_NANOSECONDS = 15000000, SLEEP_NANOSECONDS = 40000 };
  sequence_number++;
  for (uint64_t start_time = get_monotonic_time();;) {
    for (int i = 0; i < POLLS_BETWEEN_YIELDS; i++) {
      if (__atomic_load_n(&phase_mailbox->device_slot.header, __ATOMIC_ACQUIRE) == sequence_number) return;
      __builtin_ia32_pause();
    }
    if (get_monotonic_time() - start_time < SPIN_NANOSECONDS)
      yield_to_device();
    else
      nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, nullptr);
  }
}

static void end_host_turn(void) {
  phase_mailbox->host_slot.payload = queued_count;
  queued_count = 0;
  __atomic_store_n(&phase_mailbox->host_slot.header, sequence_number, __ATOMIC_RELEASE);
}

void wait_for_phase_request(void) { wait_for_device_turn(); }

void queue_transfer(struct transfer transfer) {
  assert(transfer.size <= CACHE_BLOCK_BYTES);
  if (queued_count == MAX_TRANSFERS) perform_transfers();
  phase_mailbox->transfers[queued_count++] = transfer;
}

void perform_transfers(void) {
  if (!queued_count) return;
  end_host_turn();
  wait_for_device_turn();
}

void complete_phase_request(void) {
  assert(!queued_count);
  end_host_turn();
}
