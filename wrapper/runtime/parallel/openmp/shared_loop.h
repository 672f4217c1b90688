// The state that the threads of a team share for a worksharing loop.
#pragma once

#include <stdint.h>

// A team has a ring of several, because loops with no barrier between them overlap in time.
enum { SHARED_LOOP_COUNT = 4 };
struct shared_loop {
  uint64_t next_iteration, next_ordered_iteration;
  unsigned finished_thread_count, generation;
  unsigned char *posted_flags; // For a doacross loop: one flag for each completed iteration.
};
