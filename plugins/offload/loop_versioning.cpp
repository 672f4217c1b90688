// A stream is a group of accesses whose addresses are close and advance by the same constant in each iteration. The
// header of a loop looks up the cache block of each stream. If all are present, it enters a copy of the loop that uses
// those translations, until a stream reaches the end of its block. Otherwise the original body runs one iteration,
// which fetches the blocks.
#include "plugins/offload/loop_versioning.h"

#include "plugins/offload/loop_canonicalization.h"
#include "wrapper/abi/host_code.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

using namespace llvm;

namespace {
constexpr int64_t MAX_STRIDE = CACHE_BLOCK_BYTES / 64, MAX_STREAM_BYTES = 256;
constexpr unsigned MIN_TRIP_COUNT = 8, MAX_LOOP_SIZE = 200;

struct Stream {
  const SCEV *pointer; // Of the first access.
  int64_t stride;
  int64_t start_offset = 0, end_offset = 0; // The accessed bytes, relative to `pointer`.
  bool has_store = false;
  SmallVector<Instruction *> accesses = {};
  Value *address = nullptr; // `pointer` at the header.
  Value *addend = nullptr;  // What translates an address.
};

// A callee could lock other blocks than those of this loop's streams.
bool is_versionable(const Loop &loop, ScalarEvolution &evolution) {
  unsigned max_trip_count = evolution.getSmallConstantMaxTripCount(&loop), size = 0;
  if (!loop.isInnermost() || !loop.isLoopSimplifyForm() ||
      (max_trip_count && max_trip_count < MIN_TRIP_COUNT))
    return false;
  for (const BasicBlock *block : loop.blocks()) {
    size += block->size();
    for (const Instruction &instruction : *block) {
      auto *call = dyn_cast<CallInst>(&instruction);
      if (call && !isa<IntrinsicInst>(call) &&
          call->getCalledOperand()->getName() != LAUNCHER_SYMBOL(poll_loop))
        return false;
    }
  }
  return size <= MAX_LOOP_SIZE;
}

std::optional<int64_t> get_constant(const SCEV *expression, int64_t max_magnitude) {
  auto *constant = dyn_cast<SCEVConstant>(expression);
  if (!constant || constant->getAPInt().abs().ugt(max_magnitude)) return std::nullopt;
  return constant->getAPInt().getSExtValue();
}

std::optional<int64_t> get_stride(const SCEV *pointer, const Loop &loop, ScalarEvolution &evolution) {
  if (evolution.isLoopInvariant(pointer, &loop)) return 0;
  auto *recurrence = dyn_cast<SCEVAddRecExpr>(pointer);
  if (!recurrence || recurrence->getLoop() != &loop) return std::nullopt;
  return get_constant(recurrence->getStepRecurrence(evolution), MAX_STRIDE);
}

class VersionedLoop {
public:
  VersionedLoop(const Loop &loop, CanonicalLoops &analyses, const translation_symbols &symbols)
      : symbols(symbols), header(loop.getHeader()), preheader(loop.getLoopPreheader()),
        latch(loop.getLoopLatch()), blocks(loop.blocks()), body_start(&*header->getFirstNonPHIIt()) {
    loop.getUniqueExitBlocks(exits);
    SCEVExpander expander(analyses.evolution, "");
    for (BasicBlock *block : blocks) {
      for (Instruction &access : *block) {
        if (!symbols.needs_translation(wrap(&access))) continue;
        // Only an access of every iteration is sure to fetch its block.
        bool is_added = isa<LoadInst, StoreInst>(access) && analyses.dominators.dominates(block, latch) &&
                        try_add_access(access, loop, analyses.evolution, expander);
        may_evict |= !is_added;
      }
    }
    for (Stream &stream : streams)
      stream.address = expander.expandCodeFor(stream.pointer, nullptr, body_start);
  }

  void add_fast_version() {
    if (streams.empty()) return;
    BasicBlock *body = *blocks.insert(blocks.begin() + 1, header->splitBasicBlock(body_start));
    if (latch == header) latch = body;
    ValueToValueMapTy copies;
    clone_blocks(copies);
    auto *fast_header = cast<BasicBlock>(copies[header]), *fast_latch = cast<BasicBlock>(copies[latch]);

    header->getTerminator()->eraseFromParent();
    IRBuilder<> builder(header);
    Value *iteration_count = builder.getInt64(INT32_MAX);
    for (unsigned index = 0; index < streams.size(); index++)
      iteration_count =
          builder.CreateBinaryIntrinsic(Intrinsic::smin, iteration_count, translate_stream(builder, index));
    builder.CreateCondBr(builder.CreateICmpSGT(iteration_count, builder.getInt64(0)), fast_header, body);

    BasicBlock *count_block = BasicBlock::Create(header->getContext(), "", header->getParent());
    fast_latch->getTerminator()->replaceSuccessorWith(fast_header, count_block);
    for (PHINode &variable : header->phis()) {
      auto *copy = cast<PHINode>(copies[&variable]);
      copy->setIncomingValueForBlock(preheader, &variable);
      copy->replaceIncomingBlockWith(preheader, header);
      Value *next = copy->getIncomingValueForBlock(fast_latch);
      copy->removeIncomingValueIf([&](unsigned i) { return copy->getIncomingBlock(i) == fast_latch; });
      copy->addIncoming(next, count_block);
      variable.addIncoming(next, count_block);
    }
    PHINode *remaining_count = PHINode::Create(builder.getInt64Ty(), 2, "", fast_header->begin());
    builder.SetInsertPoint(count_block);
    Value *next_count = builder.CreateSub(remaining_count, builder.getInt64(1));
    builder.CreateCondBr(builder.CreateIsNotNull(next_count), fast_header, header);
    remaining_count->addIncoming(iteration_count, header);
    remaining_count->addIncoming(next_count, count_block);

    for (const Stream &stream : streams)
      for (Instruction *access : stream.accesses)
        translate_access(*cast<Instruction>(copies[access]), stream);
  }

private:
  bool try_add_access(Instruction &access, const Loop &loop, ScalarEvolution &evolution,
                      SCEVExpander &expander) {
    const SCEV *pointer = evolution.getSCEV(getLoadStorePointerOperand(&access));
    std::optional<int64_t> stride = get_stride(pointer, loop, evolution);
    if (!stride || !expander.isSafeToExpandAt(pointer, body_start)) return false;
    auto get_offset = [&](const Stream &other) {
      return get_constant(evolution.getMinusSCEV(pointer, other.pointer), MAX_STREAM_BYTES);
    };
    Stream *stream =
        find_if(streams, [&](const Stream &other) { return other.stride == stride && get_offset(other); });
    if (stream == streams.end()) {
      if (streams.size() == MAX_LOCKED_BLOCKS) return false;
      stream = &streams.emplace_back(pointer, *stride);
    }
    int64_t offset = get_offset(*stream).value_or(0);
    auto size = static_cast<int64_t>(header->getDataLayout().getTypeStoreSize(getLoadStoreType(&access)));
    stream->start_offset = std::min(stream->start_offset, offset);
    stream->end_offset = std::max(stream->end_offset, offset + size);
    stream->has_store |= isa<StoreInst>(access);
    stream->accesses.push_back(&access);
    return true;
  }

