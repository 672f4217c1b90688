// The functions that cannot work on a GPU. Each fails with ENOSYS.
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

// Signal handlers run on the interrupted thread's stack, and device memory is not paged.
int sigaltstack(const stack_t *, stack_t *) { return errno = ENOSYS, -1; }
int mincore(void *, size_t, unsigned char *) { return errno = ENOSYS, -1; }
