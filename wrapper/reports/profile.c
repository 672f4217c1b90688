#include "wrapper/reports/profile.h"

#include "wrapper/abi/timing_report.h"
#include "wrapper/abi/verdict_heading.h"
#include "wrapper/reports/page.h"

#include <math.h>

static double sum_phases(const json_t *profile, const char *key) {
  double sum = 0;
  FOR_EACH_ELEMENT(phase, json_object_get(profile, "phases")) sum += fmax(get_json_number(phase, key), 0);
  return sum;
}

static void add_remark_cell(struct table *table, const json_t *item) {
  const char *remark = json_string_value(json_object_get(item, "remark")),
             *detail = get_json_string(item, "detail");
  enum loop_verdict verdict = parse_loop_verdict(remark ? remark : "");
  bool is_phase = json_object_get(item, "parallel");
  if (!remark || (is_phase && verdict == LOOP_NO_VERDICT)) return add_text_cell(table, "%s", "");
  // Samples with these verdicts come from the sequential fallback, which runs when the run-time check fails.
  if (!is_phase && get_json_number(item, "seconds") > 0 &&
      (verdict == LOOP_PARALLEL || verdict == LOOP_INSIDE_PARALLEL))
    return add_text_cell(
        table,
        "parallelizable, but ran sequentially: its trip count was too small, an inner loop had more iterations, or its arrays overlap");
  add_text_cell(table, "%s%s%s", get_verdict_heading(verdict, *detail), *detail ? ": " : "", detail);
}

static struct table *create_profile_table(const json_t *profile, const char *key, const char *title,
                                          const char *heading) {
  struct table *table = create_table(title, "Time", "Range", "Share", "Native", "Slowdown",
                                     "Reverse offload saves", heading, "Location", "Remark", nullptr);
  double total_seconds = sum_phases(profile, "seconds");
  FOR_EACH_ELEMENT(item, json_object_get(profile, key)) {
    double seconds = get_json_number(item, "seconds"),
           native_seconds = get_json_number(item, "native_seconds");
    if (!(seconds > 0) && !(native_seconds > 0)) continue;
    add_seconds_cell(table, seconds);
    add_number_cell(
        table, "±%.1f%%",
        get_json_number(profile, "runs") > 1 ? 50 * get_json_number(item, "spread_seconds") / seconds : NAN);
    add_number_cell(table, "%.1f%%", 100 * seconds / total_seconds);
    add_seconds_cell(table, native_seconds);
    add_ratio_cell(table, seconds / native_seconds);
    double saved_seconds = get_json_number(item, "reverse_offload_saving_seconds");
    add_seconds_cell(table, saved_seconds > 0 ? saved_seconds : NAN);
    add_text_cell(table, "%s", get_json_string(item, "name"));
    get_json_number(item, "line") > 0
        ? add_text_cell(table, "%s:%.0f", get_json_string(item, "file"), get_json_number(item, "line"))
        : add_text_cell(table, "%s", "");
    add_remark_cell(table, item);
  }
  if (!g_str_equal(key, "phases")) sort_table(table, 0);
  return table;
}

static void create_tables(const json_t *profile, struct table *tables[3]) {
  tables[0] = create_profile_table(profile, "phases", "Phases", "Phase");
  tables[1] = create_profile_table(profile, "functions", "Functions, excluding callees", "Function");
  tables[2] = create_profile_table(profile, "loops", "Loops, including inner loops and callees", "In");
}

// Has no rows if reverse offload ran nothing on the host.
static struct table *create_offload_table(const json_t *profile) {
  struct table *table =
      create_table("Run on the host by reverse offload, in the first run", "Host time", "Transfers", "Count",
                   "Bytes to host", "Bytes to device", "In", "Location", nullptr);
  FOR_EACH_ELEMENT(site, json_object_get(profile, OFFLOAD_REPORT_KEY)) {
    add_seconds_cell(table, get_json_number(site, "host_seconds"));
    add_seconds_cell(table, get_json_number(site, "transfer_seconds"));
    add_number_cell(table, "%.0f", get_json_number(site, "count"));
    add_number_cell(table, "%.0f", get_json_number(site, "bytes_to_host"));
    add_number_cell(table, "%.0f", get_json_number(site, "bytes_to_device"));
    add_text_cell(table, "%s", get_json_string(site, "function"));
    get_json_number(site, "line") > 0
        ? add_text_cell(table, "%s:%.0f", get_json_string(site, "file"), get_json_number(site, "line"))
        : add_text_cell(table, "%s", "");
  }
  sort_table(table, 0);
  return table;
}

