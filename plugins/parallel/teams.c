// Lowers the fork of each parallel region. If the region has no TEAM_REQUIREMENT_ATTRIBUTE, then the encountering thread
// runs a folded copy of it whenever the team would have the default size.
#include "plugins/analysis/kmpc_operands.h"
#include "plugins/parallel/jobs.h"
#include "plugins/parallel/lanes/pass.h"
#include "wrapper/abi/runtime_limits.h"

#include <llvm-c/DebugInfo.h>

static void lower_fork(struct pass_context *pass, Value call, GHashTable *states) {
  Value team = get_state_storage(pass, states, call, OPENMP_TEAM_BYTES);
  struct job job = package_job(pass, build_outlined_call(pass, call));
  CALL_RUNTIME(pass, fork_team, team, job.arguments, job.size, job.entry,
               build_stack_requirement(pass, job.entry));
  build_direct_call(pass, job.entry, &team);
  CALL_RUNTIME(pass, join_team, team);
  LLVMInstructionEraseFromParent(call);
}

// Moves `fork` to a cold block, and calls the folded region otherwise.
static void add_folded_version(struct pass_context *pass, Value fork) {
  Value folded_call = build_outlined_call(pass, fork);
  LLVMSetOperand(folded_call, LLVMGetNumArgOperands(folded_call),
                 fold_region(get_direct_callee(folded_call)));
  Block continuation = shim_split_block(LLVMGetNextInstruction(fork));
  position_before(pass, folded_call);
  Value needs_team = LLVMBuildNot(pass->builder, CALL_RUNTIME(pass, can_fold_region), "");
  build_unlikely_branch(pass, folded_call, needs_team);
  LLVMMetadataRef location = LLVMInstructionGetDebugLoc(fork);
  LLVMInstructionRemoveFromParent(fork);
  LLVMInsertIntoBuilder(pass->builder, fork);
  LLVMInstructionSetDebugLoc(fork, location);
  LLVMBuildBr(pass->builder, continuation);
}

void lower_parallel_regions(struct pass_context *pass) {
  FOR_EACH_ITEM (fork, list_library_calls(pass, "__kmpc_fork_call")) {
    LLVMAttributeRef requirement =
        LLVMGetStringAttributeAtIndex(LLVMGetOperand(fork, FORK_REGION_OPERAND), LLVMAttributeFunctionIndex,
                                      TEAM_REQUIREMENT_ATTRIBUTE, strlen(TEAM_REQUIREMENT_ATTRIBUTE));
    report_region_verdict(fork, requirement ? REGION_ON_TEAM : REGION_FOLDED,
                          requirement ? LLVMGetStringAttributeValue(requirement, &(unsigned){}) : "");
    if (!requirement) add_folded_version(pass, fork);
  }
  g_autoptr(GHashTable) states = g_hash_table_new(nullptr, nullptr);
  FOR_EACH_ITEM (fork, list_library_calls(pass, "__kmpc_fork_call")) lower_fork(pass, fork, states);
}
