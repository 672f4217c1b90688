// Device memory is never paged out, so these only check their arguments.
#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>

static int check_validity(bool is_valid) { return is_valid ? 0 : (errno = EINVAL, -1); }

int mlock(const void *addr, size_t len) { return check_validity((uintptr_t)addr + len >= len); }
int munlock(const void *addr, size_t len) { return mlock(addr, len); }
int mlock2(const void *addr, size_t len, unsigned flags) {
  return flags & ~MLOCK_ONFAULT ? check_validity(false) : mlock(addr, len);
}
int mlockall(int flags) {
  return check_validity(flags & (MCL_CURRENT | MCL_FUTURE) &&
                        !(flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)));
}
int munlockall(void) { return 0; }
