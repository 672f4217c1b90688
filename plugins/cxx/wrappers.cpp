// Inlines the small functions that C++'s abstractions consist of, such as vector::operator[], so that the loop analyses see
// what they would in C. Only those functions are simplified: the OpenMP passes match the unoptimized IR of the others.
#include "plugins/analysis/library_functions.h"
#include "plugins/cxx/pass.h"
#include "plugins/support/cxx_attributes.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace {
using namespace llvm;

// In instructions, before and after simplification.
constexpr unsigned MAX_CANDIDATE_SIZE = 250;
constexpr ptrdiff_t MAX_WRAPPER_SIZE = 16;

bool is_wrapper_candidate(const Function &function) {
  auto is_openmp_call = [](const Instruction &instruction) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    return call && has_library_effect(wrap(call->getCalledFunction()), EFFECT_OPENMP);
  };
  return function.getName().starts_with("_Z") && !function.hasFnAttribute(Attribute::NoInline) &&
         !function.isInterposable() && function.getInstructionCount() <= MAX_CANDIDATE_SIZE &&
         none_of(instructions(function), is_openmp_call);
}

bool is_wrapper(Function &function) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> back_edges;
  FindFunctionBackedges(function, back_edges);
  auto has_cost = [](const Instruction &instruction) {
    const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
    return !isa<GetElementPtrInst, CastInst>(instruction) &&
           !(intrinsic && intrinsic->isAssumeLikeIntrinsic());
  };
  return back_edges.empty() && !function.doesNotReturn() &&
         count_if(instructions(function), has_cost) <= MAX_WRAPPER_SIZE &&
         isInlineViable(function).isSuccess();
}

// Before any optimization, a function that was compiled with TBAA has a tag on the store of each parameter.
bool has_cxx_types(const Function &function) {
  for (const Instruction &instruction : instructions(function)) {
    const MDNode *tag = instruction.getMetadata(LLVMContext::MD_tbaa);
    if (!tag) continue;
    const auto *type = cast<MDNode>(tag->getOperand(1));
    while (type->getNumOperands() > 1 && isa<MDNode>(type->getOperand(1)))
      type = cast<MDNode>(type->getOperand(1));
    return type->getOperand(0).equalsStr("Simple C++ TBAA");
  }
  return false;
}

// A function may have no source-level access, so the other functions of its compile unit decide too.
void tag_typed_functions(Module &module) {
  auto get_unit = [](const Function &function) {
    return function.getSubprogram() ? function.getSubprogram()->getUnit() : nullptr;
  };
  SmallPtrSet<const DICompileUnit *, 16> typed_units;
  for (const Function &function : module)
    if (get_unit(function) && has_cxx_types(function)) typed_units.insert(get_unit(function));
  for (Function &function : module)
    if (typed_units.contains(get_unit(function)) || has_cxx_types(function))
      function.addFnAttr(TYPED_CXX_ATTRIBUTE);
}

class WrapperInliner {
public:
  WrapperInliner() {
    builder.registerModuleAnalyses(module_analyses);
    builder.registerCGSCCAnalyses(scc_analyses);
    builder.registerFunctionAnalyses(function_analyses);
    builder.registerLoopAnalyses(loop_analyses);
    builder.crossRegisterProxies(loop_analyses, function_analyses, scc_analyses, module_analyses);
    cantFail(builder.parsePassPipeline(simplification, "sroa,early-cse,simplifycfg"));
  }

  // Inlines the wrappers that `function` calls, bottom-up, and returns whether it is one itself.
  bool visit_function(Function &function) {
    auto [entry, is_new] = is_wrapper_by_function.try_emplace(&function, false);
    if (!is_new || function.isDeclaration() || function.hasOptNone()) return entry->second;
    SmallVector<CallBase *> calls;
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction); call && call->getCalledFunction())
        calls.push_back(call);
    for (CallBase *call : calls) {
      InlineFunctionInfo info;
      if (visit_function(*call->getCalledFunction()) && !call->isNoInline())
        InlineFunction(*call, info, /*MergeAttributes=*/true);
    }
    if (!is_wrapper_candidate(function)) return false;
    simplification.run(function, function_analyses);
    function_analyses.clear();
    return is_wrapper_by_function[&function] = is_wrapper(function);
  }

private:
  PassBuilder builder;
  LoopAnalysisManager loop_analyses;
  FunctionAnalysisManager function_analyses;
  CGSCCAnalysisManager scc_analyses;
  ModuleAnalysisManager module_analyses;
  FunctionPassManager simplification;
  DenseMap<const Function *, bool> is_wrapper_by_function;
};
} // namespace

void inline_module_wrappers(LLVMModuleRef module) {
  for (Function &function : *unwrap(module)) {
    // An exception may leave a function that was compiled without -fexceptions, although Clang declares it nounwind. The calls
    // of a noexcept function keep the attribute.
    if (!function.isDeclaration()) function.removeFnAttr(Attribute::NoUnwind);
  }
  tag_typed_functions(*unwrap(module));
  WrapperInliner inliner;
  for (Function &function : *unwrap(module)) inliner.visit_function(function);
}
