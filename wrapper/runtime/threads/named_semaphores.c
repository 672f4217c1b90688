#include "wrapper/runtime/threads/named_semaphores.h"

#include "wrapper/runtime/core/lazy_calls.h"
#include "wrapper/runtime/core/proxies.h"
#include "wrapper/runtime/devices/synchronization.h"

#include <fcntl.h>
#include <stdarg.h>

static struct proxy *open_semaphores;

static int call_semaphore_function(uint64_t handle, enum semaphore_operation operation, clockid_t clock,
                                   void *argument) {
  switch (operation) {
  case SEMAPHORE_POST: return (int)HOST(sem_post, handle);
  case SEMAPHORE_WAIT: return (int)HOST(sem_wait, handle);
  case SEMAPHORE_TRY_WAIT: return (int)HOST(sem_trywait, handle);
  case SEMAPHORE_TIMED_WAIT: return (int)HOST(sem_clockwait, handle, clock, argument);
  default: return (int)HOST(sem_getvalue, handle, argument);
  }
}

// The fences order the accesses of threads that synchronize through the semaphore.
static int forward_operation(sem_t *sem, enum semaphore_operation operation, clockid_t clock,
                             void *argument) {
  device_fence();
  int result = call_semaphore_function(get_proxy_handle(sem), operation, clock, argument);
  device_fence();
  return result;
}

sem_t *sem_open(const char *name, int oflag, ...) {
  va_list ap;
  va_start(ap);
  mode_t mode = oflag & O_CREAT ? va_arg(ap, mode_t) : 0;
  unsigned value = oflag & O_CREAT ? va_arg(ap, unsigned) : 0;
  va_end(ap);
  use_named_semaphore = forward_operation;
  uint64_t handle = HOST(sem_open, name, oflag, mode, value);
  int *count = handle ? acquire_proxy(&open_semaphores, handle, sizeof(sem_t)) : nullptr;
  if (count)
    *count = NAMED_SEMAPHORE;
  else if (handle)
    HOST(sem_close, handle);
  return (sem_t *)count;
}

int sem_close(sem_t *sem) {
  if (!is_named_semaphore(sem)) return errno = EINVAL, -1;
  return (int)HOST(sem_close, release_proxy(&open_semaphores, sem));
}
