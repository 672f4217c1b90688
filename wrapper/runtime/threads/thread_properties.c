// The properties of a running thread. Its name, affinity and scheduling policy are those of its host thread.
#include "wrapper/runtime/core/lazy_calls.h"
#include "wrapper/runtime/threads/deadlines.h"
#include "wrapper/runtime/threads/posix_thread.h"
#include "wrapper/runtime/threads/workers.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { THREAD_NAME_BYTES = 16 };

// Evaluates `call`, in which `id` is the ID of the host thread of `thread`, and converts its result to an error number.
#define CALL_ON_THREAD(thread, call)                                                                         \
  ({                                                                                                         \
    unsigned thread_index = get_posix_thread_index(thread);                                                  \
    pid_t id = thread_index == MAX_PROGRAM_THREADS ? 0 : (pid_t)HOST(get_thread_id, thread_index);           \
    id ? GET_ERROR_NUMBER(call) : ESRCH;                                                                     \
  })

// A host thread outlives the program's thread, so the next one must not keep its properties.
static int apply_attributes(unsigned thread_index, const struct thread_attributes *attributes) {
  pid_t id = (pid_t)HOST(get_thread_id, thread_index);
  HOST(inherit_thread_attributes, id);
  return GET_ERROR_NUMBER(
      (attributes->affinity &&
       HOST(sched_setaffinity, id, attributes->affinity_size, attributes->affinity)) ||
      (attributes->inherit_scheduler == PTHREAD_EXPLICIT_SCHED &&
       sched_setscheduler(id, attributes->policy, &(struct sched_param){attributes->priority})));
}

void enable_thread_configuration(void) { configure_thread = apply_attributes; }

int pthread_setname_np(pthread_t thread, const char *name) {
  if (strlen(name) >= THREAD_NAME_BYTES) return ERANGE;
  enable_thread_configuration();
  return CALL_ON_THREAD(thread, HOST(set_thread_name, id, name));
}

int pthread_getname_np(pthread_t thread, char *name, size_t size) {
  return size < THREAD_NAME_BYTES ? ERANGE : CALL_ON_THREAD(thread, HOST(get_thread_name, id, name));
}

int sched_setaffinity(pid_t pid, size_t cpusetsize, const cpu_set_t *mask) {
  enable_thread_configuration();
  return (int)HOST(sched_setaffinity, pid, cpusetsize, mask);
}

int pthread_setaffinity_np(pthread_t thread, size_t cpusetsize, const cpu_set_t *cpuset) {
  return CALL_ON_THREAD(thread, sched_setaffinity(id, cpusetsize, cpuset));
}

int pthread_getaffinity_np(pthread_t thread, size_t cpusetsize, cpu_set_t *cpuset) {
  return CALL_ON_THREAD(thread, sched_getaffinity(id, cpusetsize, cpuset));
}

int pthread_setschedparam(pthread_t thread, int policy, const struct sched_param *param) {
  enable_thread_configuration();
  return CALL_ON_THREAD(thread, sched_setscheduler(id, policy, param));
}

int pthread_setschedprio(pthread_t thread, int prio) {
  enable_thread_configuration();
  return CALL_ON_THREAD(thread, sched_setparam(id, &(struct sched_param){prio}));
}

int pthread_getschedparam(pthread_t thread, int *policy, struct sched_param *param) {
  return CALL_ON_THREAD(thread, sched_getparam(id, param) || (*policy = sched_getscheduler(id)) < 0);
}

int pthread_getcpuclockid(pthread_t thread, clockid_t *clock_id) {
  return get_posix_thread_index(thread) == MAX_PROGRAM_THREADS ? ESRCH
                                                               : (*clock_id = CLOCK_THREAD_CPUTIME_ID, 0);
}

int pthread_sigqueue(pthread_t thread, int sig, const union sigval value) {
  siginfo_t info = {.si_signo = sig, .si_code = SI_QUEUE};
  info.si_pid = getpid();
  info.si_uid = getuid();
  info.si_value = value;
  return CALL_ON_THREAD(thread,
                        HOST(queue_thread_signal, SYS_rt_tgsigqueueinfo, info.si_pid, id, sig, &info));
}

// Reports the software stack, which holds every variable whose address is taken.
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attr) {
  pthread_attr_init(attr);
  if (get_posix_thread_index(thread) == MAIN_THREAD)
    return pthread_attr_setstack(attr, launch_parameters.stack_bottom,
                                 launch_parameters.stack_top - launch_parameters.stack_bottom);
  if (thread == pthread_self() && !get_thread_context()->posix_thread) return ENOTSUP;
  const struct posix_thread *descriptor = (const struct posix_thread *)thread;
  pthread_attr_setdetachstate(attr, LOAD_RELAXED(descriptor->state_flags) & DETACHED
                                        ? PTHREAD_CREATE_DETACHED
                                        : PTHREAD_CREATE_JOINABLE);
  return pthread_attr_setstack(attr, descriptor->worker->stack, descriptor->worker->stack_size);
}

int pthread_tryjoin_np(pthread_t thread, void **retval) {
  return LOAD_RELAXED(((struct posix_thread *)thread)->state_flags) ? pthread_join(thread, retval) : EBUSY;
}

int pthread_clockjoin_np(pthread_t thread, void **retval, clockid_t clock_id,
                         const struct timespec *abstime) {
  if (!abstime || thread == pthread_self()) return pthread_join(thread, retval);
  return TRY_UNTIL(pthread_tryjoin_np(thread, retval), clock_id, abstime);
}

int pthread_timedjoin_np(pthread_t thread, void **retval, const struct timespec *abstime) {
  return pthread_clockjoin_np(thread, retval, CLOCK_REALTIME, abstime);
}

// As on Linux, the concurrency level is only stored.
static int concurrency_level;

int pthread_getconcurrency(void) { return concurrency_level; }
int pthread_setconcurrency(int new_level) {
  return new_level < 0 ? EINVAL : (concurrency_level = new_level, 0);
}
