// The attribute objects of POSIX threads and of their synchronization objects.
#include "wrapper/abi/channel.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/utilities.h"
#include "wrapper/runtime/threads/deadlines.h"
#include "wrapper/runtime/threads/mutexes.h"
#include "wrapper/runtime/threads/posix_thread.h"

#include <stdlib.h>
#include <string.h>

enum { MIN_STACK_BYTES = 16384, MIN_REALTIME_PRIORITY = 1, MAX_REALTIME_PRIORITY = 99 };

struct lock_attributes {
  uint8_t process_shared, kind;
};

// pthread_OBJECT_getNAME and pthread_OBJECT_setNAME, for a field of `struct representation`. `is_valid` is a
// condition on `value`, and the optional last argument runs before the assignment.
#define DEFINE_GETTER(object, name, type, representation, field)                                             \
  int pthread_##object##_get##name(const pthread_##object##_t *attr, type *value) {                          \
    return *value = ((const struct representation *)attr)->field, 0;                                         \
  }
#define DEFINE_SETTER(object, name, type, representation, field, is_valid, ...)                              \
  int pthread_##object##_set##name(pthread_##object##_t *attr, type value) {                                 \
    if (!(is_valid)) return EINVAL;                                                                          \
    __VA_ARGS__;                                                                                             \
    return ((struct representation *)attr)->field = value, 0;                                                \
  }
#define DEFINE_ACCESSORS(object, name, type, representation, field, ...)                                     \
  DEFINE_GETTER(object, name, type, representation, field)                                                   \
  DEFINE_SETTER(object, name, type, representation, field, __VA_ARGS__)

#define DEFINE_SYNCHRONIZATION_ATTRIBUTES(object, representation)                                            \
  int pthread_##object##_init(pthread_##object##_t *attr) { return *attr = (pthread_##object##_t){}, 0; }    \
  int pthread_##object##_destroy(pthread_##object##_t *) { return 0; }                                       \
  DEFINE_ACCESSORS(object, pshared, int, representation, process_shared,                                     \
                   (unsigned)value <= PTHREAD_PROCESS_SHARED)

static bool is_realtime_priority(int priority) {
  return priority >= MIN_REALTIME_PRIORITY && priority <= MAX_REALTIME_PRIORITY;
}

DEFINE_SYNCHRONIZATION_ATTRIBUTES(mutexattr, mutex_attributes)
DEFINE_SYNCHRONIZATION_ATTRIBUTES(condattr, condition_attributes)
DEFINE_SYNCHRONIZATION_ATTRIBUTES(rwlockattr, lock_attributes)
DEFINE_SYNCHRONIZATION_ATTRIBUTES(barrierattr, lock_attributes)

// Each thread has its own processor, so a mutex's protocol and priority ceiling have nothing to do.
DEFINE_ACCESSORS(mutexattr, type, int, mutex_attributes, type, (unsigned)value <= PTHREAD_MUTEX_ADAPTIVE_NP)
DEFINE_ACCESSORS(mutexattr, protocol, int, mutex_attributes, protocol,
                 (unsigned)value <= PTHREAD_PRIO_PROTECT)
DEFINE_ACCESSORS(mutexattr, robust, int, mutex_attributes, robustness,
                 (unsigned)value <= PTHREAD_MUTEX_ROBUST, enable_robust_mutexes())
DEFINE_SETTER(mutexattr, prioceiling, int, mutex_attributes, priority_ceiling, is_realtime_priority(value))
DEFINE_ACCESSORS(condattr, clock, clockid_t, condition_attributes, clock, is_wait_clock(value))
DEFINE_ACCESSORS(rwlockattr, kind_np, int, lock_attributes, kind,
                 (unsigned)value <= PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP)

int pthread_mutexattr_getprioceiling(const pthread_mutexattr_t *attr, int *prioceiling) {
  *prioceiling = ((const struct mutex_attributes *)attr)->priority_ceiling;
  if (!*prioceiling) *prioceiling = MIN_REALTIME_PRIORITY;
  return 0;
}

int pthread_mutex_getprioceiling(const pthread_mutex_t *mutex, int *prioceiling) {
  const struct mutex_attributes *attributes = get_mutex_attributes((pthread_mutex_t *)mutex);
  if (attributes->protocol != PTHREAD_PRIO_PROTECT) return EINVAL;
  return pthread_mutexattr_getprioceiling((const pthread_mutexattr_t *)attributes, prioceiling);
}

