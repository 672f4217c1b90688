// Exports one run in the Trace Event format, for Perfetto. Timestamps are microseconds since the command
// started.
#include "wrapper/reports/profile.h"

enum track { TRACK_STAGES = 1, TRACK_RUNTIME, TRACK_PHASES, TRACK_FUNCTIONS, TRACK_CALLS, TRACK_FRONT_END };

static void set_track_name(json_t *events, int track, const char *name) {
  json_array_append_new(events, json_pack("{s:s, s:s, s:i, s:i, s:{s:s}}", "ph", "M", "name", "thread_name",
                                          "pid", 1, "tid", track, "args", "name", name));
}

static void add_event(json_t *events, int track, const char *name, double start, double seconds) {
  json_array_append_new(events, json_pack("{s:s, s:s, s:i, s:i, s:f, s:f}", "ph", "X", "name", name, "pid", 1,
                                          "tid", track, "ts", start * 1e6, "dur", seconds * 1e6));
}

static void add_spans(json_t *events, int track, const char *title, const json_t *spans) {
  set_track_name(events, track, title);
  FOR_EACH_ELEMENT(span, spans)
  add_event(events, track, get_json_string(span, "name"), get_json_number(span, "start_seconds"),
            get_json_number(span, "seconds"));
}

// A stage's "seconds" excludes its waits for host calls, so its end is taken from the next stage's start.
static void add_stages(json_t *events, const json_t *stages) {
  set_track_name(events, TRACK_STAGES, "Build and start-up");
  for (size_t i = 0; i + 1 < json_array_size(stages); i++) {
    double start = get_json_number(json_array_get(stages, i), "start_seconds");
    add_event(events, TRACK_STAGES, get_json_string(json_array_get(stages, i), "name"), start,
              get_json_number(json_array_get(stages, i + 1), "start_seconds") - start);
  }
}

// Merges consecutive samples with the same name into one event.
static void add_samples(json_t *events, int track, const json_t *report) {
  const json_t *samples = json_object_get(report, "samples"),
               *timeline = json_object_get(samples, "timeline");
  double end = read_sample(report, json_array_get(timeline, 0)).seconds, start = end,
         origin = get_json_number(report, "clock_seconds");
  FOR_EACH_ELEMENT(row, json_object_get(samples, "totals")) end += read_sample(report, row).seconds;
  g_autofree char *current_name = nullptr;
  FOR_EACH_ELEMENT(row, timeline) {
    struct sample sample = read_sample(report, row);
    g_autofree char *name =
        track == TRACK_PHASES ? format_phase_name(&sample) : g_strdup(get_function_name(sample.site));
    if (!g_strcmp0(name, current_name)) continue;
    if (current_name) add_event(events, track, current_name, start - origin, sample.seconds - start);
    g_free(current_name);
    current_name = g_steal_pointer(&name);
    start = sample.seconds;
  }
  if (current_name) add_event(events, track, current_name, start - origin, end - start);
}

// Clang's "beginningOfTime" is wall-clock time, and `origin` is monotonic time.
static void add_front_end(json_t *events, int track, const json_t *trace, double origin) {
  double start =
      (get_json_number(trace, "beginningOfTime") - (double)(g_get_real_time() - g_get_monotonic_time())) *
          1e-6 -
      origin;
  set_track_name(events, track, "Clang");
  FOR_EACH_ELEMENT(event, json_object_get(trace, "traceEvents")) {
    if (!g_str_equal(get_json_string(event, "ph"), "X") ||
        g_str_has_prefix(get_json_string(event, "name"), "Total"))
      continue;
    add_event(events, track, get_json_string(event, "name"), start + get_json_number(event, "ts") * 1e-6,
              get_json_number(event, "dur") * 1e-6);
    json_object_set(json_array_get(events, json_array_size(events) - 1), "args",
                    json_object_get(event, "args"));
  }
}

void write_timeline(const json_t *report, const json_t *traces, const char *path) {
  json_auto_t *document = json_object();
  json_t *events = get_or_create_array(document, "traceEvents");
  add_stages(events, json_object_get(report, "phases"));
  add_spans(events, TRACK_RUNTIME, "libomptarget", json_object_get(report, "libomptarget"));
  set_track_name(events, TRACK_PHASES, "Device: phases");
  add_samples(events, TRACK_PHASES, report);
  set_track_name(events, TRACK_FUNCTIONS, "Device: functions");
  add_samples(events, TRACK_FUNCTIONS, report);
  add_spans(events, TRACK_CALLS, "Host calls", json_object_get(report, "calls"));
  FOR_EACH_ELEMENT(trace, traces)
  add_front_end(events, TRACK_FRONT_END + (int)trace_index, trace, get_json_number(report, "clock_seconds"));
  write_json(path, document);
}
