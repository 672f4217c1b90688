// Recognizes reductions whose result does not depend on the team.
#pragma once

#include "plugins/analysis/openmp/region_model.h"

namespace openmp {
// Whether `store`, in a Reduction section, combines the original variable with a private copy such that the
// result is the same for any team size and any distribution of iterations, apart from rounding.
bool is_invariant_reduction(const RegionModel &model, const ValueDependence &dependence,
                            const StoreInst &store);
} // namespace openmp