// The caller frees it.
static char *format_summary(const json_t *profile) {
  g_autofree char *device_time = format_seconds(sum_phases(profile, "seconds")),
                  *native_time = format_seconds(sum_phases(profile, "native_seconds"));
  GString *summary = g_string_new("");
  g_string_printf(summary, "%s on %s", device_time, get_json_string(profile, "device"));
  if (get_json_number(profile, "runs") > 1)
    g_string_append_printf(summary, ", from the medians of %.0f runs", get_json_number(profile, "runs"));
  if (!g_str_equal(get_json_string(profile, "ending"), TERMINATION_EXIT))
    g_string_append_printf(summary, ", until its %s", get_json_string(profile, "ending"));
  if (json_object_get(profile, "permitted_speed_up"))
    g_string_append_printf(
        summary,
        "; %s natively.\nIf the parallel regions took no time, it would run at %.3g times its native speed, or %.3g without start-up and exit.",
        native_time, get_json_number(profile, "permitted_speed_up"),
        get_json_number(profile, "permitted_speed_up_without_start_up"));
  return g_string_free(summary, false);
}

void print_profile_report(const json_t *profile) {
  enum { MAX_PHASE_ROWS = 40, MAX_RANKED_ROWS = 10 };
  g_autofree char *summary = format_summary(profile);
  fprintf(stderr, "omp-gpu: %s\n", summary);
  struct table *tables[3];
  create_tables(profile, tables);
  for (size_t i = 0; i < G_N_ELEMENTS(tables); free_table(tables[i++]))
    print_table(stderr, tables[i], i ? MAX_RANKED_ROWS : MAX_PHASE_ROWS);
  g_autoptr(owned_table) offload_table = create_offload_table(profile);
  print_table(stderr, offload_table, MAX_RANKED_ROWS);
}

static void add_phase_plot(GString *page, const json_t *profile) {
  g_autoptr(owned_table) table = create_table("Time by phase", "", nullptr);
  FOR_EACH_ELEMENT(phase, json_object_get(profile, "phases"))
  add_heading(table, get_json_string(phase, "name"));
  for (int is_native = 0; is_native <= (sum_phases(profile, "native_seconds") > 0); is_native++) {
    add_text_cell(table, "%s", is_native ? "Native" : "Device");
    FOR_EACH_ELEMENT(phase, json_object_get(profile, "phases"))
    add_seconds_cell(table, get_json_number(phase, is_native ? "native_seconds" : "seconds"));
  }
  add_bar_chart(page, table);
}

static void add_function_plot(GString *page, const struct table *functions) {
  enum { MAX_BARS = 10, NAME_COLUMN = 6 };
  g_autoptr(owned_table) table = create_table("Hottest functions", "", "On the device", nullptr);
  for (unsigned row = 1;
       row <= MIN(get_row_count(functions), MAX_BARS) && get_cell(functions, row, 0)->value > 0; row++) {
    add_text_cell(table, "%s", get_cell(functions, row, NAME_COLUMN)->text);
    add_seconds_cell(table, get_cell(functions, row, 0)->value);
  }
  add_bar_chart(page, table);
}

void write_profile_page(const json_t *profile, const char *path) {
  g_autofree char *summary = format_summary(profile);
  g_autofree char *title = g_strconcat(
      "Profile of ", json_string_value(json_array_get(json_object_get(profile, "arguments"), 0)), nullptr);
  GString *page = create_page(title, summary);
  struct table *tables[3];
  create_tables(profile, tables);
  add_phase_plot(page, profile);
  add_function_plot(page, tables[1]);
  for (size_t i = 0; i < G_N_ELEMENTS(tables); free_table(tables[i++])) add_table(page, tables[i]);
  g_autoptr(owned_table) offload_table = create_offload_table(profile);
  if (get_row_count(offload_table)) add_table(page, offload_table);
  write_page(page, path);
}
