#include "wrapper/reports/attribution.h"

#include "wrapper/abi/loop_verdicts.h"
#include "wrapper/abi/profile_format.h"

char *format_site_location(const json_t *site) {
  return g_strconcat(get_column(site, SITE_FILE), ":", get_column(site, SITE_LINE), nullptr);
}

char *format_region_location(const json_t *region) {
  return g_strconcat(get_column(region, REGION_FILE), ":", get_column(region, REGION_LINE), nullptr);
}

char *format_function_key(const json_t *site) {
  return g_strconcat(get_function_name(site), "\n",
                     has_site_kind(site, SITE_KIND_LIBRARY) ? "" : get_column(site, SITE_FILE), nullptr);
}

static bool is_loop_or_fork(const json_t *site) {
  return has_site_kind(site, SITE_KIND_LOOP) || has_site_kind(site, SITE_KIND_FORK);
}

static bool is_parallel_version(const json_t *site) {
  return has_site_kind(site, SITE_KIND_LOOP) &&
         parse_loop_verdict(get_column(site, SITE_REMARK)) == LOOP_PARALLEL_VERSION;
}

// Appends the sites of one function, from the function's own to `site`.
static void append_site_chain(GPtrArray *sites, const json_t *report, const json_t *site) {
  if (!site) return;
  append_site_chain(sites, report,
                    get_metadata_row(report, SITE_TABLE, strtol(get_column(site, SITE_PARENT), nullptr, 10)));
  g_ptr_array_add(sites, (json_t *)site);
}

static GPtrArray *list_sampled_sites(const json_t *report, const struct sample *sample) {
  GPtrArray *sites = g_ptr_array_new();
  FOR_EACH_ELEMENT(caller, sample->caller_sites)
  append_site_chain(sites, report, get_metadata_row(report, SITE_TABLE, json_integer_value(caller)));
  append_site_chain(sites, report, sample->site);
  return sites;
}

static GHashTable *create_string_table(void) {
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
}

static const json_t *get_site_table(const json_t *runs) {
  return json_object_get(json_object_get(json_array_get(runs, 0), "notes"), SITE_TABLE);
}

// Adds the sample's time to `balances[location]` if it is in a job at that location, and subtracts it for each other
// loop and fork that encloses it.
static void add_job_balances(json_t *balances, const json_t *report, const struct sample *sample) {
  g_autoptr(GPtrArray) sites = list_sampled_sites(report, sample);
  g_autoptr(GHashTable) visited_locations = create_string_table();
  for (unsigned index = sites->len; index--;) {
    const json_t *site = sites->pdata[index];
    g_autofree char *location = format_site_location(site);
    if (!is_loop_or_fork(site) || !g_hash_table_add(visited_locations, g_strdup(location))) continue;
    bool is_job = is_parallel_version(site) || (site == sample->site && has_site_kind(site, SITE_KIND_FORK));
    add_to_json_number(balances, location, is_job ? sample->seconds : -sample->seconds);
  }
}

static GHashTable *find_job_locations(const json_t *runs) {
  json_auto_t *balances = json_object();
  FOR_EACH_ELEMENT(report, runs) {
    FOR_EACH_ELEMENT(row, json_object_get(json_object_get(report, "samples"), "totals")) {
      struct sample sample = read_sample(report, row);
      add_job_balances(balances, report, &sample);
    }
  }
  GHashTable *locations = create_string_table();
  FOR_EACH_ELEMENT(site, get_site_table(runs)) {
    g_autofree char *location = format_site_location(site);
    double balance = get_json_number(balances, location);
    // A job may be too short to be sampled, and its balance is then NaN.
    if (balance > 0 || (is_parallel_version(site) && !(balance < 0)))
      g_hash_table_add(locations, g_steal_pointer(&location));
  }
  return locations;
}

static void add_site_keys(GHashTable *keys, const json_t *runs, const char *kind,
                          char *format_key(const json_t *site)) {
  FOR_EACH_ELEMENT(site, get_site_table(runs))
  if (has_site_kind(site, kind)) g_hash_table_add(keys, format_key(site));
}

static gboolean is_missing_from(void *key, void *, void *table) { return !g_hash_table_contains(table, key); }

struct attribution_rules create_attribution_rules(const json_t *runs, const json_t *native_runs) {
  struct attribution_rules rules = {find_job_locations(runs), create_string_table(), create_string_table(),
                                    create_string_table(), create_string_table()};
  add_site_keys(rules.loop_locations, runs, SITE_KIND_LOOP, format_site_location);
  add_site_keys(rules.loop_locations, native_runs, SITE_KIND_LOOP, format_site_location);
  g_autoptr(GHashTable) native_functions = create_string_table();
  add_site_keys(rules.called_functions, runs, SITE_KIND_FUNCTION, format_function_key);
  add_site_keys(native_functions, native_runs, SITE_KIND_FUNCTION, format_function_key);
  if (native_runs) g_hash_table_foreach_remove(rules.called_functions, is_missing_from, native_functions);

  FOR_EACH_ELEMENT(site, get_site_table(runs)) {
    g_autofree char *location = format_site_location(site);
    // A loop has a site for each version, and that of the version that ran takes precedence.
    if (has_site_kind(site, SITE_KIND_LOOP) && (is_parallel_version(site) == is_job_location(&rules, site) ||
                                                !g_hash_table_contains(rules.loop_sites, location)))
      g_hash_table_insert(rules.loop_sites, g_steal_pointer(&location), site);
    else if (has_site_kind(site, SITE_KIND_REGION))
      g_hash_table_insert(rules.region_sites, g_steal_pointer(&location), site);
  }
  return rules;
}

void free_attribution_rules(struct attribution_rules *rules) {
  g_hash_table_unref(rules->job_locations);
  g_hash_table_unref(rules->called_functions);
  g_hash_table_unref(rules->loop_locations);
  g_hash_table_unref(rules->loop_sites);
  g_hash_table_unref(rules->region_sites);
}

bool is_job_location(const struct attribution_rules *rules, const json_t *site) {
  g_autofree char *location = format_site_location(site);
  return is_loop_or_fork(site) && g_hash_table_contains(rules->job_locations, location);
}

static bool is_inlined_by_either_build(const struct attribution_rules *rules, const json_t *site) {
  g_autofree char *key = format_function_key(site);
  return has_site_kind(site, SITE_KIND_FUNCTION) && !g_hash_table_contains(rules->called_functions, key);
}

// The device may call the comparator in a job.
static bool is_sort_call(const json_t *site) {
  return has_site_kind(site, SITE_KIND_LIBRARY) && g_str_has_prefix(get_function_name(site), "qsort");
}

GPtrArray *list_attributed_sites(const struct attribution_rules *rules, const json_t *report,
                                 const struct sample *sample) {
  GPtrArray *sites = list_sampled_sites(report, sample);
  for (unsigned index = 0; index < sites->len; index++)
    if (is_job_location(rules, sites->pdata[index]) || is_sort_call(sites->pdata[index]))
      g_ptr_array_set_size(sites, (int)index + 1);
  while (sites->len > 1 && is_inlined_by_either_build(rules, sites->pdata[sites->len - 1]))
    g_ptr_array_set_size(sites, (int)sites->len - 1);
  return sites;
}
