// A lane that terminates the program runs exit handlers or std::terminate, whose stack usage has no bound. It gets a new stack
// first, because a job without a bound would get no lanes.
#pragma once

#include "plugins/support/pass_context.h"

// On a call that runs on that stack, and so adds nothing to its caller's requirement.
#define EXIT_STACK_ATTRIBUTE "omp-gpu-exit-stack"

static inline bool has_call_attribute(Value call, const char *name) {
  return LLVMGetCallSiteStringAttribute(call, LLVMAttributeFunctionIndex, name, strlen(name));
}

// Makes the jobs of the grid switch stacks before each such call.
void add_exit_stacks(struct pass_context *pass);
