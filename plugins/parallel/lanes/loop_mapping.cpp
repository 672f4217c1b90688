// Maps loops to the lanes of the thread that runs them: worksharing loops by their directive, and any other loop by the
// dependence test. From the outermost loop inward, each nest that has a plan gets a job.
#include "plugins/analysis/kmpc_operands.h"
#include "plugins/analysis/library_functions.h"
#include "plugins/analysis/loops/directives.h"
#include "plugins/analysis/loops/value_flow.h"
#include "plugins/parallel/idioms/idioms.h"
#include "plugins/parallel/lanes/pass.h"
#include "plugins/parallel/lanes/preparation.h"
#include "plugins/parallel/lanes/remarks.h"
#include "plugins/parallel/lanes/row_speculation.h"
#include "plugins/parallel/lanes/runtime.h"
#include "plugins/parallel/lanes/versioning.h"
#include "plugins/support/cxx_attributes.h"
#include "plugins/support/pass_attributes.h"
#include "plugins/support/shim.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/SaveAndRestore.h>

namespace lanes {
namespace {
// NOLINTBEGIN(bugprone-throwing-static-initialization): LLVM registers its options by their constructors.
cl::opt<bool> maps_plain_loops("omp-gpu-map-plain-loops", cl::init(true)),
    maps_idioms("omp-gpu-map-idioms", cl::init(true)), explains_loops("omp-gpu-explain-loops"),
    forces_lanes("omp-gpu-force-lanes");
// NOLINTEND(bugprone-throwing-static-initialization)

constexpr uint64_t MAX_ITERATION_COST = 1 << 24;
// A nest with a constant number of iterations needs at least MIN_WORK instructions, or no device gains from a job.
constexpr uint64_t MIN_WORK = 600, MAX_DUPLICATED_INSTRUCTIONS = 64;

bool is_polly_nest(const Loop &loop) {
  return loop.getLoopLatch() && loop.getLoopLatch()->getTerminator()->getMetadata(POLLY_NEST_METADATA);
}

struct Verdict {
  DebugLoc location;
  loop_verdict code;
  std::string detail;
};

class FunctionMapper {
public:
  FunctionMapper(Function &body, EffectAnalysis &effect_analysis, const TargetLibraryInfoImpl &library_info,
                 const Policy &options)
      : function(body), effects(effect_analysis), library(library_info), policy(options) {}

  void map_loops() {
    analyses = std::make_unique<FunctionAnalyses>(function, library);
    for (BasicBlock *header : list_headers(analyses->loops.getTopLevelLoops())) map_nest(header);
    analyses.reset();
  }

  SmallVector<Verdict> verdicts;
  bool has_job = false;
  // Why the team's threads are needed to run a worksharing loop in parallel. Empty if they are not.
  std::string team_requirement;

private:
  static SmallVector<BasicBlock *> list_headers(ArrayRef<Loop *> loops) {
    auto headers = map_to_vector(loops, [](const Loop *loop) { return loop->getHeader(); });
    return {headers.rbegin(), headers.rend()};
  }

  static bool contains_dimension(const NestPlan &plan, const Loop *loop) {
    return any_of(plan.dimensions.back().loops, [&](const Loop *member) { return loop->contains(member); });
  }

  // How many iterations of `loop` one lane runs.
  uint64_t estimate_repetitions(const NestPlan &plan, const Loop &loop) {
    uint64_t count = analyses->evolution.getSmallConstantTripCount(&loop),
             limit = analyses->evolution.getSmallConstantMaxTripCount(&loop);
    return plan.is_distributed(&loop) ? 1
           : count                    ? count
           : limit                    ? std::min(limit, ASSUMED_TRIP_COUNT)
                                      : ASSUMED_TRIP_COUNT;
  }

  uint64_t estimate_cost(const NestPlan &plan, const Loop &loop) {
    uint64_t cost = 0;
    for (BasicBlock *block : loop.blocks())
      if (analyses->loops.getLoopFor(block) == &loop)
        for (Instruction &instruction : *block) cost += effects.get_effects(instruction).cost;
    for (const Loop *child : loop) cost += estimate_cost(plan, *child);
    return std::min(cost * estimate_repetitions(plan, loop), MAX_ITERATION_COST);
  }

  uint64_t estimate_iteration_cost(const NestPlan &plan) { return estimate_cost(plan, plan.root); }

