#include "plugins/analysis/loops/value_flow.h"

#include "plugins/analysis/kmpc_operands.h"
#include "plugins/analysis/library_functions.h"
#include "plugins/support/cxx_attributes.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace lanes {
namespace {
bool is_fork(const Value *value) { return get_callee_name(value) == "__kmpc_fork_call"; }

// The parameter of a defined function that receives the argument `use`, or null.
const Argument *get_parameter(const Use &use) {
  const auto *call = dyn_cast<CallInst>(use.getUser());
  if (!call || !call->isArgOperand(&use) || (is_fork(call) && use.getOperandNo() <= FORK_REGION_OPERAND))
    return nullptr;
  const auto *callee =
      dyn_cast<Function>(is_fork(call) ? call->getArgOperand(FORK_REGION_OPERAND) : call->getCalledOperand());
  unsigned index = use.getOperandNo() - (is_fork(call) ? FORK_CAPTURE_OFFSET : 0);
  return callee && !callee->isDeclaration() && index < callee->arg_size() ? callee->getArg(index) : nullptr;
}

// Each member function returns false if a pointer has an unknown origin.
struct ObjectFinder {
  unsigned depth = 0;
  SmallPtrSet<const Value *, 4> objects;
  SmallPtrSet<const Value *, 16> visited_pointers, visited_variables;

  bool add_objects(const Value *pointer) {
    SmallVector<const Value *> bases;
    getUnderlyingObjects(pointer, bases, nullptr, 0);
    return all_of(bases, [&](const Value *base) {
      if (!visited_pointers.insert(base).second || isa<ConstantPointerNull, UndefValue>(base)) return true;
      if (const auto *parameter = dyn_cast<Argument>(base)) return add_arguments(parameter);
      if (const auto *load = dyn_cast<LoadInst>(base)) return add_loaded_objects(load);
      objects.insert(base);
      return isa<AllocaInst, GlobalVariable>(base) || isNoAliasCall(base);
    });
  }

  bool add_arguments(const Argument *parameter) {
    const Function *function = parameter->getParent();
    if (const MDNode *original = function->getMetadata(ORIGINAL_FUNCTION_METADATA))
      function = mdconst::extract<Function>(original->getOperand(0));
    return function->hasLocalLinkage() && !function->use_empty() &&
           all_of(function->uses(), [&](const Use &use) {
             const auto *call = dyn_cast<CallInst>(use.getUser());
             if (!call || (!call->isCallee(&use) && !is_fork(call))) return false;
             unsigned index = parameter->getArgNo() + (is_fork(call) ? FORK_CAPTURE_OFFSET : 0);
             return index < call->arg_size() && add_objects(call->getArgOperand(index));
           });
  }

  bool add_loaded_objects(const LoadInst *load) {
    constexpr unsigned MAX_DEPTH = 6;
    ObjectFinder variables{depth + 1};
    return depth < MAX_DEPTH && variables.add_objects(load->getPointerOperand()) &&
           all_of(
               variables.objects,
               [&](const Value *variable) {
                 const auto *global = dyn_cast<GlobalVariable>(variable);
                 // The stores that a callee makes to a block that it returns are not among the uses of the call.
                 if (isa<CallBase>(variable) && !calls_library(variable, EFFECT_ALLOCATES_PRODUCT))
                   return false;
                 return (!global || (global->hasInitializer() && global->getInitializer()->isNullValue())) &&
                        add_stored_objects(variable);
               });
  }

  bool add_stored_objects(const Value *address) {
    if (!visited_variables.insert(address).second) return true;
    return all_of(address->uses(), [&](const Use &use) {
      const User *user = use.getUser();
      if (const auto *store = dyn_cast<StoreInst>(user)) {
        const Value *value = store->getValueOperand();
        if (value->getType()->isPointerTy()) return value != address && add_objects(value);
        return value->getType()->isFloatingPointTy() || value->getType()->getPrimitiveSizeInBits() < 64;
      }
      if (isa<GEPOperator>(user)) return add_stored_objects(user);
      if (const Argument *parameter = get_parameter(use)) return add_stored_objects(parameter);
      return isa<LoadInst, LifetimeIntrinsic>(user);
    });
  }
};

const Value *get_last_index(const GetElementPtrInst *address) {
  return address->getOperand(address->getNumIndices());
}

// Whether `user` only tells a team of one thread from a larger one, which reveals nothing about a larger one's partition.
bool is_test_for_one_thread(const User *user) {
  if (isa<LoadInst>(user)) return all_of(user->users(), is_test_for_one_thread);
  const auto *comparison = dyn_cast<ICmpInst>(user);
  return comparison && any_of(comparison->operand_values(), [](const Value *operand) {
           return isa<ConstantInt>(operand) && cast<ConstantInt>(operand)->isOne();
         });
}

// The addresses of the same structure member as `member`, in any object.
SmallVector<const Value *> find_member_addresses(const Module &module, const GetElementPtrInst *member) {
  SmallVector<const Value *> addresses;
  for (const Function &function : module)
    for (const Instruction &instruction : instructions(function))
      if (const auto *other = dyn_cast<GetElementPtrInst>(&instruction);
          other && other->getSourceElementType() == member->getSourceElementType() &&
          get_last_index(other) == get_last_index(member))
        addresses.push_back(other);
  return addresses;
}
} // namespace

