// An NVIDIA GPU, through the CUDA driver.
#include "wrapper/abi/image.h"
#include "wrapper/abi/launch.h"
#include "wrapper/common/cuda.h"
#include "wrapper/common/error.h"
#include "wrapper/launcher/device.h"
#include "wrapper/launcher/notifications.h"
#include "wrapper/launcher/termination.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARCHITECTURE_PREFIX "sm_"
#define VISIBILITY_VARIABLE "CUDA_VISIBLE_DEVICES"

enum { DEFAULT_HARDWARE_STACK_BYTES = 1024 };

static void *context;
static thread_local void *module;

// cmake/offload_shims.cpp calls this.
void omp_gpu_module_loaded(void *loaded_module) { module = loaded_module; }

// libomptarget initializes every visible GPU, so only the one at `device_index` is made visible.
static void restrict_visible_devices(int device_index) {
  const char *visible_devices = getenv(VISIBILITY_VARIABLE);
  char name[128];
  snprintf(name, sizeof name, "%d", device_index);
  for (int index = 0; visible_devices && index < device_index; index++) {
    visible_devices += strcspn(visible_devices, ",");
    visible_devices += *visible_devices == ',';
  }
  if (visible_devices)
    snprintf(name, sizeof name, "%.*s", (int)strcspn(visible_devices, ","), visible_devices);
  setenv(VISIBILITY_VARIABLE, name, true);
}

// Whether the driver works, and reports no GPU. cuInit repeats the result of its first call.
static bool is_device_list_empty(void) {
  if (!cuda.cuDeviceGetCount) return false;
  int count = 0, error = cuda.cuInit(0);
  if (!error) error = cuda.cuDeviceGetCount(&count);
  return (!error || error == CUDA_NO_DEVICE) && !count;
}

// Each kernel has its own stream. The streams are created before any kernel runs.
static void enable_concurrent_programs(unsigned program_count) {
  char value[16];
  snprintf(value, sizeof value, "%u", program_count);
  setenv("LIBOMPTARGET_NUM_INITIAL_STREAMS", value, false);
  // The driver's default.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "8", false);
}

static void select_gpu(struct device *device, int choice) {
  int device_index = choice < 0 ? 0 : choice;
  bool was_restricted = getenv(VISIBILITY_VARIABLE), is_broken;
  restrict_visible_devices(device_index);
  // Each connection to the GPU costs about 10 ms at startup, and one program uses only one.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", false);
  setenv("LIBOMPTARGET_NUM_INITIAL_STREAMS", "1", false);
  // A synchronous launch would not return while the program waits for the server, which starts after it.
  unsetenv("CUDA_LAUNCH_BLOCKING");
  const char *reason;
  if (!initialize_cuda(&reason, &is_broken)) {
    bool is_index_invalid = !was_restricted && is_device_list_empty();
    fail("this program was built for a GPU, but GPU %d cannot be used: %s", device_index,
         is_index_invalid ? "there is no such GPU" : reason);
  }
  struct gpu_properties gpu = query_gpu_properties(0);
  snprintf(device->name, sizeof device->name, "%s (%s)", gpu.name, gpu.architecture);
  memcpy(device->architecture, gpu.architecture, sizeof gpu.architecture);
  device->block_count = gpu.multiprocessor_count;
  device->memory_bytes = gpu.memory_bytes;
}

// A cubin runs on GPUs with the same major version, and the same or a later minor version.
static bool is_compatible(const struct device *device, const char *image_architecture) {
  long image_version = strtol(image_architecture + strlen(ARCHITECTURE_PREFIX), nullptr, 10),
       device_version = strtol(device->architecture + strlen(ARCHITECTURE_PREFIX), nullptr, 10);
  return image_version / 10 == device_version / 10 && image_version <= device_version;
}

// CUDA 13 changed the cubin format for all GPUs, as CUDA 12.8 had for those from sm_100 on.
static void check_image(const struct image *image) {
  enum { NEW_ABI_VERSION = 8 };
  if (image->parts[EI_ABIVERSION] < NEW_ABI_VERSION) return;
  const char *error_message =
      check_driver_version(strlen(image->architecture) > strlen("sm_99") ? 12080 : 13000);
  if (error_message)
    fail("%s; upgrade the driver, or rebuild this program with an older ptxas", error_message);
}

// libomptarget would create the same primary context, but would not report the reason for a failure.
static void create_context(void) {
  check_cuda_result(cuda.cuDevicePrimaryCtxRetain(&context, 0), "to create a context");
  check_cuda_result(cuda.cuCtxSetCurrent(context), "to create a context");
}

static void configure_launch(const struct image *image, unsigned block_count, unsigned *team_count,
                             unsigned *thread_count) {
  enum { CU_LIMIT_STACK_SIZE = 0 };
  static size_t stack_limit = DEFAULT_HARDWARE_STACK_BYTES;
  if (image->hardware_stack_bytes > stack_limit)
    check_cuda_result(cuda.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, stack_limit = image->hardware_stack_bytes),
                      "to reserve its threads' stacks");
  *team_count = block_count;
  *thread_count = image->uses_threads ? GPU_FULL_BLOCK_THREADS : GPU_BLOCK_THREADS;
}

