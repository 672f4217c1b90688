// task_reduction and in_reduction. Each thread of the team has a private copy of each item.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/faults.h"
#include "wrapper/runtime/core/memory.h"
#include "wrapper/runtime/parallel/openmp/tasks.h"

#include <signal.h>
#include <stdlib.h>

// Clang's kmp_taskred_input_t, with `copies` replacing its flags.
struct task_reduction {
  void *shared, *original;
  size_t size;
  void (*initialize)(void *copy, void *original);
  void (*destroy)(void *copy);
  void (*combine)(void *destination, void *source);
  char *copies;
};

// Each copy follows a header of this many bytes, which ends with the copy's size.
enum { COPY_HEADER_SIZE = 64 };

// plugins/parallel/openmp.c makes initializers and combiners call this for an item whose length is not constant.
size_t get_reduction_size(const size_t *copy) { return copy[-1]; }

static size_t get_copy_stride(const struct task_reduction *reduction) {
  return COPY_HEADER_SIZE + __builtin_align_up(reduction->size, COPY_HEADER_SIZE);
}

static char *get_copy(const struct task_reduction *reduction, unsigned rank) {
  return reduction->copies + rank * get_copy_stride(reduction) + COPY_HEADER_SIZE;
}

struct taskgroup *__kmpc_taskred_init(int, int count, const struct task_reduction *items) {
  const struct team_thread *thread = get_team_thread();
  struct taskgroup *group = thread->task->taskgroup;
  group->reduction_count = count;
  group->reductions = allocate_task_memory(count * sizeof *items);
  for (int i = 0; i < count; i++) {
    struct task_reduction *reduction = &group->reductions[i];
    *reduction = items[i];
    if (!reduction->original) reduction->original = reduction->shared;
    size_t size = thread->team->size * get_copy_stride(reduction);
    fill_memory(reduction->copies = allocate_task_memory(size), 0, size);
    for (unsigned rank = 0; rank < thread->team->size; rank++) {
      ((size_t *)get_copy(reduction, rank))[-1] = reduction->size;
      if (reduction->initialize) reduction->initialize(get_copy(reduction, rank), reduction->original);
    }
  }
  return group;
}

void finish_task_reductions(struct taskgroup *group) {
  for (int i = 0; i < group->reduction_count; i++) {
    const struct task_reduction *reduction = &group->reductions[i];
    for (unsigned rank = 0; rank < get_team_size(); rank++)
      reduction->combine(reduction->shared, get_copy(reduction, rank));
    free(reduction->copies);
  }
  if (group->reductions) free(group->reductions);
}

struct taskgroup *__kmpc_taskred_modifier_init(void *, int gtid, int, int count,
                                               const struct task_reduction *items) {
  __kmpc_taskgroup();
  return __kmpc_taskred_init(gtid, count, items);
}

void __kmpc_task_reduction_modifier_fini(void) { __kmpc_end_taskgroup(); }

void *__kmpc_task_reduction_get_th_data(int, struct taskgroup *group, char *item) {
  const struct team_thread *thread = get_team_thread();
  for (group = group ? group : thread->task->taskgroup; group; group = group->outer) {
    for (int i = 0; i < group->reduction_count; i++) {
      const struct task_reduction *reduction = &group->reductions[i];
      bool is_copy = (uintptr_t)(item - reduction->copies) < thread->team->size * get_copy_stride(reduction);
      if (is_copy || item == reduction->shared || item == reduction->original)
        return get_copy(reduction, thread->rank);
    }
  }
  raise_uncatchable_fault(SIGABRT, "in_reduction names an item that no enclosing taskgroup reduces");
}
