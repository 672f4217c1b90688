// A task team runs a region that consists of a single construct and its tasks, as a job of the grid. The first
// lane of one warp is the only OpenMP thread, and the first lane of every other warp only runs tasks.
// plugins/parallel/task_regions.c selects the regions that cannot observe this.
#include "wrapper/abi/channel.h"
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/address_sanitizer.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/heap.h"
#include "wrapper/runtime/core/signals.h"
#include "wrapper/runtime/core/stack.h"
#include "wrapper/runtime/parallel/openmp/task_pool.h"
#include "wrapper/runtime/parallel/openmp/tasks.h"

// Thousands of stacks of the full size would not fit the device, so they grow on demand.
enum { INITIAL_STACK_BYTES = 32 << 10 };

struct task_team {
  struct team team;
  char *stacks;
  bool is_unconstrained;
  bool is_finished;
};

[[gnu::noinline]] static void run_task_thread(struct task_team *task_team, unsigned index,
                                              struct stack_segment *stack) {
  // Every thread reads `is_finished`, so reading it at each poll would saturate its cache line.
  enum { POLLS_PER_CHECK = 4 };
  struct team *team = &task_team->team;
  struct thread_context context;
  context.thread_index = GRID_THREADS;
  context.stack_segments = stack;
  device_get_thread()->context = &context;
  struct team_thread thread;
  enter_team(&thread, team, 0, &team->encountering_thread->task->icvs);
  attach_task_pool(&thread, index);
  thread.scheduler.victim_index = index;
  if (task_team->is_unconstrained) allow_unconstrained_stealing();
  if (index) {
    unsigned poll_count = 0;
    RUN_TASKS_UNTIL(&thread, ++poll_count % POLLS_PER_CHECK == 0 && LOAD_RELAXED(task_team->is_finished));
  } else {
    team->function(team->argument);
    finish_descendant_tasks(&thread);
    STORE_RELAXED(task_team->is_finished, true);
  }
  stack_free_segments(stack);
}

// Must have no software stack frame. For the rest of the runtime, the threads are workers that cannot acquire lanes.
static void run_task_team_job(void *arguments) {
  struct task_team *task_team = *(struct task_team **)arguments;
  struct block *block = device_get_block();
  device_sync_block();
  if (!get_lane_index()) {
    block->lane_counts[0] = block->lane_counts[1] = 0;
    block->is_job_interrupted = true;
    struct thread *thread = device_get_thread();
    uint32_t hardware_stack_limit = thread->hardware_stack_limit;
    unsigned index = grid_get_warp_rank();
    struct stack_segment *stack =
        (struct stack_segment *)(task_team->stacks + (size_t)index * INITIAL_STACK_BYTES);
    *stack = (struct stack_segment){.top = (char *)stack + INITIAL_STACK_BYTES};
    stack_initialize(stack->bottom, stack->top);
    run_task_thread(task_team, index, stack);
    thread->context = nullptr;
    thread->hardware_stack_limit = hardware_stack_limit;
  }
  device_sync_block();
  block->is_job_interrupted = false;
}

// Not inlined, because the linker derives has_segmented_stacks from its presence.
[[gnu::noinline]] bool try_run_task_team(void (*function)(void *), void *arguments, bool is_unconstrained) {
  // These features keep state for each thread, or assume that a stack is contiguous.
  if (run_signal_handlers || uses_float_environment() || checks_addresses || !is_only_thread()) return false;
  struct team_thread *encountering_thread = get_team_thread();
  bool is_default_size;
  choose_team_size(encountering_thread, &is_default_size);
  if (!is_default_size || encountering_thread->task->icvs.thread_limit) return false;
  if (!grid_acquire_all_blocks(0)) return false;

  unsigned thread_count = device_get_block()->job.lane_count / device_get_warp_size();
  struct task_team task_team = {{.size = 1,
                                 .level = encountering_thread->team->level + 1,
                                 .active_level = 1,
                                 .encountering_thread = encountering_thread,
                                 .function = function,
                                 .argument = arguments},
                                .is_unconstrained = is_unconstrained};
  // An allocation may itself run a job, so the grid is acquired again afterwards.
  task_team.stacks = heap_allocate((size_t)thread_count * INITIAL_STACK_BYTES);
  struct task_pool *pool = task_team.team.tasks.pool =
      task_team.stacks ? create_task_pool(thread_count) : nullptr;
  if (pool) {
    encountering_thread->requested_thread_count = 0;
    struct grid *grid = grid_acquire_all_blocks(0);
    device_get_block()->job.arguments[0] = (uint64_t)&task_team;
    grid_run_job(grid, run_task_team_job, sizeof(uint64_t), false);
    destroy_task_pool(pool);
  }
  heap_free(task_team.stacks);
  return pool;
}
