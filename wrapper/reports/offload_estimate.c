#include "wrapper/reports/offload_estimate.h"

#include "wrapper/abi/profile_format.h"

#include <math.h>

// The rate at which one core can access new memory, and that of copying on demand between the device and the host.
static const double CORE_BYTES_PER_SECOND = 10e9, COPY_BYTES_PER_SECOND = 20e9;

double get_max_copied_bytes(const struct attribution_rules *rules, const json_t *report,
                            const json_t *native_report) {
  double interval_count = 0;
  bool was_sequential = false;
  FOR_EACH_ELEMENT(row, json_object_get(json_object_get(report, "samples"), "timeline")) {
    struct sample sample = read_sample(report, row);
    bool is_sequential = !sample.region && !is_job_location(rules, sample.site);
    interval_count += is_sequential && !was_sequential;
    was_sequential = is_sequential;
  }
  return interval_count * get_json_number(native_report, NATIVE_RESIDENT_BYTES_KEY);
}

double estimate_offload_saving(double device_seconds, double native_seconds, double max_copied_bytes) {
  double copied_bytes = fmin(native_seconds * CORE_BYTES_PER_SECOND, max_copied_bytes);
  return fmax(device_seconds - native_seconds - 2 * copied_bytes / COPY_BYTES_PER_SECOND, 0);
}