  // The iterations that `inner` can run at once, as far as that is known before the nest of `model`.
  const SCEV *estimate_parallelism(SubscriptModel &model, const NestPlan &inner) {
    auto counts = map_to_vector(inner.dimensions, [&](const Dimension &dimension) {
      return estimate_trip_count(model, analyses->evolution, dimension.loops);
    });
    return analyses->evolution.getMulExpr(counts);
  }

  bool is_too_short(NestPlan &plan) {
    if (forces_lanes || is_worksharing_loop(&plan.root)) return false;
    constexpr uint64_t MIN_PARALLELISM = 8, MIN_HEAVY_ITERATION_COST = 2000;
    uint64_t count = analyses->evolution.getUnsignedRangeMax(estimate_parallelism(plan.model, plan))
                         .getLimitedValue(UINT32_MAX),
             cost = estimate_iteration_cost(plan);
    return count < (cost < MIN_HEAVY_ITERATION_COST ? MIN_PARALLELISM : 2) || count * cost < MIN_WORK;
  }

  // The costs of running a loop's body `repetition_count` times in the original nest of `plan`.
  struct InnerCosts {
    uint64_t serial_cost = 0;                 // On the calling thread, including the start of each inner job.
    SmallVector<const SCEV *> parallel_costs; // Of the inner jobs, if one lane ran them.
  };
  void add_inner_costs(NestPlan &plan, const Loop &loop, uint64_t repetition_count, InnerCosts &costs) {
    constexpr uint64_t JOB_COST = 250, MEMORY_LATENCY = 30, LANE_COPY_BYTES = 16;
    ScalarEvolution &evolution = analyses->evolution;
    auto add_job = [&](const SCEV *count, uint64_t cost) {
      costs.serial_cost += repetition_count * (JOB_COST + cost);
      uint64_t weight = std::min(repetition_count * (MEMORY_LATENCY + cost), MAX_ITERATION_COST);
      costs.parallel_costs.push_back(evolution.getMulExpr(count, plan.model.convert_to_scev(weight)));
    };
    for (BasicBlock *block : loop.blocks())
      for (Instruction &instruction : *block) {
        if (analyses->loops.getLoopFor(block) != &loop) break;
        Effects effect = effects.get_effects(instruction);
        // The runtime copies and fills large blocks on lanes, and a callee may have jobs of its own.
        auto *copy = dyn_cast<MemIntrinsic>(&instruction);
        if (copy && !isa<Constant>(copy->getLength()) && plan.root.isLoopInvariant(copy->getLength()))
          add_job(
              evolution.getUDivExpr(plan.model.convert_to_scev(plan.model.decompose(copy->getLength()).value),
                                    plan.model.convert_to_scev(LANE_COPY_BYTES)),
              0);
        else if (effect.has_loop && policy.parallelizes_plain_loops)
          add_job(plan.model.convert_to_scev(ASSUMED_TRIP_COUNT), effect.cost / ASSUMED_TRIP_COUNT);
        else
          costs.serial_cost += repetition_count * effect.cost;
      }
    Policy quick_policy = policy;
    quick_policy.explains = false;
    for (Loop *child : loop) {
      std::unique_ptr<NestPlan> inner = plan_nest(*child, *analyses, effects, quick_policy);
      if (!inner->dimensions.empty() && !is_too_short(*inner))
        add_job(estimate_parallelism(plan.model, *inner), estimate_iteration_cost(*inner));
      else
        add_inner_costs(plan, *child,
                        std::min(repetition_count * estimate_repetitions(plan, *child), MAX_ITERATION_COST),
                        costs);
    }
  }

  // Returns null if nothing inside the innermost dimension of `plan` could have a job of its own.
  const SCEV *estimate_break_even_count(NestPlan &plan) {
    InnerCosts costs;
    for (Loop *loop : plan.dimensions.back().loops) add_inner_costs(plan, *loop, 1, costs);
    if (costs.parallel_costs.empty()) return nullptr;
    return analyses->evolution.getUDivExpr(analyses->evolution.getAddExpr(costs.parallel_costs),
                                           plan.model.convert_to_scev(costs.serial_cost));
  }

