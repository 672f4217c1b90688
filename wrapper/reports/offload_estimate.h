// Estimates what -fomp-gpu-reverse-offload would save, from a device run and a native run.
#pragma once

#include "wrapper/reports/attribution.h"

// An upper bound on the bytes that the run would copy in each direction: the native process's resident memory, for
// each interval of sequential code.
double get_max_copied_bytes(const struct attribution_rules *rules, const json_t *report,
                            const json_t *native_report);

// The seconds saved if sequential code that takes `device_seconds` took `native_seconds` and copied its data both
// ways. Zero if that is no faster.
double estimate_offload_saving(double device_seconds, double native_seconds, double max_copied_bytes);
