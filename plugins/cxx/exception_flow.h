// Which calls of a whole program may throw, and which functions may run while a handler is active.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace cxx {
using namespace llvm;

class ExceptionFlow {
public:
  explicit ExceptionFlow(Module &module);

  // Of the library's functions only CXX_START_UNWINDING throws.
  bool may_throw(const CallBase &call) const { return throwing_functions.may_be_called_by(call); }
  // Whether `call` is an invoke whose landing pad may continue the program, as opposed to terminating it.
  bool has_handler(const CallBase &call) const;
  // Whether an exception may have to leave `function`. In any other function, one that it does not catch has no handler, so
  // the throw terminates the program.
  bool may_be_unwound(const Function &function) const {
    return has_thread_exits() || unwound_functions.contains(&function);
  }

  // Whether the forced unwind of pthread_exit, thrd_exit or pthread_cancel may leave any call, or `call`.
  bool has_thread_exits() const { return !exiting_functions.empty(); }
  bool may_exit_thread(const CallBase &call) const { return exiting_functions.may_be_called_by(call); }

private:
  struct CalleeSet : DenseSet<const Function *> {
    DenseSet<const FunctionType *> indirect_types;

    bool may_be_called_by(const CallBase &call) const;
    // Adds each function for which `should_add` holds, up to a fixed point.
    void add_functions(const Module &module, function_ref<bool(const Function &)> should_add);
  };

  void find_thread_exits(const Module &module);
  void find_handlers(const Function &function);
  bool may_propagate(const Function &function) const;
  void add_unwound_callees(const CallBase &call, SmallVectorImpl<const Function *> &worklist);

  DenseMap<const FunctionType *, SmallVector<const Function *>> indirect_callees;
  CalleeSet throwing_functions, exiting_functions;
  DenseSet<const Function *> unwound_functions;
  DenseSet<const BasicBlock *> blocks_before_handlers;
};
} // namespace cxx
