// The schedule argument of the calls that initialize a worksharing loop, for the passes and the runtime.
#pragma once

// The kinds of a thread's current team, by how much its size tells a program about which iterations share a thread.
enum team_kind { TEAM_INACTIVE, TEAM_OF_REQUESTED_SIZE, TEAM_OF_DEFAULT_SIZE, TEAM_KIND_COUNT };

enum openmp_schedule {
  // As Clang passes them.
  OPENMP_STATIC_CHUNKED = 33,
  OPENMP_STATIC,
  OPENMP_DYNAMIC,
  OPENMP_GUIDED,
  OPENMP_RUNTIME,
  OPENMP_AUTO,
  OPENMP_STATIC_SIMD = 45,
  OPENMP_ORDERED = 32, // Added to one of the above.
  OPENMP_DISTRIBUTE_CHUNKED = 91,
  OPENMP_DISTRIBUTE,
  OPENMP_SCHEDULE_MASK = 0xff,
  // A flag: the loop runs on lanes, so a dynamic or guided schedule may assign consecutive chunks as one batch.
  OPENMP_RUNS_ON_LANES = 1 << 8,
};
