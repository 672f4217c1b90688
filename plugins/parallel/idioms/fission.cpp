// Splits a loop, one strip of iterations at a time, into these steps:
//   1. Predict the states of the program's generators, and verify every transition.
//   2. Compute the values of the C library's generators.
//   3. Compute the terms of each prefix sum, and scan them.
//   4. Run the loop with those recurrences read from their buffers, and store the terms of the ordered sums.
//   5. Add those terms in order.
#include "plugins/analysis/loops/directives.h"
#include "plugins/parallel/idioms/loop_prologue.h"
#include "plugins/parallel/idioms/recurrences.h"
#include "plugins/support/runtime_builder.h"
#include "wrapper/abi/idiom_buffers.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>

#include <cmath>

namespace lanes {
namespace {
// The loop must take longer than the jobs of a strip, which cost about MIN_WORK.
constexpr uint64_t MIN_WORK = 14000, MIN_TRIP_COUNT = 32, FORCED_STRIP_LENGTH = 5000;

class FissionBuilder {
public:
  FissionBuilder(Loop &original, const FissionPlan &fission, const IdiomContext &idiom_context)
      : loop(original), plan(fission), context(idiom_context), prologue(original, idiom_context),
        builder(prologue.builder) {}

  IdiomRewrite build(const SCEV *backedge_count, const NestPlan &nest) {
    uint64_t min_count =
        context.is_forced ? 1 : std::max(MIN_TRIP_COUNT, MIN_WORK / prologue.estimate_iteration_cost());
    if (context.analyses.evolution.getUnsignedRangeMax(backedge_count).ult(min_count)) return {};
    Value *total = builder.CreateZExt(prologue.expand(backedge_count), builder.getInt64Ty());
    for (const Recurrence &recurrence : plan.recurrences)
      if (recurrence.first_address) first_addresses[&recurrence] = prologue.expand(recurrence.first_address);
    prologue.begin(builder.CreateAnd(builder.CreateICmpUGE(total, builder.getInt64(min_count)),
                                     context.build_conditions(nest, plan.conditions)),
                   total);
    build_strips(total);
    if (!prologue.commit(parallel_headers)) return {true};
    return {true, parallel_headers, describe_recurrences()};
  }

private:
  using Values = DenseMap<PHINode *, Value *>;

  std::string describe_recurrences() const {
    SmallVector<std::string> parts = {"one lane for each iteration"};
    for (const Recurrence &recurrence : plan.recurrences) {
      constexpr const char *TREATMENTS[] = {" is computed by jump-ahead if it is an affine generator",
                                            " is computed as a prefix sum",
                                            " is summed in its original order"};
      const Value *variable =
          recurrence.stores.empty() ? recurrence.current : recurrence.stores.back()->getPointerOperand();
      parts.push_back(describe_variable(variable, "a variable") + TREATMENTS[recurrence.kind]);
    }
    for (const auto &calls : plan.generator_calls)
      if (!calls.empty())
        parts.push_back("'" + get_callee_name(calls.front()).str() + "' is computed by jump-ahead");
    return join(parts, "; ");
  }

  // Returns the allocation that holds all buffers.
  Value *allocate_buffers(Value *strip_length) {
    Value *size = builder.getInt64(0);
    auto reserve = [&](const void *owner, uint64_t values_per_iteration) {
      buffers[owner] = builder.CreateAdd(size, builder.getInt64(IDIOM_PREFIX_SLOTS));
      size = builder.CreateAdd(
          builder.CreateAdd(buffers[owner],
                            builder.CreateMul(strip_length, builder.getInt64(values_per_iteration))),
          builder.getInt64(1 + IDIOM_SCRATCH_SLOTS));
    };
    for (const Recurrence &recurrence : plan.recurrences) reserve(&recurrence, 1);
    for (const auto &calls : plan.generator_calls)
      if (!calls.empty()) reserve(&calls, calls.size());
    Value *allocation = call_runtime(builder, RUNTIME_FUNCTION_allocate_idiom_buffer, size);
    prologue.branch_unless(builder.CreateIsNotNull(allocation), nullptr);
    for (auto &[owner, buffer] : buffers)
      buffer = builder.CreateGEP(builder.getInt64Ty(), allocation, buffer);
    return allocation;
  }

