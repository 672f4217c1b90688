#include "plugins/parallel/lanes/versioning.h"

#include "plugins/parallel/lanes/lane_job.h"
#include "plugins/parallel/lanes/runtime.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/DomTreeUpdater.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace lanes {
namespace {
constexpr uint64_t MAX_TRIP_COUNT = 1 << 30;

// Builds the run-time checks of a plan, before `position`.
class CheckBuilder {
public:
  CheckBuilder(const NestPlan &nest_plan, ScalarEvolution &scalar_evolution)
      : plan(nest_plan), evolution(scalar_evolution) {}

  Value *build_conditions(const std::set<Disjunction> &conditions, Instruction *position) {
    IRBuilder<> builder(position);
    SCEVExpander expander(evolution, "");
    // Of the margins that must all hold and that differ by a constant, only the least matters.
    std::map<Polynomial, Polynomial::Coefficient> least_constants;
    auto build_test = [&](const Polynomial &margin) -> Value * {
      const SCEV *value = plan.model.convert_to_scev(margin);
      if (evolution.isKnownNonNegative(value)) return builder.getTrue();
      return builder.CreateIsNotNeg(builder.CreateFreeze(expander.expandCodeFor(value, nullptr, position)));
    };
    Value *result = builder.getTrue();
    for (const Disjunction &condition : conditions) {
      auto is_common = [&](const Polynomial &margin) {
        return all_of(condition,
                      [&](const Conjunction &alternative) { return alternative.contains(margin); });
      };
      Value *any = builder.getFalse();
      for (const Conjunction &alternative : condition) {
        Value *all = builder.getTrue();
        for (const Polynomial &margin : alternative) {
          if (!is_common(margin)) {
            all = builder.CreateAnd(build_test(margin), all);
            continue;
          }
          auto entry =
              least_constants.try_emplace(margin - margin.get_constant_term(), margin.get_constant_term())
                  .first;
          entry->second = std::min(entry->second, margin.get_constant_term());
        }
        any = builder.CreateOr(all, any);
      }
      result = builder.CreateAnd(any, result);
    }
    for (const auto &[variable_part, constant] : least_constants)
      result = builder.CreateAnd(build_test(variable_part + constant), result);
    return result;
  }

private:
  const NestPlan &plan;
  ScalarEvolution &evolution;
};

Value *build_product(IRBuilderBase &builder, ArrayRef<Value *> trip_counts) {
  Value *product = builder.getInt64(1);
  for (Value *count : trip_counts)
    product = builder.CreateBinaryIntrinsic(
        Intrinsic::umin, builder.CreateNUWMul(product, builder.CreateZExt(count, builder.getInt64Ty())),
        builder.getInt64(MAX_TRIP_COUNT));
  return product;
}
} // namespace

const SCEV *estimate_trip_count(SubscriptModel &model, ScalarEvolution &evolution, const LoopSet &loops) {
  const SCEV *count = model.convert_to_scev(1);
  for (const Loop *loop : loops) {
    std::optional<Subscript> last = model.get_last_iteration(loop);
    // The count of the outermost loop is exact, so it is unsigned.
    const SCEV *exact = loop == &model.root ? evolution.getExitCount(loop, loop->getLoopLatch()) : nullptr;
    const SCEV *estimate = exact
                               ? evolution.getAddExpr(evolution.getNoopOrZeroExtend(exact, count->getType()),
                                                      model.convert_to_scev(1))
                               : model.convert_to_scev(last ? last->value + 1 : ASSUMED_TRIP_COUNT);
    if (unsigned limit = evolution.getSmallConstantMaxTripCount(loop); limit && limit < ASSUMED_TRIP_COUNT)
      estimate = evolution.getSMinExpr(estimate, model.convert_to_scev(limit));
    count = evolution.getSMaxExpr(count, estimate);
  }
  return evolution.getSMinExpr(count, model.convert_to_scev(MAX_TRIP_COUNT));
}

Value *build_nest_conditions(const NestPlan &plan, ScalarEvolution &evolution,
                             const std::set<Disjunction> &conditions) {
  return CheckBuilder(plan, evolution)
      .build_conditions(conditions, plan.root.getLoopPreheader()->getTerminator());
}

