// POSIX threads: creation, termination, cleanup handlers and thread-specific data.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/atomics.h"
#include "wrapper/runtime/core/backoff.h"
#include "wrapper/runtime/core/channel.h"
#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/core/jumps.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/threads/cancellation.h"
#include "wrapper/runtime/threads/contexts.h"
#include "wrapper/runtime/threads/mutexes.h"
#include "wrapper/runtime/threads/posix_thread.h"
#include "wrapper/runtime/threads/thread_pools.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

int (*configure_thread)(unsigned thread_index, const struct thread_attributes *attributes);

static struct {
  void (*destructor)(void *);
  unsigned generation; // Odd while the key is in use.
} keys[MAX_KEYS];

static unsigned running_thread_count;

static void run_key_destructors(struct thread_context *context) {
  end_cancellability();
  for (int round = 0, needs_another_round = true;
       needs_another_round && round < PTHREAD_DESTRUCTOR_ITERATIONS; round++) {
    needs_another_round = false;
    for (pthread_key_t key = 0; key < MAX_KEYS; key++) {
      void *value = pthread_getspecific(key);
      context->keys[key].value = nullptr;
      if (!value || !keys[key].destructor) continue;
      keys[key].destructor(value);
      needs_another_round = true;
    }
  }
}

// The call that sets the second of FINISHED and DETACHED frees `thread`.
static void add_state_flag(struct posix_thread *thread, unsigned flag) {
  if (__atomic_fetch_or(&thread->state_flags, flag, __ATOMIC_ACQ_REL)) free(thread);
}

[[gnu::noinline]] static void finish_thread(struct thread_context *context) {
  run_key_destructors(context);
  if (abandon_robust_mutexes) abandon_robust_mutexes();
  destroy_thread_pools(context);
  HOST(end_thread);
  STORE_RELAXED(context->posix_thread->thread_index, MAX_PROGRAM_THREADS);
  add_state_flag(context->posix_thread, FINISHED);
  FETCH_ADD_RELAXED(running_thread_count, -1);
  release_context(context);
}

// In a child, the thread that forked is the main thread.
static bool is_forked_main_thread(const struct thread_context *context) {
  return can_fork && context->thread_index == MAIN_THREAD;
}

[[noreturn]] static void exit_main_thread(struct thread_context *context) {
  run_key_destructors(context);
  if (abandon_robust_mutexes) abandon_robust_mutexes();
  WAIT_UNTIL(!LOAD_RELAXED(running_thread_count));
  device_fence();
  exit(0);
}

// plugins/lowering/jumps.c treats this function as a thread's outermost frame.
[[gnu::noinline]] static void run_posix_thread(struct posix_thread *thread) {
  HOST(begin_thread);
  thread->value = thread->start_routine(thread->value);
  if (is_forked_main_thread(get_thread_context())) exit_main_thread(get_thread_context());
  finish_thread(get_thread_context());
}

// Must have no software stack frame, because another thread may reuse the worker's stack after
// release_worker.
static void start_posix_thread(void *argument, unsigned) {
  struct posix_thread *thread = argument;
  struct worker *worker = thread->worker;
  device_get_thread()->context = thread->context;
  run_posix_thread(thread);
  release_worker(worker);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*start_routine)(void *), void *arg) {
  const struct thread_attributes *attributes =
      attr ? (const struct thread_attributes *)attr : &(struct thread_attributes){};
  // Frames are larger on the device than on the host, so the requested size is doubled and never lowers the
  // default.
  size_t stack_size = 2 * attributes->stack_size > launch_parameters.thread_stack_bytes
                          ? 2 * attributes->stack_size
                          : launch_parameters.thread_stack_bytes;
  struct posix_thread *descriptor = malloc(sizeof *descriptor);
  struct worker *worker = descriptor ? acquire_worker() : nullptr;
  struct thread_context *context =
      worker && reserve_worker_stack(worker, stack_size) ? acquire_context() : nullptr;
  int error = !context ? EAGAIN : configure_thread ? configure_thread(context->thread_index, attributes) : 0;
  if (error) {
    if (context) release_context(context);
    if (worker) release_worker(worker);
    free(descriptor);
    return error;
  }
  *descriptor = (struct posix_thread){
      context->thread_index, 0, start_routine, arg, worker, context, attributes->detach_state ? DETACHED : 0};
  *thread = (pthread_t)descriptor;
  context->posix_thread = descriptor;
  if (uses_float_environment()) context->float_environment = *get_float_environment();
  worker->function = start_posix_thread;
  worker->argument = descriptor;
  HOST(create_thread, context->thread_index);
  has_posix_threads = true;
  grid_set_concurrent(true);
  FETCH_ADD_RELAXED(running_thread_count, 1);
  device_fence();
  start_worker(worker);
  return 0;
}

