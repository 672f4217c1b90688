// The codes with which the device reports its progress to the timing probes and the profiler.
#pragma once

#include <stdint.h>

enum phase { PHASE_CONSTRUCTORS, PHASE_MAIN, PHASE_EXIT };

// The current location and state of a profiled program's main thread. plugins/instrumentation/profile.c
// numbers the sites and regions from 1.
union activity {
  uint64_t bits;
  struct {
    uint32_t frame; // The current site in the low SITE_BITS, and the number of its callers above them.
    uint16_t region;
    bool has_forked, waits_for_host;
  };
};

// In a deeper call chain, only the outermost MAX_CALLER_FRAMES callers are recorded.
enum { SITE_BITS = 24, MAX_CALLER_FRAMES = 32 };

struct profile_record {
  union activity activity;
  uint32_t caller_frames[MAX_CALLER_FRAMES]; // Outermost first.
};

static inline unsigned get_frame_site(uint32_t frame) { return frame & ((1u << SITE_BITS) - 1); }
static inline unsigned get_frame_depth(uint32_t frame) { return frame >> SITE_BITS; }

static inline uint32_t get_callee_frame(uint32_t caller_frame, unsigned site) {
  unsigned depth = get_frame_depth(caller_frame);
  return (depth + (depth < MAX_CALLER_FRAMES)) << SITE_BITS | site;
}

static inline void record_caller_frame(volatile struct profile_record *record, uint32_t frame) {
  if (get_frame_depth(frame) < MAX_CALLER_FRAMES) record->caller_frames[get_frame_depth(frame)] = frame;
}
