// The barrier of the calling thread's team. A barrier also completes the team's tasks.
#pragma once

#include "wrapper/runtime/parallel/openmp/team.h"

#pragma GCC visibility push(hidden)

// Returns true if the region was cancelled instead, as the next function does.
bool wait_at_team_barrier(void);

// The primary thread may call these two instead. Between them, the other threads are waiting at the barrier.
bool wait_for_other_threads(void);
void release_other_threads(void);

// The number of barriers that `team` has completed.
uint64_t get_barrier_generation(const struct team *team);
// Ends every wait at a barrier that the calling thread has not passed.
void cancel_barriers(struct team *team);

#pragma GCC visibility pop
