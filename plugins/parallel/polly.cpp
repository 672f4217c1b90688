#include "plugins/parallel/polly.h"

#include "plugins/passes.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <polly/CodeGen/IslAst.h>
#include <polly/CodeGen/IslNodeBuilder.h>
#include <polly/CodeGen/LoopGenerators.h>
#include <polly/CodeGen/Utils.h>
#include <polly/CodePreparation.h>
#include <polly/DependenceInfo.h>
#include <polly/ForwardOpTree.h>
#include <polly/ScopInfo.h>
#include <polly/Simplify.h>

using namespace llvm;
using namespace polly;

struct nest_guard nest_guard;

LLVMMetadataRef get_statement_loop(isl_id *statement, unsigned dimension) {
  return wrap(static_cast<ScopStmt *>(isl_id_get_user(statement))
                  ->getLoopForDimension(dimension)
                  ->getStartLoc()
                  .get());
}

namespace {
class CodeGenerator : public IslNodeBuilder {
public:
  using IslNodeBuilder::IslNodeBuilder, IslNodeBuilder::ScalarMap;

  const polly_client *client;
  void *context;

private:
  void createMark(isl_ast_node *mark) override {
    isl::id annotation = isl::manage(isl_ast_node_get_annotation(mark));
    if (annotation.is_null()) return IslNodeBuilder::createMark(mark);
    build_parallel_loop(*static_cast<const iteration_box *>(annotation.get_user()),
                        isl_ast_node_mark_get_node(mark));
    isl_ast_node_free(mark);
  }

  // Collapses `box` into one loop, in which the last coordinate varies fastest. Takes ownership of `body`.
  void build_parallel_loop(const iteration_box &box, isl_ast_node *body) {
    assert(box.dimension_count && box.dimension_count <= MAX_COLLAPSED_LOOPS);
    Value *is_nonempty = build_int64(box.is_nonempty), *one = Builder.getInt64(1), *iteration_count = one;
    Value *lower_bounds[MAX_COLLAPSED_LOOPS], *extents[MAX_COLLAPSED_LOOPS];
    IRBuilder<> builder(Builder.getContext());
    for (unsigned i = 0; i < box.dimension_count; i++) {
      lower_bounds[i] = build_int64(box.lower_bounds[i]);
      Value *upper_bound = build_int64(box.upper_bounds[i]);
      builder.SetInsertPoint(get_position());
      extents[i] = builder.CreateAdd(builder.CreateSub(upper_bound, lower_bounds[i]), one);
      iteration_count = builder.CreateMul(iteration_count, extents[i]);
    }
    iteration_count =
        builder.CreateSelect(builder.CreateIsNull(is_nonempty), builder.getInt64(0), iteration_count);

    BasicBlock *first_block = start_block(), *loop_exit;
    LLVMValueRef first, stride;
    client->build_thread_range(context, wrap(get_position()), &first, &stride);
    Value *index = createLoop(unwrap(first), iteration_count, unwrap(stride), Builder, LI, DT, loop_exit,
                              ICmpInst::ICMP_SLT);
    builder.SetInsertPoint(get_position());
    for (unsigned i = box.dimension_count; i--;) {
      Value *offset = i ? builder.CreateURem(index, extents[i]) : index;
      IDToValue[box.coordinates[i]] = builder.CreateNSWAdd(lower_bounds[i], offset);
      if (i) index = builder.CreateUDiv(index, extents[i]);
    }
    create(body);
    Builder.SetInsertPoint(loop_exit, loop_exit->begin());
    parallel_loop loop{wrap(first_block), wrap(start_block()), wrap(iteration_count)};
    client->record_parallel_loop(context, &loop);
  }

  Instruction *get_position() { return &*Builder.GetInsertPoint(); }

  Value *build_int64(isl_ast_expr *expression) {
    return Builder.CreateSExtOrTrunc(getExprBuilder().create(isl_ast_expr_copy(expression)),
                                     Builder.getInt64Ty());
  }

