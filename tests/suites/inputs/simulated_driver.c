// A libcuda.so.1 for sm_90 GPUs of BLOCK_COUNT multiprocessors, which runs kernels on the CPU. SIMULATED_MODULES is a
// pattern of files NAME.cubin. For such a module, it runs NAME.host.so, the same program's code for the host device.
//
// It has the real driver's restrictions. Loading, a kernel's first launch, and releasing resources wait for all running
// kernels. A fault stops every kernel. It aborts if the running kernels have more blocks than fit the GPU.
#include "wrapper/abi/host_device.h"
#include "wrapper/abi/launch.h"

#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { BLOCK_COUNT = 8, MAX_IMAGE_BYTES = 1 << 24, BLOCK_STACK_BYTES = 16 << 20 };
enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700, NOT_SUPPORTED = 801 };

struct module {
  int descriptor;
  void *library;
  host_region_entry *entry;
  bool has_been_launched;
};

struct block {
  struct module *module;
  uint64_t index, argument;
  atomic_int *stream; // The number of its running blocks.
};

static atomic_int running_block_count, sticky_error;

static int wait_for_blocks(const atomic_int *block_count) {
  while (*block_count && !sticky_error) usleep(200);
  return sticky_error;
}

int cuCtxSynchronize(void) { return wait_for_blocks(&running_block_count); }
int cuStreamSynchronize(atomic_int *stream) { return wait_for_blocks(stream); }
int cuStreamCreate(atomic_int **stream) { return !(*stream = calloc(1, sizeof **stream)); }

static void handle_fault(int) {
  sticky_error = ILLEGAL_ADDRESS;
  for (;;) pause();
}

int cuInit(void) { return signal(SIGSEGV, handle_fault) == SIG_ERR; }

static void *run_block(void *argument) {
  struct block *block = argument;
  block->module->entry(block->index, block->argument, nullptr, 0);
  running_block_count--;
  --*block->stream;
  free(block);
  return nullptr;
}

// `extra[1]` points to the parameters: libomptarget's launch environment, and the region's argument.
int cuLaunchKernel(struct module *module, unsigned block_count, unsigned, unsigned, unsigned, unsigned,
                   unsigned, unsigned, atomic_int *stream, void **, uint64_t **extra) {
  if (!module->has_been_launched) cuCtxSynchronize();
  module->has_been_launched = true;
  int total_block_count = running_block_count += (int)block_count;
  assert(total_block_count <= BLOCK_COUNT);
  *stream += (int)block_count;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, BLOCK_STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  for (unsigned index = 0; index < block_count; index++) {
    struct block *block = malloc(sizeof *block);
    *block = (struct block){module, index, extra[1][1], stream};
    pthread_create(&(pthread_t){}, &attributes, run_block, block);
  }
  return 0;
}

// The comparison stops at the first difference, so it reads no further than the end of `image`.
static bool has_contents(const char *path, const char *image) {
  FILE *file = fopen(path, "r");
  int byte;
  while ((byte = getc(file)) != EOF && (char)byte == *image) image++;
  fclose(file);
  return byte == EOF;
}

// The library is a copy, so that each module has its own variables.
static struct module *load_host_code(const char *cubin_path) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s.host.so", (int)(strlen(cubin_path) - strlen(".cubin")), cubin_path);
  struct module *module = calloc(1, sizeof *module);
  int source = open(path, O_RDONLY | O_CLOEXEC);
  module->descriptor = memfd_create("module", MFD_CLOEXEC);
  sendfile(module->descriptor, source, nullptr, MAX_IMAGE_BYTES);
  close(source);
  snprintf(path, sizeof path, "/proc/self/fd/%d", module->descriptor);
  module->library = dlopen(path, RTLD_NOW);
  assert(module->library);
  module->entry = (host_region_entry *)dlsym(module->library, REGION_ENTRY);
  return module;
}

int cuModuleLoadDataEx(struct module **module, const char *image) {
  glob_t paths;
  glob(getenv("SIMULATED_MODULES"), 0, nullptr, &paths);
  *module = nullptr;
  for (size_t i = 0; i < paths.gl_pathc && !*module; i++)
    if (has_contents(paths.gl_pathv[i], image)) *module = load_host_code(paths.gl_pathv[i]);
  globfree(&paths);
  return *module ? cuCtxSynchronize() : NOT_FOUND;
}

int cuModuleUnload(struct module *module) {
  if (cuCtxSynchronize()) return sticky_error;
  dlclose(module->library);
  close(module->descriptor);
  free(module);
  return 0;
}

int cuModuleGetFunction(struct module **function, struct module *module) { return !(*function = module); }
int cuModuleGetGlobal_v2(void) { return NOT_FOUND; }
int cuCtxSetLimit(void) { return cuCtxSynchronize(); }

int cuFuncGetParamInfo(void *, size_t index, size_t *offset, size_t *size) {
  *offset = index * (*size = sizeof(uint64_t));
  return index < 2 ? 0 : INVALID_VALUE;
}

