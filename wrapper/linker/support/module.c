#include "wrapper/linker/support/module.h"

#include "plugins/support/ir.h"
#include "wrapper/common/error.h"
#include "wrapper/linker/support/steps.h"

#include <glib.h>

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/ErrorHandling.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>

static LLVMContextRef context;

static void handle_fatal_error(const char *reason) {
  fail("LLVM cannot compile this program for the device: %s", reason);
}

static void handle_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *) {
  if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
    handle_fatal_error(LLVMGetDiagInfoDescription(diagnostic));
  shim_print_remark(diagnostic);
}

void initialize_llvm_context(void) {
  unsigned major, minor, patch;
  LLVMGetVersion(&major, &minor, &patch);
  if (major != LLVM_VERSION_MAJOR || minor != LLVM_VERSION_MINOR || patch != LLVM_VERSION_PATCH)
    fail(
        "version mismatch: LLVM is now %u.%u.%u, but the device library and libomptarget were built from %s; "
        "rebuild omp-gpu",
        major, minor, patch, LLVM_VERSION_STRING);
  // The inline assembly of an input module is for x86-64.
  INITIALIZE_LLVM_TARGET(X86);
  LLVMInitializeX86AsmParser();
  // Otherwise a GPU thread that reaches `unreachable` exits silently, and the program hangs.
  set_llvm_options("-trap-unreachable -no-trap-after-noreturn");
  LLVMInstallFatalErrorHandler(handle_fatal_error);
  context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(context, handle_diagnostic, nullptr);
}

LLVMModuleRef load_module(const char *path, bool is_lazy) {
  LLVMMemoryBufferRef buffer;
  LLVMModuleRef module;
  char *error = "it is not bitcode";
  if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &error) ||
      (is_lazy ? LLVMGetBitcodeModuleInContext2(context, buffer, &module)
               : LLVMParseIRInContext2(context, buffer, &module, &error)))
    fail("cannot read %s: %s", path, error);
  return module;
}

void link_modules(LLVMModuleRef destination, LLVMModuleRef source) {
  if (LLVMLinkModules2(destination, source)) fail("LLVM cannot link the device library");
}

static void run_step(LLVMModuleRef module, enum step_kind kind, const char *pipeline) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  begin_step(module, kind, pipeline);
  LLVMErrorRef error = LLVMRunPasses(module, pipeline, nullptr, options);
  if (error) handle_fatal_error(LLVMGetErrorMessage(error));
  end_step();
  LLVMDisposePassBuilderOptions(options);
}

void run_llvm_pipeline(LLVMModuleRef module, const char *pipeline) {
  run_step(module, STEP_LLVM_PIPELINE, pipeline);
}

// The pre-link pipeline is the default pipeline up to the vectorizers, which target a CPU.
void optimize_at_level(LLVMModuleRef module, const char *level) {
  g_autofree char *pipeline = g_strdup_printf(
      "thinlto-pre-link<O%s>,function(lower-constant-intrinsics,instsimplify,simplifycfg),elim-avail-extern,globaldce,constmerge",
      level);
  run_step(module, STEP_OPTIMIZER, pipeline);
}

void verify_module(LLVMModuleRef module, const char *stage) {
  char *message;
  if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
    fail("internal error: the program is not valid IR %s:\n%.2000s", stage, message);
  LLVMDisposeMessage(message);
}
