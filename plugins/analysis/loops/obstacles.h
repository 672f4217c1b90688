// The reasons why a loop is not parallelized, in terms of the source.
#pragma once

#include "wrapper/abi/loop_verdicts.h"

#include <llvm/IR/Instruction.h>

namespace lanes {
using namespace llvm;

struct Obstacle {
  loop_verdict verdict;
  std::string description;
  bool operator==(const Obstacle &) const = default;
};

// The source name of the function `symbol`, without its parameters.
std::string describe_function(StringRef symbol);
// "line N", with the file if it is not that of `context`.
std::string describe_line(const Instruction *instruction, const Instruction *context);
// The quoted name of the variable that `value` holds or points into, or `fallback` if it has none.
std::string describe_variable(const Value *value, StringRef fallback);
// What `instruction` does, as a clause such as "calls 'rand'".
std::string describe_action(const Instruction *instruction);
} // namespace lanes
