// threadprivate variables under -fnoopenmp-use-tls. Otherwise they are thread-local variables.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/core/memory.h"
#include "wrapper/runtime/parallel/openmp/tasks.h"

// A node in one variable's list of copies. Nodes are inserted at the head and never removed.
struct threadprivate_copy {
  struct threadprivate_copy *next;
  const struct threadprivate_copy *initial; // Holds the value that the variable had at its first use.
  unsigned thread_id;
  alignas(64) char data[];
};

static struct threadprivate_copy *add_copy(struct threadprivate_copy **cache, unsigned thread_id,
                                           const void *value, size_t size) {
  struct threadprivate_copy *copy = allocate_task_memory(sizeof *copy + size);
  *copy = (struct threadprivate_copy){*cache, *cache ? (*cache)->initial : copy, thread_id};
  copy_memory(copy->data, value, size);
  __atomic_store_n(cache, copy, __ATOMIC_RELEASE);
  return copy;
}

void *__kmpc_threadprivate_cached(void *, int, void *original, size_t size,
                                  struct threadprivate_copy **cache) {
  enum { NO_THREAD, INITIAL_THREAD };
  static unsigned lock;
  unsigned thread_id = INITIAL_THREAD + get_thread_context()->thread_index;
  struct threadprivate_copy *copy = LOAD_ACQUIRE(*cache);
  if (copy && thread_id == INITIAL_THREAD) return original;
  while (copy && copy->thread_id != thread_id) copy = copy->next;
  if (copy) return copy->data;
  acquire_spin_lock(&lock);
  if (!*cache) add_copy(cache, NO_THREAD, original, size);
  void *data = thread_id == INITIAL_THREAD ? original
                                           : add_copy(cache, thread_id, (*cache)->initial->data, size)->data;
  release_spin_lock(&lock);
  return data;
}
