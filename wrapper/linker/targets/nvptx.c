// NVIDIA GPUs: LLVM emits PTX, ptxas assembles it, and nvlink links the partitions into one cubin.
#include "wrapper/abi/launch.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/common/paths.h"
#include "wrapper/common/subprocess.h"
#include "wrapper/linker/support/module.h"
#include "wrapper/linker/support/workarounds.h"
#include "wrapper/linker/targets/hardware_stack.h"
#include "wrapper/linker/targets/ptx_repairs.h"
#include "wrapper/linker/targets/ptxas_report.h"
#include "wrapper/linker/targets/target.h"

#include <glib.h>

#include <stdio.h>

#define ARCHITECTURE_PREFIX "sm_"

static void initialize_llvm(void) { INITIALIZE_LLVM_TARGET(NVPTX); }

static struct processor get_processor(const char *architecture) {
  // 128-bit registers need PTX 8.3, which sm_88, sm_100 and later architectures imply.
  uint64_t compute_capability = g_ascii_strtoull(architecture + strlen(ARCHITECTURE_PREFIX), nullptr, 10);
  return (struct processor){architecture,
                            compute_capability < 100 && compute_capability != 88 ? "+ptx83" : "",
                            .has_async_copies = compute_capability >= 80};
}

static char *get_cuda_tool_path(const char *name, const struct link_options *options) {
  g_autofree char *ptxas = find_ptxas(), *directory = ptxas ? g_path_get_dirname(ptxas) : nullptr;
  if (!ptxas)
    fail(
        "building for %s needs NVIDIA's ptxas: install the CUDA toolkit or conda-forge's cuda-nvcc-tools, and put it "
        "on PATH or set CUDA_HOME",
        options->architecture);
  return g_str_equal(name, "ptxas") ? g_steal_pointer(&ptxas) : g_build_filename(directory, name, nullptr);
}

static char *run_tool(const GPtrArray *command) {
  char *messages;
  bool has_succeeded = run_and_capture(command, &messages);
  if (!has_succeeded && strstr(messages, "not defined for option 'gpu-name'"))
    fail(
        "%s does not know this GPU: one before sm_75 needs CUDA 12, and a newer one may need a newer CUDA. Install that toolkit, or "
        "conda-forge's cuda-nvcc-tools of that version, and set CUDA_HOME",
        (char *)command->pdata[0]);
  if (!has_succeeded) fail("%s failed:\n%s", (char *)command->pdata[0], g_strchomp(messages));
  return messages;
}

static void set_kernel_attribute(LLVMModuleRef module, const char *name, int value) {
  g_autofree char *value_string = g_strdup_printf("%d", value);
  LLVMAddAttributeAtIndex(LLVMGetNamedFunction(module, REGION_ENTRY), LLVMAttributeFunctionIndex,
                          LLVMCreateStringAttribute(LLVMGetModuleContext(module), name, strlen(name),
                                                    value_string, strlen(value_string)));
}

static int get_block_size(const struct image *image) {
  return image->uses_threads ? GPU_FULL_BLOCK_THREADS : GPU_BLOCK_THREADS;
}

static void prepare_module(LLVMModuleRef module, const struct backend_job *job) {
  // After all inlining, which may create the choices that this pass looks for.
  run_passes(module, "null-pointers", nullptr);
  // These bounds limit the register count, so that one block always fits a multiprocessor.
  set_kernel_attribute(module, "nvvm.maxntid", get_block_size(job->image));
  set_kernel_attribute(module, "nvvm.minctasm", 1);
  // Reports a missing toolkit once, and not once for each partition.
  g_free(get_cuda_tool_path("ptxas", job->options));
}

