// What a call does, as far as it matters for running it on a lane other than the calling thread.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

#include <map>

namespace lanes {
using namespace llvm;

struct Effects {
  enum Level {
    None,
    Reads,
    Writes,      // Includes output and allocation, which any lane can do.
    NeedsThread, // Uses the thread's number or thread-local storage. Inlining can hoist that out of a loop.
    Unsupported, // Keeps state in the library, synchronizes the team, or needs a stack of unknown size.
  } level = None;
  // The instruction, possibly in a callee, that determines `level`.
  const Instruction *cause = nullptr;
  bool sets_errno = false, may_trap = false, acquires_lock = false;
  // Whether it takes a lock or uses an atomic result, either of which can reveal the order of a thread's iterations.
  bool observes_order = false;
  bool has_loop = false;
  uint64_t cost = 0, stack_bytes = 0;

  void add(const Effects &other);
};

class EffectAnalysis {
public:
  // Accesses of a callee's own locals do not count.
  Effects get_effects(const Instruction &instruction);

private:
  Effects summarize_function(const Function &function);

  std::map<const Function *, Effects> summaries;
};

StringRef get_callee_name(const Value *value);
// Whether `value` is a call of a library function with any of `effects`.
bool calls_library(const Value *value, unsigned effects);
// Whether `value` is a call whose result is constant in a thread, but differs between threads or teams.
bool is_thread_query(const Value *value);
// Whether `value` is a call with FATAL_THROW_ATTRIBUTE. The analyses treat it as a call of abort, and must not inline it.
bool is_fatal_throw(const Value *value);
// Whether the result of an atomic operation affects more than the retry loop of an update.
bool is_atomic_capture(const Instruction &instruction);
} // namespace lanes