  // Splits the current block at the insertion point, and continues in the second half.
  BasicBlock *start_block() {
    BasicBlock *block = SplitBlock(Builder.GetInsertBlock(), Builder.GetInsertPoint(), &DT, &LI);
    Builder.SetInsertPoint(block, block->begin());
    return block;
  }
};

// IslNodeBuilder requires an IslAstUserPayload on each statement's node.
isl_ast_node *annotate_statement(isl_ast_node *node, isl_ast_build *build, void *) {
  using Payload = IslAstInfo::IslAstUserPayload;
  auto *payload = new Payload;
  payload->Build = isl::manage_copy(build);
  isl_id *id = isl_id_alloc(isl_ast_node_get_ctx(node), "", payload);
  return isl_ast_node_set_annotation(
      node, isl_id_set_free_user(id, [](void *data) { delete static_cast<Payload *>(data); }));
}

void generate_nest(Scop &scop, RegionInfo &regions, isl_ast_node *ast, isl_ast_expr *condition,
                   const polly_client *client, void *context) {
  simplifyRegion(&scop.getRegion(), scop.getDT(), scop.getLI(), &regions);
  ScopAnnotator annotator;
  PollyIRBuilder builder(scop.getFunction().getContext(), ConstantFolder(), IRInserter(annotator));
  BasicBlock *start =
      executeScopConditionally(scop, builder.getTrue(), *scop.getDT(), regions, *scop.getLI()).first.first;
  CodeGenerator generator(builder, annotator, scop.getFunction().getDataLayout(), *scop.getLI(),
                          *scop.getSE(), *scop.getDT(), scop, start);
  generator.client = client;
  generator.context = context;
  annotator.buildAliasScopes(scop);

  builder.SetInsertPoint(start->getSinglePredecessor()->getTerminator());
  generator.addParameters(scop.getContext().release());
  Value *runtime_check = generator.createRTC(condition);
  Instruction *versioning_branch = builder.GetInsertBlock()->getTerminator();
  versioning_branch->setOperand(
      0, builder.CreateAnd(runtime_check, unwrap(client->build_guard(context, wrap(versioning_branch)))));
  builder.SetInsertPoint(start->getTerminator());
  generator.create(ast);
  generator.finalize();

  for (auto &[array, local] : generator.ScalarMap)
    local->setMetadata(POLLY_SCALAR_METADATA, MDNode::get(builder.getContext(), {}));
  for (BasicBlock &block : scop.getFunction())
    if (!regions.getRegionFor(&block)) regions.setRegionFor(&block, scop.getRegion().getParent());
}

// Whether Polly models `access` as a range of an array instead of one element.
bool is_approximate(const polly::MemoryAccess *access) {
  return access->isOriginalArrayKind() &&
         (!access->isAffine() || access->isMemoryIntrinsic() ||
          access->getElementType() != access->getScopArrayInfo()->getElementType());
}

// Returns whether the function has changed.
bool transform_nest(Scop &scop, RegionInfo &regions, const polly_client *client, void *context) {
  bool are_all_exact = true, has_inconsistent_shape = false;
  for (ScopStmt &statement : scop) {
    for (const polly::MemoryAccess *access : make_filter_range(statement, is_approximate)) {
      are_all_exact = false;
      has_inconsistent_shape |= access->getScopArrayInfo()->getNumberOfDimensions() > 1;
    }
  }
  // Simplify and ForwardOpTree assume that every element of a modeled range holds the accessed value, which
  // is wrong for an approximate access.
  if (are_all_exact) {
    runSimplify(scop, 0);
    if (runForwardOpTree(scop)) runSimplify(scop, 1);
  }
  DependenceAnalysis::Result analysis = runDependenceAnalysis(scop);
  const Dependences &dependences = analysis.getDependences(Dependences::AL_Statement);
  if (!dependences.hasValidDependences()) return false;

  isl::union_map accesses[4];
  for (isl::union_map &relation : accesses) relation = isl::union_map::empty(scop.getIslCtx());
  isl::union_set escaping_instances = isl::union_set::empty(scop.getIslCtx());
  for (ScopStmt &statement : scop) {
    for (polly::MemoryAccess *access : statement) {
      isl::union_map &relation = accesses[2 * !access->isLatestArrayKind() + access->isWrite()];
      relation = relation.unite(access->getLatestAccessRelation().intersect_domain(statement.getDomain()));
      if (access->isLatestExitPHIKind() || (access->isLatestValueKind() && access->isWrite() &&
                                            scop.isEscaping(access->getAccessInstruction())))
        escaping_instances = escaping_instances.unite(statement.getDomain());
    }
  }
  isl::schedule schedule = scop.getScheduleTree();
  isl::union_map flow = dependences.getDependences(Dependences::TYPE_RAW),
                 false_dependences =
                     dependences.getDependences(Dependences::TYPE_WAR | Dependences::TYPE_WAW);
  isl::ast_build build = isl::manage(isl_ast_build_set_at_each_domain(
      isl_ast_build_from_context(scop.getContext().release()), annotate_statement, nullptr));
  SmallVector<LLVMBasicBlockRef> blocks;
  for (BasicBlock *block : scop.blocks()) blocks.push_back(wrap(block));
  loop_nest nest{schedule.get(),    flow.get(),        false_dependences.get(), accesses[0].get(),
                 accesses[1].get(), accesses[2].get(), accesses[3].get(),       escaping_instances.get(),
                 build.get(),       blocks.data(),     unsigned(blocks.size()), has_inconsistent_shape};

  isl_ast_expr *condition;
  isl_ast_node *ast = client->plan_nest(context, &nest, &condition);
  if (ast)
    generate_nest(scop, regions, ast,
                  isl_ast_expr_and(condition, IslAst::buildRunCondition(scop, build).release()), client,
                  context);
  return ast;
}

bool writes_memory(const BasicBlock *block) {
  return any_of(*block, [](const Instruction &instruction) { return instruction.mayWriteToMemory(); });
}

} // namespace

