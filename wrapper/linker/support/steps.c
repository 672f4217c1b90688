#include "wrapper/linker/support/steps.h"

#include "plugins/support/pass_gate.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"

#include <glib.h>

#include <llvm-c/Analysis.h>
#include <llvm-c/BitWriter.h>

static const char *const kind_names[] = {[STEP_OWN_PASS] = "omp-gpu",
                                         [STEP_LLVM_PIPELINE] = "opt",
                                         [STEP_OPTIMIZER] = "opt",
                                         [STEP_CODE_GENERATION] = "llc"};
// The passes that only optimize, and that no flag disables.
static const char *const optional_passes[] = {"formatting", "output", "scanning", nullptr};
// Lowering depends on these: they mark tail calls, and remove dead code that refers to what the device lacks.
static const char *const required_llvm_passes[] = {"globaldce", "globalopt", "ipsccp", "tailcallelim",
                                                   nullptr};

static struct {
  const char *prefix;
  bool is_tracing, is_limited;
  unsigned limit, optimization_count;
  // Those of the current step. Outside a step, LLVM's passes run only as helpers.
  LLVMModuleRef module;
  enum step_kind kind;
} state;

static void write_record(const char *suffix, const char *record) {
  g_autofree char *path = g_strconcat(state.prefix, suffix, nullptr);
  write_file(path, record, strlen(record), 0666);
}

static void save_step_input(void) {
  g_autofree char *path = g_strconcat(state.prefix, ".step.bc", nullptr);
  if (LLVMWriteBitcodeToFile(state.module, path)) fail("cannot write %s", path);
}

static bool is_module_valid(void) { return !LLVMVerifyModule(state.module, LLVMReturnStatusAction, nullptr); }

static bool should_optimize(const char *name, const char *unit) {
  if (state.optimization_count++ == state.limit) {
    g_autofree char *record = g_strjoin("\t", kind_names[state.kind], name, unit, nullptr);
    write_record(".skipped", record);
    save_step_input();
  }
  return state.optimization_count <= state.limit;
}

// What omp-gpu's passes run themselves is not optional.
static bool should_run_llvm_pass(const char *name, const char *unit) {
  return state.kind == STEP_OWN_PASS ||
         (state.kind == STEP_LLVM_PIPELINE && g_strv_contains(required_llvm_passes, name)) ||
         should_optimize(name, unit);
}

void trace_steps(const char *prefix) {
  state.prefix = prefix;
  state.is_tracing = true;
}

void limit_optimizations(LLVMContextRef context, const char *prefix, unsigned limit) {
  state.prefix = prefix;
  state.is_limited = true;
  state.limit = limit;
  set_pass_gate(context, should_run_llvm_pass);
}

bool begin_step(LLVMModuleRef module, enum step_kind kind, const char *name) {
  state.module = module;
  state.kind = kind;
  if (state.is_limited && kind == STEP_OWN_PASS && g_strv_contains(optional_passes, name))
    return should_optimize(name, "");
  // The step that made the module invalid stays on record.
  if (state.is_tracing && kind != STEP_CODE_GENERATION && is_module_valid()) {
    g_autofree char *record = g_strjoin("\t", kind_names[kind], name, nullptr);
    write_record(".step", record);
    save_step_input();
  }
  return true;
}

void end_step(void) {
  if (state.is_tracing && is_module_valid()) write_record(".step", "");
  state.kind = STEP_OWN_PASS;
}
