#include "plugins/analysis/loops/nest_plan.h"

#include "plugins/analysis/loops/directives.h"
#include "plugins/analysis/loops/thread_state.h"
#include "plugins/analysis/loops/value_flow.h"
#include "plugins/passes.h"
#include "wrapper/abi/runtime_limits.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace lanes {
namespace {
constexpr unsigned MAX_DIMENSION_COUNT = 4, MAX_CONDITION_COUNT = 64, MAX_PAIR_COUNT = 20000;
constexpr uint64_t MAX_LANE_STACK_BYTES = 32 << 10;

class Planner {
public:
  Planner(NestPlan &result, FunctionAnalyses &function_analyses, EffectAnalysis &effect_analysis,
          const Policy &options, ArrayRef<Instruction *> loads)
      : plan(result), root(result.root), analyses(function_analyses), effects(effect_analysis),
        policy(options), invariant_loads(loads) {
    trusted_team = static_cast<team_kind>(
        getOptionalIntLoopAttribute(&root, WORKSHARING_ATTRIBUTE).value_or(TEAM_KIND_COUNT));
  }

  void run() {
    if (!root.isLoopSimplifyForm()) return add_obstacle(LOOP_UNSUPPORTED_FORM, "it has several entries");
    plan.private_objects = find_private_objects(root, analyses.loops);
    check_exits();
    check_instructions();
    check_carried_values();
    if (!is_candidate && !policy.explains) return;
    std::optional<ValueDependence> thread_dependence;
    if (is_worksharing_loop(&root)) thread_dependence = find_thread_dependence(root, analyses.loops, effects);
    accesses = list_accesses(plan.model, effects, thread_dependence ? &*thread_dependence : nullptr);
    erase_if(accesses,
             [&](const Access &access) { return access.pointer && is_errno_address(access.pointer); });
    find_dimensions();
  }

private:
  static bool is_opaque_call(const Instruction &instruction) {
    return isa<CallBase>(instruction) && !isa<MemIntrinsic>(instruction);
  }
  static bool is_errno_address(const Value *value) { return get_callee_name(value) == "__errno_location"; }
  std::string get_line(const Instruction *instruction) const {
    return describe_line(instruction, root.getHeader()->getTerminator());
  }

  // Prevents only the distribution of the set of loops that is being tested.
  void add_dimension_obstacle(loop_verdict verdict, const std::string &description) {
    is_rejected = true;
    if (records_obstacles && !is_contained(plan.obstacles, Obstacle{verdict, description}))
      plan.obstacles.push_back({verdict, description});
  }

  void add_obstacle(loop_verdict verdict, const std::string &description) {
    add_dimension_obstacle(verdict, description);
    is_candidate = false;
  }

  // For what a directive may permit in the loop that it applies to, but no analysis can in any other.
  void require_directive(loop_verdict verdict, const std::string &description) {
    needs_trusted_team = is_root_only = true;
    if (trusted_team != TEAM_KIND_COUNT) return;
    add_obstacle(verdict,
                 is_worksharing_loop(&root)
                     ? description + ", and the program may rely on the order of a thread's iterations"
                     : description);
  }

  // Collects the blocks that `exit` reaches, and returns whether all their paths terminate the program.
  bool add_terminating_blocks(BasicBlock *exit) {
    constexpr unsigned MAX_BLOCK_COUNT = 8;
    SmallSetVector<BasicBlock *, 4> blocks;
    blocks.insert(exit);
    for (unsigned i = 0; i < blocks.size(); i++) {
      if (i == MAX_BLOCK_COUNT || isa<ReturnInst>(blocks[i]->getTerminator()) ||
          analyses.loops.getLoopFor(blocks[i]) || any_of(*blocks[i], [&](Instruction &member) {
            return effects.get_effects(member).level > Effects::Writes;
          }))
        return false;
      blocks.insert_range(successors(blocks[i]));
    }
    plan.terminating_blocks.insert_range(blocks);
    return true;
  }