  Value *convert_to_slot(Value *value) {
    return value->getType()->isIntegerTy()
               ? builder.CreateZExt(value, builder.getInt64Ty())
               : builder.CreateBitCast(builder.CreateFPExt(value, builder.getDoubleTy()),
                                       builder.getInt64Ty());
  }
  Value *convert_from_slot(Value *slot, Type *type) {
    return type->isIntegerTy()
               ? builder.CreateTrunc(slot, type)
               : builder.CreateFPTrunc(builder.CreateBitCast(slot, builder.getDoubleTy()), type);
  }
  static void mark_independent(Instruction *access) {
    access->setMetadata(INDEPENDENT_ACCESS_METADATA, MDNode::get(access->getContext(), {}));
  }
  Value *load_slot(const void *owner, Value *index) {
    LoadInst *load = builder.CreateLoad(builder.getInt64Ty(),
                                        builder.CreateGEP(builder.getInt64Ty(), buffers[owner], index));
    mark_independent(load);
    return load;
  }
  Value *load_value(const Recurrence &recurrence, Value *index) {
    return convert_from_slot(load_slot(&recurrence, index), recurrence.current->getType());
  }
  void store_value(const Recurrence &recurrence, Value *index, Value *value) {
    mark_independent(builder.CreateStore(
        convert_to_slot(value), builder.CreateGEP(builder.getInt64Ty(), buffers[&recurrence], index)));
  }

  Value *load_start_value(const Recurrence &recurrence) {
    if (auto *phi = dyn_cast<PHINode>(recurrence.current)) return builder.CreateFreeze(start_values[phi]);
    return builder.CreateFreeze(builder.CreateAlignedLoad(
        recurrence.current->getType(),
        builder.CreatePtrAdd(first_addresses[&recurrence],
                             builder.CreateMul(first, builder.getInt64(recurrence.stride))),
        getLoadStoreAlignment(recurrence.current)));
  }

  // A predicted state may be one that the program never reaches.
  Value *build_transition(const Recurrence &generator, Value *state) {
    DenseMap<Value *, Value *> copies = {{generator.current, state}};
    for (Instruction *member : generator.slice) {
      Instruction *copy = builder.Insert(member->clone());
      copy->dropPoisonGeneratingAnnotations();
      copy->dropUBImplyingAttrsAndMetadata();
      for (Use &operand : copy->operands()) operand = copies.lookup_or(operand, operand.get());
      copies[member] = canCreatePoison(cast<Operator>(copy)) ? builder.CreateFreeze(copy) : copy;
    }
    return copies[generator.next];
  }

  void predict_states(const Recurrence &generator, function_ref<void(Value *)> require) {
    Value *start = load_start_value(generator), *one = builder.getInt64(1);
    prologue.build_loop(builder.getInt64(GENERATOR_SAMPLE_COUNT + 1), [&](const CountedLoop &sampling) {
      PHINode *state = builder.CreatePHI(start->getType(), 2);
      store_value(generator, sampling.index, state);
      state->addIncoming(start, sampling.preheader);
      state->addIncoming(build_transition(generator, state), sampling.latch);
    });
    require(call_runtime(builder, RUNTIME_FUNCTION_predict_generator_states,
                         {buffers[&generator], count, builder.getInt1(start->getType()->isDoubleTy())}));
    Value *errors;
    CountedLoop verification = prologue.build_loop(count, [&](const CountedLoop &counted) {
      PHINode *previous_errors = builder.CreatePHI(builder.getInt64Ty(), 2);
      Value *actual = convert_to_slot(build_transition(generator, load_value(generator, counted.index)));
      Value *predicted = load_slot(&generator, builder.CreateAdd(counted.index, one));
      errors = builder.CreateOr(previous_errors, builder.CreateXor(actual, predicted));
      previous_errors->addIncoming(builder.getInt64(0), counted.preheader);
      previous_errors->addIncoming(errors, counted.latch);
    });
    parallel_headers.push_back(verification.header);
    require(builder.CreateIsNull(verification.get_exit_value(errors)));
  }

