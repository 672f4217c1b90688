// The options of omp-gpu-link, and the paths that follow from them.
#pragma once

#include <glib.h>

struct link_options {
  char *architecture, *output_path, *optimization_level;
  char *work_directory; // For intermediate files.
  char *save_prefix;    // If set, intermediate files are kept as PREFIX.SUFFIX instead.
  gboolean is_host_fallback, backtrace, parallelize_loops, ensemble, profile, print_resources;
  gboolean hides_latency;
  gboolean parallelizes_idioms; // Implies parallelize_loops.
  gboolean reverse_offload;
  char *counters_path; // The output of coverage or PGO, unless LLVM_PROFILE_FILE is set.
};

// The path of an intermediate file. The caller frees it.
char *get_intermediate_path(const struct link_options *options, const char *suffix);
// The same for the partition with this index.
char *get_partition_path(const struct link_options *options, unsigned index, const char *suffix);