int pthread_mutex_setprioceiling(pthread_mutex_t *mutex, int prioceiling, int *old_ceiling) {
  int previous;
  if (!is_realtime_priority(prioceiling) || pthread_mutex_getprioceiling(mutex, &previous)) return EINVAL;
  *old_ceiling = previous;
  return get_mutex_attributes(mutex)->priority_ceiling = prioceiling, 0;
}

static struct thread_attributes *get_fields(const pthread_attr_t *attr) {
  return (struct thread_attributes *)attr;
}

int pthread_attr_init(pthread_attr_t *attr) {
  return *get_fields(attr) = (struct thread_attributes){.guard_size = PAGE_BYTES}, 0;
}

int pthread_attr_destroy(pthread_attr_t *attr) {
  if (configure_thread) free(get_fields(attr)->affinity);
  return 0;
}

DEFINE_ACCESSORS(attr, detachstate, int, thread_attributes, detach_state,
                 (unsigned)value <= PTHREAD_CREATE_DETACHED)
DEFINE_ACCESSORS(attr, guardsize, size_t, thread_attributes, guard_size, true)
DEFINE_ACCESSORS(attr, inheritsched, int, thread_attributes, inherit_scheduler,
                 (unsigned)value <= PTHREAD_EXPLICIT_SCHED, enable_thread_configuration())
DEFINE_ACCESSORS(attr, schedpolicy, int, thread_attributes, policy, (unsigned)value <= SCHED_RR)
DEFINE_SETTER(attr, stacksize, size_t, thread_attributes, stack_size, value >= MIN_STACK_BYTES)

int pthread_attr_getstacksize(const pthread_attr_t *attr, size_t *stacksize) {
  *stacksize =
      get_fields(attr)->stack_size ? get_fields(attr)->stack_size : launch_parameters.thread_stack_bytes / 2;
  return 0;
}

// Frames are larger on the device than natively, so a thread gets a larger stack instead of the program's memory.
int pthread_attr_setstack(pthread_attr_t *attr, void *stackaddr, size_t stacksize) {
  int error = pthread_attr_setstacksize(attr, stacksize);
  if (!error) get_fields(attr)->stack_address = stackaddr;
  return error;
}

int pthread_attr_getstack(const pthread_attr_t *attr, void **stackaddr, size_t *stacksize) {
  *stackaddr = get_fields(attr)->stack_address;
  *stacksize = get_fields(attr)->stack_size;
  return 0;
}

int pthread_attr_setscope(pthread_attr_t *, int contentionscope) {
  return contentionscope == PTHREAD_SCOPE_SYSTEM    ? 0
         : contentionscope == PTHREAD_SCOPE_PROCESS ? ENOTSUP
                                                    : EINVAL;
}

int pthread_attr_getscope(const pthread_attr_t *, int *contentionscope) {
  return *contentionscope = PTHREAD_SCOPE_SYSTEM, 0;
}

int pthread_attr_setschedparam(pthread_attr_t *attr, const struct sched_param *param) {
  if (get_fields(attr)->policy == SCHED_OTHER ? param->sched_priority
                                              : !is_realtime_priority(param->sched_priority))
    return EINVAL;
  return get_fields(attr)->priority = param->sched_priority, 0;
}

int pthread_attr_getschedparam(const pthread_attr_t *attr, struct sched_param *param) {
  return param->sched_priority = get_fields(attr)->priority, 0;
}

int pthread_attr_setaffinity_np(pthread_attr_t *attr, size_t cpusetsize, const cpu_set_t *cpuset) {
  enable_thread_configuration();
  cpu_set_t *copy = cpusetsize ? malloc(cpusetsize) : nullptr;
  if (cpusetsize && !copy) return ENOMEM;
  free(get_fields(attr)->affinity);
  get_fields(attr)->affinity = copy ? memcpy(copy, cpuset, cpusetsize) : nullptr;
  get_fields(attr)->affinity_size = copy ? cpusetsize : 0;
  return 0;
}

int pthread_attr_getaffinity_np(const pthread_attr_t *attr, size_t cpusetsize, cpu_set_t *cpuset) {
  const struct thread_attributes *attributes = get_fields(attr);
  for (size_t i = cpusetsize; i < attributes->affinity_size; i++)
    if (((const char *)attributes->affinity)[i]) return EINVAL;
  memset(cpuset, attributes->affinity ? 0 : -1, cpusetsize);
  if (attributes->affinity)
    memcpy(cpuset, attributes->affinity, min_size(cpusetsize, attributes->affinity_size));
  return 0;
}
