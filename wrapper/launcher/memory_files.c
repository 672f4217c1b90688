#include "wrapper/launcher/memory_files.h"

#include "wrapper/common/error.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int create_memory_file(const char *name, size_t size) {
  int descriptor = memfd_create(name, MFD_CLOEXEC);
  if (descriptor < 0 || ftruncate(descriptor, (off_t)size)) fail("memfd_create failed: %s", strerror(errno));
  return descriptor;
}

void *map_memory_file(int descriptor, size_t size) {
  void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (memory == MAP_FAILED) fail("cannot map %zu bytes of shared memory: %s", size, strerror(errno));
  return memory;
}

void print_memory_file(int descriptor, FILE *stream) {
  char bytes[1 << 16];
  ssize_t size;
  for (off_t offset = 0; (size = pread(descriptor, bytes, sizeof bytes, offset)) > 0; offset += size)
    fwrite(bytes, 1, size, stream);
  if (fflush(stream)) fail("cannot write the program's output: %s", strerror(errno));
}
