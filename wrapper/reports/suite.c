#include "wrapper/reports/suite.h"

#include "wrapper/abi/timing_report.h"
#include "wrapper/common/files.h"
#include "wrapper/reports/page.h"

#include <math.h>

static const char *const verdicts[] = {VERDICTS, nullptr};
enum { FIRST_NON_PASS = 2, FIRST_FAILURE = 4 };

static bool has_passed(const json_t *test) {
  for (size_t i = 0; i < FIRST_NON_PASS; i++)
    if (g_str_equal(get_json_string(test, "verdict"), verdicts[i])) return true;
  return false;
}
bool is_failure(const json_t *test) {
  return g_strv_contains(verdicts + FIRST_FAILURE, get_json_string(test, "verdict"));
}
static json_t *get_tests(const json_t *result) { return json_object_get(result, "tests"); }

static struct table *create_totals_table(const json_t *result) {
  struct table *table = create_table("Totals", "Verdict", "Tests", "By the direct path", nullptr);
  for (const char *const *verdict = verdicts; *verdict; verdict++) {
    double count = 0, direct_count = 0;
    FOR_EACH_ELEMENT(test, get_tests(result)) {
      count += g_str_equal(get_json_string(test, "verdict"), *verdict);
      direct_count += g_str_equal(get_json_string(json_object_get(test, "direct"), "verdict"), *verdict);
    }
    if (!count && !direct_count && verdict != verdicts) continue;
    add_text_cell(table, "%s", *verdict);
    add_number_cell(table, "%.0f", count);
    add_number_cell(table, "%.0f", direct_count ? direct_count : NAN);
  }
  return table;
}

// "STAGE: CAUSE" for a test that --reduce has triaged, and otherwise "VERDICT: CAUSE". The caller frees it.
static char *format_cause(const json_t *test) {
  const json_t *triage = json_object_get(test, "triage");
  const char *cause = get_json_string(triage ? triage : test, "cause");
  return g_strconcat(triage ? get_json_string(triage, "stage") : get_json_string(test, "verdict"),
                     *cause ? ": " : "", cause, nullptr);
}

// Maps each cause to an array of the tests that did not pass. Failures come first.
static json_t *group_by_cause(const json_t *result) {
  json_t *groups = json_object();
  for (size_t i = G_N_ELEMENTS(verdicts) - 2; i >= FIRST_NON_PASS; i--) {
    FOR_EACH_ELEMENT(test, get_tests(result)) {
      if (!g_str_equal(get_json_string(test, "verdict"), verdicts[i])) continue;
      g_autofree char *key = format_cause(test);
      json_array_append(get_or_create_array(groups, key), test);
    }
  }
  return groups;
}

static struct table *create_causes_table(const json_t *groups) {
  struct table *table = create_table("Causes", "Tests", "First test", "Cause", nullptr);
  FOR_EACH_KEY(cause, groups) {
    const json_t *tests = json_object_get(groups, cause);
    add_number_cell(table, "%.0f", (double)json_array_size(tests));
    add_text_cell(table, "%s", get_json_string(json_array_get(tests, 0), "name"));
    add_text_cell(table, "%s", cause);
  }
  return table;
}

static struct table *create_triage_table(const json_t *groups) {
  struct table *table =
      create_table("Triage", "Tests", "Stage", "Pass", "Function", "IR lines", "Reproducer", nullptr);
  FOR_EACH_KEY(cause, groups) {
    const json_t *tests = json_object_get(groups, cause),
                 *triage = json_object_get(json_array_get(tests, 0), "triage");
    if (!triage) continue;
    add_number_cell(table, "%.0f", (double)json_array_size(tests));
    add_text_cell(table, "%s", get_json_string(triage, "stage"));
    add_text_cell(table, "%s", get_json_string(triage, "pass"));
    add_text_cell(table, "%s", get_json_string(triage, "function"));
    add_number_cell(table, "%.0f", get_json_number(triage, "ir_lines"));
    add_text_cell(table, "%s", get_json_string(triage, "reproducer"));
  }
  return table;
}

static char *format_workarounds(const json_t *test) {
  GString *list = g_string_new("");
  FOR_EACH_ELEMENT(name, json_object_get(test, "workarounds"))
  if (json_is_string(name))
    g_string_append_printf(list, "%s%s", list->len ? ", " : "", json_string_value(name));
  return g_string_free(list, false);
}

