#include "plugins/analysis/loops/obstacles.h"

#include "plugins/analysis/library_functions.h"
#include "plugins/analysis/loops/effects.h"
#include "plugins/passes.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Path.h>

namespace lanes {
namespace {
// Clang prefixes a static local with its function, and the optimizer appends suffixes after a period.
StringRef get_source_name(const Value *value) {
  auto [first, rest] = value->getName().split('.');
  if (const auto *instruction = dyn_cast<Instruction>(value)) {
    // Clang numbers a private copy after the original, which the region receives as a parameter.
    StringRef stem = first.rtrim("0123456789");
    return any_of(instruction->getFunction()->args(),
                  [&](const Argument &parameter) { return parameter.getName() == stem; })
               ? stem
               : first;
  }
  return isa<GlobalVariable>(value) && !rest.empty() && !isDigit(rest.front()) ? rest.split('.').first
                                                                               : first;
}
} // namespace

std::string describe_function(StringRef symbol) {
  symbol = symbol.split('.').first;
  std::unique_ptr<char, decltype(&free)> name(itaniumDemangle(symbol, /*ParseParams=*/false), free);
  return symbol.starts_with("_Z") && name ? name.get() : symbol.str();
}

std::string describe_line(const Instruction *instruction, const Instruction *context) {
  const DILocation *location = instruction->getDebugLoc(), *other = context->getDebugLoc();
  if (!location || !location->getLine()) return "an unknown line";
  bool is_same_file = other && other->getFilename() == location->getFilename();
  return (is_same_file ? "line " : sys::path::filename(location->getFilename()).str() + ":") +
         utostr(location->getLine());
}

std::string describe_variable(const Value *value, StringRef fallback) {
  if (value && value->getType()->isPointerTy()) value = getUnderlyingObject(value, 0);
  // Clang names the address of a structure member after the member.
  for (const LoadInst *load; (load = dyn_cast_or_null<LoadInst>(value)) && !load->hasName();) {
    value = load->getPointerOperand();
    if (!value->hasName() || value->getName().starts_with("arrayidx")) value = getUnderlyingObject(value, 0);
  }
  if (value && get_callee_name(value) == RUNTIME_PREFIX "get_thread_locals") return "thread-local data";
  return !value || get_source_name(value).empty() ? fallback.str() : "'" + get_source_name(value).str() + "'";
}

std::string describe_action(const Instruction *instruction) {
  StringRef callee = get_callee_name(instruction);
  if (callee == RUNTIME_PREFIX "get_thread_locals") return "uses thread-local data";
  if (calls_library(instruction, EFFECT_FORKS_TEAM)) return "has a parallel region";
  if (callee.starts_with("__kmpc_omp_task")) return "has a task construct";
  if (callee.consume_front("__kmpc_")) return "has the OpenMP construct '" + callee.str() + "'";
  if (isa<AllocaInst>(instruction) || callee.starts_with("llvm.stack")) return "has a variable-length array";
  if (const auto *call = dyn_cast<CallBase>(instruction)) {
    if (callee.empty()) return "calls through the pointer " + describe_variable(call->getCalledOperand(), "");
    if (callee.starts_with(RUNTIME_PREFIX) || call->hasOperandBundles())
      return "has a parallelized loop or instrumentation";
    bool is_defined = !cast<Function>(call->getCalledOperand())->isDeclaration();
    return "calls '" + describe_function(callee) + (is_defined ? "' recursively" : "'");
  }
  if (instruction->isTerminator()) return "has a computed goto";
  if (instruction->isAtomic() || instruction->isVolatile()) return "has a volatile or atomic access";
  return (instruction->mayWriteToMemory() ? "writes " : "reads ") +
         describe_variable(getLoadStorePointerOperand(instruction), "memory");
}
} // namespace lanes
