// The host's cache of device memory during a reverse-offloaded phase. It is empty between phases, so it needs no
// knowledge of what the device writes.
#pragma once

#include "wrapper/launcher/device.h"

// Totals since the program started. Times are in nanoseconds.
struct cache_statistics {
  uint64_t bytes_to_host, bytes_to_device;
  uint64_t transfer_time, setup_time;
};
extern struct cache_statistics cache_statistics;

// The cache pins at most `max_bytes` of host memory.
void initialize_host_cache(const struct device *device, size_t max_bytes);
// Makes the host code access `host_address` directly for the `size` bytes at `device_address`.
void add_uncached_range(uint64_t device_address, void *host_address, size_t size);
// From now on, assumes that the device may write to any cache block during a phase.
void disable_exclusive_blocks(void);
void read_cached_memory(void *destination, uint64_t device_address, size_t size);
// Writes the modified blocks back, and empties the cache.
void flush_host_cache(void);
