// Dependences between sibling tasks.
//
// Consecutive tasks that name one address with the same kind form a set, except that each out or inout task
// is a set of its own. The tasks of a set wait for the whole previous set of that address, so the cost is
// linear in the number of depend items. The parent's dependence_lock protects all of this state.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/core/memory.h"
#include "wrapper/runtime/parallel/openmp/task_pool.h"
#include "wrapper/runtime/parallel/openmp/tasks.h"

// The bits of struct dependence's kind.
enum {
  DEPEND_IN = 1,
  DEPEND_OUT = 2,
  DEPEND_MUTEXINOUTSET = 4,
  DEPEND_INOUTSET = 8,
  DEPEND_ALL_MEMORY = 0x80
};

// A task on omp_all_memory writes this address, and every other task with dependences reads it.
enum : uintptr_t { ALL_MEMORY_ADDRESS = UINTPTR_MAX };

struct dependence_set {
  uintptr_t address;
  int kind;
  unsigned unfinished_count;
  // A set is freed when it completes. The set without a successor is in the hash table.
  struct dependence_set *successor, *next_in_bucket;
  bool has_predecessor;
  bool is_locked;                         // A task of this mutexinoutset is queued or running.
  struct membership *waiting_memberships; // Waiting for the predecessor set.
  struct task *blocked_tasks;             // Ready, but waiting for is_locked to clear.
};

struct membership {
  uintptr_t address;
  int kind;
  struct task *task;
  struct dependence_set *set;
  struct membership *next_waiting;
};

struct task_dependences {
  unsigned membership_count, predecessor_count;
  struct membership memberships[];
};

struct dependence_table {
  unsigned bucket_count, set_count;
  struct dependence_set *buckets[];
};

// Returns the link to the latest set of `address`, or the null link at the end of its bucket.
static struct dependence_set **find_link(struct dependence_table *table, uintptr_t address) {
  struct dependence_set **link =
      &table->buckets[(address * 0x9e3779b97f4a7c15 >> 32) & (table->bucket_count - 1)];
  while (*link && (*link)->address != address) link = &(*link)->next_in_bucket;
  return link;
}

static void reserve_sets(struct team_thread *thread, struct task *parent, unsigned count) {
  struct dependence_table *old_table = parent->dependence_table;
  unsigned set_count = old_table ? old_table->set_count : 0, bucket_count = 16;
  if (old_table && set_count + count <= old_table->bucket_count) return;
  while (bucket_count < set_count + count) bucket_count *= 2;
  size_t size = sizeof *old_table + bucket_count * sizeof(struct dependence_set *);
  struct dependence_table *table = parent->dependence_table = allocate_task_block(thread, size);
  fill_memory(table, 0, size);
  *table = (struct dependence_table){bucket_count, set_count};
  for (unsigned i = 0; old_table && i < old_table->bucket_count; i++)
    for (struct dependence_set *set = old_table->buckets[i], *next; set; set = next) {
      next = set->next_in_bucket;
      set->next_in_bucket = nullptr;
      *find_link(table, set->address) = set;
    }
  if (old_table) free_task_block(thread, old_table);
}

// An address that a task names with two kinds counts as out, or the task would wait for itself.
static void add_membership(struct task *task, uintptr_t address, int kind) {
  struct task_dependences *task_dependences = task->dependences;
  unsigned index = 0;
  while (index < task_dependences->membership_count &&
         task_dependences->memberships[index].address != address)
    index++;
  if (index == task_dependences->membership_count)
    task_dependences->memberships[task_dependences->membership_count++] =
        (struct membership){address, kind, task};
  if (task_dependences->memberships[index].kind != kind)
    task_dependences->memberships[index].kind = DEPEND_OUT;
}

static void join_set(struct team_thread *thread, struct dependence_table *table,
                     struct membership *membership) {
  struct dependence_set **link = find_link(table, membership->address), *latest = *link;
  if (!latest || latest->kind != membership->kind || membership->kind == DEPEND_OUT) {
    *link = allocate_task_block(thread, sizeof **link);
    **link = (struct dependence_set){membership->address, membership->kind,
                                     .next_in_bucket = latest ? latest->next_in_bucket : nullptr,
                                     .has_predecessor = latest};
    if (latest) latest->successor = *link;
    table->set_count += !latest;
  }
  struct dependence_set *set = membership->set = *link;
  set->unfinished_count++;
  if (!set->has_predecessor) return;
  membership->next_waiting = set->waiting_memberships;
  set->waiting_memberships = membership;
  membership->task->dependences->predecessor_count++;
}

