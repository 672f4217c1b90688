// Runs Polly's analyses and code generator on a function. A client schedules each loop nest.
#pragma once

#include "wrapper/abi/loop_verdicts.h"

#include <isl/ast_build.h>
#include <isl/schedule.h>
#include <llvm-c/Core.h>

#ifdef __cplusplus
extern "C" {
#endif

// The polyhedral model of one SCoP. The client borrows the members.
struct loop_nest {
  isl_schedule *schedule;
  isl_union_map *flow_dependences;  // Read after write.
  isl_union_map *false_dependences; // Write after read, and write after write.
  isl_union_map *array_reads, *array_writes, *scalar_reads, *scalar_writes;
  isl_union_set
      *escaping_instances; // The statement instances that write a scalar that is used after the nest.
  isl_ast_build *build;
  LLVMBasicBlockRef *blocks;
  unsigned block_count;
  // A multidimensional array also has an access that is not to one element, so the dependences are incomplete.
  bool has_inconsistent_shape;
};

enum { MAX_COLLAPSED_LOOPS = 3 };

// The annotation of an AST mark whose subtree runs once for each point of a box, in any order, with the parameters
// `coordinates` bound to that point. The bounds are inclusive, and undefined unless `is_nonempty` holds.
struct iteration_box {
  unsigned dimension_count;
  isl_id *coordinates[MAX_COLLAPSED_LOOPS];
  isl_ast_expr *lower_bounds[MAX_COLLAPSED_LOOPS], *upper_bounds[MAX_COLLAPSED_LOOPS];
  isl_ast_expr *is_nonempty;
};

// The code for an iteration_box: one collapsed loop, in the blocks from `first_block` up to but not including `exit_block`.
struct parallel_loop {
  LLVMBasicBlockRef first_block, exit_block;
  LLVMValueRef iteration_count;
};

// A source loop is identified by the DILocation of its start. The build_ functions insert code before `position`.
struct polly_client {
  // Called for each loop before any nest is planned.
  void (*record_loop)(void *context, LLVMMetadataRef loop);
  // Returns the AST to generate, or null. The generated code replaces the original nest if Polly's run-time checks,
  // `*condition` and the result of `build_guard` are all true.
  isl_ast_node *(*plan_nest)(void *context, const struct loop_nest *nest, isl_ast_expr **condition);
  LLVMValueRef (*build_guard)(void *context, LLVMValueRef position);
  // Builds the 64-bit index of a thread's first iteration of a parallel loop, and the stride to its next one.
  void (*build_thread_range)(void *context, LLVMValueRef position, LLVMValueRef *first, LLVMValueRef *stride);
  void (*record_parallel_loop)(void *context, const struct parallel_loop *loop);
};

void run_polly(LLVMValueRef function, const struct polly_client *client, void *context);

// The source loop for `dimension` of the statement with the tuple ID `statement`.
LLVMMetadataRef get_statement_loop(isl_id *statement, unsigned dimension);

// The metadata kind of each alloca in which the generated code keeps a scalar.
#define POLLY_SCALAR_METADATA "omp_gpu.scalar"

#ifdef __cplusplus
}
#endif
