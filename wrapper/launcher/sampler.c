#include "wrapper/launcher/sampler.h"
#include "wrapper/abi/profile_format.h"

#include "rpc-host/monotonic_time.h"
#include "wrapper/launcher/threads.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) (void)(name)
#define nvtxRangePop() (void)0
#endif

enum { INTERVAL_NANOSECONDS = 30000, MAX_TIMELINE_LENGTH = 100000 };

static struct {
  const volatile struct profile_record *record;
  const json_t *regions;
  json_t *totals, *timeline; // `totals` is keyed by the activity and its callers.
  atomic_bool is_stop_requested;
  sem_t state_changed; // Posted when the thread starts and when it stops.
} sampler;

static double get_seconds(void) { return (double)get_monotonic_time() * 1e-9; }

static json_t *create_row(double seconds, union activity activity) {
  return json_pack("[f, i, i, i, i]", seconds, get_frame_site(activity.frame), activity.region,
                   activity.has_forked, activity.waits_for_host);
}

// Stores the distinct sites of the first `depth` callers, outermost first, and returns their count. Dropping the
// repetitions of a recursive call bounds the number of rows.
static unsigned read_caller_sites(unsigned depth, uint32_t sites[MAX_CALLER_FRAMES]) {
  unsigned site_count = 0;
  for (unsigned frame_index = 0; frame_index < depth && frame_index < MAX_CALLER_FRAMES; frame_index++) {
    unsigned site = get_frame_site(sampler.record->caller_frames[frame_index]), index = 0;
    while (index < site_count && sites[index] != site) index++;
    if (site && index == site_count) sites[site_count++] = site;
  }
  return site_count;
}

static void add_time(union activity activity, const uint32_t *caller_sites, unsigned caller_count,
                     double seconds) {
  char key[sizeof "ffffffffffffffff" + MAX_CALLER_FRAMES * sizeof "ffffff"];
  char *cursor = key + sprintf(key, "%lx", activity.bits);
  for (unsigned index = 0; index < caller_count; index++)
    cursor += sprintf(cursor, " %x", caller_sites[index]);
  json_t *row = json_object_get(sampler.totals, key);
  if (!row) {
    json_t *callers = json_array();
    for (unsigned index = 0; index < caller_count; index++)
      json_array_append_new(callers, json_integer(caller_sites[index]));
    json_object_set_new(sampler.totals, key, row = create_row(0, activity));
    json_array_append_new(row, callers);
  }
  json_real_set(json_array_get(row, 0), json_real_value(json_array_get(row, 0)) + seconds);
}

static void begin_nvtx_range(union activity activity, bool is_first) {
  const json_t *region = json_array_get(sampler.regions, activity.region - 1u);
  char name[256];
  if (region)
    snprintf(name, sizeof name, PROFILE_PHASE_REGION_FORMAT, json_string_value(json_array_get(region, 0)),
             json_string_value(json_array_get(region, 1)), json_string_value(json_array_get(region, 2)));
  if (!is_first) nvtxRangePop();
  nvtxRangePushA(region ? name : activity.has_forked ? "sequential" : PROFILE_PHASE_SETUP);
}

static void run_sampler(void *) {
  prctl(PR_SET_TIMERSLACK, 1);
  union activity previous_activity = {.bits = -1};
  sem_post(&sampler.state_changed);
  for (double previous_time = get_seconds(); !sampler.is_stop_requested;) {
    nanosleep(&(struct timespec){.tv_nsec = INTERVAL_NANOSECONDS}, nullptr);
    union activity activity = {sampler.record->activity.bits};
    uint32_t caller_sites[MAX_CALLER_FRAMES];
    unsigned caller_count = read_caller_sites(get_frame_depth(activity.frame), caller_sites);
    activity.frame = get_frame_site(activity.frame);
    double time = get_seconds();
    add_time(activity, caller_sites, caller_count, time - previous_time);
    if (activity.bits != previous_activity.bits && json_array_size(sampler.timeline) < MAX_TIMELINE_LENGTH)
      json_array_append_new(sampler.timeline, create_row(previous_time, activity));
    if (sampler.regions &&
        (activity.region != previous_activity.region || activity.has_forked != previous_activity.has_forked))
      begin_nvtx_range(activity, previous_activity.bits == (uint64_t)-1);
    previous_activity = activity;
    previous_time = time;
  }
  if (sampler.regions && previous_activity.bits != (uint64_t)-1) nvtxRangePop();
  sem_post(&sampler.state_changed);
}

void start_sampling(const volatile struct profile_record *record, const json_t *regions) {
  sampler.record = record;
  sampler.regions = regions;
  sampler.totals = json_object();
  sampler.timeline = json_array();
  sem_init(&sampler.state_changed, false, 0);
  start_thread(run_sampler, nullptr);
  while (sem_wait(&sampler.state_changed)) continue;
}

json_t *finish_sampling(void) {
  if (!sampler.record) return nullptr;
  if (!atomic_exchange(&sampler.is_stop_requested, true))
    while (sem_wait(&sampler.state_changed)) continue;
  json_t *totals = json_array(), *row;
  const char *key;
  json_object_foreach(sampler.totals, key, row) json_array_append(totals, row);
  return json_pack("{s:o, s:O}", "totals", totals, "timeline", sampler.timeline);
}