  static std::string describe_mapping(const NestPlan &plan) {
    SmallVector<std::string> parts, lines;
    const Instruction *context = plan.root.getLoopLatch()->getTerminator();
    auto get_line = [&](const Loop *loop) {
      return loop->getStartLoc() ? utostr(loop->getStartLoc().getLine()) : describe_line(context, context);
    };
    for (const Dimension &dimension : plan.dimensions)
      for (const Loop *loop : dimension.loops)
        if (!is_contained(lines, get_line(loop))) lines.push_back(get_line(loop));
    const Dimension *adjacent =
        &*min_element(reverse(plan.dimensions), [](const Dimension &left, const Dimension &right) {
          return left.stride_penalty < right.stride_penalty;
        });
    parts.push_back(lines.size() == 1
                        ? "one lane for each iteration"
                        : "one lane for each iteration of the loops at lines " + join(lines, ", ") +
                              ", and adjacent lanes for line " + get_line(adjacent->loops.front()));
    for (const Accumulator &accumulator : plan.accumulators)
      parts.push_back(describe_variable(accumulator.phi, "a variable") + " is reduced");
    for (auto [local, object] : plan.private_objects)
      parts.push_back(describe_variable(local, "a local") + " is copied for each lane");
    for (const auto &[store, update] : plan.atomic_updates)
      parts.push_back(describe_variable(update.pointer, "memory") + " is updated atomically");
    for (const RowTable &table : plan.model.row_tables)
      parts.push_back("the rows of " + describe_variable(table.address, "a table") +
                      " must be evenly spaced");
    if (any_of(plan.dimensions, [](const Dimension &dimension) { return !dimension.conditions.empty(); }))
      parts.push_back("overlap is checked at run time");
    return join(parts, "; ");
  }

  void add_verdict(const Loop &loop, loop_verdict code, const std::string &detail) {
    // The callee's own loop gets a verdict too, so an inlined copy is reported only if it is parallelized.
    DebugLoc location = loop.getStartLoc();
    if (location && (!location.getInlinedAt() || code == LOOP_PARALLEL || is_worksharing_loop(&loop) ||
                     find_worksharing_loop(analyses->loops, &loop.getHeader()->front())))
      verdicts.push_back({location, code, detail});
  }

  void add_rejection(const NestPlan &plan) {
    bool is_runtime_loop = any_of(plan.root.blocks(), [](BasicBlock *block) {
      return any_of(*block, [](Instruction &call) {
        return get_callee_name(&call).starts_with("__kmpc_dispatch_next");
      });
    });
    if (plan.obstacles.empty() || is_runtime_loop) return;
    constexpr size_t MAX_OBSTACLE_COUNT = 12;
    auto descriptions = map_to_vector(ArrayRef(plan.obstacles).take_front(MAX_OBSTACLE_COUNT),
                                      [](const Obstacle &obstacle) { return obstacle.description; });
    if (plan.obstacles.size() > MAX_OBSTACLE_COUNT)
      descriptions.push_back("and " + utostr(plan.obstacles.size() - MAX_OBSTACLE_COUNT) + " more");
    add_verdict(plan.root, is_worksharing_loop(&plan.root) ? LOOP_ON_THREADS : plan.obstacles.front().verdict,
                join(descriptions, "; "));
  }

  // Lets the runtime assign enough chunks at once to fill the lanes.
  void enable_batches(const Loop &loop) {
    for (const DomTreeNode *node = analyses->dominators.getNode(loop.getHeader()); node;
         node = node->getIDom())
      for (Instruction &call : reverse(*node->getBlock())) {
        if (!is_loop_initialization(&call)) continue;
        auto *schedule = cast<ConstantInt>(call.getOperand(LOOP_SCHEDULE_OPERAND));
        return call.setOperand(
            LOOP_SCHEDULE_OPERAND,
            ConstantInt::get(schedule->getType(), schedule->getValue() | OPENMP_RUNS_ON_LANES));
      }
  }

