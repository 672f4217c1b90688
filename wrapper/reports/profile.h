// Aggregates the timing reports of sampled runs into a profile, whose JSON schema is in docs/profiling.md.
#pragma once

#include "wrapper/reports/results.h"

// summary.c. `runs` and `native_runs` are arrays of timing reports. `native_runs` may be null.
json_t *summarize_profile(const json_t *runs, const json_t *native_runs);

// samples.c. A row of a report's "samples", with its site and region resolved.
struct sample {
  double seconds;
  const json_t *site, *region; // Rows of the image's metadata (the report's "notes"), or null.
  const json_t *caller_sites;  // An array of row numbers, outermost first, or null.
  bool has_forked, waits_for_host;
};
struct sample read_sample(const json_t *report, const json_t *row);
// The caller frees the result of format_phase_name.
char *format_phase_name(const struct sample *sample);

// `row_number` counts from 1. The result is null if there is no such row.
const json_t *get_metadata_row(const json_t *report, const char *table_name, json_int_t row_number);
// These accept a null row.
const char *get_column(const json_t *row, size_t index);
bool has_site_kind(const json_t *site, const char *kind);
const char *get_function_name(const json_t *site);

// profile.c
void print_profile_report(const json_t *profile);
void write_profile_page(const json_t *profile, const char *path);

// timeline.c. `traces` is an array of Clang's -ftime-trace outputs.
void write_timeline(const json_t *report, const json_t *traces, const char *path);