int pthread_join(pthread_t thread, void **value_ptr) {
  struct posix_thread *descriptor = (struct posix_thread *)thread;
  if (thread == pthread_self()) return EDEADLK;
  if (LOAD_RELAXED(descriptor->state_flags) & DETACHED) return EINVAL;
  WAIT_UNTIL(LOAD_RELAXED(descriptor->state_flags));
  device_fence();
  if (value_ptr) *value_ptr = descriptor->value;
  free(descriptor);
  return 0;
}

int pthread_detach(pthread_t thread) {
  add_state_flag((struct posix_thread *)thread, DETACHED);
  return 0;
}

// A thread that pthread_create did not create is identified by its thread_context.
pthread_t pthread_self(void) {
  struct thread_context *context = get_thread_context();
  return context->posix_thread ? (pthread_t)context->posix_thread : (pthread_t)context;
}

int pthread_kill(pthread_t thread, int sig) {
  unsigned thread_index = get_posix_thread_index(thread);
  return thread_index == MAX_PROGRAM_THREADS ? 0 : (int)HOST(signal_thread, thread_index, sig);
}

int pthread_equal(pthread_t t1, pthread_t t2) { return t1 == t2; }

// Without -fexceptions, pthread_cleanup_push calls setjmp, and its handler runs on the second return.
void __pthread_register_cancel(__pthread_unwind_buf_t *cleanup) {
  cleanup->__pad[0] = get_thread_context()->cleanup_stack;
  get_thread_context()->cleanup_stack = cleanup;
}

void __pthread_unregister_cancel(__pthread_unwind_buf_t *cleanup) {
  get_thread_context()->cleanup_stack = cleanup->__pad[0];
}

void __pthread_register_cancel_defer(__pthread_unwind_buf_t *cleanup) {
  int type;
  pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
  cleanup->__pad[1] = (void *)(long)type;
  __pthread_register_cancel(cleanup);
}

void __pthread_unregister_cancel_restore(__pthread_unwind_buf_t *cleanup) {
  __pthread_unregister_cancel(cleanup);
  pthread_setcanceltype((int)(long)cleanup->__pad[1], nullptr);
}

// With -fexceptions, pthread_cleanup_push declares a variable that has this function as its cleanup
// attribute.
void __pthread_cleanup_routine(struct __pthread_cleanup_frame *frame) {
  if (frame->__do_it) frame->__cancel_routine(frame->__cancel_arg);
}

void unwind_resume(void) { jump_start_forced(get_thread_context()->cleanup_stack); }

void unwind_thread(void *result) {
  end_cancellability();
  get_thread_context()->exit_value = result;
  unwind_resume();
}

void unwind_next(void *cleanup) {
  __pthread_unregister_cancel(cleanup);
  unwind_resume();
}

// Not inlined, because its caller may have no software stack frame.
[[gnu::noinline]] void unwind_finish(void) {
  if (jump_catch()) pthread_exit(get_thread_context()->exit_value);
}

// A program that has cleanup handlers calls unwind_thread instead, so other programs need no unwinding code.
void pthread_exit(void *value_ptr) {
  struct thread_context *context = get_thread_context();
  if (!context->posix_thread || is_forked_main_thread(context)) exit_main_thread(context);
  struct worker *worker = context->posix_thread->worker;
  context->posix_thread->value = value_ptr;
  finish_thread(context);
  restart_worker(worker);
}

int pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
  for (*key = 0; *key < MAX_KEYS; ++*key) {
    unsigned free_generation = LOAD_RELAXED(keys[*key].generation) & ~1u;
    if (!__atomic_compare_exchange_n(&keys[*key].generation, &free_generation, free_generation + 1, false,
                                     __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
      continue;
    keys[*key].destructor = destructor;
    return 0;
  }
  return EAGAIN;
}

int pthread_key_delete(pthread_key_t key) {
  return key < MAX_KEYS && FETCH_ADD_RELAXED(keys[key].generation, 1) % 2 ? 0 : EINVAL;
}

void *pthread_getspecific(pthread_key_t key) {
  const struct thread_context *context = get_thread_context();
  return key < MAX_KEYS && context->keys[key].generation == keys[key].generation ? context->keys[key].value
                                                                                 : nullptr;
}

int pthread_setspecific(pthread_key_t key, const void *value) {
  if (key >= MAX_KEYS) return EINVAL;
  get_thread_context()->keys[key].value = (void *)value;
  get_thread_context()->keys[key].generation = keys[key].generation;
  return 0;
}
