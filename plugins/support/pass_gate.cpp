#include "plugins/support/pass_gate.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/OptBisect.h>

namespace {
struct PredicateGate : llvm::OptPassGate {
  pass_predicate *predicate;
  explicit PredicateGate(pass_predicate *should_run) : predicate(should_run) {}
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass_name, llvm::StringRef unit) const override {
    return predicate(pass_name.str().c_str(), unit.str().c_str());
  }
};
} // namespace

void set_pass_gate(LLVMContextRef context, pass_predicate *should_run) {
  static PredicateGate gate(should_run);
  llvm::unwrap(context)->setOptPassGate(gate);
}
