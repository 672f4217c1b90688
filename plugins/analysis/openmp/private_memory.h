// The memory of a region's threads that is not in SSA form: arrays, variables whose address is taken, errno.
#pragma once

#include "plugins/analysis/openmp/region_model.h"

namespace openmp {
struct PrivateMemory {
  explicit PrivateMemory(const RegionModel &model);

  // Whether the address of an object, or the contents that earlier iterations left in it, can identify a thread.
  bool identifies_threads = false;
  // The pointers that can only point to private memory.
  SmallPtrSet<const Value *, 16> pointers;

private:
  void add_object(const RegionModel &model, ArrayRef<Instruction *> addresses);
};
} // namespace openmp
