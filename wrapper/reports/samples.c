#include "wrapper/abi/profile_format.h"
#include "wrapper/reports/profile.h"

const char *get_column(const json_t *row, size_t index) {
  const char *value = json_string_value(json_array_get(row, index));
  return value ? value : "";
}

const json_t *get_metadata_row(const json_t *report, const char *table_name, json_int_t row_number) {
  return json_array_get(json_object_get(json_object_get(report, "notes"), table_name), row_number - 1);
}

struct sample read_sample(const json_t *report, const json_t *row) {
  enum { CALLERS_COLUMN = 5 };
  json_int_t site = 0, region = 0;
  int has_forked = 0, waits_for_host = 0;
  double seconds = 0;
  json_unpack((json_t *)row, "[F, I, I, i, i]", &seconds, &site, &region, &has_forked, &waits_for_host);
  const json_t *caller_sites = json_array_get(row, CALLERS_COLUMN);
  return (struct sample){seconds,
                         get_metadata_row(report, SITE_TABLE, site),
                         get_metadata_row(report, REGION_TABLE, region),
                         caller_sites,
                         has_forked,
                         waits_for_host};
}

char *format_phase_name(const struct sample *sample) {
  if (sample->waits_for_host || !sample->region)
    return g_strdup(sample->waits_for_host ? PROFILE_PHASE_HOST_WAIT
                    : sample->has_forked   ? PROFILE_PHASE_SEQUENTIAL
                                           : PROFILE_PHASE_SETUP);
  return g_strdup_printf(PROFILE_PHASE_REGION_FORMAT, get_column(sample->region, REGION_FUNCTION),
                         get_column(sample->region, REGION_FILE), get_column(sample->region, REGION_LINE));
}

bool has_site_kind(const json_t *site, const char *kind) {
  return g_str_equal(get_column(site, SITE_KIND), kind);
}

const char *get_function_name(const json_t *site) {
  return site ? get_column(site, has_site_kind(site, SITE_KIND_LIBRARY) ? SITE_REMARK : SITE_FUNCTION)
              : "(the runtime)";
}
