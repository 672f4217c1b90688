// Work stealing. A thread pushes and pops at the tail of its own queue, and steals from the head of others'.
//
// A queue's state is one word, so one atomic operation orders a pop and a steal, and a pop needs no fence. A
// thief locks the head slot, which lets it examine the task before it decides to steal.
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/parallel/openmp/task_pool.h"
#include "wrapper/runtime/parallel/openmp/tasks.h"

// The fields of a queue's state. The length is signed, since a pop from an empty queue briefly makes it -1.
enum : uint64_t { HEAD_LOCK = 1, LENGTH_UNIT = 2, HEAD_UNIT = (uint64_t)1 << 32 };

static int get_length(uint64_t state) { return (int32_t)state >> 1; }
static unsigned get_head(uint64_t state) { return (state - (int64_t)(int32_t)state) / HEAD_UNIT; }

// Deferring a task costs several times as much as running it at once, and only pays if it is stolen. So each
// steal raises the queue's length limit, and each pop lowers it.
enum { MIN_LENGTH_LIMIT = 2, LENGTH_LIMIT_PER_STEAL = 4 };

static void observe_steals(struct task_scheduler *scheduler) {
  unsigned head = get_head(LOAD_RELAXED(scheduler->queue->state));
  if (head == scheduler->observed_head) return;
  scheduler->length_limit =
      min_size(scheduler->length_limit + LENGTH_LIMIT_PER_STEAL * (head - scheduler->observed_head),
               TASK_QUEUE_CAPACITY);
  scheduler->observed_head = head;
}

// Returns whether the queue is shorter than `*limit`, which observe_steals may raise.
static bool is_queue_below(struct task_scheduler *scheduler, const unsigned *limit) {
  if (scheduler->tail - scheduler->observed_head < *limit) return true;
  observe_steals(scheduler);
  return scheduler->tail - scheduler->observed_head < *limit;
}

[[gnu::always_inline]] bool should_defer_task(struct team_thread *thread) {
  return thread->scheduler.pool && is_queue_below(&thread->scheduler, &thread->scheduler.length_limit);
}

void push_task(struct team_thread *thread, struct task *task) {
  struct task_scheduler *scheduler = &thread->scheduler;
  scheduler->queue->slots[scheduler->tail++ % TASK_QUEUE_CAPACITY] = task;
  device_fetch_add_release(&scheduler->queue->state, LENGTH_UNIT);
}

void enqueue_task(struct team_thread *thread, struct task *task) {
  if (thread && thread->scheduler.pool &&
      is_queue_below(&thread->scheduler, &(unsigned){TASK_QUEUE_CAPACITY}))
    return push_task(thread, task);
  struct team_tasks *tasks = &task->team->tasks;
  acquire_spin_lock(&tasks->lock);
  task->next = tasks->shared_list;
  STORE_RELAXED(tasks->shared_list, task);
  release_spin_lock(&tasks->lock);
}

struct task *pop_task(struct team_thread *thread, const struct task *ancestor) {
  struct task_scheduler *scheduler = &thread->scheduler;
  if (scheduler->tail == scheduler->observed_head || (ancestor && scheduler->tail == ancestor->first_slot))
    return nullptr;
  uint64_t state = FETCH_ADD_RELAXED(scheduler->queue->state, -LENGTH_UNIT);
  if (get_length(state) <= (int)(state & HEAD_LOCK)) {
    FETCH_ADD_RELAXED(scheduler->queue->state, LENGTH_UNIT);
    observe_steals(scheduler);
    return nullptr;
  }
  if (scheduler->length_limit > MIN_LENGTH_LIMIT) scheduler->length_limit -= 1 + scheduler->length_limit / 8;
  return scheduler->queue->slots[--scheduler->tail % TASK_QUEUE_CAPACITY];
}

static bool is_descendant(const struct task *task, const struct task *ancestor) {
  for (unsigned depth = task->depth; depth > ancestor->depth; depth--) task = task->parent;
  return task == ancestor;
}

static bool can_steal(uint64_t state) { return get_length(state) > 0 && !(state & HEAD_LOCK); }

