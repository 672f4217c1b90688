// The host side of every executable. The main thread serves the program's host calls, so that signals and
// descriptors behave as in a native process. Another thread enters the target region.
#include "rpc-host/hooks.h"
#include "rpc-host/monotonic_time.h"
#include "rpc-host/server.h"
#include "wrapper/abi/image.h"
#include "wrapper/abi/launch.h"
#include "wrapper/abi/timing_report.h"
#include "wrapper/common/error.h"
#include "wrapper/common/settings.h"
#include "wrapper/common/warm.h"
#include "wrapper/launcher/allocation.h"
#include "wrapper/launcher/device.h"
#include "wrapper/launcher/fork_worker.h"
#include "wrapper/launcher/forking.h"
#include "wrapper/launcher/instrumentation.h"
#include "wrapper/launcher/isolation.h"
#include "wrapper/launcher/libraries.h"
#include "wrapper/launcher/log.h"
#include "wrapper/launcher/openmp_settings.h"
#include "wrapper/launcher/probes.h"
#include "wrapper/launcher/reverse_offload.h"
#include "wrapper/launcher/run.h"
#include "wrapper/launcher/start.h"
#include "wrapper/launcher/termination.h"
#include "wrapper/launcher/threads.h"
#include "wrapper/launcher/timeout.h"
#include "wrapper/launcher/warm_worker.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

// The linker replaces this section with the real image.
[[gnu::section(IMAGE_SECTION), gnu::used,
  clang::no_sanitize("address")]] static const char image_placeholder[sizeof(struct image)] = {};
extern const struct image embedded_image;
// The linker may point these sections at the tables for llvm-cov.
__asm__(
    ".irp name, __llvm_covmap, __llvm_covfun, __llvm_prf_names\n.pushsection \\name, \"\", @progbits\n.byte 0\n.popsection\n.endr");

static size_t get_default_stack_size(void) {
  enum { MAX_DEFAULT_STACK_BYTES = 256 << 20 };
  struct rlimit limit;
  return !getrlimit(RLIMIT_STACK, &limit) && limit.rlim_cur < MAX_DEFAULT_STACK_BYTES
             ? limit.rlim_cur
             : MAX_DEFAULT_STACK_BYTES;
}

// If an environment variable requests a profile, replaces this process with omp-gpu-run, which reruns the program.
static void exec_profiler(char **argv) {
  if (getenv(SAMPLING_VARIABLE) || !is_profile_requested()) return;
  size_t argc = 0;
  while (argv[argc]) argc++;
  char executable_path[PATH_MAX] = "", **command = allocate_zeroed((argc + 3) * sizeof *command);
  if (readlink("/proc/self/exe", executable_path, sizeof executable_path - 1) < 0)
    fail("cannot read /proc/self/exe");
  memcpy(command + 2, argv, argc * sizeof *command);
  command[0] = get_installed_path("../../bin/omp-gpu-run");
  command[1] = executable_path;
  command[2] = "--";
  execv(command[0], command);
  fail("a profile needs %s: %s", command[0], strerror(errno));
}

static void begin_device_phase(enum phase phase) {
  static const enum run_phase run_phases[] = {[PHASE_CONSTRUCTORS] = RUN_PHASE_CONSTRUCTORS,
                                              [PHASE_MAIN] = RUN_PHASE_MAIN,
                                              [PHASE_EXIT] = RUN_PHASE_EXIT};
  assert(phase < sizeof run_phases / sizeof *run_phases);
  begin_phase(run_phases[phase], get_monotonic_time());
}

static void print_trace_line(const char *line) { dprintf(get_log_descriptor(), "%s\n", line); }

static bool is_cold;

static void finish_run(struct exit_request request) {
  finish_profiling();
  if (is_cold && request.leaves_region) finish_cold_run();
  terminate_by_exit(request);
}

int main(int argc, char **argv) {
  static struct server_hooks hooks = {
      .has_device_faulted = has_device_faulted,
      .report_device_fault = report_device_fault,
      .begin_phase = begin_device_phase,
      .terminate_by_signal = terminate_by_signal,
      .handle_crash = handle_crash,
      .find_counter_symbol = find_counter_symbol,
      .find_ubsan_handler = find_ubsan_handler,
      .make_descriptor_private = move_to_private_range,
      .start_thread = start_thread,
      .handle_exit = finish_run,
      .log_message = log_message,
      .fail = fail,
  };
  static struct run run = {.image = &embedded_image};
  initialize_log();
  if (memcmp(run.image->magic, IMAGE_MAGIC, sizeof IMAGE_MAGIC) != 0) {
    if (argc != 4 || strcmp(argv[1], WORKER_ARGUMENT) != 0) fail("this executable contains no device image");
    initialize_server(&hooks);
    run_warm_worker(argv);
  }

  run_if_fork_worker(run.image);
  exec_profiler(argv);
  start_probes(run.image, argv);
  if (get_boolean_setting(SETTING_TRACE_CALLS)) hooks.print_trace = print_trace_line;
  bool is_sampled = getenv(SAMPLING_VARIABLE);
  if (is_sampled && !run.image->is_profiled)
    fail("a profile needs a program that is linked with -fomp-gpu-profile");
  double timeout_seconds = get_seconds_setting(SETTING_TIMEOUT);
  run.device_choice = get_device_setting();
  struct device *device = get_image_device(run.image, run.device_choice);
  run.debugs_runtime = get_boolean_setting(SETTING_DEBUG_RUNTIME);
  run.limits = (struct memory_limits){get_size_setting(SETTING_STACK), get_size_setting(SETTING_HEAP)};
  if (!run.limits.stack_bytes) run.limits.stack_bytes = get_default_stack_size();
  run.launch = (struct launch){
      .argc = argc, .argv = argv, .environment = get_program_environment(), .is_timed = are_probes_enabled()};
  configure_reverse_offload(&run);
  if (run.image->uses_openmp) run.launch.openmp = read_openmp_settings(&run.limits.thread_stack_bytes);
  if (!run.image->is_ensemble && getenv(INSTANCES_VARIABLE))
    fail("--each needs a program that is linked with -fomp-gpu-ensemble");

  struct server_options options = {
      .window_bytes = WINDOW_BYTES, .shares_cores = device->shares_cores, .is_timed = are_probes_enabled()};
  if (run.image->is_ensemble) start_ensemble(device, &run, &hooks, &options);
  initialize_server(&hooks);
  is_cold = !run.image->is_ensemble && !start_warm_run(device, &run, &hooks, &options);
  if (timeout_seconds) start_timeout(timeout_seconds);
  if (run.image->can_fork) device = prepare_forking_run(device, &run, &hooks);
  if (is_cold) start_cold_run(device, &run, &hooks, &options);
  if (is_sampled) start_profiling(&hooks, options.channel);
  end_isolation();

  run_server(options);
}
