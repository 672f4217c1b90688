// Gives each worksharing loop one form for every schedule, and marks it with WORKSHARING_ATTRIBUTE. It matches patterns of
// Clang's unoptimized IR, in which the bounds and the iteration variable are locals.
//
// A schedule with a chunk size becomes a counted loop over the thread's chunks, around Clang's loop over one chunk.
#include "plugins/analysis/kmpc_operands.h"
#include "plugins/analysis/loops/directives.h"
#include "plugins/parallel/lanes/pass.h"
#include "wrapper/abi/openmp_schedules.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace lanes {
namespace {
// The store that starts the iteration variable at the lower bound.
StoreInst *find_counter_initialization(Value *lower, const CallInst *call, const DominatorTree &dominators) {
  for (User *load : lower->users())
    if (auto *store =
            isa<LoadInst>(load) && load->hasOneUse() ? dyn_cast<StoreInst>(load->user_back()) : nullptr;
        store && dominators.dominates(call, store))
      return store;
  return nullptr;
}

Loop *find_counted_loop(const StoreInst *initialization, const LoopInfo &loops) {
  for (const User *user : initialization->getPointerOperand()->users())
    if (Loop *loop = loops.getLoopFor(cast<Instruction>(user)->getParent());
        isa<StoreInst>(user) && user != initialization && loop && !loop->contains(initialization))
      return loop;
  return nullptr;
}

// The flags of the source location that is a runtime call's first argument tell `sections` from a loop.
bool is_sections_construct(const CallInst *call) {
  constexpr unsigned FLAGS_FIELD = 1, SECTIONS_FLAG = 0x400;
  const auto *location = dyn_cast<GlobalVariable>(call->getArgOperand(0));
  return location &&
         cast<ConstantInt>(location->getInitializer()->getAggregateElement(FLAGS_FIELD))->getZExtValue() &
             SECTIONS_FLAG;
}

void set_loop_attribute(BranchInst *latch, const DebugLoc &location, StringRef name, unsigned value) {
  LLVMContext &context = latch->getContext();
  MDNode *attribute =
      MDNode::get(context, {MDString::get(context, name),
                            ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), value))});
  SmallVector<Metadata *> operands = {nullptr};
  if (MDNode *old = latch->getMetadata(LLVMContext::MD_loop))
    append_range(operands, drop_begin(old->operands()));
  else if (location)
    operands.push_back(location.get());
  operands.push_back(attribute);
  MDNode *identifier = MDNode::getDistinct(context, operands);
  identifier->replaceOperandWith(0, identifier);
  latch->setMetadata(LLVMContext::MD_loop, identifier);
}

// The chunks that start at `first`, `first + pitch` and so on, and have `size` iterations, up to iteration `last`.
struct ChunkSequence {
  Value *first, *last, *pitch, *size;
  Value *lower, *upper; // The locals that receive the bounds of each chunk.
  bool is_signed;
};

// Continues the unterminated block of `builder` with a loop that runs from `body` to `latch` for each chunk, and then goes to
// `exit`. Returns the loop's back edge.
BranchInst *build_chunk_loop(IRBuilder<> &builder, const ChunkSequence &chunks, BasicBlock *body,
                             BasicBlock *latch, BasicBlock *exit) {
  Type *type = chunks.first->getType();
  Value *one = ConstantInt::get(type, 1);
  Value *last_index = builder.CreateUDiv(builder.CreateSub(chunks.last, chunks.first), chunks.pitch);
  BasicBlock *preheader = builder.GetInsertBlock(),
             *header = BasicBlock::Create(type->getContext(), "", body->getParent(), body);
  builder.CreateBr(header);
  builder.SetInsertPoint(header);
  PHINode *index = builder.CreatePHI(type, 2);
  bool has_nsw = chunks.is_signed, has_nuw = !chunks.is_signed;
  Value *start = builder.CreateAdd(chunks.first, builder.CreateMul(index, chunks.pitch, "", has_nuw, has_nsw),
                                   "", has_nuw, has_nsw);
  Value *extent = builder.CreateBinaryIntrinsic(Intrinsic::umin, builder.CreateSub(chunks.size, one),
                                                builder.CreateSub(chunks.last, start));
  builder.CreateStore(start, chunks.lower);
  builder.CreateStore(builder.CreateAdd(start, extent, "", has_nuw, has_nsw), chunks.upper);
  builder.CreateBr(body);
  latch->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(latch);
  index->addIncoming(ConstantInt::get(type, 0), preheader);
  index->addIncoming(builder.CreateAdd(index, one, "", has_nuw, has_nsw), latch);
  return builder.CreateCondBr(builder.CreateICmpNE(index, last_index), header, exit);
}

