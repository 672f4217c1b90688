#include "wrapper/launcher/offload_runtime.h"

#include "wrapper/common/error.h"
#include "wrapper/launcher/allocation.h"
#include "wrapper/launcher/libraries.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <zstd.h>

struct offload offload;

// NOLINTBEGIN(bugprone-string-literal-with-embedded-nul): the data is binary.
static const unsigned char compressed_libomp[] = {
#embed "libomp.zst"
};
static const unsigned char compressed_libomptarget[] = {
#embed "libomptarget.zst"
};
// NOLINTEND(bugprone-string-literal-with-embedded-nul)

static void *load_compressed_library(const char *name, const void *compressed, size_t compressed_size) {
  size_t size = ZSTD_getFrameContentSize(compressed, compressed_size);
  void *bytes = allocate_zeroed(size);
  if (ZSTD_decompress(bytes, size, compressed, compressed_size) != size)
    fail("this executable's copy of %s is corrupt", name);
  void *library = load_library_from_memory(name, bytes, size);
  free(bytes);
  return library;
}

void load_offload_runtime(void) {
  if (!load_installed_library("libomp.so"))
    load_compressed_library("libomp", compressed_libomp, sizeof compressed_libomp);
  void *library = load_installed_library(OFFLOAD_LIBRARY);
  if (!library)
    library =
        load_compressed_library("libomptarget", compressed_libomptarget, sizeof compressed_libomptarget);
#define LOAD(result, name, ...) &&(*(void **)&offload.name = dlsym(library, #name))
  if (!(library OFFLOAD_FUNCTIONS(LOAD))) fail("libomptarget lacks a function: %s", dlerror());
}
