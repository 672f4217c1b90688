// omp-gpu-cc is a drop-in replacement for cc, and omp-gpu-c++ for c++.
#include "wrapper/commands/build.h"
#include "wrapper/common/error.h"
#include "wrapper/common/paths.h"
#include "wrapper/common/subprocess.h"

#include <stdio.h>

#ifdef IS_CXX_DRIVER
#define NATIVE_COMMAND "c++"
#define LANGUAGE_NAME "C++"
#else
#define NATIVE_COMMAND "cc"
#define LANGUAGE_NAME "C"
#endif

static const char usage[] =
    "Usage: omp-gpu-" NATIVE_COMMAND " [" NATIVE_COMMAND
    " options and files] [--offload-arch=native|sm_NN|host]\n"
    "\n"
    "Compiles " LANGUAGE_NAME " into an ordinary executable whose main runs on a GPU.\n"
    "\n"
    "  --offload-arch=NAME            The device to link for (default: the local GPU, else the host device)\n"
    "  -fno-omp-gpu-spread            Disable automatic loop parallelization\n"
    "  -fno-omp-gpu-idioms            Parallelize only loops with independent iterations, not idioms\n"
    "  -Rpass                         Report whether each loop was parallelized, or why not\n"
    "  -fno-omp-gpu-latency-hiding    Neither batch nor prefetch the loads of sequential loops\n"
    "  -fomp-gpu-backtrace            Print a backtrace with source lines on a fault\n"
    "  -fomp-gpu-profile              Add the instrumentation that OMP_GPU_PROFILE requires\n"
    "  -fomp-gpu-ensemble             Link for omp-gpu-run --each\n"
    "  -fomp-gpu-reverse-offload      Run long sequential phases on the host\n"
    "  -fomp-gpu-misaligned           Accepted, with no effect: misaligned accesses need no flag\n"
    "  -fomp-gpu-resources            Print the kernel's registers, spills and stack\n"
    "  -fno-omp-gpu-workaround=NAME   Disable a pass that works around a back-end limitation\n"
    "  -save-temps                    Save the device IR, PTX and cubin in the output's directory\n"
    "  -v                             Print each subcommand\n"
    "\n"
    "Other flags are passed to Clang. The executable reads its options from OMP_GPU_* variables; see omp-gpu-run --help.\n";

// For invocations that do not link. Clang derives the output names.
[[noreturn]] static void run_clang_and_exit(const struct invocation *invocation) {
  GPtrArray *command = create_compiler_command(invocation);
  if (is_verbose) append_arguments(command, "-v", nullptr);
  if (invocation->output) append_arguments(command, "-o", invocation->output, nullptr);
  for (unsigned i = 0; i < invocation->inputs->len; i++) {
    const struct input *input = get_input(invocation, i);
    if (!g_strcmp0(input->language, CALLS_LANGUAGE) && invocation->inputs->len > 1)
      fail("compile %s separately, or pass it to the link", input->value);
    if (input->kind <= INPUT_OBJECT) add_source(command, input);
  }
  run_or_exit(command);
  for (unsigned i = 0; invocation->output_kind == OUTPUT_OBJECT && i < invocation->inputs->len; i++) {
    if (get_input(invocation, i)->kind != INPUT_SOURCE) continue;
    g_autofree char *stem = get_input_stem(get_input(invocation, i)),
                    *object = g_strconcat(stem, ".o", nullptr);
    finish_object(invocation, get_input(invocation, i), invocation->output ? invocation->output : object);
  }
  exit(EXIT_SUCCESS);
}

// Build systems identify the linker with -Wl,--version or -Wl,-v.
static void print_linker_version(const struct invocation *invocation) {
  for (unsigned i = 0; i < invocation->inputs->len; i++) {
    const struct linker_option *option = get_input(invocation, i)->option;
    if (!option || (option->action != LINKER_PRINT_VERSION && option->action != LINKER_ONLY_VERSION))
      continue;
    g_autofree char *linker = get_llvm_tool_path("ld.lld");
    g_autoptr(GPtrArray) command = create_command(linker);
    append_arguments(command, "--version", nullptr);
    run_or_exit(command);
    if (option->action == LINKER_ONLY_VERSION || invocation->inputs->len == 1) exit(EXIT_SUCCESS);
  }
}

int main(int, char **argv) {
  if (g_strv_contains((const char **)argv, "--help")) return fputs(usage, stdout) == EOF;
  struct invocation invocation = parse_invocation(argv + 1);
#ifdef IS_CXX_DRIVER
  // Compiles .c and .h files as C++. The link is the same, because it adds libc++ to any program that needs it.
  append_arguments(invocation.compiler_flags, "--driver-mode=g++", nullptr);
#endif
  if (g_strv_contains((const char **)argv, "--version")) {
    puts("omp-gpu-" NATIVE_COMMAND " " OMP_GPU_VERSION);
    fflush(stdout);
    run_clang_and_exit(&invocation);
  }
  if (invocation.output_kind >= OUTPUT_OBJECT || (is_verbose && !invocation.inputs->len))
    run_clang_and_exit(&invocation);
  print_linker_version(&invocation);
  if (!invocation.inputs->len) fail("no input files");
  struct target target = invocation.output_kind == OUTPUT_EXECUTABLE ? select_target(invocation.architecture)
                                                                     : (struct target){};
  build_output(&invocation, &target, get_output_path(&invocation), nullptr);
}
