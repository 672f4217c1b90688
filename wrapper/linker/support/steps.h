// Locates a fault in the pipeline, for omp-gpu-suite --reduce. A step is one of omp-gpu's passes, or a pipeline
// of LLVM's. testsuite-config/omp_gpu_lit/triage/linker.py reads these files:
//
//   PREFIX.step       The kind and name of the step that did not end with valid IR, separated by a tab
//   PREFIX.step.bc    The input of that step, or of the first optimization that was skipped
//   PREFIX.skipped    The kind, name and IR unit of the first optimization that was skipped
#pragma once

#include <llvm-c/Types.h>

// STEP_OPTIMIZER is the pipeline of the optimization level. The other pipelines also prepare for lowering.
enum step_kind { STEP_OWN_PASS, STEP_LLVM_PIPELINE, STEP_OPTIMIZER, STEP_CODE_GENERATION };

// Records each step in PREFIX.step and PREFIX.step.bc.
void trace_steps(const char *prefix);
// Skips all optional optimizations after the first `limit`.
void limit_optimizations(LLVMContextRef context, const char *prefix, unsigned limit);

// Returns false if the step is to be skipped, in which case end_step must not be called.
bool begin_step(LLVMModuleRef module, enum step_kind kind, const char *name);
void end_step(void);
