// Finds the accesses of a worksharing loop that depend on which thread runs them.
//
// A directive promises only that threads do not race. The iterations of one thread may still communicate through memory that
// no other thread accesses, such as `buffer + omp_get_thread_num() * size` or a block that the thread has allocated. They
// cannot do so through an access that any thread might make.
#pragma once

#include "plugins/analysis/loops/effects.h"
#include "plugins/analysis/loops/value_dependence.h"

namespace lanes {
// The values in the worksharing loop `nest` that may differ with the thread that runs an iteration, and the blocks that
// they guard.
ValueDependence find_thread_dependence(const Loop &nest, const LoopInfo &loops, EffectAnalysis &effects);
} // namespace lanes
