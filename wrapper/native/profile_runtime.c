// The runtime functions that plugins/instrumentation/profile.c calls, for a native build. Each thread has its
// own `record`, and only the main thread's is sampled.
#include "wrapper/abi/phases.h"

static thread_local volatile struct profile_record record;

void omp_gpu_start_probes(const volatile struct profile_record *record);
[[gnu::constructor(101)]] static void start_probes(void) { omp_gpu_start_probes(&record); }

unsigned __omp_gpu_profile_enter(void) {
  uint32_t caller_frame = record.activity.frame;
  record_caller_frame(&record, caller_frame);
  return caller_frame;
}

void __omp_gpu_profile_set_site(unsigned caller_frame, unsigned site) {
  record.activity.frame = get_callee_frame(caller_frame, site);
}

void __omp_gpu_profile_leave(unsigned caller_frame) { record.activity.frame = caller_frame; }
void __omp_gpu_profile_join(unsigned outer_region) { record.activity.region = outer_region; }

unsigned __omp_gpu_profile_fork(unsigned region) {
  unsigned outer_region = record.activity.region;
  record.activity.region = outer_region ? outer_region : region;
  record.activity.has_forked = true;
  return outer_region;
}
