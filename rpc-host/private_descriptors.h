// omp-gpu and the GPU's driver keep their descriptors above those that a program usually has.
#pragma once

#include <sys/resource.h>

enum { PROGRAM_DESCRIPTOR_COUNT = 256 };

static inline int get_first_private_descriptor(void) {
  struct rlimit limit;
  return getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur / 2 > PROGRAM_DESCRIPTOR_COUNT
             ? PROGRAM_DESCRIPTOR_COUNT
             : (int)limit.rlim_cur / 2;
}