  void clone_blocks(ValueToValueMapTy &copies) const {
    SmallVector<BasicBlock *> clones;
    for (BasicBlock *block : blocks)
      copies[block] = clones.emplace_back(CloneBasicBlock(block, copies, "", header->getParent()));
    remapInstructionsInBlocks(clones, copies);
    for (BasicBlock *exit : exits) {
      for (PHINode &result : exit->phis()) {
        for (unsigned i = 0, count = result.getNumIncomingValues(); i < count; i++) {
          Value *value = result.getIncomingValue(i), *copy = copies.lookup(value);
          result.addIncoming(copy ? copy : value, cast<BasicBlock>(copies[result.getIncomingBlock(i)]));
        }
      }
    }
  }

  // Sets the stream's addend. Returns the number of iterations for which that is valid, or less than one.
  Value *translate_stream(IRBuilderBase &builder, unsigned index) {
    Stream &stream = streams[index];
    Type *int64_type = builder.getInt64Ty();
    Value *start = builder.CreateAdd(builder.CreatePtrToInt(stream.address, int64_type),
                                     builder.getInt64(stream.start_offset));
    // The loop may end before it uses this address, so the lookup must not fault.
    Value *block_index =
        builder.CreateAnd(builder.CreateLShr(start, CACHE_BLOCK_SHIFT), TRANSLATION_TABLE_LENGTH - 1);
    LoadInst *element = builder.CreateLoad(
        int64_type, builder.CreateGEP(int64_type, unwrap(symbols.tables[stream.has_store]), block_index));
    element->setMetadata(TRANSLATED_METADATA, MDNode::get(builder.getContext(), {}));
    stream.addend = builder.CreateSub(element, builder.getInt64(TRANSLATION_BIAS));
    if (may_evict)
      builder.CreateStore(start,
                          builder.CreateConstGEP1_32(int64_type, unwrap(symbols.locked_addresses), index));

    Value *preceding_bytes = builder.CreateAnd(start, CACHE_BLOCK_BYTES - 1);
    Value *following_bytes = builder.CreateSub(
        builder.getInt64(CACHE_BLOCK_BYTES - (stream.end_offset - stream.start_offset)), preceding_bytes);
    Value *step_count = stream.stride
                            ? builder.CreateUDiv(stream.stride > 0 ? following_bytes : preceding_bytes,
                                                 builder.getInt64(std::abs(stream.stride)))
                            : builder.getInt64(INT32_MAX);
    return builder.CreateSelect(
        builder.CreateAnd(builder.CreateIsNotNull(element), builder.CreateIsNotNeg(following_bytes)),
        builder.CreateAdd(step_count, builder.getInt64(1)), builder.getInt64(0));
  }

  static void translate_access(Instruction &access, const Stream &stream) {
    IRBuilder<> builder(&access);
    Use &pointer = access.getOperandUse(isa<StoreInst>(access));
    pointer = builder.CreateIntToPtr(
        builder.CreateAdd(builder.CreatePtrToInt(pointer, builder.getInt64Ty()), stream.addend),
        pointer->getType());
    access.setMetadata(TRANSLATED_METADATA, MDNode::get(access.getContext(), {}));
  }

  const translation_symbols &symbols;
  BasicBlock *header, *preheader, *latch;
  SmallVector<BasicBlock *> blocks, exits;
  Instruction *body_start;
  SmallVector<Stream, MAX_LOCKED_BLOCKS> streams;
  bool may_evict = false; // The loop has an access that is in no stream.
};
} // namespace

void version_loops(LLVMValueRef function, const translation_symbols *symbols) {
  std::vector<VersionedLoop> versioned_loops;
  {
    CanonicalLoops analyses(*unwrap<Function>(function));
    for (const Loop *loop : analyses.loops.getLoopsInPreorder())
      if (is_versionable(*loop, analyses.evolution)) versioned_loops.emplace_back(*loop, analyses, *symbols);
  }
  for (VersionedLoop &loop : versioned_loops) loop.add_fast_version();
}
