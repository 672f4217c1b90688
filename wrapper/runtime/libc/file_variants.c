// The less common functions on descriptors and files that need more than a generated stub.
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include "wrapper/runtime/libc/stream.h"

#include <errno.h>

int close_range(unsigned first, unsigned last, int flags) {
  int result = (int)HOST(close_range, first, last, flags);
  invalidate_descriptor_kinds();
  return result;
}

void closefrom(int lowfd) { close_range(lowfd < 0 ? 0 : lowfd, UINT_MAX, 0); }

// For preadv2 and pwritev2, an offset of -1 means the file position.
ssize_t preadv(int fd, const struct iovec *iov, int iovcnt, off_t offset) {
  return offset < 0 ? errno = EINVAL, -1 : preadv2(fd, iov, iovcnt, offset, 0);
}

ssize_t pwritev(int fd, const struct iovec *iov, int iovcnt, off_t offset) {
  return offset < 0 ? errno = EINVAL, -1 : pwritev2(fd, iov, iovcnt, offset, 0);
}

// A dev_t interleaves the low 12 and 8 bits of the major and minor numbers with their remaining bits.
unsigned gnu_dev_major(dev_t dev) { return (dev >> 8 & 0xfff) | (dev >> 32 & 0xfffff000); }
unsigned gnu_dev_minor(dev_t dev) { return (dev & 0xff) | (dev >> 12 & 0xffffff00); }
dev_t gnu_dev_makedev(unsigned major, unsigned minor) {
  return (dev_t)(major & 0xfff) << 8 | (dev_t)(major & 0xfffff000) << 32 | (minor & 0xff) |
         (dev_t)(minor & 0xffffff00) << 12;
}
