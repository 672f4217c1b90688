#include "wrapper/linker/pipeline.h"

#include "wrapper/common/build_stages.h"
#include "wrapper/common/error.h"
#include "wrapper/common/paths.h"
#include "wrapper/linker/counters.h"
#include "wrapper/linker/cxx_library.h"
#include "wrapper/linker/library.h"
#include "wrapper/linker/retarget.h"
#include "wrapper/linker/reverse_offload.h"
#include "wrapper/linker/support/continuation_library.h"
#include "wrapper/linker/support/module.h"
#include "wrapper/linker/support/symbols.h"
#include "wrapper/linker/support/workarounds.h"
#include "wrapper/linker/x86_library.h"

#include <glib.h>

#include <llvm-c/DebugInfo.h>

// In instructions. A larger program gets a lower inlining threshold: most of its code is cold, and each
// inlined copy adds to ptxas's time.
enum { LARGE_PROGRAM_SIZE = 80000 };

static void map_loops(LLVMModuleRef program, const struct link_options *options) {
  run_passes(program, "regions", nullptr);
  run_llvm_pipeline(program, "globaldce");
  if (options->parallelize_loops) {
    run_llvm_pipeline(program, "ipsccp,cgscc(function-attrs)");
    run_passes(program, "parallelize-loops", nullptr);
  }
  g_autofree char *settings =
      g_strdup_printf("-omp-gpu-map-plain-loops=%d -omp-gpu-map-idioms=%d -omp-gpu-explain-loops=%d",
                      options->parallelize_loops, options->parallelizes_idioms, options->profile);
  set_llvm_options(settings);
  run_passes(program, "lanes", nullptr);
  // After the loops are mapped, so that no analysis sees the instrumentation.
  if (options->profile) run_passes(program, "profile-regions", nullptr);
  run_passes(program, "teams", "task-regions", nullptr);
  end_build_stage("spread loops");
}

// Optimizes the program without the library and with the host's triple, so that LLVM recognizes libc's
// functions.
static void optimize_program(LLVMModuleRef program, LLVMModuleRef library, const struct link_options *options,
                             const struct image *image) {
  tag_program_functions(program);
  // With LLVM's default budgets, a loop body of a few hundred accesses keeps its invariant and redundant loads.
  if (LLVMGetNamedFunction(program, "__kmpc_fork_call"))
    set_llvm_options("-licm-mssa-optimization-cap=4000 -earlycse-mssa-optimization-cap=4000");
  run_passes(program, "symbols", "variable-names", "task-calls", "worksharing", "openmp", "unread-variables",
             "shared-globals", "thread-locals", nullptr);
  internalize_program(program, library);
  run_passes(program, "fortify", nullptr);
  redirect_to_library(program, library);
  run_passes(program, "calls", nullptr);
  run_llvm_pipeline(program, "globaldce,function(sroa)");
  run_passes(program, "float-environment", nullptr);
  if (options->backtrace) run_passes(program, "backtrace-lines", nullptr);
  run_passes(program, "alignment", nullptr);
  if (image->checks_addresses) run_passes(program, "address-sanitizer", "calls", nullptr);
  map_loops(program, options);
  if (count_module_instructions(program) > LARGE_PROGRAM_SIZE) set_llvm_options("-inline-threshold=30");
  optimize_at_level(program, options->optimization_level);
  // Sets the tail flag on calls, as the native pipeline does after the vectorizers.
  run_llvm_pipeline(program, "function(tailcallelim)");
  if (options->profile) run_passes(program, "profile-sites", nullptr);
  run_passes(program, "parallel-loop-calls", nullptr);
  if (options->hides_latency) run_passes(program, "latency-hiding", nullptr);
  run_passes(program, "signal-polls", nullptr);
  if (options->parallelizes_idioms) run_passes(program, "sort-calls", nullptr);
  end_build_stage("optimise");
}

