// Descriptor calls whose arguments a signature in calls.def cannot describe.
#include "rpc-host/descriptors.h"

#include "rpc-host/private_descriptors.h"
#include "rpc-host/remote.h"
#include "rpc-host/threads.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <unistd.h>

bool can_block(int descriptor) {
  int error = errno;
  struct stat status;
  bool has_peer = !fstat(descriptor, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
                                                  (S_ISCHR(status.st_mode) && isatty(descriptor)));
  errno = error;
  return has_peer;
}

// Reads directly into the window. If `offset` is negative, reads at the descriptor's file position.
static ssize_t read_to_device(int descriptor, uint64_t address, size_t size, off_t offset) {
  size_t completed_bytes = 0;
  for (;;) {
    size_t chunk_size = size - completed_bytes;
    void *buffer = reserve_store(address + completed_bytes, &chunk_size);
    ssize_t count = offset < 0 ? read(descriptor, buffer, chunk_size)
                               : pread(descriptor, buffer, chunk_size, offset + (off_t)completed_bytes);
    if (count < 0) return completed_bytes ? (ssize_t)completed_bytes : -1;
    commit_store(address + completed_bytes, count);
    completed_bytes += count;
    if (completed_bytes == size || (size_t)count < chunk_size || can_block(descriptor))
      return (ssize_t)completed_bytes;
  }
}

ssize_t serve_read(int descriptor, uint64_t address, size_t size) {
  if (!is_call_interruptible() || !can_block(descriptor))
    return read_to_device(descriptor, address, size, -1);
  void *buffer = allocate_scratch(size = clamp_transfer_size(size));
  ssize_t count = MAY_BLOCK(read(descriptor, buffer, size));
  if (count > 0) write_remote_bytes(address, buffer, count);
  return count;
}

ssize_t serve_pread(int descriptor, uint64_t address, size_t size, off_t offset) {
  if (offset >= 0) return read_to_device(descriptor, address, size, offset);
  errno = EINVAL;
  return -1;
}

struct iovec *create_host_vectors(const struct iovec *vectors, ssize_t count, bool is_input) {
  if (count <= 0 || count > IOV_MAX) return nullptr;
  struct iovec *host_vectors = allocate_scratch(count * sizeof *host_vectors);
  size_t capacity = MAX_TRANSFER_BYTES;
  for (ssize_t i = 0; i < count; capacity -= host_vectors[i++].iov_len) {
    uint64_t address = (uint64_t)vectors[i].iov_base;
    size_t size = vectors[i].iov_len < capacity ? vectors[i].iov_len : capacity;
    // The kernel rejects a negative iov_len before it accesses any buffer.
    if ((ssize_t)vectors[i].iov_len < 0) return (struct iovec *)vectors;
    host_vectors[i] = (struct iovec){
        is_input ? read_remote_bytes(address, size) : allocate_transfer_buffer(address, size), size};
  }
  return host_vectors;
}

ssize_t scatter_vectors(const struct iovec *vectors, const struct iovec *host_vectors, ssize_t count,
                        ssize_t size) {
  for (ssize_t i = 0, remaining = size; i < count && remaining > 0;
       remaining -= (ssize_t)host_vectors[i++].iov_len) {
    size_t chunk_size =
        (size_t)remaining < host_vectors[i].iov_len ? (size_t)remaining : host_vectors[i].iov_len;
    write_remote_bytes((uint64_t)vectors[i].iov_base, host_vectors[i].iov_base, chunk_size);
  }
  return size;
}

ssize_t serve_readv(int descriptor, const struct iovec *vectors, int count) {
  struct iovec *host_vectors = create_host_vectors(vectors, count, false);
  return scatter_vectors(vectors, host_vectors, count, MAY_BLOCK(readv(descriptor, host_vectors, count)));
}

ssize_t serve_writev(int descriptor, const struct iovec *vectors, int count) {
  const struct iovec *host_vectors = create_host_vectors(vectors, count, true);
  return MAY_BLOCK(writev(descriptor, host_vectors, count));
}

ssize_t serve_preadv2(int descriptor, const struct iovec *vectors, int count, off_t offset, int flags) {
  struct iovec *host_vectors = create_host_vectors(vectors, count, false);
  return scatter_vectors(vectors, host_vectors, count,
                         MAY_BLOCK(preadv2(descriptor, host_vectors, count, offset, flags)));
}

ssize_t serve_pwritev2(int descriptor, const struct iovec *vectors, int count, off_t offset, int flags) {
  const struct iovec *host_vectors = create_host_vectors(vectors, count, true);
  return MAY_BLOCK(pwritev2(descriptor, host_vectors, count, offset, flags));
}

// Skips the descriptors in the private range that have FD_CLOEXEC, as omp-gpu's and the driver's do.
int serve_close_range(unsigned first, unsigned last, int flags) {
  unsigned first_private = get_first_private_descriptor();
  if (first > last || flags & ~CLOSE_RANGE_CLOEXEC) return errno = EINVAL, -1;
  if (flags || last < first_private) return close_range(first, last, flags);
  if (first < first_private && close_range(first, first_private - 1, 0)) return -1;
  DIR *directory = opendir("/proc/self/fd");
  if (!directory) return -1;
  for (const struct dirent *entry; (entry = readdir(directory));) {
    unsigned descriptor = strtoul(entry->d_name, nullptr, 10);
    if (descriptor >= first_private && descriptor >= first && descriptor <= last &&
        !fcntl((int)descriptor, F_GETFD))
      close((int)descriptor);
  }
  return closedir(directory);
}

// The unnamed last parameter of these two is the length of each fd_set in longs, which only the signature
// uses.
int serve_select(int descriptor_count, fd_set *read_set, fd_set *write_set, fd_set *exception_set,
                 struct timeval *timeout, size_t) {
  return select(descriptor_count, read_set, write_set, exception_set, timeout);
}

int serve_pselect(int descriptor_count, fd_set *read_set, fd_set *write_set, fd_set *exception_set,
                  const struct timespec *timeout, const sigset_t *mask, size_t) {
  return pselect(descriptor_count, read_set, write_set, exception_set, timeout, mask);
}

// select reads no bits beyond the size of the kernel's descriptor table.
int serve_get_descriptor_table_size(void) {
  int size = FD_SETSIZE, error = errno;
  FILE *status_file = fopen("/proc/self/status", "re");
  for (char line[256]; status_file && fgets(line, sizeof line, status_file);)
    if (!strncmp(line, "FDSize:", strlen("FDSize:"))) size = (int)strtol(strchr(line, ':') + 1, nullptr, 10);
  if (status_file) fclose(status_file);
  errno = error;
  return size;
}
