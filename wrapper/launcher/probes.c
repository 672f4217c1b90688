#include "wrapper/launcher/probes.h"

#include "rpc-host/call_statistics.h"
#include "rpc-host/hooks.h"
#include "rpc-host/monotonic_time.h"
#include "wrapper/abi/image.h"
#include "wrapper/abi/opcodes.h"
#include "wrapper/abi/timing_report.h"
#include "wrapper/common/error.h"
#include "wrapper/common/settings.h"
#include "wrapper/launcher/allocation.h"
#include "wrapper/launcher/isolation.h"
#include "wrapper/launcher/log.h"
#include "wrapper/launcher/offload_report.h"
#include "wrapper/launcher/sampler.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REPORT_VERSION = 1 };

static struct {
  bool prints_report;
  int json_descriptor;
  json_t *report, *phases, *offload_events, *calls;
  enum run_phase phase;
  uint64_t start_time, phase_start, subtracted_wait;
  uint64_t region_start; // Zero once libomptarget has reported the end of the target region.
} probes = {.json_descriptor = -1};

// The target region's thread may still send notifications while another thread writes the report.
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static double convert_to_seconds(uint64_t nanoseconds) { return (double)nanoseconds * 1e-9; }

static uint64_t get_total_wait(void) {
  uint64_t total = 0;
  for (unsigned opcode = 0; opcode < OPCODE_COUNT; opcode++)
    total += is_program_call(opcode) ? call_statistics[opcode].wait_nanoseconds : 0;
  return total;
}

// If `string` is not valid UTF-8, its non-ASCII bytes are replaced by '?'.
static json_t *create_json_string(const char *string) {
  json_t *value = json_string(string);
  if (value) return value;
  char *ascii_copy = strcpy(allocate_zeroed(strlen(string) + 1), string);
  for (char *cursor = ascii_copy; *cursor; cursor++)
    if (*cursor & 0x80) *cursor = '?';
  value = json_string(ascii_copy);
  free(ascii_copy);
  return value;
}

static void add_span(json_t *array, const char *name, uint64_t start, uint64_t nanoseconds) {
  json_array_append_new(array, json_pack("{s:s, s:f, s:f}", "name", name, "start_seconds",
                                         convert_to_seconds(start - probes.start_time), "seconds",
                                         convert_to_seconds(nanoseconds)));
}

static void end_phase(const char *name, uint64_t end) {
  uint64_t wait_time = get_total_wait() - probes.subtracted_wait, duration = end - probes.phase_start;
  add_span(probes.phases, name, probes.phase_start, duration > wait_time ? duration - wait_time : 0);
  probes.phase_start = end;
  probes.subtracted_wait += duration > wait_time ? wait_time : duration;
}

bool are_probes_enabled(void) { return probes.phases; }
void disable_probes(void) { probes.phases = nullptr; }

bool can_replace_report(void) {
  return probes.json_descriptor < 0 || !lseek(probes.json_descriptor, 0, SEEK_CUR);
}

void set_report_integer(const char *key, long value) {
  if (are_probes_enabled()) json_object_set_new(probes.report, key, json_integer(value));
}

void set_report_string(const char *key, const char *value) {
  if (are_probes_enabled()) json_object_set_new(probes.report, key, create_json_string(value));
}

void begin_phase(enum run_phase phase, uint64_t time) {
  assert(phase < RUN_PHASE_COUNT);
  pthread_mutex_lock(&lock);
  if (are_probes_enabled() && phase != probes.phase) {
    end_phase(run_phase_names[probes.phase], time > probes.phase_start ? time : probes.phase_start);
    if (phase == RUN_PHASE_LAUNCH) probes.region_start = probes.phase_start;
    probes.phase = phase;
  }
  pthread_mutex_unlock(&lock);
}

void record_offload_event(enum offload_event event, uint64_t start, uint64_t end) {
  assert(event < OFFLOAD_EVENT_COUNT);
  pthread_mutex_lock(&lock);
  if (event == OFFLOAD_EVENT_TARGET_REGION) probes.region_start = 0;
  if (are_probes_enabled()) add_span(probes.offload_events, offload_event_names[event], start, end - start);
  pthread_mutex_unlock(&lock);
}