void version_nest(NestPlan &plan, FunctionAnalyses &analyses, const NestCosts &costs) {
  LaneJob job(plan, analyses);
  BasicBlock *guard = plan.root.getLoopPreheader();
  IRBuilder<> builder(guard->getTerminator());
  builder.SetCurrentDebugLocation(plan.root.getStartLoc());
  auto expand = [&](const SCEV *value) {
    return builder.CreateFreeze(
        SCEVExpander(analyses.evolution, "").expandCodeFor(value, nullptr, guard->getTerminator()));
  };
  // A frozen poison value is arbitrary, so it is clamped again.
  auto trip_counts = map_to_vector(plan.dimensions, [&](const Dimension &dimension) {
    Value *count = builder.CreateTrunc(
        expand(estimate_trip_count(plan.model, analyses.evolution, dimension.loops)), builder.getInt32Ty());
    return builder.CreateBinaryIntrinsic(Intrinsic::umax, count, builder.getInt32(1));
  });
  Value *iteration_cost = builder.getInt64(costs.iteration_cost), *is_profitable = builder.getTrue();
  Value *break_even_count = costs.break_even_count ? expand(costs.break_even_count) : nullptr;
  if (costs.keeps_original)
    is_profitable = call_runtime(builder, RUNTIME_FUNCTION_should_parallelize_loop,
                                 {build_product(builder, trip_counts), iteration_cost});

  // The blocks are split with all analyses intact, because the checks are expanded from them.
  DomTreeUpdater updater(analyses.dominators, DomTreeUpdater::UpdateStrategy::Eager);
  auto add_conditional_block = [&](Value *condition, Instruction *position) {
    return SplitBlockAndInsertIfThen(condition, position, false, nullptr, &updater, &analyses.loops);
  };
  Instruction *nest_branch = guard->getTerminator(),
              *checks_end = add_conditional_block(is_profitable, nest_branch);
  CheckBuilder checks(plan, analyses.evolution);
  Value *is_enabled = builder.getTrue(), *is_outermost_enabled = nullptr;
  for (auto [dimension, count] : zip(plan.dimensions, trip_counts)) {
    builder.SetInsertPoint(checks_end);
    is_enabled = builder.CreateAnd(checks.build_conditions(dimension.conditions, checks_end), is_enabled);
    if (dimension.required_team || !dimension.waivable_conditions.empty()) {
      Value *team = call_runtime(builder, RUNTIME_FUNCTION_get_team_kind);
      is_enabled = builder.CreateAnd(builder.CreateICmpUGE(team, builder.getInt32(dimension.required_team)),
                                     is_enabled);
      BasicBlock *trusted = checks_end->getParent();
      Instruction *untrusted_end = add_conditional_block(
          builder.CreateICmpULT(team, builder.getInt32(dimension.trusted_team)), checks_end);
      Value *holds = checks.build_conditions(dimension.waivable_conditions, untrusted_end);
      builder.SetInsertPoint(checks_end);
      PHINode *is_independent = builder.CreatePHI(builder.getInt1Ty(), 2);
      is_independent->addIncoming(builder.getTrue(), trusted);
      is_independent->addIncoming(holds, untrusted_end->getParent());
      is_enabled = builder.CreateAnd(is_independent, is_enabled);
    }
    count = builder.CreateSelect(is_enabled, count, builder.getInt32(1));
    if (!is_outermost_enabled) is_outermost_enabled = is_enabled;
  }
  Value *iteration_count = build_product(builder, trip_counts),
        *uses_job = costs.keeps_original ? is_outermost_enabled : builder.getTrue();
  if (break_even_count)
    uses_job = builder.CreateAnd(builder.CreateICmpUGT(iteration_count, break_even_count), uses_job);
  BasicBlock *job_start = BasicBlock::Create(guard->getContext(), "", guard->getParent());
  ReplaceInstWithInst(checks_end, BranchInst::Create(job_start, nest_branch->getParent(), uses_job));
  job.build(job_start, trip_counts);
  job.outline(iteration_count, iteration_cost);
}
} // namespace lanes
