#include "wrapper/abi/profile_format.h"
#include "wrapper/abi/timing_report.h"
#include "wrapper/reports/attribution.h"
#include "wrapper/reports/offload_estimate.h"

#include <assert.h>
#include <math.h>

// An item's keys for the arrays of its seconds in each run: all of them, and those outside regions and jobs.
struct series_keys {
  const char *total, *sequential;
};
static const struct series_keys device_keys = {"samples", "sequential_samples"},
                                native_keys = {"native_samples", "native_sequential_samples"};

// `phases`, `functions` and `loops` map a key to an item.
struct accumulator {
  json_t *phases, *functions, *loops;
  struct attribution_rules rules;
  const struct series_keys *keys;
  size_t run_index;
};

static void add_to_series(json_t *item, const char *key, size_t run_index, double seconds) {
  json_t *times = get_or_create_array(item, key);
  while (json_array_size(times) <= run_index) json_array_append_new(times, json_real(0));
  json_real_set(json_array_get(times, run_index),
                json_real_value(json_array_get(times, run_index)) + seconds);
}

static json_t *add_time(const struct accumulator *accumulator, json_t *items, const char *key,
                        const char *name, double seconds) {
  if (!json_object_get(items, key)) json_object_set_new(items, key, json_pack("{s:s}", "name", name));
  json_t *item = json_object_get(items, key);
  add_to_series(item, accumulator->keys->total, accumulator->run_index, seconds);
  return item;
}

static void set_location(json_t *item, const char *file, const char *line) {
  json_object_update_new(item, json_pack("{s:s, s:i}", "file", file, "line", (int)strtol(line, nullptr, 10)));
}

static void set_verdict(json_t *item, GHashTable *sites, const char *location) {
  const json_t *site = g_hash_table_lookup(sites, location);
  if (site)
    json_object_update_new(item, json_pack("{s:s, s:s}", "remark", get_column(site, SITE_REMARK), "detail",
                                           get_column(site, SITE_DETAIL)));
}

static void add_function_time(const struct accumulator *accumulator, const json_t *site, double seconds) {
  g_autofree char *key = format_function_key(site);
  json_t *item = add_time(accumulator, accumulator->functions, key, get_function_name(site), seconds);
  // An inlined function has no site of its own, so its location is the lowest line among its sites.
  if (site && !has_site_kind(site, SITE_KIND_LIBRARY) &&
      !(get_json_number(item, "line") < (double)strtol(get_column(site, SITE_LINE), nullptr, 10)))
    set_location(item, get_column(site, SITE_FILE), get_column(site, SITE_LINE));
}

// Adds the time to the loop at `file` and `line`, if there is one, unless `items` already has it.
static void add_loop_time(const struct accumulator *accumulator, GPtrArray *items, const char *function,
                          const char *file, const char *line, double seconds) {
  g_autofree char *location = g_strconcat(file, ":", line, nullptr);
  if (!g_hash_table_contains(accumulator->rules.loop_locations, location) ||
      g_ptr_array_find(items, json_object_get(accumulator->loops, location), nullptr))
    return;
  json_t *item = add_time(accumulator, accumulator->loops, location, function, seconds);
  set_location(item, file, line);
  set_verdict(item, accumulator->rules.loop_sites, location);
  g_ptr_array_add(items, item);
}

