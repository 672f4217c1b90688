// The string attributes of functions through which passes of different directories, and the linker, communicate.
#pragma once

// A function of the program, as opposed to the library.
#define PROGRAM_ATTRIBUTE "omp-gpu-program"
// The entry function of a job: a parallel region or a parallel loop.
#define JOB_ATTRIBUTE "omp-gpu-job"
// A job's entry function that runs on the threads of the grid.
#define GRID_JOB_ATTRIBUTE "omp-gpu-grid"

// An outlined parallel loop. Its call has an operand bundle with the tag PARALLEL_LOOP_BUNDLE and the
// iteration count, and optionally the cost of an iteration.
#define PARALLEL_LOOP_ATTRIBUTE "omp-gpu-parallel-loop"
#define PARALLEL_LOOP_BUNDLE "omp-gpu-iteration-count"

// The outlined function of a parallel region. If the encountering thread cannot run it alone, the second has the reason.
#define REGION_ATTRIBUTE "omp-gpu-region"
#define TEAM_REQUIREMENT_ATTRIBUTE "omp-gpu-team-requirement"
// Metadata on the terminators of a nest that Polly has parallelized, and that remains as its sequential version.
#define POLLY_NEST_METADATA "omp_gpu.polly_nest"

// A table for other passes only, not for the executable: "FILE:LINE" of each loop, or REGION_KEY_PREFIX and that of each
// region, its enum loop_verdict, and optionally its mapping or its obstacles.
#define LOOP_VERDICT_METADATA "verdicts"
#define REGION_KEY_PREFIX "region "

// A function that checks the hardware stack on entry, and spills it if it is full.
#define STACK_CHECK_ATTRIBUTE "omp-gpu-bounded"
// A function whose frame a continuation may save, and which therefore keeps no local on the hardware stack.
#define RESUMABLE_ATTRIBUTE "omp-gpu-resumable"
// A function from which the pass "large-functions" has outlined regions.
#define SPLIT_ATTRIBUTE "omp-gpu-split"
