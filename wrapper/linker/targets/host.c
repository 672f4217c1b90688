// The host device: a shared object for the host's CPU. Its code is lowered and partitioned as for a GPU, so
// that tests without a GPU cover those steps.
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/common/paths.h"
#include "wrapper/common/subprocess.h"
#include "wrapper/linker/support/module.h"
#include "wrapper/linker/targets/target.h"

#include <glib.h>

#include <stdio.h>

// Frame sizes are unknown on this target, so this is far more than twice any of them.
enum { RECURSION_STACK_BYTES = 1 << 16 };

static void initialize_llvm(void) { INITIALIZE_LLVM_TARGET(X86); }

// x86-64-v3 has instructions for what a GPU does without a library: rounding, and fused multiply-add.
static struct processor get_processor(const char *) { return (struct processor){"x86-64-v3", ""}; }

static void compile_partition(LLVMModuleRef partition, unsigned index, const struct backend_job *job) {
  g_autofree char *object_path = get_partition_path(job->options, index, "host.o");
  emit_code(partition, HOST_ARCHITECTURE, LLVMObjectFile, object_path);
}

static GBytes *link_partitions(LLVMModuleRef, const struct backend_job *job) {
  g_autofree char *output_path = get_intermediate_path(job->options, "host.so");
  g_autofree char *linker = get_llvm_tool_path("ld.lld");
  g_autoptr(GPtrArray) command = create_command(linker);
  // "-z defs" rejects undefined symbols, so the program can reach the host's libc only through the server.
  append_arguments(command, "-shared", "-Bsymbolic", "-z", "defs", "-z", "noexecstack", HOST_BUILTINS, "-o",
                   output_path, nullptr);
  for (unsigned index = 0; index < job->partition_count; index++)
    g_ptr_array_add(command, get_partition_path(job->options, index, "host.o"));
  g_autofree char *messages = nullptr;
  if (!run_and_capture(command, &messages)) fail("%s failed:\n%s", linker, g_strchomp(messages));
  if (job->options->print_resources)
    fputs("omp-gpu: only a kernel for a GPU has registers and spills to report\n", stderr);
  job->image->recursion_stack_bytes = RECURSION_STACK_BYTES;
  job->image->callee_stack_bytes = 2 * RECURSION_STACK_BYTES;
  return read_file(output_path);
}

const struct target host_target = {
    .architecture_prefix = HOST_ARCHITECTURE,
    .triple = "x86_64-unknown-linux-gnu",
    .initialize_llvm = initialize_llvm,
    .get_processor = get_processor,
    .library_name = "library-host.bc",
    .interface_name = "interface-host.bc",
    .library_architecture = "sm_70",
    .kernel_calling_convention = LLVMPTXKernelCallConv,
    .lowering_passes = (const char *const[]){nullptr},
    .max_unpartitioned_size = 20000,
    .partition_size = 6000,
    .compile_partition = compile_partition,
    .link_partitions = link_partitions,
};