static void add_sample(const struct accumulator *accumulator, const json_t *report,
                       const struct sample *sample) {
  g_autoptr(GPtrArray) sites = list_attributed_sites(&accumulator->rules, report, sample),
                       items = g_ptr_array_new();
  const json_t *innermost_site = sites->len ? sites->pdata[sites->len - 1] : nullptr,
               *region = sample->region;
  add_function_time(accumulator, innermost_site, sample->seconds);

  g_autofree char *phase = format_phase_name(sample), *region_location = format_region_location(region);
  json_t *phase_item = add_time(accumulator, accumulator->phases, phase, phase, sample->seconds);
  json_object_set_new(phase_item, "parallel", json_boolean(region && !sample->waits_for_host));
  if (region && !sample->waits_for_host)
    set_verdict(phase_item, accumulator->rules.region_sites, region_location);
  if (!sample->waits_for_host) g_ptr_array_add(items, phase_item);

  // The loop of a combined construct includes the fork and the join, whether or not the build has a team for it.
  if (region)
    add_loop_time(accumulator, items, get_column(region, REGION_FUNCTION), get_column(region, REGION_FILE),
                  get_column(region, REGION_LINE), sample->seconds);
  for (unsigned index = 0; index < sites->len; index++) {
    const json_t *site = sites->pdata[index];
    if (has_site_kind(site, SITE_KIND_LOOP) || has_site_kind(site, SITE_KIND_FORK))
      add_loop_time(accumulator, items, get_column(site, SITE_FUNCTION), get_column(site, SITE_FILE),
                    get_column(site, SITE_LINE), sample->seconds);
  }
  if (region || is_job_location(&accumulator->rules, innermost_site)) return;
  for (unsigned index = 0; index < items->len; index++)
    add_to_series(items->pdata[index], accumulator->keys->sequential, accumulator->run_index,
                  sample->seconds);
}

static void add_run(const struct accumulator *accumulator, const json_t *report) {
  const char *phase = PROFILE_PHASE_STARTUP;
  FOR_EACH_ELEMENT(span, json_object_get(report, "phases")) {
    const char *name = get_json_string(span, "name");
    if (g_str_equal(name, run_phase_names[RUN_PHASE_CONSTRUCTORS])) phase = nullptr;
    if (phase && !g_str_has_prefix(name, BUILD_PHASE_PREFIX))
      add_time(accumulator, accumulator->phases, phase, phase, get_json_number(span, "seconds"));
  }
  add_time(accumulator, accumulator->phases, PROFILE_PHASE_SETUP, PROFILE_PHASE_SETUP, 0);
  double sampled_seconds = 0, program_seconds = 0;
  FOR_EACH_ELEMENT(row, json_object_get(json_object_get(report, "samples"), "totals")) {
    struct sample sample = read_sample(report, row);
    add_sample(accumulator, report, &sample);
    sampled_seconds += sample.seconds;
  }
  FOR_EACH_ELEMENT(span, json_object_get(report, "phases"))
  if (program_seconds > 0 ||
      g_str_equal(get_json_string(span, "name"), run_phase_names[RUN_PHASE_CONSTRUCTORS]))
    program_seconds += get_json_number(span, "seconds") + 1e-12;
  if (program_seconds > 0)
    add_time(accumulator, accumulator->phases, PROFILE_PHASE_EXIT, PROFILE_PHASE_EXIT,
             fmax(program_seconds - sampled_seconds, 0));
}

static int compare_doubles(const void *first, const void *second) {
  return (*(const double *)first > *(const double *)second) -
         (*(const double *)first < *(const double *)second);
}

struct statistics {
  double median, range;
};

// The statistics of the array `item[key]`, which is first padded with zeros. Both are zero if there is no array.
static struct statistics compute_statistics(json_t *item, const char *key, size_t run_count) {
  json_t *times = json_object_get(item, key);
  if (!times) return (struct statistics){};
  while (json_array_size(times) < run_count) json_array_append_new(times, json_real(0));
  assert(run_count);
  g_autofree double *sorted = g_new(double, run_count);
  for (size_t i = 0; i < run_count; i++) sorted[i] = json_real_value(json_array_get(times, i));
  qsort(sorted, run_count, sizeof *sorted, compare_doubles);
  return (struct statistics){(sorted[(run_count - 1) / 2] + sorted[run_count / 2]) / 2,
                             sorted[run_count - 1] - sorted[0]};
}