  Value *convert_generated_value(Value *slot, const CallInst *call, bool is_rand48) {
    constexpr unsigned STATE_BITS = 48;
    if (call->getType()->isDoubleTy())
      return builder.CreateFMul(builder.CreateSIToFP(slot, call->getType()),
                                ConstantFP::get(call->getType(), std::ldexp(1, -int(STATE_BITS))));
    if (get_callee_name(call) == "mrand48")
      return builder.CreateAShr(builder.CreateShl(slot, 64 - STATE_BITS), 32);
    return builder.CreateTrunc(
        builder.CreateAnd(builder.CreateLShr(slot, is_rand48 ? STATE_BITS - 31 : 1), INT32_MAX),
        call->getType());
  }

  // Copies an iteration that reads the recurrences from their buffers, except for `scanned` and the ordered sums. Those
  // start at zero and store their terms. Given `scanned`, the copy has only its slice.
  void copy_iteration(const CountedLoop &counted, ValueToValueMapTy &copies, const Recurrence *scanned) {
    DenseMap<Instruction *, Value *> replacements;
    auto is_summed = [&](const Recurrence &sum) {
      return scanned ? &sum == scanned : sum.kind == Recurrence::OrderedSum;
    };
    auto is_needed = [&](Instruction *member) { return !scanned || scanned->slice.contains(member); };
    for (const Recurrence &recurrence : plan.recurrences) {
      Type *type = recurrence.current->getType();
      if (is_needed(recurrence.current))
        replacements[recurrence.current] = !is_summed(recurrence) ? load_value(recurrence, counted.index)
                                           : scanned              ? Constant::getNullValue(type)
                                                                  : ConstantFP::getNegativeZero(type);
    }
    for (auto [family, calls] : enumerate(plan.generator_calls))
      for (auto [position, call] : enumerate(calls)) {
        if (!is_needed(call)) continue;
        Value *offset = builder.CreateMul(counted.index, builder.getInt64(calls.size()));
        replacements[call] =
            convert_generated_value(load_slot(&calls, builder.CreateAdd(offset, builder.getInt64(position))),
                                    call, family == RAND48_FAMILY);
      }
    prologue.copy_iteration(counted, first, copies);
    for (const Recurrence &recurrence : plan.recurrences) {
      if (is_summed(recurrence)) {
        for (Instruction *member : recurrence.chain)
          cast<Instruction>(copies[member])->dropPoisonGeneratingAnnotations();
        store_value(recurrence, counted.index, copies[recurrence.next]);
      }
      for (StoreInst *store : recurrence.stores)
        if (!recurrence.stride) replacements[store] = nullptr;
    }
    for (StoreInst *store : plan.compacting_stores) mark_independent(cast<Instruction>(copies[store]));
    for (BasicBlock *block : loop.blocks())
      for (Instruction &member : *block) {
        if (member.isTerminator() || (is_needed(&member) && !replacements.contains(&member))) continue;
        auto *copy = cast<Instruction>(copies[&member]);
        if (Value *replacement = replacements.lookup(&member))
          copy->replaceAllUsesWith(replacement);
        else if (!copy->use_empty())
          copy->replaceAllUsesWith(PoisonValue::get(copy->getType()));
        copy->eraseFromParent();
      }
    parallel_headers.push_back(counted.header);
  }

