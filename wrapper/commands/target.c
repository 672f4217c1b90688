#include "wrapper/commands/target.h"

#include "wrapper/abi/image.h"
#include "wrapper/commands/cache.h"
#include "wrapper/common/cuda.h"
#include "wrapper/common/error.h"
#include "wrapper/common/paths.h"
#include "wrapper/common/settings.h"

#include <assert.h>
#include <glob.h>

enum { TARGET_HOST, TARGET_NVPTX, TARGET_COUNT };

static const struct target_descriptor {
  bool is_gpu;
  const char *device_library;
  const char *const *architectures; // Null-terminated, in ascending order.
} descriptors[TARGET_COUNT] = {
    [TARGET_HOST] = {false, "library-host.bc", (const char *const[]){HOST_ARCHITECTURE, nullptr}},
    [TARGET_NVPTX] = {true, "library-nvptx.bc",
                      (const char *const[]){"sm_70", "sm_72", "sm_75", "sm_80", "sm_86", "sm_87", "sm_88",
                                            "sm_89", "sm_90", "sm_100", "sm_101", "sm_103", "sm_110",
                                            "sm_120", "sm_121", nullptr}},
};

// Null if no target has `architecture`.
static const struct target_descriptor *find_descriptor(const char *architecture) {
  for (size_t i = 0; i < TARGET_COUNT; i++)
    if (g_strv_contains(descriptors[i].architectures, architecture)) return &descriptors[i];
  return nullptr;
}

bool is_gpu_target(const struct target *target) {
  const struct target_descriptor *descriptor = find_descriptor(target->architecture);
  assert(descriptor);
  return descriptor->is_gpu;
}

GPtrArray *list_link_dependencies(void) {
  static const char *const names[] = {"omp-gpu-link", "omp-gpu-resolve", "launcher", "library-cxx.bc"};
  GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) g_ptr_array_add(paths, get_library_path(names[i]));
  for (size_t i = 0; i < TARGET_COUNT; i++)
    g_ptr_array_add(paths, get_library_path(descriptors[i].device_library));
  return paths;
}

// The architectures of all GPU targets, separated by spaces. The caller frees the string.
static char *format_gpu_architectures(void) {
  GString *list = g_string_new("");
  for (size_t i = 0; i < TARGET_COUNT; i++)
    for (const char *const *name = descriptors[i].architectures; descriptors[i].is_gpu && *name; name++)
      g_string_append_printf(list, "%s%s", list->len ? " " : "", *name);
  return g_string_free(list, false);
}

// A driver query takes over 100 ms, so its result is cached. The key changes with a reboot or with the set of
// visible GPUs. Null if there is no GPU device node.
static char *get_architecture_cache_path(int device_index) {
  g_autoptr(GString) key = g_string_new("");
  g_autofree char *boot_id = nullptr;
  glob_t device_nodes;
  if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot_id, nullptr, nullptr) ||
      glob("/dev/nvidia[0-9]*", 0, nullptr, &device_nodes))
    return nullptr;
  const char *visible_devices = g_getenv("CUDA_VISIBLE_DEVICES"),
             *device_order = g_getenv("CUDA_DEVICE_ORDER"), *library_path = g_getenv("LD_LIBRARY_PATH");
  g_string_printf(key, "%s\n%d\n%s\n%s\n%s", boot_id, device_index, visible_devices ? visible_devices : "all",
                  device_order ? device_order : "", library_path ? library_path : "");
  for (size_t i = 0; i < device_nodes.gl_pathc; i++) g_string_append(key, device_nodes.gl_pathv[i]);
  globfree(&device_nodes);
  return get_cache_path(key->str, key->len, "gpu");
}

// Null if there is no GPU and `device_selection` is DEVICE_DEFAULT.
static char *query_gpu_architecture(int device_selection) {
  const char *const *architectures = descriptors[TARGET_NVPTX].architectures;
  int device_index = MAX(device_selection, 0);
  g_autofree char *path = get_architecture_cache_path(device_index), *cached_architecture = nullptr;
  if (path && g_file_get_contents(path, &cached_architecture, nullptr, nullptr) &&
      g_strv_contains(architectures, cached_architecture))
    return g_steal_pointer(&cached_architecture);

  const char *reason;
  bool is_gpu_broken;
  int device_count = initialize_cuda(&reason, &is_gpu_broken);
  if (!device_count && is_gpu_broken)
    fail("a GPU is present but cannot be used: %s; --device host runs on the CPU", reason);
  if (!device_count && device_selection != DEVICE_DEFAULT)
    fail("a GPU was requested, but there is none: %s", reason);
  if (!device_count) return nullptr;
  if (device_index >= device_count)
    fail("there is no GPU %d; the %d visible GPUs are numbered from 0", device_index, device_count);
  struct gpu_properties gpu = query_gpu_properties(device_index);
  if (!g_strv_contains(architectures, gpu.architecture))
    fail("the GPU (%s) is %s, and only %s to %s are supported", gpu.name, gpu.architecture, architectures[0],
         architectures[g_strv_length((char **)architectures) - 1]);
  if (path) write_cache_file(path, gpu.architecture, strlen(gpu.architecture));
  return g_strdup(gpu.architecture);
}

struct target select_target(const char *architecture) {
  if (architecture && !g_str_equal(architecture, "native")) {
    if (!find_descriptor(architecture))
      fail("--offload-arch must be native, host or one of %s, not '%s'", format_gpu_architectures(),
           architecture);
    return (struct target){g_strdup(architecture)};
  }
  int device_selection = get_device_setting();
  char *gpu_architecture =
      device_selection == DEVICE_HOST ? nullptr : query_gpu_architecture(device_selection);
  return gpu_architecture ? (struct target){gpu_architecture}
                          : (struct target){g_strdup(HOST_ARCHITECTURE), device_selection != DEVICE_HOST};
}
