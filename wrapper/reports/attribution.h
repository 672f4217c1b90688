// Maps a sample to source locations, by the same rules for the device run and the native run.
#pragma once

#include "wrapper/reports/profile.h"

// The builds differ in what they inline, and the device does not sample the code inside a job. The rules remove
// from both runs' samples the sites that only one of them can have.
struct attribution_rules {
  GHashTable *job_locations;    // "FILE:LINE" of each loop and region that the device ran mainly as a job.
  GHashTable *called_functions; // The keys of the functions that neither build inlined at every call.
  GHashTable *loop_locations;   // "FILE:LINE" of each loop of either build.
  // These map "FILE:LINE" to the device's site that has the remark and the detail.
  GHashTable *loop_sites, *region_sites;
};

// `runs` and `native_runs` are arrays of timing reports. `native_runs` may be null.
struct attribution_rules create_attribution_rules(const json_t *runs, const json_t *native_runs);
void free_attribution_rules(struct attribution_rules *rules);

// The sites that enclose the sample, outermost first: functions, loops, forks and library calls.
GPtrArray *list_attributed_sites(const struct attribution_rules *rules, const json_t *report,
                                 const struct sample *sample);
// Whether `site` is at one of `rules->job_locations`.
bool is_job_location(const struct attribution_rules *rules, const json_t *site);

// The caller frees these strings. A location is "FILE:LINE", and a key distinguishes static functions of one name.
char *format_site_location(const json_t *site);
char *format_region_location(const json_t *region);
char *format_function_key(const json_t *site);