static void compile_partition(LLVMModuleRef partition, unsigned index, const struct backend_job *job) {
  const struct link_options *options = job->options;
  bool is_relocatable = job->partition_count > 1;
  g_autofree char *ptxas = get_cuda_tool_path("ptxas", options);
  g_autofree char *ptx_path = get_partition_path(options, index, "ptx");
  g_autofree char *output_path = get_partition_path(options, index, is_relocatable ? "nvptx.o" : "cubin");
  g_autofree char *log_path = get_partition_path(options, index, "log");
  emit_code(partition, options->architecture, LLVMAssemblyFile, ptx_path);
  bool is_repaired = !is_workaround_skipped(PTX_REPAIRS) && repair_ptx(ptx_path);
  g_autoptr(GPtrArray) command = create_command(ptxas);
  append_arguments(command, "-arch", options->architecture, "-v", "--suppress-stack-size-warning", ptx_path,
                   "-o", output_path, is_relocatable ? "-c" : nullptr, nullptr);
  // A partition without the kernel lacks its launch bounds, so the register limit of a full block is explicit.
  if (is_relocatable && job->image->uses_threads) append_arguments(command, "--maxrregcount=64", nullptr);
  g_autofree char *messages = run_tool(command);
  // This may be a child process, so link_partitions gets the results from the log file.
  g_autofree char *report = g_strconcat(messages, is_repaired ? PTX_REPAIRS "\n" : "", nullptr);
  write_file(log_path, report, strlen(report), 0666);
}

static void print_resources(const char *report, const struct image *image) {
  struct resource_usage usage = parse_resource_usage(report);
  fprintf(
      stderr,
      "omp-gpu: the kernel, for each of %d threads a block: %lu registers; %lu bytes of spill stores and %lu of spill loads in "
      "its code; %u bytes of hardware stack\n",
      get_block_size(image), usage.register_count, usage.spill_store_bytes, usage.spill_load_bytes,
      image->hardware_stack_bytes);
}

static GBytes *link_partitions(LLVMModuleRef module, const struct backend_job *job) {
  const struct link_options *options = job->options;
  g_autofree char *cubin_path = get_intermediate_path(options, "cubin");
  g_autoptr(GString) report = g_string_new("");
  if (job->partition_count > 1) {
    g_autofree char *nvlink = get_cuda_tool_path("nvlink", options);
    g_autoptr(GPtrArray) command = create_command(nvlink);
    append_arguments(command, "-arch", options->architecture, "-v", "--suppress-stack-size-warning", "-o",
                     cubin_path, nullptr);
    for (unsigned index = 0; index < job->partition_count; index++)
      g_ptr_array_add(command, get_partition_path(options, index, "nvptx.o"));
    g_autofree char *messages = run_tool(command);
    g_string_append(report, messages);
  }
  for (unsigned index = 0; index < job->partition_count; index++) {
    g_autofree char *log_path = get_partition_path(options, index, "log");
    g_autoptr(GBytes) log = read_file(log_path);
    g_string_append(report, g_bytes_get_data(log, nullptr));
  }
  g_autoptr(GHashTable) frame_sizes = parse_frame_sizes(report->str);
  size_hardware_stack(module, frame_sizes, job->image);
  if (options->print_resources) print_resources(report->str, job->image);
  if (strstr(report->str, PTX_REPAIRS)) record_workaround(module, PTX_REPAIRS);
  return read_file(cubin_path);
}

const struct target nvptx_target = {
    .architecture_prefix = ARCHITECTURE_PREFIX,
    .triple = "nvptx64-nvidia-cuda",
    .initialize_llvm = initialize_llvm,
    .get_processor = get_processor,
    .library_name = "library-nvptx.bc",
    .interface_name = "interface-nvptx.bc",
    .library_architecture = "sm_70",
    .kernel_calling_convention = LLVMPTXKernelCallConv,
    .lowering_passes = (const char *const[]){"scoped-atomics", nullptr},
    // ptxas makes calls cheaper in a module that is not partitioned.
    .max_unpartitioned_size = 20000,
    .partition_size = 6000,
    .prepare_module = prepare_module,
    .compile_partition = compile_partition,
    .link_partitions = link_partitions,
};
