#include "wrapper/runtime/core/job_timing.h"

uint64_t host_equivalent_time;