// Every pass that may add a call of a library function runs before link_library.
static void add_library(LLVMModuleRef program, LLVMModuleRef library, const struct link_options *options,
                        struct image *image) {
  run_passes(program, "assembly", "computed-goto", "tail-calls", "formatting", "scanning", "output",
             "intrinsics", "undefined-results", "atomics", "wide-arithmetic", nullptr);
  detach_from_host(program, get_target(options->architecture));
  if (options->reverse_offload) link_device_interface(program, options);
  declare_continuation_library(program, options, image);
  link_library(program, library, options, image);
  if (options->reverse_offload) run_passes(program, "phases", nullptr);
  run_passes(program, "fork-calls", "calls", "jumps", nullptr);
  internalize_library(program, true);
  retain_continuation_library(program);
  if (options->reverse_offload) hide_one_sided_functions(program);
  run_llvm_pipeline(program, "globaldce");
  report_undefined_symbols(program);
  LLVMStripModuleDebugInfo(program);
  run_passes(program, "wide-types", nullptr);
  verify_module(program, "after linking");
  run_llvm_pipeline(
      program,
      "globalopt,ipsccp,deadargelim,cgscc(inline,function-attrs,function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg)),globalopt,globaldce");
}

static void lower_for_device(LLVMModuleRef module, const struct link_options *options, bool can_fork) {
  run_passes(module, "continuation-calls", "grid-jobs", "calls", "variadics", "recursion", "indirect-calls",
             "by-value", "memory-intrinsics", "unaligned", "large-functions", nullptr);
  if (options->backtrace || options->ensemble) run_passes(module, "access-checks", nullptr);
  run_passes(module, "continuation-frames", "stack", "continuations", "stack-requirements", nullptr);
  for (const char *const *name = get_target(options->architecture)->lowering_passes; *name; name++)
    run_passes(module, *name, nullptr);
  internalize_library(module, false);
  if (options->ensemble)
    LLVMSetLinkage(find_symbol(module, RUNTIME_SYMBOL(get_instance_globals)), LLVMExternalLinkage);
  run_llvm_pipeline(module, "globaldce");
  if (can_fork) run_passes(module, "fixed-addresses", nullptr);
  run_passes(module, options->ensemble ? "instance-initializers" : "initializers", nullptr);
  if (options->ensemble) run_passes(module, "instances", nullptr);
  internalize_library(module, false);
  run_llvm_pipeline(module, "always-inline,function(early-cse,simplifycfg),globaldce");
  run_passes(module, "names", nullptr);
  verify_module(module, "after lowering");
}

static uint64_t read_size_metadata(LLVMModuleRef module, const char *name) {
  g_autoptr(GPtrArray) rows = read_metadata_rows(module, name);
  return rows->len ? g_ascii_strtoull(*(char **)rows->pdata[0], nullptr, 10) : 0;
}

void lower_program(LLVMModuleRef program, const struct link_options *options, struct image *image,
                   GBytes *parts[IMAGE_PART_COUNT]) {
  g_autofree char *path = get_library_path(
      options->reverse_offload ? PORTABLE_LIBRARY : get_target(options->architecture)->library_name);
  LLVMModuleRef library = load_module(path, true);
  image->checks_addresses = needs_address_checks(program);
  if (options->reverse_offload && image->checks_addresses)
    fail("-fomp-gpu-reverse-offload cannot be combined with -fsanitize=address");
  // The "openmp" module flag would enable OpenMPOpt, which assumes LLVM's own OpenMP runtime.
  shim_drop_module_flags(program);
  emulate_x86_instructions(program);
  lower_cxx(program);
  run_passes(program, "unwinding", "cancellation-points", "user-contexts", "constructors", "linker-symbols",
             nullptr);
  parts[IMAGE_COUNTERS] = separate_counters(program, options);
  optimize_program(program, library, options, image);
  add_library(program, library, options, image);
  LLVMModuleRef host_module = options->reverse_offload ? split_host_module(program) : nullptr;
  lower_for_device(program, options, image->can_fork);
  image->instance_bytes = read_size_metadata(program, "instance bytes");
  image->fixed_globals_bytes = read_size_metadata(program, "fixed globals bytes");
  end_build_stage("lower");
  if (host_module) parts[IMAGE_HOST_CODE] = generate_host_code(host_module, options);
}