static struct table *create_disagreements_table(const json_t *result) {
  struct table *table = create_table("Differences from the direct path", "Test", "OpenMP", "Direct", "Cause",
                                     "Workarounds", nullptr);
  FOR_EACH_ELEMENT(test, get_tests(result)) {
    const json_t *direct = json_object_get(test, "direct");
    if (!direct || has_passed(test) == has_passed(direct)) continue;
    g_autofree char *workarounds = format_workarounds(test);
    add_text_cell(table, "%s", get_json_string(test, "name"));
    add_text_cell(table, "%s", get_json_string(test, "verdict"));
    add_text_cell(table, "%s", get_json_string(direct, "verdict"));
    add_text_cell(table, "%s", get_json_string(has_passed(test) ? direct : test, "cause"));
    add_text_cell(table, "%s", workarounds);
  }
  return table;
}

static void add_change(struct table *table, const char *name, const json_t *previous, const json_t *current) {
  // A smaller change, or a change between shorter times, is mostly measurement noise.
  enum { MIN_SIGNIFICANT_RATIO = 2 };
  static const double MIN_SIGNIFICANT_SECONDS = 0.5;
  double previous_seconds = get_json_number(previous, "seconds"),
         seconds = get_json_number(current, "seconds");
  bool is_significant =
      fmax(previous_seconds, seconds) >
      fmax(MIN_SIGNIFICANT_RATIO * fmin(previous_seconds, seconds), MIN_SIGNIFICANT_SECONDS);
  if (g_str_equal(get_json_string(previous, "verdict"), get_json_string(current, "verdict")) &&
      !is_significant)
    return;
  add_text_cell(table, "%s", name);
  add_text_cell(table, "%s", previous ? get_json_string(previous, "verdict") : "absent");
  add_text_cell(table, "%s", current ? get_json_string(current, "verdict") : "absent");
  add_seconds_cell(table, previous_seconds);
  add_seconds_cell(table, seconds);
}

static struct table *create_changes_table(const json_t *result, const json_t *baseline) {
  struct table *table = create_table("Changes since the earlier result", "Test", "Before", "Now",
                                     "Time before", "Time now", nullptr);
  json_auto_t *previous = json_object();
  FOR_EACH_ELEMENT(test, get_tests(baseline)) json_object_set(previous, get_json_string(test, "name"), test);
  FOR_EACH_ELEMENT(test, baseline ? get_tests(result) : nullptr) {
    add_change(table, get_json_string(test, "name"), json_object_get(previous, get_json_string(test, "name")),
               test);
    json_object_del(previous, get_json_string(test, "name"));
  }
  FOR_EACH_KEY(name, previous) add_change(table, name, json_object_get(previous, name), nullptr);
  return table;
}

void print_suite_report(const json_t *result, const json_t *baseline) {
  enum { MAX_ROWS = 40 };
  json_auto_t *groups = group_by_cause(result);
  struct table *tables[] = {create_causes_table(groups), create_disagreements_table(result),
                            create_changes_table(result, baseline), create_triage_table(groups),
                            create_totals_table(result)};
  if (baseline && !get_row_count(tables[2])) puts("\nNothing has changed since the earlier result.");
  for (size_t i = 0; i < G_N_ELEMENTS(tables); free_table(tables[i++]))
    print_table(stdout, tables[i], MAX_ROWS);
  printf("\n%zu tests on %s\n", json_array_size(get_tests(result)), get_json_string(result, "device"));
}

static struct table *create_times_table(const json_t *result) {
  struct table *table = create_table("All tests", "Test", "Verdict", "Build", "Run", "Of which main",
                                     "Native", "Slowdown", "Context", "Workarounds", nullptr);
  FOR_EACH_ELEMENT(test, get_tests(result)) {
    g_autofree char *workarounds = format_workarounds(test);
    add_text_cell(table, "%s", get_json_string(test, "name"));
    add_text_cell(table, "%s", get_json_string(test, "verdict"));
    add_seconds_cell(table, get_json_number(test, "build_seconds"));
    add_seconds_cell(table, get_json_number(test, "seconds"));
    add_seconds_cell(table,
                     get_json_number(json_object_get(test, "phases"), run_phase_names[RUN_PHASE_MAIN]));
    add_seconds_cell(table, get_json_number(test, "native_seconds"));
    add_ratio_cell(table, get_json_number(test, "seconds") / get_json_number(test, "native_seconds"));
    add_text_cell(table, "%s", get_json_string(test, "context"));
    add_text_cell(table, "%s", workarounds);
  }
  sort_table(table, 3);
  return table;
}

