// omp-gpu-link turns one bitcode module, the whole program, into an executable. It is a separate program so
// that the commands need not load LLVM.
#include "plugins/support/ir.h"
#include "wrapper/common/build_stages.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/common/subprocess.h"
#include "wrapper/linker/backend.h"
#include "wrapper/linker/executable.h"
#include "wrapper/linker/image_metadata.h"
#include "wrapper/linker/native.h"
#include "wrapper/linker/pipeline.h"
#include "wrapper/linker/polly_isolation.h"
#include "wrapper/linker/support/host_libraries.h"
#include "wrapper/linker/support/module.h"
#include "wrapper/linker/support/steps.h"
#include "wrapper/linker/support/workarounds.h"

#include <glib.h>

#include <unistd.h>

static void link_for_device(LLVMModuleRef module, const struct link_options *options) {
  struct image image = {IMAGE_MAGIC, .is_host_fallback = options->is_host_fallback,
                        .is_ensemble = options->ensemble, .is_profiled = options->profile};
  g_strlcpy(image.architecture, options->architecture, sizeof image.architecture);
  GBytes *parts[IMAGE_PART_COUNT] = {};
  lower_program(module, options, &image, parts);
  parts[IMAGE_CODE] = generate_code(module, options, &image);
  parts[IMAGE_METADATA] = encode_metadata(module);
  write_executable(options->output_path, &image, parts);
}

static void save_input(const char *module_path, const struct link_options *options) {
  g_autofree char *path = get_intermediate_path(options, "input.bc");
  g_autoptr(GBytes) contents = read_file(module_path);
  write_file(path, g_bytes_get_data(contents, nullptr), g_bytes_get_size(contents), 0666);
}

int main(int argc, char **argv) {
  struct link_options options = {
      .optimization_level = "2", .hides_latency = true, .parallelizes_idioms = true};
  isolate_polly();
  gboolean echo_commands = false, traces_steps = false;
  int optimization_limit = -1;
  char **llvm_options = nullptr, **skipped_workarounds = nullptr, *remarks_path = nullptr;
  const GOptionEntry entries[] = {
      {"architecture", 0, 0, G_OPTION_ARG_FILENAME, &options.architecture, "sm_NN or host", "NAME"},
      {"host-by-default", 0, 0, G_OPTION_ARG_NONE, &options.is_host_fallback,
       "Warn at each run that no GPU was found"},
      {"level", 0, 0, G_OPTION_ARG_FILENAME, &options.optimization_level, "The optimization level",
       "1|2|3|s|z"},
      {"backtrace", 0, 0, G_OPTION_ARG_NONE, &options.backtrace, "Print a backtrace on a fault"},
      {"misaligned", 0, 0, G_OPTION_ARG_NONE, &(gboolean){}, "Ignored: misaligned accesses need no flag"},
      {"parallelize", 0, 0, G_OPTION_ARG_NONE, &options.parallelize_loops,
       "Parallelize loops with independent iterations"},
      {"no-latency-hiding", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &options.hides_latency,
       "Neither batch nor prefetch the loads of sequential loops"},
      {"no-idioms", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &options.parallelizes_idioms,
       "Keep idioms sequential, such as a call of qsort"},
      {"ensemble", 0, 0, G_OPTION_ARG_NONE, &options.ensemble, "Allow many concurrent instances"},
      {"reverse-offload", 0, 0, G_OPTION_ARG_NONE, &options.reverse_offload,
       "Let the host run long sequential phases"},
      {"profile", 0, 0, G_OPTION_ARG_NONE, &options.profile, "Instrument the program for profiling"},
      {"resources", 0, 0, G_OPTION_ARG_NONE, &options.print_resources,
       "Print the kernel's registers, spills and stack"},
      {"counters", 0, 0, G_OPTION_ARG_FILENAME, &options.counters_path, "The output file of coverage or PGO",
       "FILE"},
      {"record", 0, 0, G_OPTION_ARG_FILENAME, &remarks_path, "Write optimization remarks to FILE", "FILE"},
      {"skip", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &skipped_workarounds, "Disable a workaround", "NAME"},
      {"llvm", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &llvm_options, "An option for LLVM", "OPTION"},
      {"host-library", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &host_library_paths,
       "A native library that the program calls through bindings", "FILE"},
      {"work", 0, 0, G_OPTION_ARG_FILENAME, &options.work_directory, "The directory for intermediate files",
       "DIRECTORY"},
      {"save", 0, 0, G_OPTION_ARG_FILENAME, &options.save_prefix, "Keep intermediate files as PREFIX.*",
       "PREFIX"},
      {"trace-steps", 0, 0, G_OPTION_ARG_NONE, &traces_steps, "With --save, keep the input of a failed pass"},
      {"optimization-limit", 0, 0, G_OPTION_ARG_INT, &optimization_limit,
       "With --save, skip the optimizations after the first N", "N"},
      {"output", 0, 0, G_OPTION_ARG_FILENAME, &options.output_path, "The executable", "FILE"},
      {"verbose", 0, 0, G_OPTION_ARG_NONE, &echo_commands, "Print each command that is run"},
      {}};
  g_autoptr(GOptionContext) parser = g_option_context_new("MODULE");
  g_option_context_add_main_entries(parser, entries, nullptr);
  if (!g_option_context_parse(parser, &argc, &argv, nullptr) || argc != 2 || !options.architecture ||
      !options.output_path || !options.work_directory)
    fail("omp-gpu-link is run by omp-gpu-cc; see --help");
  is_verbose = echo_commands;

  for (char **option = llvm_options; option && *option; option++) set_llvm_options(*option);
  for (char **name = skipped_workarounds; name && *name; name++) skip_workaround(*name);
  options.parallelize_loops &= !options.ensemble;
  options.hides_latency &=
      g_str_equal(options.optimization_level, "2") || g_str_equal(options.optimization_level, "3");
  options.hides_latency &= !options.backtrace;
  options.parallelizes_idioms &= options.parallelize_loops;
  if (options.ensemble && options.profile)
    fail("an ensemble cannot be profiled; profile one instance on its own");
  if (options.reverse_offload && (options.ensemble || options.backtrace))
    fail("-fomp-gpu-reverse-offload cannot be combined with %s",
         options.ensemble ? "-fomp-gpu-ensemble or --each" : "-fomp-gpu-backtrace or --backtrace");
  initialize_llvm_context();
  LLVMModuleRef module = load_module(argv[1], false);
  if (options.save_prefix) {
    save_input(argv[1], &options);
    if (traces_steps) trace_steps(options.save_prefix);
    if (optimization_limit >= 0)
      limit_optimizations(LLVMGetModuleContext(module), options.save_prefix, optimization_limit);
  }
  if (!g_str_has_prefix(LLVMGetTarget(module), "x86_64-"))
    fail("an object was compiled for %s, not by omp-gpu-cc", LLVMGetTarget(module));
  char *error = remarks_path ? shim_record_remarks(LLVMGetModuleContext(module), remarks_path) : nullptr;
  if (error) fail("cannot write %s: %s", remarks_path, error);
  (g_str_equal(options.architecture, NATIVE_ARCHITECTURE) ? link_natively : link_for_device)(module,
                                                                                             &options);
  shim_finish_remarks();

  g_autofree char *stages_path = g_build_filename(options.work_directory, "stages", nullptr);
  write_file(stages_path, get_stage_log()->str, get_stage_log()->len, 0666);
  // LLVM's static destructors would take as long as a small program's passes.
  _exit(EXIT_SUCCESS);
}