  void check_exits() {
    SmallVector<Loop::Edge> exits;
    root.getExitEdges(exits);
    for (auto [source, exit] : exits) {
      if (source == root.getLoopLatch()) continue;
      std::string line = get_line(source->getTerminator());
      if (!add_terminating_blocks(exit))
        add_obstacle(LOOP_NO_SINGLE_EXIT, "it can exit early at " + line);
      else if (get_callee_name(&*exit->getFirstNonPHIOrDbg()) != RUNTIME_PREFIX "fortify_report_overflow" &&
               !is_worksharing_loop(&root))
        add_obstacle(LOOP_NO_SINGLE_EXIT, "it can terminate the program at " + line);
    }
    if (!root.isRotatedForm() && is_candidate)
      add_obstacle(LOOP_UNKNOWN_TRIP_COUNT, "its trip count is unknown on entry");
  }

  // A loop that polls memory may wait for another iteration.
  bool may_spin(const Instruction &load) {
    const Loop *loop = analyses.loops.getLoopFor(load.getParent());
    return loop != &root && loop->isLoopInvariant(load.getOperand(0)) &&
           !analyses.evolution.hasLoopInvariantBackedgeTakenCount(loop) &&
           none_of(loop->blocks(),
                   [](const BasicBlock *block) { return any_of(*block, IsaPred<AtomicCmpXchgInst>); });
  }

  void check_instruction(Instruction &instruction, const Effects &effect) {
    auto describe_cause = [&] {
      std::string action = describe_action(effect.cause) + " at " + get_line(effect.cause);
      return effect.cause->getFunction() == instruction.getFunction()
                 ? "it " + action
                 : "it calls '" + describe_function(get_callee_name(&instruction)) + "' at " +
                       get_line(&instruction) + ", which " + action;
    };
    bool is_synchronizing = instruction.isAtomic() || instruction.isVolatile();
    if (effect.level > Effects::Writes || isa<VAStartInst>(instruction))
      add_obstacle(isa<CallBase>(effect.cause) && get_callee_name(effect.cause).empty()
                       ? LOOP_INDIRECT_CALL
                       : LOOP_UNKNOWN_CALL_EFFECTS,
                   describe_cause());
    else if (is_synchronizing && isa<LoadInst>(instruction) && may_spin(instruction))
      add_obstacle(LOOP_VOLATILE_OR_ATOMIC, "it may wait for another iteration at " + get_line(&instruction));
    else if (is_opaque_call(instruction) && effect.level == Effects::Writes)
      require_directive(is_errno_address(&instruction) ? LOOP_USES_ERRNO : LOOP_UNKNOWN_CALL_EFFECTS,
                        describe_cause());
    else if (is_synchronizing &&
             (effect.observes_order || isa<LoadInst>(instruction) || !is_worksharing_loop(&root)))
      require_directive(LOOP_VOLATILE_OR_ATOMIC, describe_cause());
    if (effect.sets_errno && policy.observes_errno)
      add_obstacle(LOOP_USES_ERRNO,
                   "the call at " + get_line(&instruction) + " may set errno, which the program reads");
    if (effect.may_trap && policy.handles_signals && !is_worksharing_loop(&root))
      add_obstacle(LOOP_MAY_TRAP,
                   "it divides at " + get_line(&instruction) + ", and the program may handle SIGFPE");
  }

  void check_instructions() {
    uint64_t stack_bytes = 0;
    for (BasicBlock *block : root.blocks())
      for (Instruction &instruction : *block) {
        Effects effect = effects.get_effects(instruction);
        check_instruction(instruction, effect);
        stack_bytes = std::max(stack_bytes, effect.stack_bytes);
        if (effect.level >= Effects::Writes) side_effects.push_back(&instruction);
      }
    for (auto [local, object] : plan.private_objects) {
      stack_bytes += local->getAllocationSize(local->getDataLayout()).value_or(TypeSize::getZero());
      if (!object.relies_on_directive) continue;
      needs_trusted_team = true;
      if (trusted_team == TEAM_KIND_COUNT)
        add_obstacle(LOOP_DEPENDENT, describe_variable(local, "a private array") +
                                         " may carry data between a thread's iterations");
    }
    if (stack_bytes > MAX_LANE_STACK_BYTES)
      add_obstacle(LOOP_LARGE_FRAME, "each lane would need " + utostr(stack_bytes) + " bytes of stack");
  }