bool may_share_object(const Value *first, const Value *second) {
  ObjectFinder first_finder, second_finder;
  // An allocation and its copy in a clone stand for the same objects.
  auto is_in_clone = [](const Value *object) {
    return isa<Instruction>(object) &&
           cast<Instruction>(object)->getFunction()->getMetadata(ORIGINAL_FUNCTION_METADATA);
  };
  auto is_same = [&](const Value *left, const Value *right) {
    return left == right ||
           (left->getValueID() == right->getValueID() && is_in_clone(left) != is_in_clone(right));
  };
  return !first_finder.add_objects(first) || !second_finder.add_objects(second) ||
         any_of(first_finder.objects, [&](const Value *object) {
           return any_of(second_finder.objects, [&](const Value *other) { return is_same(object, other); });
         });
}

// `values` holds both the derived values and the addresses of the variables that contain one.
TeamSizeFlow::TeamSizeFlow(const Module &module) {
  SmallSetVector<const Value *, 16> values;
  for (const Function &query : module)
    if (has_library_effect(wrap(&query), EFFECT_RETURNS_TEAM_SIZE)) values.insert_range(query.users());
  // A program that requests a size knows it, even if that is the default size.
  for (const Function &setter : module) {
    if (!has_library_effect(wrap(&setter), EFFECT_SETS_TEAM_SIZE)) continue;
    for (const User *user : setter.users()) {
      const auto *call = dyn_cast<CallInst>(user);
      if (!call || call->arg_empty()) continue;
      const Value *count = call->getArgOperand(call->arg_size() - 1);
      if (const auto *load = dyn_cast<LoadInst>(count)) count = load->getPointerOperand();
      const Instruction *fork = call;
      while (fork && !is_fork(fork)) fork = fork->getNextNode();
      if (!isa<ConstantData>(count))
        values.insert(count);
      else if (fork && setter.getName().starts_with("__kmpc"))
        fixed_size_regions.insert(cast<Function>(fork->getOperand(FORK_REGION_OPERAND)));
      else
        has_escaped = true;
    }
  }
  DenseSet<std::pair<const Type *, const Value *>> visited_members;
  auto add_variable = [&](const Value *address) {
    const auto *member = dyn_cast<GetElementPtrInst>(address);
    // Array elements are not followed: nearly all data would derive from a thread's share of a partitioned loop.
    if (member && !member->hasAllConstantIndices()) return;
    if (member && member->getSourceElementType()->isStructTy()) {
      if (visited_members.insert({member->getSourceElementType(), get_last_index(member)}).second)
        values.insert_range(find_member_addresses(module, member));
      return;
    }
    ObjectFinder variables;
    has_escaped |= !variables.add_objects(address);
    values.insert_range(variables.objects);
  };
  for (unsigned i = 0; i < values.size() && !has_escaped; i++)
    for (const Use &use : values[i]->uses()) {
      const User *user = use.getUser();
      if (is_test_for_one_thread(user)) continue;
      const auto *instruction = dyn_cast<Instruction>(user);
      bool is_store = isa<StoreInst>(user), is_address = values[i]->getType()->isPointerTy();
      if (instruction && !is_store && !isa<LifetimeIntrinsic>(user)) {
        functions.insert(instruction->getFunction());
        users.insert(instruction);
      }
      // A size that libc++ prints is not followed, just as one that printf receives.
      if (const Argument *parameter = get_parameter(use);
          parameter && !parameter->getParent()->hasFnAttribute(CXX_LIBRARY_ATTRIBUTE))
        values.insert(parameter);
      else if (isa<ReturnInst>(user))
        values.insert_range(cast<ReturnInst>(user)->getFunction()->users());
      else if (is_store && use.getOperandNo() == 0)
        add_variable(user->getOperand(1));
      else if (isa<GEPOperator>(user) ? is_address
                                      : isa<LoadInst>(user) || user->getType()->isIntegerTy() ||
                                            user->getType()->isFloatingPointTy())
        values.insert(user);
    }
}
} // namespace lanes
