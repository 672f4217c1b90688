// The device image inside an executable. The linker writes it and the launcher reads it.
#pragma once

#include <stdint.h>

#define IMAGE_SECTION ".omp_gpu_image"
#define IMAGE_MAGIC "omp-gpu image 2"
#define HOST_ARCHITECTURE "host"
// A native build without a device, which is the baseline for a profile.
#define NATIVE_ARCHITECTURE "none"

// The initial value of a string in the launcher, which the linker overwrites with the directory of
// libomptarget.
#define LIBRARY_DIRECTORY_PLACEHOLDER "/omp-gpu-library-directory/"
enum { LIBRARY_DIRECTORY_BYTES = 4096 };

// The function that makes compiler-rt write the coverage or PGO counters.
#define COUNTERS_WRITER "omp_gpu_write_counters"

enum { IMAGE_ALIGNMENT = 64 };

enum image_part {
  IMAGE_CODE,
  IMAGE_METADATA,  // JSON: the passes' metadata, as arrays of arrays of strings.
  IMAGE_COUNTERS,  // For coverage: a shared object that has the same counters and defines COUNTERS_WRITER.
  IMAGE_HOST_CODE, // For reverse offload: a shared object that defines HOST_CODE_SYMBOL.
  IMAGE_PART_COUNT
};

struct image {
  char magic[sizeof IMAGE_MAGIC];
  char architecture[16]; // "sm_90", or HOST_ARCHITECTURE.
  // The host device was not requested, but selected because no GPU was found.
  bool is_host_fallback;
  bool is_recursive, uses_threads, has_parallel_code, is_ensemble, is_profiled, checks_addresses, uses_openmp;
  bool can_fork;
  uint32_t hardware_stack_bytes;  // For each thread.
  uint32_t callee_stack_bytes;    // The part of the hardware stack that the entry's callees may use.
  uint32_t recursion_stack_bytes; // The part of the hardware stack that a recursion may fill.
  uint64_t instance_bytes;        // The size of the globals of one instance of an ensemble.
  uint64_t fixed_globals_bytes;   // With `can_fork`, the size of the variables at GLOBALS_ADDRESS.
  uint64_t sizes[IMAGE_PART_COUNT];
  alignas(IMAGE_ALIGNMENT) unsigned char parts[];
};

// Returns the start of `part`, or the end of the image for IMAGE_PART_COUNT.
static inline const unsigned char *get_image_part(const struct image *image, enum image_part part) {
  const unsigned char *start = image->parts;
  for (unsigned index = 0; index < part; index++)
    start += __builtin_align_up(image->sizes[index], IMAGE_ALIGNMENT);
  return start;
}
