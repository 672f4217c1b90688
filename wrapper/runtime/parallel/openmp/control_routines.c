// The omp_* routines that query threads and teams, and get and set their ICVs.
#include "wrapper/abi/openmp_display.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/clock.h"
#include "wrapper/runtime/parallel/openmp/team.h"

#include <limits.h>
#include <omp.h>
#include <stdio.h>

int omp_get_thread_num(void) { return (int)get_team_rank(); }
int omp_get_num_threads(void) { return (int)get_team_size(); }
int omp_get_num_procs(void) { return (int)get_default_team_size(); }
int omp_get_max_threads(void) {
  return get_current_icvs()->thread_count ? get_current_icvs()->thread_count : omp_get_num_procs();
}
int omp_get_thread_limit(void) {
  return get_current_icvs()->thread_limit ? get_current_icvs()->thread_limit : INT_MAX;
}
void omp_set_num_threads(int num_threads) {
  get_current_icvs()->thread_count = num_threads > 0 ? num_threads : 1;
}
int omp_in_parallel(void) { return get_team_thread()->team->active_level > 0; }
int omp_get_level(void) { return (int)get_team_thread()->team->level; }
int omp_get_active_level(void) { return (int)get_team_thread()->team->active_level; }

static const struct team_thread *find_ancestor_thread(int level) {
  const struct team_thread *thread = get_team_thread();
  if (level < 0 || level > (int)thread->team->level) return nullptr;
  while ((int)thread->team->level > level) thread = thread->team->encountering_thread;
  return thread;
}

int omp_get_ancestor_thread_num(int level) {
  return find_ancestor_thread(level) ? (int)find_ancestor_thread(level)->rank : -1;
}
int omp_get_team_size(int level) {
  return find_ancestor_thread(level) ? (int)find_ancestor_thread(level)->team->size : -1;
}

int omp_get_dynamic(void) { return get_current_icvs()->is_dynamic; }
void omp_set_dynamic(int dynamic_threads) { get_current_icvs()->is_dynamic = dynamic_threads; }
int omp_get_max_active_levels(void) { return get_current_icvs()->max_active_levels; }
int omp_get_supported_active_levels(void) { return INT_MAX; }
int omp_get_nested(void) { return omp_get_max_active_levels() > 1; }

void omp_set_nested(int nested) {
  if (!nested != !omp_get_nested()) omp_set_max_active_levels(nested ? INT_MAX : 1);
}

void omp_set_max_active_levels(int max_levels) {
  if (max_levels >= 0) get_current_icvs()->max_active_levels = max_levels;
}

void omp_set_schedule(omp_sched_t kind, int chunk_size) {
  get_current_icvs()->schedule = kind;
  get_current_icvs()->chunk_size =
      chunk_size > 0 ? chunk_size : (kind & ~omp_sched_monotonic) != omp_sched_static;
}

void omp_get_schedule(omp_sched_t *kind, int *chunk_size) {
  *kind = get_current_icvs()->schedule;
  *chunk_size = get_current_icvs()->chunk_size;
}

int omp_get_cancellation(void) { return launch_parameters.openmp.cancellation; }
int omp_get_max_task_priority(void) { return launch_parameters.openmp.max_task_priority; }

omp_proc_bind_t omp_get_proc_bind(void) {
  const struct openmp_list *bindings = &launch_parameters.openmp.bindings;
  return bindings->length ? bindings->values[min_size(omp_get_level(), bindings->length - 1)]
                          : omp_proc_bind_false;
}

int omp_get_num_places(void) { return 0; }
int omp_get_place_num(void) { return -1; }
int omp_get_partition_num_places(void) { return 0; }
int omp_get_place_num_procs(int) { return 0; }
// There are no places, so these lists are empty.
void omp_get_partition_place_nums(int *) {}
void omp_get_place_proc_ids(int, int *) {}

// Uses the device's clock, so that timing a loop adds no host call. Subtracting start_time keeps nanosecond
// precision in a double.
double omp_get_wtime(void) {
  return (double)(device_get_nanoseconds() - launch_parameters.start_time) * 1e-9;
}
double omp_get_wtick(void) { return 1e-6; }

// There is nothing to release: workers hold no resources that the rest of the program could use.
int omp_pause_resource_all(omp_pause_resource_t) { return omp_in_parallel() ? -1 : 0; }
int omp_pause_resource(omp_pause_resource_t kind, int device_num) {
  return device_num ? -1 : omp_pause_resource_all(kind);
}

int omp_control_tool(int, int, void *) { return omp_control_tool_notool; }

void omp_display_env(int) {
  struct openmp_settings settings = launch_parameters.openmp;
  if (!settings.thread_counts.length) settings.thread_counts = (struct openmp_list){1, {omp_get_num_procs()}};
  display_openmp_settings(&settings);
}
