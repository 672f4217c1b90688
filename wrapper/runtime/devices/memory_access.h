// Memory accesses that C cannot express.
#pragma once

#include "wrapper/abi/channel.h"

#pragma GCC visibility push(hidden)

// A reader never observes the header of one write with the payload of an earlier one.
void device_write_slot(struct channel_slot *slot, uint64_t payload, uint64_t header);
struct channel_slot device_read_slot(const struct channel_slot *slot);

// Starts to load `address` into a cache, which on an H100 is only the L2 cache. It need not be valid.
void device_prefetch(const void *address);
// Starts to load `address` + `distance` into the L1 cache. That is a real load, so it wraps around within the page of
// `address`, which must be valid and not private.
void device_prefetch_to_l1(const char *address, int64_t distance);

#pragma GCC visibility pop
