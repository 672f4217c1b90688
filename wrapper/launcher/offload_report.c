#include "wrapper/launcher/offload_report.h"

#include "wrapper/abi/host_code.h"
#include "wrapper/abi/timing_report.h"
#include "wrapper/launcher/reverse_offload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KIND_COLUMN, FUNCTION_COLUMN, FILE_COLUMN, LINE_COLUMN };

void add_offload_report(json_t *report) {
  json_t *notes = json_object_get(report, "notes");
  const json_t *rows = json_object_get(notes, PHASE_METADATA);
  if (!rows) return;
  json_t *sites = json_array();
  for (size_t index = 0; index < json_array_size(rows); index++) {
    struct site_statistics statistics = get_site_statistics(index);
    if (!statistics.phase_count) continue;
    const json_t *row = json_array_get(rows, index);
    json_array_append_new(
        sites,
        json_pack("{s:O, s:O, s:O, s:I, s:I, s:f, s:f, s:I, s:I}", "kind", json_array_get(row, KIND_COLUMN),
                  "function", json_array_get(row, FUNCTION_COLUMN), "file", json_array_get(row, FILE_COLUMN),
                  "line", strtoll(json_string_value(json_array_get(row, LINE_COLUMN)), nullptr, 10), "count",
                  (json_int_t)statistics.phase_count, "host_seconds", (double)statistics.compute_time * 1e-9,
                  "transfer_seconds",
                  (double)(statistics.cache.transfer_time + statistics.cache.setup_time) * 1e-9,
                  "bytes_to_host", (json_int_t)statistics.cache.bytes_to_host, "bytes_to_device",
                  (json_int_t)statistics.cache.bytes_to_device));
  }
  json_object_set_new(report, OFFLOAD_REPORT_KEY, sites);
  json_object_del(notes, PHASE_METADATA);
}

void print_offload_report(int descriptor, const json_t *sites) {
  if (!sites) return;
  dprintf(descriptor, "%-42s %6s %10s %12s %14s %15s\n", "run on the host, within the phases above", "count",
          "host ms", "transfer ms", "bytes to host", "bytes to device");
  for (size_t index = 0; index < json_array_size(sites); index++) {
    const json_t *site = json_array_get(sites, index);
    char location[256];
    snprintf(location, sizeof location, "%s %s:%lld", json_string_value(json_object_get(site, "function")),
             basename(json_string_value(json_object_get(site, "file"))),
             json_integer_value(json_object_get(site, "line")));
    dprintf(descriptor, "  %-40s %6lld %10.3f %12.3f %14lld %15lld\n", location,
            json_integer_value(json_object_get(site, "count")),
            json_real_value(json_object_get(site, "host_seconds")) * 1e3,
            json_real_value(json_object_get(site, "transfer_seconds")) * 1e3,
            json_integer_value(json_object_get(site, "bytes_to_host")),
            json_integer_value(json_object_get(site, "bytes_to_device")));
  }
}
