// A mock libcuda.so.1 with GPU_COUNT sm_80 GPUs. cuInit returns INIT_ERROR, and context creation fails.
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef GPU_COUNT
#define GPU_COUNT 1
#endif
#ifndef DRIVER_VERSION
#define DRIVER_VERSION 13000
#endif

enum { OUT_OF_MEMORY = 2, MAJOR_VERSION = 75 };

#define DEFINE_GETTER(name, type, value)                                                                     \
  int name(type result) {                                                                                    \
    *result = value;                                                                                         \
    return 0;                                                                                                \
  }
#define DEFINE_FAILING_STUB(name)                                                                            \
  int name(void) { return OUT_OF_MEMORY; }

static void *wait_forever(void *unused) {
  for (;;) pause();
  return unused;
}

// The real driver also starts threads.
int cuInit(void) {
  pthread_create(&(pthread_t){0}, NULL, wait_forever, NULL);
  return INIT_ERROR;
}

// If there are several GPUs, each has its entry of CUDA_VISIBLE_DEVICES in its name.
int cuDeviceGetName(char *name, int size) {
  return snprintf(name, size, GPU_COUNT > 1 ? "Mock GPU %s" : "Mock GPU", getenv("CUDA_VISIBLE_DEVICES")) < 0;
}

int cuDeviceGetCount(int *count) {
  const char *visible_devices = getenv("CUDA_VISIBLE_DEVICES");
  *count = visible_devices ? 1 : GPU_COUNT;
  for (; visible_devices && *visible_devices; visible_devices++) *count += *visible_devices == ',';
  return 0;
}

int cuGetErrorString(int error, const char **message) {
  *message = error == OUT_OF_MEMORY ? "out of memory" : "mock failure";
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute) {
  *value = attribute == MAJOR_VERSION ? 8 : 0;
  return 0;
}

// clang-format off
DEFINE_GETTER(cuDriverGetVersion, int *, DRIVER_VERSION) DEFINE_GETTER(cuDeviceTotalMem_v2, size_t *, 1 << 30)
DEFINE_FAILING_STUB(cuDevicePrimaryCtxRetain) DEFINE_FAILING_STUB(cuDevicePrimaryCtxReset_v2) DEFINE_FAILING_STUB(cuCtxSetCurrent) DEFINE_FAILING_STUB(cuCtxSetLimit)
DEFINE_FAILING_STUB(cuCtxSynchronize) DEFINE_FAILING_STUB(cuMemHostRegister_v2) DEFINE_FAILING_STUB(cuMemAddressReserve) DEFINE_FAILING_STUB(cuMemCreate) DEFINE_FAILING_STUB(cuMemMap)
DEFINE_FAILING_STUB(cuMemSetAccess) DEFINE_FAILING_STUB(cuModuleUnload) DEFINE_FAILING_STUB(cuMemHostGetDevicePointer_v2) DEFINE_FAILING_STUB(cuMemsetD8_v2)
DEFINE_FAILING_STUB(cuMemRelease) DEFINE_FAILING_STUB(cuMemUnmap) DEFINE_FAILING_STUB(cuMemAddressFree)