  // Returns the values of the phis after the strip.
  Values build_remainder() {
    Values end_values;
    CountedLoop remainder = prologue.build_loop(count, [&](const CountedLoop &counted) {
      ValueToValueMapTy copies;
      copy_iteration(counted, copies, nullptr);
      for (auto [phi, start] : start_values) {
        if (any_of(plan.recurrences, [&](const Recurrence &other) { return other.current == phi; })) continue;
        Value *next = phi->getIncomingValueForBlock(loop.getLoopLatch());
        end_values[phi] = loop.isLoopInvariant(next) ? next : &*copies[next];
        cast<PHINode>(copies[phi])->addIncoming(start, counted.preheader);
        cast<PHINode>(copies[phi])->addIncoming(end_values[phi], counted.latch);
      }
    });
    for (PHINode *phi : make_first_range(start_values))
      if (end_values.contains(phi)) end_values[phi] = remainder.get_exit_value(end_values[phi]);
    for (const Recurrence &recurrence : plan.recurrences) {
      if (recurrence.stride) continue;
      Type *type = recurrence.current->getType();
      Value *value = recurrence.kind != Recurrence::OrderedSum
                         ? load_value(recurrence, count)
                         : convert_from_slot(call_runtime(builder, RUNTIME_FUNCTION_add_terms_in_order,
                                                          {buffers[&recurrence], count,
                                                           convert_to_slot(load_start_value(recurrence)),
                                                           builder.getInt1(type->isDoubleTy())}),
                                             type);
      if (auto *phi = dyn_cast<PHINode>(recurrence.current))
        end_values[phi] = value;
      else
        builder.CreateAlignedStore(value, first_addresses[&recurrence],
                                   getLoadStoreAlignment(recurrence.current));
    }
    return end_values;
  }

  // `require` leaves the strip, which must have had no side effect, unless its argument holds.
  Values build_strip(function_ref<void(Value *)> require) {
    for (const Recurrence &recurrence : plan.recurrences)
      if (recurrence.kind == Recurrence::Generator) predict_states(recurrence, require);
    for (auto [family, calls] : enumerate(plan.generator_calls))
      if (!calls.empty())
        call_runtime(builder,
                     family == RAND48_FAMILY ? RUNTIME_FUNCTION_generate_rand48_states
                                             : RUNTIME_FUNCTION_generate_random_values,
                     {buffers[&calls], builder.CreateMul(count, builder.getInt64(calls.size()))});
    for (const Recurrence &sum : plan.recurrences) {
      if (sum.kind != Recurrence::PrefixSum) continue;
      prologue.build_loop(count, [&](const CountedLoop &counted) {
        ValueToValueMapTy copies;
        copy_iteration(counted, copies, &sum);
      });
      call_runtime(builder, RUNTIME_FUNCTION_compute_prefix_sums,
                   {buffers[&sum], count, convert_to_slot(load_start_value(sum))});
    }
    return build_remainder();
  }

  void build_strips(Value *total) {
    Value *strip_length = builder.CreateBinaryIntrinsic(
        Intrinsic::umin, total,
        builder.getInt64(context.is_forced ? FORCED_STRIP_LENGTH : uint64_t{MAX_STRIP_LENGTH}));
    Value *allocation = allocate_buffers(strip_length);
    BasicBlock *entry = builder.GetInsertBlock(), *header = prologue.add_block(),
               *exit = prologue.add_block();
    builder.CreateBr(header);
    // The iteration number and the carried values, in `header` and in `exit`.
    auto add_phis = [&](BasicBlock *block) {
      builder.SetInsertPoint(block);
      builder.CreatePHI(builder.getInt64Ty(), 2);
      MapVector<PHINode *, Value *> values;
      for (PHINode &phi : loop.getHeader()->phis())
        if (!prologue.is_induction(&phi)) values[&phi] = builder.CreatePHI(phi.getType(), 2, phi.getName());
      return values;
    };
    auto final_values = add_phis(exit);
    start_values = add_phis(header);
    first = &header->front();
    auto add_edge = [&](BasicBlock *source, BasicBlock *target, Value *iteration,
                        function_ref<Value *(PHINode *)> get_value) {
      cast<PHINode>(target->front()).addIncoming(iteration, source);
      for (auto [phi, merged] : target == exit ? final_values : start_values)
        cast<PHINode>(merged)->addIncoming(get_value(phi), source);
    };
    add_edge(entry, header, builder.getInt64(0),
             [&](PHINode *phi) { return prologue.get_initial_value(phi); });
    count = builder.CreateBinaryIntrinsic(Intrinsic::umin, builder.CreateSub(total, first), strip_length);
    Values end_values = build_strip([&](Value *condition) {
      add_edge(builder.GetInsertBlock(), exit, first, [&](PHINode *phi) { return start_values[phi]; });
      prologue.branch_unless(condition, exit);
    });
    Value *end = builder.CreateAdd(first, count);
    for (BasicBlock *target : {header, exit})
      add_edge(builder.GetInsertBlock(), target, end, [&](PHINode *phi) { return end_values.at(phi); });
    builder.CreateCondBr(builder.CreateICmpULT(end, total), header, exit);
    builder.SetInsertPoint(exit);
    call_runtime(builder, RUNTIME_FUNCTION_free_idiom_buffer, allocation);
    prologue.resume_at(&exit->front(), Values(final_values.begin(), final_values.end()));
  }