  // The instruction that last changes `phi` in an iteration, for its line.
  const Instruction *find_assignment(const PHINode &phi) const {
    SmallSetVector<const Instruction *, 4> sources;
    sources.insert(&phi);
    for (unsigned i = 0; i < sources.size(); i++) {
      if (!isa<PHINode>(sources[i])) return sources[i];
      for (const Value *operand : sources[i]->operand_values())
        if (!root.isLoopInvariant(operand)) sources.insert(cast<Instruction>(operand));
    }
    return root.getLoopLatch()->getTerminator();
  }

  void check_carried_values() {
    for (PHINode &phi : root.getHeader()->phis()) {
      if (get_induction(phi, root, analyses.evolution)) continue;
      Accumulator accumulator = classify_accumulator(&phi, root);
      if (!accumulator.kind || accumulator.is_ordered ||
          (!policy.parallelizes_idioms && !is_worksharing_loop(&root)))
        continue;
      is_root_only |= accumulator.is_tested;
      if (!accumulator.is_idempotent()) append_range(side_effects, accumulator.updates);
      plan.accumulators.push_back(accumulator);
    }
    BasicBlock *exit = root.isRotatedForm() ? root.getUniqueLatchExitBlock() : nullptr;
    if (!exit) return;
    for (PHINode &phi : exit->phis()) {
      Value *value = phi.getIncomingValueForBlock(root.getLoopLatch());
      if (root.isLoopInvariant(value) || is_accumulator_result(value, root)) continue;
      if (plan.is_accumulated(value))
        add_obstacle(LOOP_DEPENDENT,
                     "a partial result of " + describe_variable(value, "a reduction") + " is used after it");
      plan.last_values.insert(cast<Instruction>(value));
    }
    uint64_t slot_count = !plan.last_values.empty();
    auto add_slots = [&](Value *value) {
      slot_count += divideCeil(exit->getDataLayout().getTypeAllocSize(value->getType()), sizeof(uint64_t));
    };
    for_each(plan.last_values, add_slots);
    for (const Accumulator &accumulator : plan.accumulators) add_slots(accumulator.phi);
    if (slot_count > MAX_LANE_REDUCTION_VALUES) add_obstacle(LOOP_TOO_COMPLEX, "it has too many results");
  }

  // Whether `value` is what an accumulator holds after an iteration of `loop`.
  bool is_accumulator_result(const Value *value, const Loop &loop) const {
    return any_of(loop.getHeader()->phis(), [&](PHINode &phi) {
      return plan.is_accumulated(&phi) && phi.getIncomingValueForBlock(loop.getLoopLatch()) == value;
    });
  }

  void report_carried_value(const PHINode &phi, bool is_ordered_accumulator) {
    std::string name = describe_variable(&phi, "a variable"), line = get_line(find_assignment(phi));
    if (is_ordered_accumulator)
      add_dimension_obstacle(LOOP_ORDERED_ARITHMETIC, name + " is accumulated in floating point at " + line +
                                                          ", in an order that no reduction clause frees");
    else
      add_dimension_obstacle(LOOP_DEPENDENT, name + " carries a value between iterations at " + line);
  }

  void check_scalars(Loop &loop) {
    const SCEV *count =
        loop.isRotatedForm() ? analyses.evolution.getExitCount(&loop, loop.getLoopLatch()) : nullptr;
    SmallVector<Loop::Edge> exits;
    loop.getExitEdges(exits);
    if (!count || !loop.isLoopSimplifyForm() || isa<SCEVCouldNotCompute>(count) ||
        count->getType()->getIntegerBitWidth() > 64 ||
        !SCEVExpander(analyses.evolution, "")
             .isSafeToExpandAt(count, loop.getLoopPreheader()->getTerminator()))
      add_dimension_obstacle(LOOP_UNKNOWN_TRIP_COUNT, "its trip count is unknown on entry");
    for (PHINode &phi : loop.getHeader()->phis()) {
      if (plan.is_accumulated(&phi) || get_induction(phi, loop, analyses.evolution)) continue;
      // A private variable that has no value in a thread's first iteration cannot be relied on in any.
      if (&loop == &root && trusted_team != TEAM_KIND_COUNT &&
          isa<UndefValue>(phi.getIncomingValueForBlock(root.getLoopPreheader()))) {
        needs_trusted_team = is_root_only = true;
        continue;
      }
      report_carried_value(phi, &loop == &root && classify_accumulator(&phi, root).is_ordered);
    }
    if (&loop == &root || is_rejected) return;
    for (auto [source, exit] : exits)
      is_rejected |= !plan.terminating_blocks.contains(exit) &&
                     (source != loop.getLoopLatch() || !all_of(exit->phis(), [&](PHINode &phi) {
                        Value *value = phi.getIncomingValueForBlock(source);
                        return loop.isLoopInvariant(value) || is_accumulator_result(value, loop);
                      }));
  }

