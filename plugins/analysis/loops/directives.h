// The attributes through which the OpenMP passes describe loops and regions to the analyses.
#pragma once

#include "plugins/analysis/loops/effects.h"

#include <llvm/Analysis/LoopInfo.h>

namespace lanes {
// A loop whose iterations are the chunks of a worksharing loop, or its iterations if it has no chunk size. The value is the
// least `enum team_kind` at which a program cannot know which iterations share a thread, or TEAM_KIND_COUNT.
constexpr char WORKSHARING_ATTRIBUTE[] = "omp_gpu.worksharing";
// The loop over the iterations of one chunk.
constexpr char CHUNK_ATTRIBUTE[] = "omp_gpu.chunk";
// On a load or store that a loop idiom has shown to conflict with no other iteration of any enclosing loop of its nest.
constexpr char INDEPENDENT_ACCESS_METADATA[] = "omp_gpu.independent";

inline bool is_worksharing_loop(const Loop *loop) { return findOptionMDForLoop(loop, WORKSHARING_ATTRIBUTE); }

// The innermost worksharing loop that contains `instruction`, or null.
inline Loop *find_worksharing_loop(const LoopInfo &loops, const Instruction *instruction) {
  Loop *loop = loops.getLoopFor(instruction->getParent());
  while (loop && !is_worksharing_loop(loop)) loop = loop->getParentLoop();
  return loop;
}

inline bool is_loop_initialization(const Value *value) {
  return get_callee_name(value).starts_with("__kmpc_for_static_init") ||
         get_callee_name(value).starts_with("__kmpc_dispatch_init");
}

// Whether `value` is a call that assigns iterations to the calling thread.
inline bool assigns_iterations(const Value *value) {
  return is_loop_initialization(value) || get_callee_name(value).starts_with("__kmpc_dispatch_next");
}
} // namespace lanes