static void record_call(const char *name, uint64_t start, uint64_t duration) {
  enum { MAX_RECORDED_CALLS = 100000 };
  if (json_array_size(probes.calls) < MAX_RECORDED_CALLS) add_span(probes.calls, name, start, duration);
}

void start_profiling(struct server_hooks *hooks, const struct channel *channel) {
  if (!are_probes_enabled()) return;
  json_object_set_new(probes.report, "calls", probes.calls = json_array());
  hooks->record_call = record_call;
  const json_t *regions = json_object_get(json_object_get(probes.report, "notes"), "regions");
  start_sampling(&channel->profile, regions ? regions : json_array());
}

void finish_profiling(void) {
  if (probes.calls && !json_object_get(probes.report, "samples"))
    json_object_set_new(probes.report, "samples", finish_sampling());
}

static void add_build_stages(const char *lines) {
  char *cursor;
  probes.start_time = probes.phase_start = strtoull(lines, &cursor, 10);
  for (char name[64]; (cursor = strchr(cursor, '\n')) && cursor[1];) {
    uint64_t end = strtoull(cursor + 1, &cursor, 10);
    snprintf(name, sizeof name, BUILD_PHASE_PREFIX "%.*s", (int)strcspn(cursor + 1, "\n"), cursor + 1);
    end_phase(name, end);
  }
}

// The file is opened at startup, so that an invalid `path` fails before the run, but is truncated only when
// the report is written. If `path` is a directory, each run creates a unique file in it.
static int open_report(const char *path) {
  int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  char unique_path[PATH_MAX];
  if (descriptor < 0 && errno == EISDIR) {
    snprintf(unique_path, sizeof unique_path, "%s/%020lu-XXXXXX.json", path, get_monotonic_time());
    descriptor = mkostemps(unique_path, strlen(".json"), O_CLOEXEC);
  }
  if (descriptor < 0) fail("cannot write %s: %s", path, strerror(errno));
  return move_to_private_range(descriptor);
}

static void describe_program(const struct image *image, char **argv) {
  char path[PATH_MAX] = "";
  if (readlink("/proc/self/exe", path, sizeof path - 1) > 0) set_report_string("executable", path);
  json_t *array = json_array();
  for (; *argv; argv++) json_array_append_new(array, create_json_string(*argv));
  json_object_set_new(probes.report, "arguments", array);
  json_object_set_new(probes.report, "notes",
                      json_loadb((const char *)get_image_part(image, IMAGE_METADATA),
                                 image->sizes[IMAGE_METADATA], 0, nullptr));
}

void start_probes(const struct image *image, char **argv) {
  const char *path = get_string_setting(SETTING_TIME_JSON), *build_stages = getenv(BUILD_STAGES_VARIABLE);
  probes.prints_report = get_boolean_setting(SETTING_TIME);
  if (!probes.prints_report && !path) return;
  if (path) probes.json_descriptor = open_report(path);
  probes.report = json_pack("{s:i, s:s}", "version", REPORT_VERSION, "device", "no device");
  probes.phases = json_array();
  probes.offload_events = json_array();
  describe_program(image, argv);
  probes.phase = RUN_PHASE_PROCESS_START;
  if (build_stages) return add_build_stages(build_stages);
  // The dynamic loader ran on one core without blocking, so the CPU time so far approximates the time since
  // exec.
  struct timespec cpu_time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu_time);
  probes.start_time = probes.phase_start =
      get_monotonic_time() - (cpu_time.tv_sec * NANOSECONDS_PER_SECOND + cpu_time.tv_nsec);
}

static int compare_by_wait_time(const void *first, const void *second) {
  const struct call_statistics *a = *(const struct call_statistics *const *)first,
                               *b = *(const struct call_statistics *const *)second;
  return a->wait_nanoseconds != b->wait_nanoseconds ? (a->wait_nanoseconds < b->wait_nanoseconds ? 1 : -1)
                                                    : strcmp(a->name, b->name);
}