static void add_time_plot(GString *page, const json_t *result) {
  json_auto_t *sums = json_object();
  FOR_EACH_ELEMENT(test, get_tests(result)) {
    const json_t *phases = json_object_get(test, "phases");
    add_to_json_number(sums, "build", fmax(get_json_number(test, "build_seconds"), 0));
    FOR_EACH_KEY(phase, phases) add_to_json_number(sums, phase, get_json_number(phases, phase));
  }
  g_autoptr(owned_table) table = create_table("Time by phase", "", "All tests together", nullptr);
  FOR_EACH_KEY(phase, sums) {
    add_text_cell(table, "%s", phase);
    add_seconds_cell(table, get_json_number(sums, phase));
  }
  add_bar_chart(page, table);
}

static void describe_triage(GString *description, const json_t *triage) {
  static const char *const fields[][2] = {
      {"stage", "Stage"},       {"cause", "Cause"},           {"pass", "Pass"},
      {"function", "Function"}, {"reproducer", "Reproducer"}, {"ir", "IR"}};
  for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
    if (*get_json_string(triage, fields[i][0]))
      g_string_append_printf(description, "%s: %s\n", fields[i][1], get_json_string(triage, fields[i][0]));
  for (const char *const *key = (const char *[]){"versions", "comparisons", nullptr}; *key; key++) {
    const json_t *values = json_object_get(triage, *key);
    FOR_EACH_KEY(name, values)
    g_string_append_printf(description, "  %s: %s\n", name, get_json_string(values, name));
  }
}

// Formats the triage, the reproducer, the paths of the artifacts and the output. The caller frees the string.
static char *describe_failure(const json_t *test) {
  GString *description = g_string_new("");
  describe_triage(description, json_object_get(test, "triage"));
  if (*get_json_string(test, "reproducer"))
    g_string_append_printf(description, "$ %s\n", get_json_string(test, "reproducer"));
  FOR_EACH_ELEMENT(path, json_object_get(test, "kept"))
  g_string_append_printf(description, "Artifact: %s\n", json_string_value(path));
  return g_string_free(g_string_append(description, get_json_string(test, "output")), false);
}

void write_suite_page(const json_t *result, const json_t *baseline, const char *path) {
  g_autofree char *subtitle =
      g_strdup_printf("%s, on %s", get_json_string(result, "source"), get_json_string(result, "device"));
  GString *page = create_page("Test suite", subtitle);
  json_auto_t *groups = group_by_cause(result);
  struct table *tables[] = {create_totals_table(result), create_triage_table(groups),
                            create_changes_table(result, baseline), create_disagreements_table(result)};
  for (size_t i = 0; i < G_N_ELEMENTS(tables); free_table(tables[i++])) add_table(page, tables[i]);
  if (json_object_size(groups)) add_markup(page, "<h2>Tests that did not pass, by cause</h2>\n");
  FOR_EACH_KEY(cause, groups) {
    add_markup(page, "<details><summary><b>%zu</b> %s</summary>\n",
               json_array_size(json_object_get(groups, cause)), cause);
    FOR_EACH_ELEMENT(test, json_object_get(groups, cause)) {
      g_autofree char *description = describe_failure(test);
      add_markup(page, "<details><summary>%s</summary><pre>%s</pre></details>\n",
                 get_json_string(test, "name"), description);
    }
    add_markup(page, "</details>\n");
  }
  add_time_plot(page, result);
  g_autoptr(owned_table) times_table = create_times_table(result);
  add_table(page, times_table);
  write_page(page, path);
}

void write_junit(const json_t *result, const char *path) {
  g_autoptr(GString) cases = g_string_new("");
  size_t failure_count = 0, skipped_count = 0;
  FOR_EACH_ELEMENT(test, get_tests(result)) {
    add_markup(cases, "<testcase classname=\"omp-gpu\" name=\"%s\" time=\"%.4f\">",
               get_json_string(test, "name"), fmax(get_json_number(test, "seconds"), 0));
    g_autofree char *description = describe_failure(test);
    const char *element = is_failure(test) ? "failure" : "skipped";
    if (!has_passed(test)) {
      (*(is_failure(test) ? &failure_count : &skipped_count))++;
      add_markup(cases, "<%s message=\"%s: %s\">%s</%s>", element, get_json_string(test, "verdict"),
                 get_json_string(test, "cause"), description, element);
    }
    g_string_append(cases, "</testcase>\n");
  }
  g_autoptr(GString) document = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
  add_markup(
      document, "<testsuites>\n<testsuite name=\"%s\" tests=\"%zu\" failures=\"%zu\" skipped=\"%zu\">\n",
      get_json_string(result, "device"), json_array_size(get_tests(result)), failure_count, skipped_count);
  g_string_append_printf(document, "%s</testsuite>\n</testsuites>\n", cases->str);
  write_file(path, document->str, document->len, 0666);
}