  // Whether `access` can only reach objects that do not outlive an iteration of `loops`.
  bool is_private(const Access &access, const LoopSet &loops) const {
    SmallVector<const Value *> objects;
    if (access.pointer) getUnderlyingObjects(access.pointer, objects, nullptr, 0);
    return access.pointer && all_of(objects, [&](const Value *object) {
             const auto *entry =
                 plan.private_objects.find(const_cast<AllocaInst *>(dyn_cast<AllocaInst>(object)));
             return entry != plan.private_objects.end() &&
                    any_of(loops, [&](const Loop *loop) { return loop->contains(entry->second.scope); });
           });
  }

  void report_dependence(const Access &written, const Access &other, bool is_evident) {
    std::string name = describe_variable(written.pointer, "memory"),
                other_name = describe_variable(other.pointer, "memory");
    std::string write = "the write of " + name + " at " + get_line(written.instruction),
                access = (other.writes ? "the write of " : "the read of ") + other_name + " at " +
                         get_line(other.instruction);
    if (!written.pointer && !is_worksharing_loop(&root)) return static_cast<void>(is_rejected = true);
    if (is_worksharing_loop(&root) && written.depends_on_thread && other.depends_on_thread)
      add_dimension_obstacle(LOOP_DEPENDENT, write + " may carry thread-specific state between iterations");
    else if (&written == &other)
      add_dimension_obstacle(is_evident ? LOOP_DEPENDENT : LOOP_NONAFFINE_SUBSCRIPT,
                             write + " may access one element in several iterations");
    else
      add_dimension_obstacle(
          is_evident           ? LOOP_DEPENDENT
          : name == other_name ? LOOP_NONAFFINE_SUBSCRIPT
                               : LOOP_MAY_ALIAS,
          write + " may overlap " + access +
              (is_evident ? " in another iteration" : ", and no run-time check can exclude that"));
  }

  void test_pair(const Access &written, const Access &other, Dimension &dimension, ArrayRef<LoopSet> fixed) {
    bool is_invariant_load =
        is_contained(invariant_loads, other.instruction) || plan.model.find_row_table(other.instruction);
    // A read outside an outer dimension has been tested against all iterations of that dimension.
    if ((is_invariant_load && !fixed.empty()) ||
        any_of(fixed, [&](const LoopSet &outer) { return !find_enclosing_loop(outer, other.instruction); }) ||
        !may_alias(written, other, analyses.alias_results))
      return;
    Separation separation{};
    if (written.footprint && other.footprint)
      separation = separate_footprints(plan.model, *written.footprint, *other.footprint, fixed,
                                       is_invariant_load ? LoopSet() : dimension.loops);
    if (separation.condition.contains({}) ||
        (written.pointer && other.pointer && !may_share_object(written.pointer, other.pointer)))
      return;
    const Loop *loop = find_enclosing_loop(dimension.loops, written.instruction);
    bool is_waivable = !is_invariant_load && is_worksharing_loop(loop) &&
                       !(written.depends_on_thread && other.depends_on_thread);
    // The order of atomic updates is arbitrary in any active team. That of other accesses is known with the partition.
    bool are_atomic_updates = isa<AtomicRMWInst>(written.instruction) &&
                              written.instruction->isSameOperationAs(other.instruction) &&
                              cast<AtomicRMWInst>(written.instruction)->getOperation() != AtomicRMWInst::Xchg;
    team_kind waiving_team = !is_waivable         ? TEAM_KIND_COUNT
                             : are_atomic_updates ? TEAM_OF_REQUESTED_SIZE
                                                  : trusted_team;
    // `simd` preserves lexically forward dependences, so it does not overrule the evidence of one.
    bool is_simd = !is_invariant_load && is_simd_loop(*loop) && loop->contains(other.instruction) &&
                   !separation.is_bounded && !(written.pointer && may_point_to_local(written.pointer));
    if (!separation.condition.empty()) {
      (is_waivable ? dimension.waivable_conditions : dimension.conditions).insert(separation.condition);
    } else if (waiving_team != TEAM_KIND_COUNT) {
      dimension.required_team = std::max(dimension.required_team, waiving_team);
    } else if (fixed.empty() && are_commutative_updates(written, other) &&
               (policy.parallelizes_idioms || is_worksharing_loop(&root))) {
      for (const Access *update : {&written, &other}) atomic_updates.insert({update->instruction, *update});
    } else if (!is_simd) {
      report_dependence(written, other, separation.is_bounded);
    }
  }

