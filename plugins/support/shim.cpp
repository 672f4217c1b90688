#include "plugins/support/shim.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/LLVMRemarkStreamer.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/IR/StructuralHash.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Support/ToolOutputFile.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

using namespace llvm;

LLVMBasicBlockRef shim_split_block(LLVMValueRef first) {
  auto *instruction = unwrap<Instruction>(first);
  return wrap(instruction->getParent()->splitBasicBlock(instruction));
}

void shim_move_body(LLVMValueRef destination_function, LLVMValueRef source_function) {
  auto *target = unwrap<Function>(destination_function), *source = unwrap<Function>(source_function);
  target->splice(target->end(), source);
  target->setSubprogram(source->getSubprogram());
  source->setSubprogram(nullptr);
}

LLVMValueRef shim_clone_function(LLVMValueRef function) {
  ValueToValueMapTy value_map;
  return wrap(CloneFunction(unwrap<Function>(function), value_map));
}

LLVMValueRef shim_outline_blocks(LLVMBasicBlockRef first, LLVMBasicBlockRef after) {
  df_iterator_default_set<BasicBlock *> visited;
  visited.insert(unwrap(after));
  SmallVector<BasicBlock *> blocks;
  for (BasicBlock *block : depth_first_ext(unwrap(first), visited)) blocks.push_back(block);
  CodeExtractorAnalysisCache cache(*unwrap(first)->getParent());
  return wrap(CodeExtractor(blocks).extractCodeRegion(cache)->user_back());
}

bool shim_inline_call(LLVMValueRef call) {
  InlineFunctionInfo inline_info;
  auto *call_site = unwrap<CallBase>(call);
  return call_site->getCalledFunction() && isInlineViable(*call_site->getCalledFunction()).isSuccess() &&
         InlineFunction(*call_site, inline_info, false, nullptr, false).isSuccess();
}

void shim_replace_body(LLVMValueRef function, LLVMValueRef copy) {
  auto *target = unwrap<Function>(function), *source = unwrap<Function>(copy);
  target->dropAllReferences();
  shim_move_body(function, copy);
  for (auto [copy_parameter, parameter] : zip(source->args(), target->args()))
    copy_parameter.replaceAllUsesWith(&parameter);
  source->eraseFromParent();
}

void shim_delete_dead_instructions(LLVMValueRef value) {
  RecursivelyDeleteTriviallyDeadInstructions(unwrap(value));
}

uint64_t shim_hash_function(LLVMValueRef function) {
  return StructuralHash(*unwrap<Function>(function), true);
}

void shim_expand_constant_users(LLVMValueRef constant) {
  convertUsersOfConstantsToInstructions(unwrap<Constant>(constant));
}

void shim_visit_loops(LLVMValueRef function, void (*visit)(void *, const loop_view *), void *context) {
  LoopInfo loops{DominatorTree(*unwrap<Function>(function))};
  for (const Loop *loop : loops.getLoopsInPreorder()) {
    loop_view view{wrap(loop->getStartLoc().get()), wrap(loop->getLoopPreheader()),
                   reinterpret_cast<const LLVMBasicBlockRef *>(loop->getBlocks().data()),
                   loop->getNumBlocks(), loop->getLoopDepth()};
    visit(context, &view);
  }
}

static LLVMRemarkFileHandle *remarks_file;

char *shim_record_remarks(LLVMContextRef context, const char *path) {
  auto file = setupLLVMOptimizationRemarks(*unwrap(context), path, "", "yaml", false);
  if (!file) return strdup(toString(file.takeError()).c_str());
  remarks_file = new LLVMRemarkFileHandle(std::move(*file));
  (*remarks_file)->keep();
  return nullptr;
}

void shim_finish_remarks(void) { delete remarks_file; }

void shim_emit_remark(const char *pass_name, LLVMValueRef function, LLVMMetadataRef debug_location,
                      bool has_passed, const char *message) {
  const BasicBlock *block = &unwrap<Function>(function)->getEntryBlock();
  DebugLoc location(cast_or_null<DILocation>(unwrap(debug_location)));
  if (has_passed || !block->getContext().getDiagHandlerPtr()->isMissedOptRemarkEnabled(pass_name))
    block->getContext().diagnose(OptimizationRemark(pass_name, "Passed", location, block) << message);
  else
    block->getContext().diagnose(OptimizationRemarkMissed(pass_name, "Missed", location, block) << message);
}

void shim_print_remark(LLVMDiagnosticInfoRef diagnostic) {
  auto *remark = dyn_cast<DiagnosticInfoOptimizationBase>(unwrap(diagnostic));
  if (!remark || !remark->isEnabled()) return;
  const char *kind = remark->isPassed() ? "" : remark->isMissed() ? "-missed" : "-analysis";
  errs() << remark->getLocationStr() << ": remark: " << remark->getMsg() << " [-Rpass" << kind << "="
         << remark->getPassName() << "]\n";
}

LLVMModuleRef shim_clone_module(LLVMModuleRef module, bool (*is_selected)(LLVMValueRef, void *),
                                void *context) {
  ValueToValueMapTy value_map;
  auto should_clone = [&](const GlobalValue *symbol) { return is_selected(wrap(symbol), context); };
  return wrap(CloneModule(*unwrap(module), value_map, should_clone).release());
}

void shim_replace_uses(LLVMValueRef value, LLVMValueRef replacement, bool (*is_selected)(LLVMUseRef)) {
  unwrap(value)->replaceUsesWithIf(unwrap(replacement), [&](Use &use) { return is_selected(wrap(&use)); });
}

