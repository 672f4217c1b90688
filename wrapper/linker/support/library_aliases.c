#include "wrapper/linker/support/library_aliases.h"

#include <glib.h>

// The first pattern that matches the whole name applies.
static const struct {
  const char *pattern, *replacement;
} aliases[] = {
    // clang-format off
    // What the headers add for C99 and C23 parsing, inlining and large files.
    {"__isoc\\d\\d_(\\w+)", "\\1"}, {"_IO_(getc|putc)", "\\1"}, {"(\\w+)_unlocked", "\\1"},
    {"__(environ|getdelim|sysconf|isnan[fl]?|isinf[fl]?|finite[fl]?|strtok_r|mbrlen|mempcpy|stpn?cpy)", "\\1"},
    {"(\\w*(?:open|openat|creat|stat|statat|statv?fs|seeko?|tello|pos|dir|dirat|direntries|sort|readv?|writev?|file|"
     "temps?|truncate|allocate|advise|cntl|lockf|mmap|limit|glob|globfree|ftw)|aio_[a-z]+|lio_listio)64(_r)?", "\\1\\2"},
    {"(pread|pwrite)v64v2", "\\1v2"},
    // _Float32 is float, _Float32x and _Float64 are double, and _Float64x is long double.
    {"f32(add|sub|mul|div|fma|sqrt)f(?:32x|64)", "f\\1"}, {"f32(add|sub|mul|div|fma|sqrt)f64x", "f\\1l"},
    {"f(?:32x|64)(add|sub|mul|div|fma|sqrt)f64x", "d\\1l"}, {"f32x(fma|sqrt)f64", "\\1"},
    {"(strto|wcsto|strfrom)f(?:32x|64)(_l)?", "\\1d\\2"}, {"(strto|wcsto)f64x(_l)?", "\\1ld\\2"},
    {"(\\w+)f32(_[lr])?", "\\1f\\2"}, {"(\\w+)f(?:32x|64)(_r)?", "\\1\\2"}, {"(\\w+)f64x(_r)?", "\\1l\\2"},
    // Older names.
    {"drem([fl])", "remainder\\1"}, {"gamma([fl])", "lgamma\\1"}, {"(?:bsd_|s)signal", "signal"},
    {"sysv_signal", "__sysv_signal"}, {"gsignal", "raise"}, {"timelocal", "mktime"}, {"wcswcs", "wcsstr"},
    {"_(tolower|toupper)", "\\1"}, {"pthread_yield", "sched_yield"}, {"(pthread_mutex\\w+(?:robust|consistent))_np", "\\1"},
    {"(getut|setut|endut|putut)(ent|id|line)", "\\1x\\2"}, {"utmpname", "utmpxname"}, {"updwtmp", "updwtmpx"},
    // clang-format on
};

char *get_primary_name(const char *name) {
  static GRegex *patterns[G_N_ELEMENTS(aliases)];
  for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
    if (!patterns[i]) {
      g_autofree char *anchored_pattern = g_strdup_printf("^(?:%s)$", aliases[i].pattern);
      patterns[i] = g_regex_new(anchored_pattern, 0, 0, nullptr);
    }
    g_autoptr(GMatchInfo) match = nullptr;
    if (g_regex_match(patterns[i], name, 0, &match))
      return g_match_info_expand_references(match, aliases[i].replacement, nullptr);
  }
  return nullptr;
}
