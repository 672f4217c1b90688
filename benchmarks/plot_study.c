// plot-study TITLE OUTPUT.svg DIRECTORY SETTING[,SETTING...] SIZE...
// Prints the tables of one example, and plots its time outside parallel regions. The profiles are
// DIRECTORY/SETTING/SIZE.json, and one of each size is from --compare.
#include "wrapper/abi/profile_format.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/reports/page.h"
#include "wrapper/reports/results.h"

#include <math.h>

static bool is_sequential_code(const json_t *phase) {
  const char *name = get_json_string(phase, "name");
  return !json_is_true(json_object_get(phase, "parallel")) && !g_str_equal(name, PROFILE_PHASE_STARTUP) &&
         !g_str_equal(name, PROFILE_PHASE_EXIT);
}

static double sum_phase_seconds(const json_t *profile, const char *key, bool is_whole_process) {
  double sum = 0;
  FOR_EACH_ELEMENT(phase, json_object_get(profile, "phases"))
  if (is_whole_process || is_sequential_code(phase)) sum += fmax(get_json_number(phase, key), 0);
  return sum;
}

static struct table *create_study_table(const char *name, const char *directory, char **settings,
                                        char **sizes, bool is_whole_process) {
  g_autofree char *title =
      g_strconcat(name, is_whole_process ? ": whole process" : ": outside parallel regions", nullptr);
  struct table *table = create_table(title, "Size", nullptr);
  for (char **setting = settings; *setting; setting++) add_heading(table, *setting);
  add_heading(table, "Native");
  for (char **size = sizes; *size; size++) {
    add_number_cell(table, "%.0f", g_ascii_strtod(*size, nullptr));
    double native_seconds = 0;
    for (char **setting = settings; *setting; setting++) {
      g_autofree char *path = g_strdup_printf("%s/%s/%s.json", directory, *setting, *size);
      json_auto_t *profile = read_result(path, "profile");
      add_seconds_cell(table, sum_phase_seconds(profile, "seconds", is_whole_process));
      native_seconds = fmax(native_seconds, sum_phase_seconds(profile, "native_seconds", is_whole_process));
    }
    add_seconds_cell(table, native_seconds);
  }
  return table;
}

int main(int argc, char **argv) {
  if (argc < 6) fail("usage: plot-study TITLE OUTPUT.svg DIRECTORY SETTING[,SETTING...] SIZE...");
  g_auto(GStrv) settings = g_strsplit(argv[4], ",", -1);
  g_autoptr(owned_table) sequential_table = create_study_table(argv[1], argv[3], settings, argv + 5, false),
                         process_table = create_study_table(argv[1], argv[3], settings, argv + 5, true);
  print_table(stdout, sequential_table, UINT_MAX);
  print_table(stdout, process_table, UINT_MAX);
  g_autoptr(GString) svg = g_string_new("");
  add_line_chart(svg, sequential_table);
  write_file(argv[2], svg->str, svg->len, 0666);
}
