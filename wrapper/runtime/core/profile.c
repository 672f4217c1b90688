// Records the main thread's activity for the host's sampler; plugins/instrumentation/profile.c inserts the
// calls. A store to host memory is slow, so on a GPU the record is in device memory, and a dedicated block
// copies it to the host.
#include "wrapper/runtime/core/profile.h"

#include "wrapper/abi/channel.h"
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/program_features.h"
#include "wrapper/runtime/devices/state.h"

static volatile struct profile_record device_record;
static bool is_on_host;

static volatile struct profile_record *get_record(void) {
  return device_is_cpu() ? &launch_parameters.channel->profile : &device_record;
}
static volatile union activity *get_activity(void) { return &get_record()->activity; }

// The main thread records nothing as a lane, so that a job's whole time is attributed to its site.
static bool is_main_thread(void) {
  return !has_parallel_code || (get_thread_id() == 1 && !grid_get_thread_count());
}

[[gnu::always_inline]] unsigned profile_enter(void) {
  if (!is_main_thread()) return 0;
  uint32_t caller_frame = device_get_block()->profile_site;
  record_caller_frame(get_record(), caller_frame);
  return caller_frame;
}

[[gnu::always_inline]] void profile_leave(unsigned caller_frame) {
  if (is_main_thread()) get_activity()->frame = device_get_block()->profile_site = caller_frame;
}

[[gnu::always_inline]] void profile_set_site(unsigned caller_frame, unsigned site) {
  profile_leave(get_callee_frame(caller_frame, site));
}

// A nested region is attributed to the outermost one.
[[gnu::always_inline]] unsigned profile_fork(unsigned region) {
  unsigned outer_region = device_get_block()->profile_region;
  if (!is_main_thread() || outer_region) return outer_region;
  get_activity()->region = device_get_block()->profile_region = region;
  get_activity()->has_forked = true;
  return 0;
}

[[gnu::always_inline]] void profile_join(unsigned outer_region) {
  if (is_main_thread()) get_activity()->region = device_get_block()->profile_region = outer_region;
}

void profile_set_waiting(bool is_waiting) {
  if (is_profiled && is_main_thread()) get_activity()->waits_for_host = is_waiting;
}

void profile_set_on_host(bool value) {
  if (is_profiled) STORE_RELAXED(is_on_host, value);
}

void profile_copy_to_host(void) {
  struct channel *channel = LOAD_RELAXED(launch_parameters.channel);
  if (!channel || (has_reverse_offload && LOAD_RELAXED(is_on_host))) return;
  volatile struct profile_record *host_record = &channel->profile;
  union activity activity = {device_record.activity.bits};
  // All loads precede the stores, so that their latencies overlap and the frames are close in time.
  uint32_t frames[MAX_CALLER_FRAMES];
#pragma unroll
  for (unsigned depth = 0; depth < MAX_CALLER_FRAMES; depth++)
    frames[depth] = device_record.caller_frames[depth];
#pragma unroll
  for (unsigned depth = 0; depth < MAX_CALLER_FRAMES; depth++)
    if (depth < get_frame_depth(activity.frame)) host_record->caller_frames[depth] = frames[depth];
  host_record->activity.bits = activity.bits;
}