static uint64_t share_memory(void *memory, size_t size) {
  enum { CU_MEMHOSTREGISTER_DEVICEMAP = 2 };
  uint64_t address;
  cuda.cuCtxSetCurrent(context);
  check_cuda_result(cuda.cuMemHostRegister_v2(memory, size, CU_MEMHOSTREGISTER_DEVICEMAP),
                    "to pin host memory");
  check_cuda_result(cuda.cuMemHostGetDevicePointer_v2(&address, memory, 0), "to pin host memory");
  return address;
}

static uint64_t reserve_addresses(size_t size) {
  uint64_t address;
  cuda.cuCtxSetCurrent(context);
  return cuda.cuMemAddressReserve(&address, size, MAPPING_GRANULE, 0, 0) ? 0 : address;
}

// The driver treats the address as a hint.
static bool reserve_addresses_at(uint64_t address, size_t size) {
  uint64_t actual_address;
  cuda.cuCtxSetCurrent(context);
  if (cuda.cuMemAddressReserve(&actual_address, size, MAPPING_GRANULE, address, 0)) return false;
  if (actual_address != address) cuda.cuMemAddressFree(actual_address, size);
  return actual_address == address;
}

// Mapping does not wait for the running kernel.
static bool commit_memory(uint64_t address, size_t size) {
  enum {
    CU_MEM_ALLOCATION_TYPE_PINNED = 1,
    CU_MEM_LOCATION_TYPE_DEVICE = 1,
    CU_MEM_ACCESS_FLAGS_PROT_READWRITE = 3
  };
  struct cuda_location location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  uint64_t handle;
  cuda.cuCtxSetCurrent(context);
  int error = cuda.cuMemCreate(
      &handle, size, &(struct cuda_allocation){.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location},
      0);
  if (error == CUDA_OUT_OF_MEMORY) return false;
  if (!error) error = cuda.cuMemMap(address, size, 0, handle, 0);
  // The mapping keeps the allocation alive.
  if (!error) error = cuda.cuMemRelease(handle);
  if (!error)
    error = cuda.cuMemSetAccess(address, size,
                                &(struct cuda_access){location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1);
  // After a kernel fault every call fails, and the fault is reported instead.
  if (!is_kernel_failure(error)) check_cuda_result(error, "to map memory");
  return !error;
}

// Zeroes the memory first, because the driver does not clear memory that it reallocates to the same process.
static void decommit_memory(uint64_t address, size_t size) {
  check_cuda_result(cuda.cuMemsetD8_v2(address, 0, size), "to clear memory");
  check_cuda_result(cuda.cuCtxSynchronize(), "to clear memory");
  check_cuda_result(cuda.cuMemUnmap(address, size), "to unmap memory");
}

static void release_addresses(uint64_t address, size_t size) {
  check_cuda_result(cuda.cuMemAddressFree(address, size), "to release addresses");
}

static void prepare_launch(uint64_t) {}

// Synchronizes before libomptarget does, because on a fault libomptarget would abort with a misleading
// message.
static void complete_launch(void) {
  send_notification(&(struct notification){NOTIFY_LAUNCHED});
  int error = cuda.cuCtxSynchronize();
  switch (error) {
  case 0: return;
  case CUDA_ILLEGAL_ADDRESS:
  case CUDA_INVALID_ADDRESS_SPACE: send_device_fault(SIGSEGV, "invalid memory access on the GPU", true);
  case CUDA_INVALID_PC: send_device_fault(SIGSEGV, "call to an invalid address on the GPU", true);
  case CUDA_HARDWARE_STACK_ERROR: send_device_fault(SIGSEGV, "the GPU's hardware stack overflowed", false);
  case CUDA_MISALIGNED_ADDRESS: send_device_fault(SIGBUS, "misaligned memory access on the GPU", true);
  case CUDA_ILLEGAL_INSTRUCTION:
  case CUDA_LAUNCH_FAILED: send_device_fault(SIGILL, "illegal instruction on the GPU", true);
  case CUDA_LAUNCH_TIMEOUT:
    fail(
        "the GPU's display watchdog ended the program; use a GPU that drives no display, or turn the watchdog off");
  default: check_cuda_result(error, "while it ran the program");
  }
}

static bool add_block(void) { return false; }
static void unload_module(void) { check_cuda_result(cuda.cuModuleUnload(module), "to unload a program"); }
static void destroy_context(void) { cuda.cuDevicePrimaryCtxReset_v2(0); }

struct device cuda_device = {
    .architecture_prefix = ARCHITECTURE_PREFIX,
    .visibility_variable = VISIBILITY_VARIABLE,
    .driver_file_prefix = "/dev/nvidia",
    .profiler_block_count = 1,
    .is_gpu = true,
    .can_unload_images = true,
    .warps_per_block = GPU_BLOCK_THREADS / 32,
    .enable_concurrent_programs = enable_concurrent_programs,
    .select_device = select_gpu,
    .is_compatible = is_compatible,
    .check_image = check_image,
    .create_context = create_context,
    .configure_launch = configure_launch,
    .share_memory = share_memory,
    .decommit_memory = decommit_memory,
    .release_addresses = release_addresses,
    .unload_image = unload_module,
    .reserve_addresses = reserve_addresses,
    .reserve_addresses_at = reserve_addresses_at,
    .commit_memory = commit_memory,
    .prepare_launch = prepare_launch,
    .complete_launch = complete_launch,
    .add_block = add_block,
    .destroy_context = destroy_context,
};