  void test_accesses(Dimension &dimension) {
    SmallVector<LoopSet> fixed =
        map_to_vector(plan.dimensions, [](const Dimension &outer) { return outer.loops; });
    auto shared = to_vector(make_pointer_range(make_filter_range(
        accesses, [&](const Access &access) { return !is_private(access, dimension.loops); })));
    unsigned pair_count = 0;
    for (const Access *written : shared)
      for (const Access *other : shared) {
        if (!written->writes || (other->writes && other < written)) continue;
        // Such a call is already an obstacle.
        if (!is_candidate && (is_opaque_call(*written->instruction) || is_opaque_call(*other->instruction)))
          continue;
        if (++pair_count > MAX_PAIR_COUNT || dimension.conditions.size() > MAX_CONDITION_COUNT)
          return add_dimension_obstacle(LOOP_TOO_COMPLEX, "it has too many accesses that may overlap");
        if (is_rejected && !(records_obstacles && policy.explains)) return;
        test_pair(*written, *other, dimension, fixed);
      }
    if (dimension.waivable_conditions.size() <= MAX_CONDITION_COUNT) return;
    dimension.waivable_conditions.clear();
    dimension.required_team = trusted_team;
    if (trusted_team == TEAM_KIND_COUNT)
      add_dimension_obstacle(LOOP_TOO_COMPLEX, "it has too many accesses that may overlap");
  }

  // In bytes of each access that adjacent iterations do not share, up to a cache line.
  unsigned compute_stride_penalty(const LoopSet &loops) {
    constexpr unsigned CACHE_LINE_BYTES = 128;
    unsigned penalty = 0;
    for (const Access &access : accesses) {
      const Loop *loop = find_enclosing_loop(loops, access.instruction);
      if (!loop || !access.footprint) continue;
      Polynomial stride =
          access.footprint->address.value.get_factor(plan.model.get_counter(loop)).normalize_sign();
      bool is_indirect = any_of(access.footprint->address.value.terms, [&](const auto &term) {
        return any_of(term.first, [&](unsigned number) {
          const Value *opaque = plan.model.get_symbol(number).opaque;
          return opaque && !loop->isLoopInvariant(opaque);
        });
      });
      penalty += stride.is_constant() && !is_indirect
                     ? std::min<Polynomial::Coefficient>(stride.get_constant_term(), CACHE_LINE_BYTES)
                     : CACHE_LINE_BYTES;
    }
    return penalty;
  }

  bool try_dimension(const LoopSet &loops) {
    Dimension dimension{loops};
    is_rejected = !is_candidate;
    atomic_updates.clear();
    for (Loop *loop : loops) check_scalars(*loop);
    if (loops.front() == &root) {
      dimension.trusted_team = trusted_team;
      if (needs_trusted_team) dimension.required_team = trusted_team;
    }
    test_accesses(dimension);
    if (is_rejected) return false;
    dimension.stride_penalty = compute_stride_penalty(loops);
    plan.dimensions.push_back(dimension);
    for (const auto &update : atomic_updates) plan.atomic_updates.insert(update);
    return true;
  }