  // Returns the headers of the loops that may still get jobs, in the original nest.
  SmallVector<BasicBlock *> apply_plan(NestPlan &plan, bool is_speculative) {
    Loop &root = plan.root;
    if (!plan.is_distributed(&root)) add_rejection(plan);
    const SCEV *break_even_count = estimate_break_even_count(plan);
    bool is_complete = plan.is_distributed(&root) && !break_even_count;
    SmallVector<BasicBlock *> inner_headers;
    // Rows that are not evenly spaced leave the lanes to the inner loops.
    bool maps_children = !plan.is_distributed(&root) || !plan.model.row_tables.empty();
    if (maps_children) inner_headers = list_headers(root.getSubLoops());
    std::string mapping = describe_mapping(plan);
    for (Loop *loop : root.getLoopsInPreorder()) {
      if (is_contained(plan.dimensions.back().loops, loop) && break_even_count && !maps_children)
        append_range(inner_headers, list_headers(loop->getSubLoops()));
      if (plan.is_distributed(loop))
        add_verdict(*loop, LOOP_PARALLEL, mapping);
      else if (loop != &root && (is_complete || contains_dimension(plan, loop)))
        add_verdict(*loop, LOOP_INSIDE_PARALLEL, "");
    }
    if (is_worksharing_loop(&root) && is_complete) enable_batches(root);
    if (is_worksharing_loop(&root) && !is_complete)
      require_team(root, "has inner loops that may need the lanes");

    uint64_t size = 0;
    for (BasicBlock *block : root.blocks()) size += block->size();
    // Only a region is never called from a lane, where a job cannot run.
    bool keeps_original = !is_complete || is_speculative || size <= MAX_DUPLICATED_INSTRUCTIONS ||
                          !function.hasFnAttribute(REGION_ATTRIBUTE);
    // Forced jobs alternate between a cost that selects the local warps and one that selects blocks.
    uint64_t cost = !forces_lanes ? estimate_iteration_cost(plan) : size % 2 ? 1200 : MAX_ITERATION_COST;
    version_nest(plan, *analyses, {cost, break_even_count, keeps_original});
    has_job = true;
    return inner_headers;
  }

  void require_team(const Loop &loop, StringRef reason) {
    if (team_requirement.empty())
      team_requirement =
          ("the loop at line " + Twine(loop.getStartLoc() ? loop.getStartLoc().getLine() : 0) + " " + reason)
              .str();
  }

  static size_t count_distributed_loops(const NestPlan &plan) {
    return plan.dimensions.size() + plan.is_distributed(&plan.root);
  }

  // The loops that an idiom has produced are not rewritten again.
  void map_idiom(BasicBlock *header) {
    auto build_conditions = [&](const NestPlan &plan, const std::set<Disjunction> &conditions) {
      return build_nest_conditions(plan, analyses->evolution, conditions);
    };
    IdiomContext context{*analyses, effects, library, policy, forces_lanes, build_conditions};
    IdiomRewrite rewrite = split_recurrences(*analyses->loops.getLoopFor(header), context);
    if (!rewrite.has_changed) rewrite = parallelize_search(*analyses->loops.getLoopFor(header), context);
    if (!rewrite.has_changed) return;
    analyses.reset();
    analyses = std::make_unique<FunctionAnalyses>(function, library);
    if (!rewrite.parallel_headers.empty())
      add_verdict(*analyses->loops.getLoopFor(header), LOOP_PARALLEL, rewrite.description);
    SaveAndRestore is_nested(is_in_idiom, true);
    for (BasicBlock *parallel_header : rewrite.parallel_headers) map_nest(parallel_header);
  }

  // Returns null unless row tables let the outermost loop of `plan` be distributed. A directive does that without them.
  std::unique_ptr<NestPlan> plan_with_row_tables(NestPlan &plan, ArrayRef<Instruction *> hoisted_loads) {
    auto is_overlap = [](const Obstacle &obstacle) {
      return is_contained({LOOP_MAY_ALIAS, LOOP_NONAFFINE_SUBSCRIPT}, obstacle.verdict);
    };
    if (!policy.parallelizes_plain_loops || is_worksharing_loop(&plan.root) ||
        plan.is_distributed(&plan.root) || plan.obstacles.empty() || !all_of(plan.obstacles, is_overlap))
      return nullptr;
    RowSpeculation speculation(plan.model);
    if (speculation.tables.empty()) return nullptr;
    std::unique_ptr<NestPlan> row_plan =
        plan_nest(plan.root, *analyses, effects, policy, hoisted_loads, speculation.tables);
    if (row_plan->is_distributed(&plan.root) && !is_too_short(*row_plan) &&
        count_distributed_loops(*row_plan) > count_distributed_loops(plan))
      return row_plan;
    row_plan.reset();
    speculation.discard();
    return nullptr;
  }

