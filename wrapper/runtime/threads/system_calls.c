// syscall. The host cannot be given device addresses, so each system call goes to the library function of its name.
#include "wrapper/runtime/libc/unsupported_calls.h"
#include "wrapper/runtime/threads/futex.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SYSTEM_CALL(result, name, function)                                                                  \
  result forward_##name(long, long, long, long, long, long) __asm__(#function);
#include "wrapper/runtime/threads/system_calls.def"

int get_affinity(long, long, long) __asm__("sched_getaffinity");

// Not variadic, so that it is inlined and a constant `number` leaves only its own function in the program.
long call_system(long number, long, long, long, long, long, long) __asm__("syscall");
[[gnu::always_inline]] long call_system(long number, long a, long b, long c, long d, long e, long f) {
  enum { MAX_AFFINITY_BYTES = 128 };
  switch (number) {
#define SYSTEM_CALL(result, name, function)                                                                  \
  case SYS_##name: return forward_##name(a, b, c, d, e, f);
#include "wrapper/runtime/threads/system_calls.def"
  case SYS_open: return open((const char *)a, (int)b, c);
  case SYS_openat: return openat((int)a, (const char *)b, (int)c, d);
  case SYS_fcntl: return fcntl((int)a, (int)b, c);
  case SYS_ioctl: return ioctl((int)a, b, c);
  case SYS_prctl: return prctl((int)a, b, c, d, e);
  case SYS_faccessat: return faccessat((int)a, (const char *)b, (int)c, 0);
  case SYS_exit_group: _exit((int)a);
  case SYS_futex: return perform_futex_operation((uint32_t *)a, (int)b, c, (const void *)d, (uint32_t *)e, f);
  // The results of these differ from those of the library functions.
  case SYS_brk: return brk((void *)a), (long)sbrk(0);
  case SYS_getcwd: return getcwd((char *)a, b) ? (long)strlen((char *)a) + 1 : -1;
  case SYS_sched_getaffinity:
    return get_affinity(a, b, c) ? -1 : b < MAX_AFFINITY_BYTES ? b : MAX_AFFINITY_BYTES;
  default:
    return FAIL_UNSUPPORTED_CALL(
        ENOSYS, "syscall", "system call %ld is not forwarded to the host; call its library function", number);
  }
}