void shim_set_type(LLVMValueRef value, LLVMTypeRef type) { unwrap(value)->mutateType(unwrap(type)); }

void shim_set_call_type(LLVMValueRef call, LLVMTypeRef type) {
  unwrap<CallBase>(call)->mutateFunctionType(unwrap<FunctionType>(type));
}

void shim_replace_initializer(LLVMValueRef global, LLVMValueRef initializer) {
  unwrap<GlobalVariable>(global)->replaceInitializer(unwrap<Constant>(initializer));
}

void shim_drop_float_attributes(LLVMValueRef value) {
  auto drop_float_class = [](auto *function_or_call, unsigned count) {
    function_or_call->removeRetAttr(Attribute::NoFPClass);
    for (unsigned i = 0; i < count; i++) function_or_call->removeParamAttr(i, Attribute::NoFPClass);
  };
  if (auto *function = dyn_cast<Function>(unwrap(value)))
    return drop_float_class(function, function->arg_size());
  if (auto *call = dyn_cast<CallBase>(unwrap(value))) drop_float_class(call, call->arg_size());
  unwrap(value)->clearSubclassOptionalData();
}

void shim_drop_return_attributes(LLVMValueRef value) {
  AttributeMask attributes;
  for (auto kind : {Attribute::NonNull, Attribute::NoUndef, Attribute::Range, Attribute::NoFPClass,
                    Attribute::Dereferenceable, Attribute::Alignment})
    attributes.addAttribute(kind);
  if (auto *function = dyn_cast<Function>(unwrap(value)))
    function->removeRetAttrs(attributes);
  else
    unwrap<CallBase>(value)->removeRetAttrs(attributes);
}

unsigned shim_count_trailing_zeros(LLVMValueRef value, LLVMTargetDataRef layout) {
  return computeKnownBits(unwrap(value), *unwrap(layout)).countMinTrailingZeros();
}

uint64_t shim_get_max_value(LLVMValueRef value) {
  auto *instruction = dyn_cast<Instruction>(unwrap(value));
  KnownBits bits = computeKnownBits(unwrap(value), instruction ? instruction->getDataLayout() : DataLayout());
  return bits.getMaxValue().getLimitedValue();
}

bool shim_is_shift_in_range(LLVMValueRef shift, LLVMTargetDataRef layout) {
  KnownBits amount = computeKnownBits(unwrap<Instruction>(shift)->getOperand(1), *unwrap(layout));
  return amount.getMaxValue().ult(amount.getBitWidth());
}

LLVMValueRef shim_get_underlying_object(LLVMValueRef pointer) {
  return wrap(getUnderlyingObject(unwrap(pointer)));
}

LLVMValueRef shim_strip_constant_offsets(LLVMValueRef pointer, LLVMTargetDataRef layout, uint64_t *offset) {
  APInt total_offset(64, 0);
  Value *base = unwrap(pointer)->stripAndAccumulateConstantOffsets(*unwrap(layout), total_offset, true);
  *offset = total_offset.getZExtValue();
  return wrap(base);
}

char *shim_get_constant_string(LLVMValueRef pointer) {
  StringRef string;
  return getConstantStringInfo(unwrap(pointer), string) ? strdup(string.str().c_str()) : nullptr;
}

void shim_make_nonatomic(LLVMValueRef atomic) {
  if (auto *update = dyn_cast<AtomicRMWInst>(unwrap(atomic)))
    lowerAtomicRMWInst(update);
  else
    lowerAtomicCmpXchgInst(unwrap<AtomicCmpXchgInst>(atomic));
}

void shim_erase_alias(LLVMValueRef alias) {
  auto *symbol = unwrap<GlobalAlias>(alias);
  auto *object = dyn_cast<GlobalObject>(symbol->getAliasee());
  if (object && !symbol->hasLocalLinkage() && (object->hasLocalLinkage() || symbol->getName() == "main")) {
    object->takeName(symbol);
    object->setLinkage(GlobalValue::ExternalLinkage);
  }
  symbol->eraseFromParent();
}

bool shim_replace_block_address(LLVMBasicBlockRef block, LLVMValueRef replacement) {
  BlockAddress *address = BlockAddress::lookup(unwrap(block));
  if (!address) return false;
  address->replaceAllUsesWith(unwrap(replacement));
  address->destroyConstant();
  return true;
}

void shim_drop_module_flags(LLVMModuleRef module) {
  Metadata *profile = unwrap(module)->getProfileSummary(false);
  for (const char *name : {"llvm.module.flags", "llvm.ident", "llvm.dependent-libraries", "llvm.errno.tbaa"})
    if (NamedMDNode *node = unwrap(module)->getNamedMetadata(name)) unwrap(module)->eraseNamedMetadata(node);
  unwrap(module)->addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  if (profile) unwrap(module)->setProfileSummary(profile, ProfileSummary::PSK_Instr);
}

void shim_drop_dead_users(LLVMValueRef constant) { unwrap<Constant>(constant)->removeDeadConstantUsers(); }

debug_location shim_get_location(LLVMMetadataRef node) {
  auto get_c_string = [](StringRef name) { return name.empty() ? "" : name.data(); };
  if (auto *location = dyn_cast_or_null<DILocation>(unwrap(node)))
    return {get_c_string(location->getScope()->getSubprogram()->getName()),
            get_c_string(location->getFilename()), location->getLine()};
  auto *function = cast_or_null<DISubprogram>(unwrap(node));
  return function ? debug_location{get_c_string(function->getName()), get_c_string(function->getFilename()),
                                   function->getLine()}
                  : debug_location{"", "", 0};
}
