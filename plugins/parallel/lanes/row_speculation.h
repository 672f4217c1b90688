// Lets the dependence test treat a table of row pointers as one array.
//
// The rows of such a matrix are usually evenly spaced, whether they are parts of one allocation or consecutive ones. A
// call before the nest measures that stride, and the plan's conditions require that there is one.
#pragma once

#include "plugins/analysis/loops/subscripts.h"

namespace lanes {
class RowSpeculation {
public:
  // Adds the calls for each table that the nest of `model` indexes with affine subscripts.
  explicit RowSpeculation(SubscriptModel &model);
  // Removes the calls, if no plan uses them.
  void discard();

  SmallVector<RowTable> tables;

private:
  SmallVector<Instruction *> added_instructions;
};
} // namespace lanes
