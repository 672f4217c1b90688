// Runs the phases that a program linked with -fomp-gpu-reverse-offload moves to the host.
#pragma once

#include "wrapper/launcher/host_cache.h"
#include "wrapper/launcher/memory.h"
#include "wrapper/launcher/run.h"

// The totals of one site. Times are in nanoseconds.
struct site_statistics {
  uint64_t phase_count, compute_time;
  struct cache_statistics cache;
};

// Validates the settings, and stores them in `run`. Fails if one needs host code that the image lacks.
void configure_reverse_offload(struct run *run);
// Starts the thread that runs phases, and completes `run->launch`. `arena` may be initialized later.
void start_reverse_offload(const struct device *device, struct run *run, const struct arena *arena,
                           struct channel *host_channel);
// Records that a block is leaving the grid to run threads, which may write to memory at any time.
void record_detached_block(void);
// The totals so far, including those of a phase in progress. All zero if the site has not run on the host.
struct site_statistics get_site_statistics(size_t site_index);
