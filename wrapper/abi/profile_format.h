// The tables and strings that the profiling passes, the launcher and the reports exchange. The strings are values in
// the profile's JSON, so each component takes them from here and none rewords them.
#pragma once

// Two metadata tables, and their columns.
#define SITE_TABLE "sites"
#define REGION_TABLE "regions"
enum { SITE_KIND, SITE_FUNCTION, SITE_FILE, SITE_LINE, SITE_PARENT, SITE_REMARK, SITE_DETAIL };
enum { REGION_FUNCTION, REGION_FILE, REGION_LINE };

// The values of SITE_KIND. SITE_REMARK is a loop's value from loop_verdicts.def, or a library call's callee.
// SITE_DETAIL is a loop's or a region's mapping to threads, or the obstacles to one.
#define SITE_KIND_FUNCTION "function"
#define SITE_KIND_LOOP "loop"
#define SITE_KIND_FORK "fork"
#define SITE_KIND_LIBRARY "library"
// Holds a parallel region's remark and detail, and is never sampled.
#define SITE_KIND_REGION "region"

// A key of a native run's report: the peak resident set size.
#define NATIVE_RESIDENT_BYTES_KEY "resident_bytes"

// The names of a profile's phases.
#define PROFILE_PHASE_STARTUP "start-up"
#define PROFILE_PHASE_SETUP "sequential set-up"
#define PROFILE_PHASE_SEQUENTIAL "sequential, between and after"
#define PROFILE_PHASE_HOST_WAIT "waiting on the host"
#define PROFILE_PHASE_EXIT "exit"
// A format for REGION_FUNCTION, REGION_FILE and REGION_LINE.
#define PROFILE_PHASE_REGION_FORMAT "parallel region in %s at %s:%s"