// Locks all of the task's mutexinoutsets or none, so that two tasks cannot deadlock.
static bool try_lock_sets(struct task *task) {
  const struct task_dependences *task_dependences = task->dependences;
  for (unsigned i = 0; i < task_dependences->membership_count; i++) {
    struct dependence_set *set = task_dependences->memberships[i].set;
    if (!set->is_locked) continue;
    task->next = set->blocked_tasks;
    set->blocked_tasks = task;
    return false;
  }
  for (unsigned i = 0; i < task_dependences->membership_count; i++)
    task_dependences->memberships[i].set->is_locked =
        task_dependences->memberships[i].kind == DEPEND_MUTEXINOUTSET;
  return true;
}

bool register_dependences(struct team_thread *thread, struct task *task, int count,
                          const struct dependence *dependences, bool treats_mutexinoutset_as_inout) {
  struct task_dependences *task_dependences = task->dependences = allocate_task_block(
      thread, sizeof *task_dependences + (count + 1) * sizeof *task_dependences->memberships);
  *task_dependences = (struct task_dependences){};
  add_membership(task, ALL_MEMORY_ADDRESS, DEPEND_IN);
  for (int i = 0; i < count; i++) {
    int kind = dependences[i].kind;
    bool is_out = kind & (DEPEND_OUT | DEPEND_ALL_MEMORY) ||
                  (treats_mutexinoutset_as_inout && kind == DEPEND_MUTEXINOUTSET);
    add_membership(task, kind & DEPEND_ALL_MEMORY ? ALL_MEMORY_ADDRESS : dependences[i].address,
                   is_out ? DEPEND_OUT : kind);
  }
  struct task *parent = task->parent;
  acquire_spin_lock(&parent->dependence_lock);
  reserve_sets(thread, parent, task_dependences->membership_count);
  for (unsigned i = 0; i < task_dependences->membership_count; i++)
    join_set(thread, parent->dependence_table, &task_dependences->memberships[i]);
  bool is_ready = !task_dependences->predecessor_count && try_lock_sets(task);
  release_spin_lock(&parent->dependence_lock);
  return is_ready;
}

// Adds `task` to `*ready_list`, unless one of its mutexinoutsets is locked.
static void try_make_ready(struct task *task, struct task **ready_list) {
  if (!try_lock_sets(task)) return;
  task->next = *ready_list;
  *ready_list = task;
}

static void complete_set(struct dependence_table *table, struct dependence_set *set,
                         struct task **ready_list) {
  if (set->successor) {
    set->successor->has_predecessor = false;
    for (const struct membership *membership = set->successor->waiting_memberships; membership;
         membership = membership->next_waiting)
      if (!--membership->task->dependences->predecessor_count) try_make_ready(membership->task, ready_list);
  } else {
    *find_link(table, set->address) = set->next_in_bucket;
    table->set_count--;
  }
}

// Memory is freed after the lock is released, since returning a block to another thread needs a fence.
struct task *release_dependences(struct team_thread *thread, struct task *task) {
  struct task_dependences *task_dependences = task->dependences;
  struct task *parent = task->parent, *ready_list = nullptr;
  acquire_spin_lock(&parent->dependence_lock);
  for (unsigned i = 0; i < task_dependences->membership_count; i++)
    task_dependences->memberships[i].set->is_locked = false;
  for (unsigned i = 0; i < task_dependences->membership_count; i++) {
    struct dependence_set *set = task_dependences->memberships[i].set;
    while (set->blocked_tasks && !set->is_locked) {
      struct task *blocked_task = set->blocked_tasks;
      set->blocked_tasks = blocked_task->next;
      try_make_ready(blocked_task, &ready_list);
    }
    if (--set->unfinished_count)
      task_dependences->memberships[i].set = nullptr;
    else
      complete_set(parent->dependence_table, set, &ready_list);
  }
  struct dependence_table *empty_table =
      parent->dependence_table->set_count ? nullptr : parent->dependence_table;
  if (empty_table) parent->dependence_table = nullptr;
  release_spin_lock(&parent->dependence_lock);
  if (empty_table) free_task_block(thread, empty_table);
  for (unsigned i = 0; i < task_dependences->membership_count; i++)
    if (task_dependences->memberships[i].set) free_task_block(thread, task_dependences->memberships[i].set);
  free_task_block(thread, task_dependences);
  return ready_list;
}
