// The definitions of memory_access.h that the two devices on a CPU share: host.c and reverse.c.
#pragma once

#include "wrapper/runtime/devices/memory_access.h"

void device_write_slot(struct channel_slot *slot, uint64_t payload, uint64_t header) {
  slot->payload = payload;
  __atomic_store_n(&slot->header, header, __ATOMIC_RELEASE);
}

struct channel_slot device_read_slot(const struct channel_slot *slot) {
  uint64_t header = __atomic_load_n(&slot->header, __ATOMIC_ACQUIRE);
  return (struct channel_slot){slot->payload, header};
}

void device_prefetch(const void *) {}