  // The inner loops of `loop` that have side effects, or none unless they contain all that `loop` has.
  LoopSet list_effective_children(const Loop &loop) const {
    SmallSetVector<Loop *, 2> children;
    for (const Instruction *instruction : side_effects) {
      if (!loop.contains(instruction)) continue;
      Loop *child = find_enclosing_loop(LoopSet(loop.begin(), loop.end()), instruction);
      if (!child) return {};
      children.insert(child);
    }
    if (children.empty() && loop.getSubLoops().size() == 1) children.insert(loop.getSubLoops().front());
    return LoopSet(children.begin(), children.end());
  }

  void find_dimensions() {
    LoopSet loops = {&root};
    for (bool can_descend = true; can_descend && plan.dimensions.size() < MAX_DIMENSION_COUNT;) {
      bool is_permitted = policy.parallelizes_plain_loops || is_worksharing_loop(loops.front()) ||
                          (!plan.dimensions.empty() && findOptionMDForLoop(loops.front(), CHUNK_ATTRIBUTE));
      bool is_distributed = is_permitted && try_dimension(loops);
      records_obstacles = false;
      // Without its directive, a worksharing loop has no inner dimension that relies on one.
      if (is_root_only || !is_candidate || (!is_distributed && plan.dimensions.empty() && needs_trusted_team))
        return;
      LoopSet inner_loops;
      can_descend = false;
      for (Loop *loop : loops) {
        LoopSet children = list_effective_children(*loop);
        if (children.empty() && is_distributed) return;
        can_descend |= !children.empty();
        append_range(inner_loops, children.empty() ? LoopSet{loop} : children);
      }
      loops = inner_loops;
    }
  }

  NestPlan &plan;
  Loop &root;
  FunctionAnalyses &analyses;
  EffectAnalysis &effects;
  const Policy &policy;
  ArrayRef<Instruction *> invariant_loads;
  team_kind trusted_team;
  SmallVector<Access> accesses;
  SmallVector<const Instruction *> side_effects;
  MapVector<Instruction *, Access> atomic_updates; // Of the dimension that is being tested.
  bool is_candidate = true, is_rejected = false, records_obstacles = true;
  bool needs_trusted_team = false, is_root_only = false;
};
} // namespace

FunctionAnalyses::FunctionAnalyses(Function &function, const TargetLibraryInfoImpl &library)
    : library_info(library), assumptions(function), dominators(function), loops(dominators),
      evolution(function, library_info, assumptions, dominators, loops), alias_results(library_info) {}

bool NestPlan::is_distributed(const Loop *loop) const {
  return any_of(dimensions, [&](const Dimension &dimension) { return is_contained(dimension.loops, loop); });
}

bool NestPlan::is_accumulated(Value *value) const {
  return any_of(accumulators, [&](const Accumulator &accumulator) {
    return accumulator.members.contains(dyn_cast<Instruction>(value));
  });
}

const SCEVAddRecExpr *get_induction(PHINode &phi, const Loop &loop, ScalarEvolution &evolution) {
  const auto *recurrence =
      evolution.isSCEVable(phi.getType()) ? dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(&phi)) : nullptr;
  return recurrence && recurrence->getLoop() == &loop && recurrence->isAffine() && loop.getLoopPreheader() &&
                 SCEVExpander(evolution, "")
                     .isSafeToExpandAt(recurrence->getOperand(1), loop.getLoopPreheader()->getTerminator())
             ? recurrence
             : nullptr;
}

std::unique_ptr<NestPlan> plan_nest(Loop &nest, FunctionAnalyses &analyses, EffectAnalysis &effects,
                                    const Policy &policy, ArrayRef<Instruction *> invariant_loads,
                                    ArrayRef<RowTable> row_tables) {
  auto plan = std::make_unique<NestPlan>(nest, analyses, row_tables);
  Planner(*plan, analyses, effects, policy, invariant_loads).run();
  return plan;
}
} // namespace lanes
