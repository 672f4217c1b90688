// Sizes on which the passes and the device runtime agree.
#pragma once

// The sizes of the buffers that the passes allocate for a job's arguments, an OpenMP team and a worksharing
// loop.
enum { JOB_ARGUMENT_BYTES = 224, OPENMP_TEAM_BYTES = 1024, OPENMP_LOOP_BYTES = 64 };

// The largest `count` of reduce_lanes.
enum { MAX_LANE_REDUCTION_VALUES = 16 };

// The size of the buffer for a scan_state, and a result of scan_finish that scanf never returns.
enum { SCAN_STATE_BYTES = 40, SCAN_NEEDS_HOST = -2 };

// The largest block that threads allocate without a lock.
enum { MAX_SMALL_BLOCK_BYTES = 1016 };