  void map_nest(BasicBlock *header) {
    Loop &loop = *analyses->loops.getLoopFor(header);
    if (is_polly_nest(loop)) return;
    SmallVector<BasicBlock *> inner_headers = list_headers(loop.getSubLoops());
    std::unique_ptr<NestPlan> plan = plan_nest(loop, *analyses, effects, policy);
    std::optional<SpeculativeHoisting> hoisting;
    if (policy.parallelizes_plain_loops &&
        (plan->dimensions.empty() || !plan->dimensions.back().loops.front()->isInnermost()))
      hoisting.emplace(loop, analyses->dominators);
    ArrayRef<Instruction *> hoisted_loads;
    std::unique_ptr<NestPlan> speculative_plan;
    if (hoisting && !hoisting->loads.empty()) {
      hoisted_loads = hoisting->loads;
      analyses->evolution.forgetTopmostLoop(&loop);
      speculative_plan = plan_nest(loop, *analyses, effects, policy, hoisted_loads);
    }
    if (std::unique_ptr<NestPlan> row_plan =
            plan_with_row_tables(speculative_plan ? *speculative_plan : *plan, hoisted_loads))
      speculative_plan = std::move(row_plan);
    bool is_speculative =
        speculative_plan && count_distributed_loops(*speculative_plan) > count_distributed_loops(*plan);
    if (is_speculative) plan = std::move(speculative_plan);
    speculative_plan.reset();
    if (!is_speculative) {
      hoisting.reset();
      if (!hoisted_loads.empty()) analyses->evolution.forgetTopmostLoop(&loop);
    }
    bool is_planned = !plan->dimensions.empty() && !is_too_short(*plan);
    if (is_planned) {
      inner_headers = apply_plan(*plan, is_speculative);
    } else {
      if (plan->is_distributed(&loop)) add_verdict(loop, LOOP_TOO_SHORT, "");
      add_rejection(*plan);
      if (is_worksharing_loop(&loop)) require_team(loop, "cannot run on lanes");
    }
    bool has_changed = is_planned || is_speculative, may_be_idiom = plan->dimensions.empty() && !is_in_idiom;
    hoisting.reset();
    plan.reset();
    if (has_changed) {
      analyses.reset();
      analyses = std::make_unique<FunctionAnalyses>(function, library);
    }
    if (may_be_idiom && policy.parallelizes_idioms) map_idiom(header);
    for (BasicBlock *inner_header : inner_headers) map_nest(inner_header);
  }

  Function &function;
  EffectAnalysis &effects;
  const TargetLibraryInfoImpl &library;
  Policy policy;
  std::unique_ptr<FunctionAnalyses> analyses;
  bool is_in_idiom = false;
};

SmallSetVector<const Function *, 16> list_team_functions(const Module &module) {
  SmallSetVector<const Function *, 16> functions;
  for (const Function &function : module)
    if (function.hasFnAttribute(REGION_ATTRIBUTE)) functions.insert(&function);
  for (unsigned i = 0; i < functions.size(); i++)
    for (const Instruction &instruction : instructions(functions[i]))
      for (const Value *operand : instruction.operand_values())
        if (isa<Function>(operand)) functions.insert(cast<Function>(operand));
  return functions;
}

// Inlined and unrolled copies of a loop may have different verdicts, and the best one is reported. The last, LOOP_TOO_SHORT,
// remains for a loop that the optimizer has removed.
void report_verdicts(Function &function, ArrayRef<Verdict> verdicts) {
  std::map<std::tuple<StringRef, unsigned, unsigned>, const Verdict *> best;
  auto get_rank = [](const Verdict *verdict) {
    return verdict->code == LOOP_TOO_SHORT         ? 0
           : verdict->code == LOOP_INSIDE_PARALLEL ? 1
                                                   : 2 + (verdict->code == LOOP_PARALLEL);
  };
  for (const Verdict &verdict : verdicts) {
    const Verdict *&entry =
        best[{verdict.location->getFilename(), verdict.location.getLine(), verdict.location.getCol()}];
    if (!entry || get_rank(&verdict) > get_rank(entry)) entry = &verdict;
  }
  for (const Verdict *verdict : make_second_range(best))
    report_verdict(function, verdict->location, verdict->code, verdict->detail);
}

// A clone would not preserve the addresses of labels, and `longjmp` may reenter a loop.
std::optional<Obstacle> find_function_obstacle(const Function &function) {
  if (any_of(function, std::mem_fn(&BasicBlock::hasAddressTaken))) return Obstacle{LOOP_LABEL_ADDRESS, ""};
  if (function.callsFunctionThatReturnsTwice())
    return Obstacle{LOOP_UNSUPPORTED_FORM, "its function calls setjmp"};
  return {};
}

class ModuleMapper {
public:
  ModuleMapper(Module &program, bool program_reads_errno)
      : module(program), library(module.getTargetTriple()), team_functions(list_team_functions(module)),
        reads_errno(program_reads_errno) {
    LLVMContext &context = module.getContext();
    explains = explains_loops || context.getDiagHandlerPtr()->isAnyRemarkEnabled("spread") ||
               context.getLLVMRemarkStreamer();
    teams_read_errno = any_of(team_functions, [](const Function *function) {
      return has_library_effect(wrap(function), EFFECT_READS_ERRNO);
    });
    handles_signals = declares_library_effect(wrap(&module), EFFECT_INSTALLS_HANDLER);
  }