  Loop &loop;
  const FissionPlan &plan;
  const IdiomContext &context;
  LoopPrologue prologue;
  IRBuilder<> &builder;
  MapVector<const void *, Value *> buffers; // Of each recurrence, and each list of generator calls.
  DenseMap<const Recurrence *, Value *> first_addresses;
  // The strip's first iteration, its length, and the values with which the phis enter it.
  Value *first = nullptr, *count = nullptr;
  MapVector<PHINode *, Value *> start_values;
  SmallVector<BasicBlock *> parallel_headers;
};

// LICM drops the type of a load that it hoists speculatively, and then cannot hoist it out of the next loop. No pointer
// reaches a global that is only accessed by name.
void hoist_global_loads(Loop &loop, const IdiomContext &context) {
  SmallVector<LoadInst *> loads;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &member : *block) {
      if (member.isAtomic() || member.isVolatile() ||
          (isa<CallBase>(member) && !is_generator_call(&member) &&
           context.effects.get_effects(member).level > Effects::Reads))
        return;
      auto *global = isa<LoadInst>(member) ? dyn_cast<GlobalVariable>(member.getOperand(0)) : nullptr;
      if (global && global->hasLocalLinkage() && global->getValueType() == member.getType() &&
          all_of(global->users(), [&](User *user) {
            auto *store = dyn_cast<StoreInst>(user);
            return store ? store->getValueOperand() != global && !loop.contains(store) : isa<LoadInst>(user);
          }))
        loads.push_back(cast<LoadInst>(&member));
    }
  for (LoadInst *load : loads) {
    load->moveBefore(loop.getLoopPreheader()->getTerminator()->getIterator());
    load->dropUBImplyingAttrsAndMetadata();
  }
  if (loads.empty()) return;
  context.analyses.evolution.forgetTopmostLoop(&loop);
  context.analyses.evolution.forgetBlockAndLoopDispositions();
  for (LoadInst *load : loads)
    for (User *address : SmallVector<User *>(load->users())) {
      bool has_changed = false;
      loop.makeLoopInvariant(address, has_changed, nullptr, nullptr, &context.analyses.evolution);
    }
}
} // namespace

IdiomRewrite split_recurrences(Loop &loop, const IdiomContext &context) {
  if (!loop.isLoopSimplifyForm() || loop.getExitingBlock() != loop.getLoopLatch()) return {};
  hoist_global_loads(loop, context);
  const SCEV *backedge_count = context.analyses.evolution.getBackedgeTakenCount(&loop);
  if (!LoopPrologue::can_precede(loop, backedge_count, context.analyses.evolution)) return {};
  NestPlan nest(loop, context.analyses);
  std::optional<FissionPlan> plan = plan_fission(loop, nest.model, context);
  return plan ? FissionBuilder(loop, *plan, context).build(backedge_count, nest) : IdiomRewrite();
}
} // namespace lanes
