// Samples a native build, and writes the part of a timing report that a profile needs.
#include "wrapper/abi/profile_format.h"
#include "wrapper/abi/timing_report.h"
#include "wrapper/common/error.h"
#include "wrapper/common/settings.h"
#include "wrapper/launcher/sampler.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static const char *report_path;
static double startup_seconds;
static pid_t process_id;

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("omp-gpu: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  _exit(EXIT_TOOL_ERROR);
}

// After pthread_exit in main, the process exits only when its last thread does, so the sampler thread must
// stop.
static void stop_sampling(void *) { json_decref(finish_sampling()); }

[[gnu::visibility("default")]] void omp_gpu_start_probes(const volatile struct profile_record *record) {
  report_path = getenv(INTERNAL_SETTING_PREFIX "TIME_JSON");
  process_id = getpid();
  startup_seconds = (double)clock() / CLOCKS_PER_SEC;
  start_sampling(record, nullptr);
  pthread_key_t key;
  if (!pthread_key_create(&key, stop_sampling)) pthread_setspecific(key, &process_id);
}

[[gnu::destructor]] static void write_report(void) {
  if (!report_path || getpid() != process_id) return;
  struct rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  json_dump_file(json_pack("{s:[{s:s, s:f}], s:o, s:I}", "phases", "name",
                           run_phase_names[RUN_PHASE_PROCESS_START], "seconds", startup_seconds, "samples",
                           finish_sampling(), NATIVE_RESIDENT_BYTES_KEY, (json_int_t)usage.ru_maxrss * 1024),
                 report_path, JSON_REAL_PRECISION(14));
}