int cuMemAddressReserve(char **address, size_t size, size_t alignment, void *hint) {
  char *memory = mmap(hint, size + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *address = __builtin_align_up(memory, alignment);
  return memory == MAP_FAILED ? OUT_OF_MEMORY : 0;
}

int cuMemMap(void *address, size_t size) {
  return sticky_error ? sticky_error : mprotect(address, size, PROT_READ | PROT_WRITE);
}
int cuMemUnmap(void *address, size_t size) {
  return cuCtxSynchronize() || mprotect(address, size, PROT_NONE);
}
int cuMemAddressFree(void *address, size_t size) { return munmap(address, size); }
int cuMemHostGetDevicePointer_v2(void **address, void *memory) { return !(*address = memory); }
int cuMemcpyHtoDAsync(void *destination, const void *source, size_t size) {
  return !memcpy(destination, source, size);
}
// The launcher only clears whole mappings.
int cuMemsetD8_v2(void *address, int, size_t size) {
  return cuCtxSynchronize() || madvise(address, size, MADV_DONTNEED);
}

// The launcher makes one GPU visible, and the name tells which.
int cuDeviceGetName(char *name, int size) {
  const char *index = getenv("CUDA_VISIBLE_DEVICES");
  return snprintf(name, size, "Simulated GPU %s", index ? index : "0") < 0;
}

int cuDeviceGetCount(int *count) {
  const char *gpu_count = getenv("SIMULATED_GPU_COUNT");
  *count = gpu_count && !getenv("CUDA_VISIBLE_DEVICES") ? atoi(gpu_count) : 1;
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute) {
  enum {
    WARP_SIZE = 10,
    MULTIPROCESSOR_COUNT = 16,
    KERNEL_TIMEOUT = 17,
    MAJOR_VERSION = 75,
    MINOR_VERSION = 76
  };
  switch (attribute) {
  case WARP_SIZE: *value = 32; break;
  case MULTIPROCESSOR_COUNT: *value = BLOCK_COUNT; break;
  case MAJOR_VERSION: *value = 9; break;
  case MINOR_VERSION:
  case KERNEL_TIMEOUT: *value = 0; break;
  default: *value = 1024;
  }
  return 0;
}

int cuDevicePrimaryCtxGetState(int, unsigned *flags, int *is_active) {
  *flags = 0;
  *is_active = true;
  return 0;
}

int cuGetErrorString(int, const char **message) { return !(*message = "simulated error"); }

#define DEFINE_GETTER(name, type, value)                                                                     \
  int name(type result) {                                                                                    \
    *result = value;                                                                                         \
    return 0;                                                                                                \
  }
#define SUCCEED(name)                                                                                        \
  int name(void) { return 0; }
#define REJECT(name)                                                                                         \
  int name(void) { return NOT_SUPPORTED; }

// clang-format off
DEFINE_GETTER(cuDriverGetVersion, int *, 13000) DEFINE_GETTER(cuDeviceGet, int *, 0) DEFINE_GETTER(cuFuncGetAttribute, int *, 1024)
DEFINE_GETTER(cuDeviceTotalMem_v2, size_t *, (size_t)16 << 30) DEFINE_GETTER(cuDevicePrimaryCtxRetain, void **, &sticky_error)
DEFINE_GETTER(cuEventCreate, void **, &sticky_error) DEFINE_GETTER(cuCtxGetLimit, size_t *, 1024)
SUCCEED(cuCtxSetCurrent) SUCCEED(cuDeviceGetUuid) SUCCEED(cuDevicePrimaryCtxReset_v2) SUCCEED(cuMemHostRegister_v2)
SUCCEED(cuMemCreate) SUCCEED(cuMemRelease) SUCCEED(cuMemSetAccess)
// libomptarget requires these to exist.
REJECT(cuCtxGetDevice) REJECT(cuFuncSetAttribute) REJECT(cuLaunchHostFunc) REJECT(cuMemAlloc_v2)
REJECT(cuMemAllocHost_v2) REJECT(cuMemAllocManaged) REJECT(cuMemAllocAsync) REJECT(cuMemcpyDtoDAsync) REJECT(cuMemcpyDtoH)
REJECT(cuMemcpyDtoHAsync) REJECT(cuMemcpyHtoD) REJECT(cuMemsetD8Async) REJECT(cuMemsetD16Async) REJECT(cuMemsetD32Async)
REJECT(cuMemsetD2D8Async) REJECT(cuMemsetD2D16Async) REJECT(cuMemsetD2D32Async) REJECT(cuMemFree_v2) REJECT(cuMemFreeHost)
REJECT(cuMemFreeAsync) REJECT(cuStreamDestroy) REJECT(cuStreamQuery) REJECT(cuStreamAddCallback) REJECT(cuDevicePrimaryCtxRelease_v2)
REJECT(cuDevicePrimaryCtxSetFlags_v2) REJECT(cuOccupancyMaxPotentialBlockSize) REJECT(cuDeviceCanAccessPeer) REJECT(cuCtxEnablePeerAccess)
REJECT(cuMemcpyPeerAsync) REJECT(cuEventRecord) REJECT(cuEventQuery) REJECT(cuStreamWaitEvent) REJECT(cuEventSynchronize)
REJECT(cuEventDestroy) REJECT(cuMemGetInfo_v2) REJECT(cuMemGetAllocationGranularity)