static json_t *list_host_calls(void) {
  const struct call_statistics *entries[OPCODE_COUNT];
  size_t count = 0;
  for (unsigned opcode = 0; opcode < OPCODE_COUNT; opcode++)
    if (is_program_call(opcode) && call_statistics[opcode].count) entries[count++] = &call_statistics[opcode];
  qsort(entries, count, sizeof(const struct call_statistics *), compare_by_wait_time);
  json_t *calls = json_array();
  for (size_t i = 0; i < count; i++)
    json_array_append_new(calls,
                          json_pack("{s:s, s:I, s:I, s:f, s:f}", "name", entries[i]->name, "count",
                                    (json_int_t)entries[i]->count, "bytes", (json_int_t)entries[i]->bytes,
                                    "waiting_seconds", convert_to_seconds(entries[i]->wait_nanoseconds),
                                    "serving_seconds", convert_to_seconds(entries[i]->service_nanoseconds)));
  return calls;
}

static double get_milliseconds(const json_t *object, const char *key) {
  return json_real_value(json_object_get(object, key)) * 1e3;
}
static const char *get_string_member(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static void print_spans(int descriptor, const json_t *spans, double wall_milliseconds) {
  for (size_t i = 0; i < json_array_size(spans); i++) {
    const json_t *span = json_array_get(spans, i);
    dprintf(descriptor, "  %-26s %11.3f ms %5.1f%%\n", get_string_member(span, "name"),
            get_milliseconds(span, "seconds"), 100 * get_milliseconds(span, "seconds") / wall_milliseconds);
  }
}

static void print_report(const json_t *report) {
  int descriptor = get_log_descriptor();
  double wall_milliseconds = get_milliseconds(report, "wall_seconds");
  dprintf(descriptor, "omp-gpu: %.3f ms on %s\n", wall_milliseconds, get_string_member(report, "device"));
  print_spans(descriptor, probes.phases, wall_milliseconds);
  const json_t *calls = json_object_get(report, "host_calls");
  if (json_array_size(calls))
    dprintf(descriptor, "%-28s %10s %13s %12s %12s\n", "host calls", "count", "bytes", "waiting ms",
            "serving ms");
  for (size_t i = 0; i < json_array_size(calls); i++) {
    const json_t *call = json_array_get(calls, i);
    dprintf(descriptor, "  %-26s %10lld %13lld %12.3f %12.3f\n", get_string_member(call, "name"),
            json_integer_value(json_object_get(call, "count")),
            json_integer_value(json_object_get(call, "bytes")), get_milliseconds(call, "waiting_seconds"),
            get_milliseconds(call, "serving_seconds"));
  }
  print_offload_report(descriptor, json_object_get(report, OFFLOAD_REPORT_KEY));
  dprintf(descriptor, "libomptarget, within the phases above\n");
  print_spans(descriptor, probes.offload_events, wall_milliseconds);
}

void write_timing_report(const char *termination, int status, const char *cause) {
  if (!are_probes_enabled()) return;
  // Never unlocked, because the process exits next.
  pthread_mutex_lock(&lock);
  finish_profiling();
  uint64_t end = get_monotonic_time();
  end_phase(run_phase_names[probes.phase], end);
  if (probes.region_start) record_offload_event(OFFLOAD_EVENT_TARGET_REGION, probes.region_start, end);
  add_span(probes.phases, run_phase_names[RUN_PHASE_HOST_CALLS], end, probes.subtracted_wait);
  if (cause) set_report_string("cause", cause);
  json_t *report = probes.report;
  json_object_update_new(
      report, json_pack("{s:s, s:i, s:f, s:f, s:O, s:o, s:O}", "ending", termination, "status", status,
                        "clock_seconds", convert_to_seconds(probes.start_time), "wall_seconds",
                        convert_to_seconds(end - probes.start_time), "phases", probes.phases, "host_calls",
                        list_host_calls(), "libomptarget", probes.offload_events));
  add_offload_report(report);
  if (probes.prints_report) print_report(report);
  int descriptor = probes.json_descriptor;
  if (descriptor < 0) return;
  // ftruncate fails with EINVAL for a pipe or a terminal, which needs no truncation.
  bool is_truncated = ftruncate(descriptor, 0) ? errno == EINVAL : !lseek(descriptor, 0, SEEK_SET);
  if (!is_truncated ||
      json_dumpfd(report, descriptor, JSON_INDENT(probes.calls ? 0 : 2) | JSON_REAL_PRECISION(14)) ||
      dprintf(descriptor, "\n") < 0)
    fail("cannot write the timing report: %s", strerror(errno));
}
