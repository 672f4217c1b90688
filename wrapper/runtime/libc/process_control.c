// The process's attributes and auxiliary vector.
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "wrapper/runtime/core/lazy_calls.h"
#include "wrapper/runtime/libc/unsupported_calls.h"

int prctl(int option, ...) {
  enum { THREAD_NAME_BYTES = 16 };
  uint64_t arguments[4];
  va_list ap;
  va_start(ap);
  for (int i = 0; i < 4; i++) arguments[i] = va_arg(ap, uint64_t);
  va_end(ap);
  char name[THREAD_NAME_BYTES] = "";
  switch (option) {
  case PR_SET_NAME:
    strncpy(name, (const char *)arguments[0], sizeof name - 1);
    return (int)HOST(prctl_with_pointer, option, name, 0, 0, 0, sizeof name);
  case PR_GET_NAME: return (int)HOST(prctl_with_pointer, option, arguments[0], 0, 0, 0, sizeof name);
  case PR_GET_PDEATHSIG:
  case PR_GET_CHILD_SUBREAPER:
    return (int)HOST(prctl_with_pointer, option, arguments[0], 0, 0, 0, sizeof(int));
  case PR_SET_PDEATHSIG:
  case PR_SET_CHILD_SUBREAPER:
  case PR_GET_DUMPABLE:
  case PR_SET_DUMPABLE:
  case PR_GET_KEEPCAPS:
  case PR_SET_KEEPCAPS:
  case PR_GET_NO_NEW_PRIVS:
  case PR_SET_NO_NEW_PRIVS:
  case PR_GET_TIMERSLACK:
  case PR_SET_TIMERSLACK:
  case PR_GET_THP_DISABLE:
  case PR_SET_THP_DISABLE:
  case PR_CAPBSET_READ:
  case PR_CAPBSET_DROP:
  case PR_SET_PTRACER:
    return (int)HOST(prctl, option, arguments[0], arguments[1], arguments[2], arguments[3]);
  default:
    return FAIL_UNSUPPORTED_CALL(EINVAL, "prctl", "option %d has no meaning for code that runs on a GPU",
                                 option);
  }
}

unsigned long getauxval(unsigned long type) {
  static uint64_t random_bytes[2];
  switch (type) {
  case AT_EXECFN:
  case AT_PLATFORM: return HOST(get_auxiliary_string, type);
  case AT_RANDOM:
    return HOST(copy_from_host, random_bytes, HOST(getauxval, type), sizeof random_bytes),
           (unsigned long)random_bytes;
  // These are addresses in the host's executable.
  case AT_PHDR:
  case AT_BASE:
  case AT_ENTRY:
  case AT_SYSINFO_EHDR: return errno = ENOENT, 0;
  default: return HOST(getauxval, type);
  }
}

// The program's CPU time is not that of the host's process.
int clock_getcpuclockid(pid_t pid, clockid_t *clock_id) {
  return !pid || pid == getpid() ? *clock_id = CLOCK_PROCESS_CPUTIME_ID,
                                   0 : (int)HOST(clock_getcpuclockid, pid, clock_id);
}

int fexecve(int fd, char *const argv[], char *const envp[]) {
  char path[sizeof "/proc/self/fd/2147483647"];
  if (fd < 0) return errno = EINVAL, -1;
  if ((int)HOST(fcntl, fd, F_GETFD) < 0) return -1;
  sprintf(path, "/proc/self/fd/%d", fd);
  return execve(path, argv, envp);
}

// <sched.h>'s CPU_ALLOC and CPU_FREE call these.
cpu_set_t *__sched_cpualloc(size_t count) {
  size_t size = CPU_ALLOC_SIZE(count);
  return malloc(size);
}
void __sched_cpufree(cpu_set_t *set) { free(set); }