static void summarize_item(json_t *item, size_t run_count, double max_copied_bytes) {
  struct statistics device = compute_statistics(item, device_keys.total, run_count),
                    native = compute_statistics(item, native_keys.total, run_count);
  json_object_set_new(item, "spread_seconds", json_real(device.range));
  if (json_object_get(item, device_keys.total))
    json_object_set_new(item, "seconds", json_real(device.median));
  if (json_object_get(item, native_keys.total))
    json_object_set_new(item, "native_seconds", json_real(native.median));
  if (json_object_get(item, device_keys.sequential) && json_object_get(item, native_keys.sequential))
    json_object_set_new(
        item, "reverse_offload_saving_seconds",
        json_real(estimate_offload_saving(compute_statistics(item, device_keys.sequential, run_count).median,
                                          compute_statistics(item, native_keys.sequential, run_count).median,
                                          max_copied_bytes)));
  json_object_del(item, device_keys.sequential);
  json_object_del(item, native_keys.sequential);
}

static json_t *summarize_items(json_t *items, size_t run_count, double max_copied_bytes) {
  json_t *list = json_array();
  FOR_EACH_KEY(key, items) {
    summarize_item(json_object_get(items, key), run_count, max_copied_bytes);
    json_array_append(list, json_object_get(items, key));
  }
  json_decref(items);
  return list;
}

// Amdahl's law: the upper bound on the speedup over the native run, if the parallel regions took zero time.
static void add_speedup_bounds(json_t *profile) {
  double native_seconds = 0, sequential_seconds = 0, overhead_seconds = 0;
  FOR_EACH_ELEMENT(phase, json_object_get(profile, "phases")) {
    bool is_overhead = g_str_equal(get_json_string(phase, "name"), PROFILE_PHASE_STARTUP) ||
                       g_str_equal(get_json_string(phase, "name"), PROFILE_PHASE_EXIT);
    native_seconds += fmax(get_json_number(phase, "native_seconds"), 0);
    if (!json_is_true(json_object_get(phase, "parallel")))
      *(is_overhead ? &overhead_seconds : &sequential_seconds) += fmax(get_json_number(phase, "seconds"), 0);
  }
  json_object_set_new(profile, "permitted_speed_up",
                      json_real(native_seconds / (sequential_seconds + overhead_seconds)));
  if (sequential_seconds > 0)
    json_object_set_new(profile, "permitted_speed_up_without_start_up",
                        json_real(native_seconds / sequential_seconds));
}

json_t *summarize_profile(const json_t *runs, const json_t *native_runs) {
  struct accumulator accumulator = {json_object(), json_object(), json_object(),
                                    create_attribution_rules(runs, native_runs)};
  for (accumulator.keys = &device_keys; accumulator.run_index < json_array_size(runs);
       accumulator.run_index++)
    add_run(&accumulator, json_array_get(runs, accumulator.run_index));
  accumulator.keys = &native_keys;
  for (accumulator.run_index = 0; accumulator.run_index < json_array_size(native_runs);
       accumulator.run_index++)
    add_run(&accumulator, json_array_get(native_runs, accumulator.run_index));
  size_t run_count = json_array_size(runs);
  const json_t *first_run = json_array_get(runs, 0);
  double max_copied_bytes =
      get_max_copied_bytes(&accumulator.rules, first_run, json_array_get(native_runs, 0));
  free_attribution_rules(&accumulator.rules);
  json_t *profile = create_result("profile");
  json_object_update_new(
      profile,
      json_pack("{s:s, s:O, s:s, s:I, s:o, s:o, s:o}", "device", get_json_string(first_run, "device"),
                "arguments", json_object_get(first_run, "arguments"), "ending",
                get_json_string(first_run, "ending"), "runs", (json_int_t)run_count, "phases",
                summarize_items(accumulator.phases, run_count, max_copied_bytes), "functions",
                summarize_items(accumulator.functions, run_count, max_copied_bytes), "loops",
                summarize_items(accumulator.loops, run_count, max_copied_bytes)));
  if (json_object_get(first_run, OFFLOAD_REPORT_KEY))
    json_object_set(profile, OFFLOAD_REPORT_KEY, json_object_get(first_run, OFFLOAD_REPORT_KEY));
  if (native_runs) add_speedup_bounds(profile);
  return profile;
}