Value *build_chunk_size(IRBuilder<> &builder, const CallInst *initialization) {
  Value *size = initialization->getArgOperand(initialization->arg_size() - 1);
  return builder.CreateSelect(builder.CreateICmpSGT(size, ConstantInt::get(size->getType(), 0)), size,
                              ConstantInt::get(size->getType(), 1));
}

// The runtime writes to temporaries instead of the locals from argument `first_index` on, so that those become registers.
void separate_bounds(CallInst *initialization, CallInst *call, unsigned first_index) {
  IRBuilder<> entry(&call->getFunction()->getEntryBlock().front()), before(initialization),
      after(call->getNextNode());
  for (unsigned index = first_index; index < first_index + BOUND_OPERAND_COUNT; index++) {
    auto *local = cast<AllocaInst>(call->getArgOperand(index));
    Type *type = local->getAllocatedType();
    Value *temporary = entry.CreateAlloca(type);
    before.CreateStore(before.CreateLoad(type, local), temporary);
    call->setArgOperand(index, temporary);
    after.CreateStore(after.CreateLoad(type, temporary), local);
  }
}

// `assignment` is `initialization` for a static schedule, and otherwise the call that gets the next chunk.
void normalize_loop(CallInst *initialization, CallInst *assignment, const DominatorTree &dominators,
                    const LoopInfo &loops) {
  unsigned schedule =
      cast<ConstantInt>(initialization->getArgOperand(LOOP_SCHEDULE_OPERAND))->getZExtValue() &
      OPENMP_SCHEDULE_MASK;
  bool is_static = assignment == initialization;
  unsigned first_index = is_static ? STATIC_BOUNDS_OPERAND : DISPATCH_BOUNDS_OPERAND;
  if (schedule > OPENMP_STATIC_SIMD || is_sections_construct(initialization) ||
      !all_of(make_range(assignment->arg_begin() + first_index,
                         assignment->arg_begin() + first_index + BOUND_OPERAND_COUNT),
              IsaPred<AllocaInst>))
    return;
  Value *lower = assignment->getArgOperand(first_index + 1),
        *upper = assignment->getArgOperand(first_index + 2),
        *stride = assignment->getArgOperand(first_index + 3);
  StoreInst *start = find_counter_initialization(lower, assignment, dominators);
  Loop *inner = start ? find_counted_loop(start, loops) : nullptr,
       *outer = start ? loops.getLoopFor(start->getParent()) : nullptr;
  if (!inner || !inner->getLoopLatch()) return;
  // The iteration count fits the type of an unsigned counter, but Clang does not say so.
  bool is_signed = !get_callee_name(initialization).ends_with("u");
  for (User *store : start->getPointerOperand()->users())
    if (auto *sum = isa<StoreInst>(store) ? dyn_cast<BinaryOperator>(store->getOperand(0)) : nullptr;
        sum && !is_signed && inner->contains(sum) && isa<AddOperator>(sum))
      sum->setHasNoUnsignedWrap();
  auto *inner_latch = cast<BranchInst>(inner->getLoopLatch()->getTerminator());
  // Only a static schedule tells a program which iterations share a thread.
  team_kind trusted_team = is_static                    ? TEAM_OF_DEFAULT_SIZE
                           : schedule == OPENMP_RUNTIME ? TEAM_KIND_COUNT
                                                        : TEAM_OF_REQUESTED_SIZE;
  IRBuilder<> builder(initialization);
  Value *size = build_chunk_size(builder, initialization);
  if (schedule == OPENMP_STATIC ||
      (!is_static && isa<Constant>(size) && cast<Constant>(size)->isOneValue())) {
    set_loop_attribute(inner_latch, inner->getStartLoc(), WORKSHARING_ATTRIBUTE, trusted_team);
    return separate_bounds(initialization, assignment, first_index);
  }

  auto *test = dyn_cast<BranchInst>(
      (is_static ? start : static_cast<Instruction *>(assignment))->getParent()->getTerminator());
  if (!outer || outer->contains(initialization) || !outer->getLoopLatch() || !outer->getLoopPreheader() ||
      !test || !test->isConditional())
    return;
  Type *type = size->getType();
  ChunkSequence chunks{.size = size, .lower = lower, .upper = upper, .is_signed = is_signed};
  BasicBlock *latch = outer->getLoopLatch(), *body = test->getSuccessor(0), *exit = test->getSuccessor(1);
  if (is_static) chunks.last = builder.CreateLoad(type, upper);
  separate_bounds(initialization, assignment, first_index);
  BasicBlock *preheader = BasicBlock::Create(type->getContext(), "", body->getParent(), body);
  builder.SetInsertPoint(is_static ? outer->getLoopPreheader()->getTerminator() : test);
  chunks.first = builder.CreateLoad(type, lower);
  chunks.pitch = is_static ? builder.CreateLoad(type, stride) : size;
  if (is_static) {
    // Clang's own test of each chunk becomes one test of the thread's first chunk.
    Instruction *old_branch = outer->getLoopPreheader()->getTerminator();
    builder.CreateCondBr(builder.CreateICmp(chunks.is_signed ? CmpInst::ICMP_SLE : CmpInst::ICMP_ULE,
                                            chunks.first, chunks.last),
                         preheader, exit);
    old_branch->eraseFromParent();
    IRBuilder<>(test).CreateBr(body);
    test->eraseFromParent();
  } else {
    chunks.last = builder.CreateLoad(type, upper);
    test->setSuccessor(0, preheader);
    // If the loop over the requests had an empty latch, the optimizer would give it the attributes of the chunks' loop.
    exit = latch->splitBasicBlock(latch->getTerminator());
    IRBuilder<>(exit->getTerminator()).CreateIntrinsic(Intrinsic::sideeffect, {});
  }
  builder.SetInsertPoint(preheader);
  BranchInst *back_edge =
      build_chunk_loop(builder, chunks, is_static ? outer->getHeader() : body, latch, exit);
  set_loop_attribute(back_edge, inner->getStartLoc(), WORKSHARING_ATTRIBUTE, trusted_team);
  set_loop_attribute(inner_latch, inner->getStartLoc(), CHUNK_ATTRIBUTE, true);
}

CallInst *find_chunk_request(CallInst *initialization) {
  for (BasicBlock *block = initialization->getParent()->getSingleSuccessor(); block;
       block = block->getSingleSuccessor())
    for (Instruction &call : *block)
      if (get_callee_name(&call).starts_with("__kmpc_dispatch_next")) return cast<CallInst>(&call);
  return nullptr;
}
} // namespace
} // namespace lanes

void normalize_module_worksharing(LLVMModuleRef module) {
  using namespace lanes;
  for (Function &function : *unwrap(module))
    for (Instruction *instruction :
         to_vector(make_filter_range(make_pointer_range(instructions(function)), is_loop_initialization))) {
      auto *call = cast<CallInst>(instruction);
      CallInst *assignment = get_callee_name(call).contains("static") ? call : find_chunk_request(call);
      DominatorTree dominators(function);
      if (assignment) normalize_loop(call, assignment, dominators, LoopInfo(dominators));
    }
}