// `state` is a recent value of the queue's state.
static struct task *steal_task(struct task_queue *queue, uint64_t state, const struct task *ancestor) {
  do
    if (!can_steal(state)) return nullptr;
  while (!__atomic_compare_exchange_n(&queue->state, &state, state | HEAD_LOCK, false, __ATOMIC_ACQUIRE,
                                      __ATOMIC_RELAXED));
  struct task *task = queue->slots[get_head(state) % TASK_QUEUE_CAPACITY];
  if (ancestor && !is_descendant(task, ancestor)) task = nullptr;
  // The operand depends on the loads above, so they are complete before the owner can reuse their memory.
  FETCH_ADD_RELAXED(queue->state, task ? HEAD_UNIT - LENGTH_UNIT - HEAD_LOCK : -HEAD_LOCK);
  return task;
}

static unsigned choose_random_victim(struct task_scheduler *scheduler) {
  scheduler->random_state = scheduler->random_state * 747796405 + 2891336453;
  return (uint64_t)scheduler->random_state * scheduler->pool->queue_count >> 32;
}

// Reads the states of several queues at once, to overlap the latencies. One is `preferred_index`.
static struct task *steal_from_any_queue(struct task_scheduler *scheduler, unsigned preferred_index,
                                         const struct task *ancestor) {
  // With more queues than MAX_POLLING_THREADS, the threads that poll one producer would delay its pushes.
  enum { PROBE_COUNT = 4, MAX_POLLING_THREADS = 256 };
  struct task_queue *queues = scheduler->pool->queues;
  unsigned victim_index = scheduler->queue_index;
  uint64_t victim_state = 0;
#pragma unroll
  for (unsigned i = 1; i <= PROBE_COUNT; i++) {
    unsigned index = i < PROBE_COUNT ? choose_random_victim(scheduler) : preferred_index;
    uint64_t state = LOAD_RELAXED(queues[index].state);
    bool is_candidate = can_steal(state) & (index != scheduler->queue_index);
    victim_index = is_candidate ? index : victim_index;
    victim_state = is_candidate ? state : victim_state;
  }
  struct task *task = steal_task(&queues[victim_index], victim_state, ancestor);
  if (task || scheduler->pool->queue_count > MAX_POLLING_THREADS) scheduler->victim_index = victim_index;
  if (!task) return nullptr;
  STORE_RELAXED(task->parent->thief_index, scheduler->queue_index);
  // This thread was idle, so others probably are.
  if (scheduler->length_limit < INITIAL_LENGTH_LIMIT) scheduler->length_limit = INITIAL_LENGTH_LIMIT;
  return task;
}

static struct task *remove_shared_task(struct team_tasks *tasks, const struct task *ancestor) {
  if (!LOAD_RELAXED(tasks->shared_list) || !try_acquire_spin_lock(&tasks->lock)) return nullptr;
  struct task **link = &tasks->shared_list;
  while (*link && ancestor && !is_descendant(*link, ancestor)) link = &(*link)->next;
  struct task *task = *link;
  if (task) STORE_RELAXED(*link, task->next);
  release_spin_lock(&tasks->lock);
  return task;
}

[[gnu::noinline]] struct task *take_foreign_task(struct team_thread *thread, const struct task *ancestor) {
  struct task_scheduler *scheduler = &thread->scheduler;
  if (!scheduler->pool && LOAD_RELAXED(thread->team->tasks.pool)) attach_task_pool(thread, thread->rank);
  struct task *task = nullptr;
  // The thief of a child is the most likely to have descendants.
  if (scheduler->pool)
    task = steal_from_any_queue(
        scheduler, ancestor ? LOAD_RELAXED(ancestor->thief_index) : scheduler->victim_index, ancestor);
  // The shared list is seldom used, and reading it at each poll would saturate its cache line.
  bool skips_list = scheduler->pool && scheduler->random_state > UINT32_MAX / 4;
  return task || skips_list ? task : remove_shared_task(&thread->team->tasks, ancestor);
}
