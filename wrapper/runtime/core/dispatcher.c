#include "wrapper/runtime/core/dispatcher.h"

#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/synchronization.h"

struct dispatcher main_dispatcher;
uint32_t registered_block_count;

// The low half of the first slot's dispatch word, which includes the sequence number.
static const uint32_t *get_futex(const struct dispatcher *dispatcher) {
  return (const uint32_t *)&dispatcher->slots[0].header;
}

[[gnu::always_inline]] void publish_job(struct dispatcher *dispatcher, union dispatch_word word) {
  const aliased_uint64_t *words = (const aliased_uint64_t *)&device_get_block()->job;
  struct channel_slot *slot = dispatcher->slots;
  int remaining_count = word.word_count;
#pragma nounroll
  do {
    uint64_t first = *words++, second = *words++;
    device_write_slot(slot++, first, word.bits);
    device_write_slot(slot++, second, word.bits);
  } while ((remaining_count -= 2) > 0);
  device_futex_wake(get_futex(dispatcher));
}

[[gnu::always_inline]] void release_job(struct dispatcher *dispatcher, union dispatch_word word) {
  __atomic_store_n(&dispatcher->released_sequence, word.sequence, __ATOMIC_RELEASE);
}

[[gnu::always_inline]] void wait_for_release(struct dispatcher *dispatcher, union dispatch_word word) {
  while (LOAD_ACQUIRE(dispatcher->released_sequence) != word.sequence) device_yield_cpu();
}

[[gnu::always_inline]] union dispatch_word receive_job(struct dispatcher *dispatcher,
                                                       union dispatch_word last_word, unsigned block_rank) {
  enum { SPIN_POLL_COUNT = 256 };
  unsigned index = device_get_thread_index();
  struct channel_slot slot;
  union dispatch_word word;
  for (unsigned poll_count = 0;;) {
    slot = device_read_slot(&dispatcher->slots[index]);
    word.bits = device_read_slot(&dispatcher->slots[0]).header;
    if (word.bits != last_word.bits && block_rank - word.first_block < word.block_count) break;
    if (++poll_count > SPIN_POLL_COUNT) device_futex_wait(get_futex(dispatcher), (uint32_t)word.bits);
  }
#pragma nounroll
  for (; index < word.word_count; index += device_get_warp_size(), slot.header = 0) {
    while (slot.header != word.bits) slot = device_read_slot(&dispatcher->slots[index]);
    ((aliased_uint64_t *)&device_get_block()->job)[index] = slot.payload;
  }
  return word;
}
