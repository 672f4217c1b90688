// The entry point of the target region, and its parameters.
#pragma once

#include "wrapper/abi/openmp_settings.h"
#include "wrapper/abi/phase_policy.h"

#include <stdint.h>

// The parameters that the launcher passes to the target region, in device memory.
struct launch {
  struct channel *channel;
  int argc;
  char **argv, **environment;
  char *short_name; // The basename of argv[0].
  char *stack_bottom, *stack_top;
  char *heap_start, *heap_end;
  char *mappings_start, *mappings_end; // The addresses that mmap may return. Null until its first call.
  char *globals;                       // The globals of an ensemble's instance.
  char *shadow; // With -fsanitize=address, one byte for every SHADOW_SCALE bytes from stack_bottom on.
  uint64_t stale_stack_bytes;     // The part of each hardware stack that an earlier program may have written.
  uint64_t recursion_stack_bytes; // The part of the hardware stack that a recursion may fill.
  uint64_t thread_stack_bytes;    // The software stack size of a thread whose stack usage is unknown.
  uint64_t start_time;            // On the device's clock. Set by the runtime.
  struct phase_mailbox *phase_mailbox; // For reverse offload.
  enum phase_policy phase_policy;
  unsigned block_count;
  bool is_timed;
  struct openmp_settings openmp;
};

// The parameters of an ensemble's target region. Each warp runs one instance, and consecutive instances are
// in consecutive blocks.
struct ensemble {
  unsigned instance_count, block_count;
  struct launch *launches[];
};

#define REGION_ENTRY "__omp_gpu_region"

// A full block limits each thread to 64 registers, so it is used only for a program that uses threads.
enum { GPU_BLOCK_THREADS = 256, GPU_FULL_BLOCK_THREADS = 1024 };
