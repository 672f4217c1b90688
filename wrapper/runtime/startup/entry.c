// Program start-up: from the target region's entry point to main.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/stack.h"
#include "wrapper/runtime/core/thread_context.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/clock.h"
#include "wrapper/runtime/devices/hardware_stack.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/program_features.h"
#include "wrapper/runtime/devices/state.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/devices/thread_lifetime.h"
#include "wrapper/runtime/startup/phases.h"

#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv, char **envp);

[[gnu::weak]] char **environ;
[[gnu::weak]] char *program_invocation_name, *program_invocation_short_name;

// Not inlined into run_thread, which starts before the software stack exists and so cannot have a frame on
// it.
[[noreturn, gnu::noinline]] static void run_program(void) {
  relocate_globals();
  environ = launch_parameters.environment;
  program_invocation_name = launch_parameters.argv[0];
  program_invocation_short_name = launch_parameters.short_name;
  enter_phase(PHASE_CONSTRUCTORS);
  run_constructors(launch_parameters.argc, launch_parameters.argv, environ);
  enter_phase(PHASE_MAIN);
  exit(main(launch_parameters.argc, launch_parameters.argv, environ));
}

// plugins/lowering/instances.c calls this in each function that uses a variable.
[[gnu::always_inline, clang::disable_sanitizer_instrumentation]] char *get_instance_globals(void) {
  return device_get_block()->globals;
}

// Not inlined, since an instance's global variables are inaccessible until initialize_instance has returned.
[[noreturn, gnu::noinline]] static void start_program(const struct launch *launch) {
  launch_parameters = *launch;
  launch_parameters.start_time = device_get_nanoseconds();
  stack_initialize(launch_parameters.stack_bottom, launch_parameters.stack_top);
  run_program();
}

[[gnu::always_inline]] static const struct launch *initialize_instance(const struct ensemble *instances) {
  unsigned index =
      device_get_thread_index() / device_get_warp_size() * instances->block_count + device_get_block_index();
  if (device_get_thread_index() % device_get_warp_size() || index >= instances->instance_count)
    device_exit_thread();
  aliased_uint64_t *globals =
      (aliased_uint64_t *)(device_get_block()->globals = instances->launches[index]->globals);
  const aliased_uint64_t *initial = get_initial_globals();
  for (size_t i = 0, count = get_globals_size() / sizeof(uint64_t); i < count; i++) globals[i] = initial[i];
  return instances->launches[index];
}

[[gnu::always_inline]] void run_thread(const void *argument) {
  // The launcher's warm-up launch, which only makes the driver load the kernel.
  if (!argument) device_exit_thread();
  const struct launch *launch = is_ensemble ? initialize_instance(argument) : argument;
  bool is_grid_thread = !is_ensemble && (device_get_block_index() || device_get_thread_index());
  if (has_parallel_code || !is_grid_thread) {
    *device_get_thread() = (struct thread){};
    device_clear_stack(launch->stale_stack_bytes);
  }
  device_get_block()->hardware_stack_top = __builtin_align_down(device_get_stack_pointer(), 16);
  if (is_ensemble || !device_get_thread_index()) {
    device_get_block()->profile_site = device_get_block()->profile_region = 0;
    device_get_block()->block_count = launch->block_count;
    grid_initialize_block();
  }
  // The local warps must not poll the block's state before it is initialized.
  if (uses_threads) device_sync_block();
  if (is_grid_thread) grid_serve_jobs();
  initialize_warp();
  start_program(launch);
}
