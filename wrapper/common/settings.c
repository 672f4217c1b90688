#include "wrapper/common/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
  const char *internal_variable, *variable, *description;
} settings[SETTING_COUNT] = {
#define SETTING(name, flag, ...)                                                                             \
  {INTERNAL_SETTING_PREFIX #name, SETTING_PREFIX #name, "--" flag " (" SETTING_PREFIX #name ")"},
#include "wrapper/common/settings.def"
};

const char *get_string_setting(enum setting setting) {
  const char *value = getenv(settings[setting].internal_variable);
  if (!value) value = getenv(settings[setting].variable);
  return value && *value ? value : nullptr;
}

bool get_boolean_setting(enum setting setting) {
  const char *value = get_string_setting(setting);
  if (value && strcmp(value, "0") != 0 && strcmp(value, "1") != 0)
    fail("%s must be 0 or 1, not '%s'", settings[setting].description, value);
  return value && *value == '1';
}

double get_seconds_setting(enum setting setting) {
  const char *value = get_string_setting(setting);
  if (!value) return 0;
  char *end;
  double seconds = strtod(value, &end);
  if (*end || !(seconds > 0 && seconds < 1e9))
    fail("%s must be a positive number of seconds, not '%s'", settings[setting].description, value);
  return seconds;
}

uint64_t parse_size(const char *value, const char *name, unsigned default_unit) {
  static const char units[] = "KMGT";
  char *end;
  double size = strtod(value, &end);
  end += strspn(end, " ");
  if (!*end) size *= default_unit;
  end += !strcasecmp(end, "B");
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : nullptr;
  if (unit) size *= (double)((uint64_t)1 << 10 * (unit - units + 1));
  if ((*end && (!unit || (end[1] && strcmp(end + 1, "iB") != 0 && strcmp(end + 1, "B") != 0))) ||
      !(size >= 1 && size <= 0x1p44))
    fail("%s must be a size such as 512K, 64M or 2G, up to 16T, not '%s'", name, value);
  return (uint64_t)size;
}

uint64_t get_size_setting(enum setting setting) {
  const char *value = get_string_setting(setting);
  return value ? parse_size(value, settings[setting].description, 1) : 0;
}

int get_device_setting(void) {
  const char *value = get_string_setting(SETTING_DEVICE);
  if (!value) return DEVICE_DEFAULT;
  if (!strcmp(value, "host")) return DEVICE_HOST;
  if (!strcmp(value, "gpu")) return DEVICE_ANY_GPU;
  if (value[strspn(value, "0123456789")] || strlen(value) > 4)
    fail("%s must be gpu, host or a GPU's number, not '%s'", settings[SETTING_DEVICE].description, value);
  return (int)strtol(value, nullptr, 10);
}

enum phase_policy get_phase_policy_setting(void) {
  static const char *const names[] = {[POLICY_AUTO] = "auto",
                                      [POLICY_NEVER] = "never",
                                      [POLICY_ALWAYS] = "always",
                                      [POLICY_ALTERNATE] = "alternate"};
  const char *value = get_string_setting(SETTING_REVERSE_OFFLOAD);
  for (size_t policy = 0; policy < sizeof names / sizeof *names; policy++)
    if (!value || !strcmp(value, names[policy])) return policy;
  fail("%s must be auto, never, always or alternate, not '%s'", settings[SETTING_REVERSE_OFFLOAD].description,
       value);
}

unsigned get_count_setting(enum setting setting) {
  enum { MAX_COUNT = 1000 };
  const char *value = get_string_setting(setting);
  char *end;
  long count = value ? strtol(value, &end, 10) : 0;
  if (value && (*end || count < 1 || count > MAX_COUNT))
    fail("%s must be from 1 to %d, not '%s'", settings[setting].description, MAX_COUNT, value);
  return (unsigned)count;
}

bool is_profile_requested(void) {
  return get_boolean_setting(SETTING_PROFILE) || get_string_setting(SETTING_PROFILE_JSON) ||
         get_string_setting(SETTING_PROFILE_HTML) || get_string_setting(SETTING_PROFILE_TRACE) ||
         get_count_setting(SETTING_RUNS);
}