void run_polly(LLVMValueRef function_reference, const polly_client *client, void *context) {
  Function &function = *unwrap<Function>(function_reference);
  LoopAnalysisManager loop_analyses;
  FunctionAnalysisManager analyses;
  CGSCCAnalysisManager cgscc_analyses;
  ModuleAnalysisManager module_analyses;
  PassBuilder pass_builder;
  pass_builder.registerModuleAnalyses(module_analyses);
  pass_builder.registerFunctionAnalyses(analyses);
  pass_builder.crossRegisterProxies(loop_analyses, analyses, cgscc_analyses, module_analyses);

  auto &loops = analyses.getResult<LoopAnalysis>(function);
  auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  runCodePreparation(function, &dominators, &loops, nullptr);
  auto &alias_analysis = analyses.getResult<AAManager>(function);
  auto &scalar_evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  OptimizationRemarkEmitter remarks(&function, nullptr);
  RegionInfo regions = RegionInfoAnalysis().run(function, analyses);
  ScopDetection detection(dominators, scalar_evolution, loops, regions, alias_analysis, remarks);
  detection.detect(function);
  for (const Loop *loop : loops.getLoopsInPreorder())
    client->record_loop(context, wrap(loop->getStartLoc().get()));

  ScopInfo scops(function.getDataLayout(), detection, scalar_evolution, loops, alias_analysis, dominators,
                 analyses.getResult<AssumptionAnalysis>(function), remarks);
  SmallVector<const Region *> candidates(detection.begin(), detection.end());
  for (const Region *region : reverse(candidates)) {
    // Building a SCoP is expensive, and useless unless a loop in `region` writes memory.
    if (none_of(region->blocks(), [&](BasicBlock *block) {
          return loops.getLoopFor(block) && region->contains(loops.getLoopFor(block)) && writes_memory(block);
        }))
      continue;
    if (nest_guard.begin && !nest_guard.begin()) continue;
    Scop *scop = scops.getScop(region);
    if (scop && transform_nest(*scop, regions, client, context)) scops.invalidate();
    if (nest_guard.end) nest_guard.end();
  }
}