  void map_loops() {
    for (Function *function : to_vector(make_pointer_range(module))) {
      if (function->isDeclaration() || function->hasFnAttribute(PARALLEL_LOOP_ATTRIBUTE)) continue;
      std::string requirement = map_function(*function);
      if (function->hasFnAttribute(REGION_ATTRIBUTE) && !requirement.empty() &&
          !function->hasFnAttribute(TEAM_REQUIREMENT_ATTRIBUTE))
        function->addFnAttr(TEAM_REQUIREMENT_ATTRIBUTE, requirement);
    }
    for (auto [function, clone] : replacements) {
      clone->setMetadata(ORIGINAL_FUNCTION_METADATA, nullptr);
      shim_replace_body(wrap(function), wrap(clone));
    }
    for (Function &function : module) {
      if (replacements.empty() || function.isDeclaration()) continue;
      restore_errno_effects(function);
      // A function that was inferred to access no memory may now call the runtime.
      drop_effect_attributes(wrap(&function));
    }
  }

private:
  // Returns why the function's worksharing constructs need a team, or an empty string.
  std::string map_function(Function &function) {
    bool has_directive =
        any_of(instructions(function), [](Instruction &call) { return is_loop_initialization(&call); });
    bool is_optimized =
             maps_plain_loops && !function.hasOptNone() && !function.hasFnAttribute(CXX_LIBRARY_ATTRIBUTE),
         is_in_team = team_functions.contains(&function);
    std::string default_requirement = has_directive ? "a worksharing construct cannot run on lanes" : "";
    if ((!is_optimized && !has_directive) || (!explains && !list_candidate_calls(function, effects)))
      return default_requirement;
    LoopInfo loops{DominatorTree(function)};
    std::optional<Obstacle> obstacle = find_function_obstacle(function);
    for (const Loop *loop : loops.getLoopsInPreorder())
      if (obstacle) report_verdict(function, loop->getStartLoc(), obstacle->verdict, obstacle->description);
    if (obstacle || loops.empty()) return default_requirement;

    // What errno holds after a region depends on which iterations the encountering thread ran.
    Policy policy{is_optimized, is_optimized && (maps_idioms || is_in_team),
                  function.hasFnAttribute(REGION_ATTRIBUTE) ? teams_read_errno : reads_errno, handles_signals,
                  explains};
    Function *clone = clone_for_analysis(function, effects, is_in_team, !policy.observes_errno);
    FunctionMapper mapper(*clone, effects, library, policy);
    clone->setMetadata(ORIGINAL_FUNCTION_METADATA,
                       MDNode::get(module.getContext(), ValueAsMetadata::get(&function)));
    mapper.map_loops();
    for (const Loop *loop : loops.getLoopsInPreorder())
      if (loop->getStartLoc() && !loop->getStartLoc().getInlinedAt() && !is_polly_nest(*loop) &&
          (is_optimized || is_worksharing_loop(loop)))
        mapper.verdicts.push_back(
            {loop->getStartLoc(), LOOP_TOO_SHORT, "its trip count is too small, or its results are unused"});
    if (explains) report_verdicts(function, mapper.verdicts);
    if (mapper.has_job)
      replacements.push_back({&function, clone});
    else
      clone->eraseFromParent();
    return mapper.has_job || !mapper.team_requirement.empty() ? mapper.team_requirement : default_requirement;
  }

  Module &module;
  TargetLibraryInfoImpl library;
  EffectAnalysis effects;
  SmallSetVector<const Function *, 16> team_functions;
  // Bodies are replaced at the end, so that a caller inlines a callee's original loops.
  SmallVector<std::pair<Function *, Function *>> replacements;
  bool reads_errno, teams_read_errno, handles_signals, explains;
};
} // namespace
} // namespace lanes

void map_module_loops(LLVMModuleRef module, bool reads_errno) {
  lanes::ModuleMapper(*llvm::unwrap(module), reads_errno).map_loops();
}
