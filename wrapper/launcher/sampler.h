// A thread that periodically samples the activity that a profiled program publishes.
#pragma once

#include "wrapper/abi/phases.h"

#include <jansson.h>

// `regions` is the image's metadata on its parallel regions, which names the NVTX ranges. If it is null, no
// ranges are emitted.
void start_sampling(const volatile struct profile_record *record, const json_t *regions);

// Stops the sampler if it is running. Returns null if it never started, and otherwise an object whose
// "totals" and "timeline" are arrays of [seconds, site, region, has_forked, waits_for_host]. A row of
// "totals" ends with the array of the callers' sites. In the timeline, `seconds` is the start time on the monotonic clock.
json_t *finish_sampling(void);
