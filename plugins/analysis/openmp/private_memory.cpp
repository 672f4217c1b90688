#include "plugins/analysis/openmp/private_memory.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace openmp {
namespace {
using namespace PatternMatch;

bool is_errno_address(const Value *value) { return get_callee_name(value) == "__errno_location"; }

// Whether the user of a private address may store it, print it or compute with its numeric value.
bool exposes_address(const Use &use) {
  const User *user = use.getUser();
  if (isa<StoreInst>(user)) return use.getOperandNo() == 0;
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(user)) return use.getOperandNo() != 0;
  if (isa<PtrToIntInst>(user))
    return !all_of(user->users(), [](const User *sum) {
      return match(sum, m_Sub(m_PtrToInt(m_Value()), m_PtrToInt(m_Value())));
    });
  const auto *call = dyn_cast<CallInst>(user);
  if (!call) return !isa<LoadInst, GetElementPtrInst, PHINode, SelectInst, ICmpInst>(user);
  return !call->getCalledFunction() || !call->getCalledFunction()->isDeclaration() ||
         any_of(call->args(), [](const Value *argument) {
           StringRef format;
           return getConstantStringInfo(argument, format) && format.contains("%p");
         });
}
} // namespace

void PrivateMemory::add_object(const RegionModel &model, ArrayRef<Instruction *> addresses) {
  SmallSetVector<Instruction *, 8> derived(addresses.begin(), addresses.end());
  bool is_scoped = isa<AllocaInst>(addresses.front()) && model.get_section(addresses.front()).is_exclusive();
  bool is_accessed_by_all = false, is_written_exclusively = false;
  for (unsigned i = 0; i < derived.size(); i++) {
    SmallVector<const Value *> bases;
    getUnderlyingObjects(derived[i], bases, nullptr, 0);
    if (all_of(bases, [](const Value *base) { return isa<AllocaInst>(base) || is_errno_address(base); }))
      pointers.insert(derived[i]);
    for (const Use &use : derived[i]->uses()) {
      auto *user = cast<Instruction>(use.getUser());
      Section section = model.get_section(user);
      identifies_threads |= exposes_address(use);
      is_scoped |= match(user, m_Intrinsic<Intrinsic::lifetime_start>()) && section.is_exclusive();
      if (user->getType()->isPointerTy() && !isa<LoadInst>(user)) derived.insert(user);
      for (Access access : get_accesses(*user)) {
        if (access.pointer != derived[i]) continue;
        is_accessed_by_all |= !section.is_exclusive();
        is_written_exclusively |= access.writes && section.is_exclusive();
      }
    }
  }
  if (is_scoped) return;
  identifies_threads |= is_accessed_by_all && is_written_exclusively;
}

PrivateMemory::PrivateMemory(const RegionModel &model) {
  SmallVector<Instruction *> errno_addresses;
  for (Instruction &instruction : instructions(model.function)) {
    if (isa<AllocaInst>(instruction)) add_object(model, &instruction);
    if (is_errno_address(&instruction)) errno_addresses.push_back(&instruction);
  }
  if (!errno_addresses.empty()) add_object(model, errno_addresses);
}
} // namespace openmp
