#include "rpc-host/host_modules.h"

#include "rpc-host/errors.h"
#include "rpc-host/hooks.h"
#include "rpc-host/remote.h"
#include "wrapper/abi/call_signature.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// A program and its shared libraries may each have a descriptor of one module, which is loaded once.
static struct loaded_module {
  uint64_t address;
  void *handle;
  struct loaded_module *next;
  char name[];
} *loaded_modules;

// The descriptor stays open, because the dynamic loader identifies a library by its path.
static void *open_module(const char *name, const struct host_module *module) {
  int descriptor = hooks->make_descriptor_private(memfd_create(name, MFD_CLOEXEC));
  if (write(descriptor, read_remote_bytes((uint64_t)module->bytes, module->size), module->size) !=
      (ssize_t)module->size)
    hooks->fail("cannot load %s: %s", name, strerror(errno));
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  void *handle = dlopen(path, RTLD_LAZY);
  if (!handle) hooks->fail("cannot load %s: %s", name, dlerror());
  return handle;
}

static void *load_module(uint64_t address, void *library) {
  for (const struct loaded_module *loaded = loaded_modules; loaded; loaded = loaded->next)
    if (loaded->address == address) return loaded->handle;
  const struct host_module *module = read_remote_bytes(address, sizeof *module);
  const char *name = read_remote_string((uint64_t)module->name);
  void *handle = nullptr;
  for (const struct loaded_module *loaded = loaded_modules; loaded; loaded = loaded->next)
    if (!strcmp(loaded->name, name)) handle = loaded->handle;
  if (!handle) handle = open_module(name, module);
  void (*initialize)(void *library, uint64_t context) = dlsym(handle, "initialize_module");
  if (initialize) initialize(library, (uint64_t)module->context);
  size_t size = sizeof *loaded_modules + strlen(name) + 1;
  struct loaded_module *loaded = malloc(size);
  if (!loaded) report_out_of_memory(size);
  *loaded = (struct loaded_module){address, handle, loaded_modules};
  memcpy(loaded->name, name, strlen(name) + 1);
  loaded_modules = loaded;
  return handle;
}

void *find_module_function(uint64_t module_address, void *library, const char *name) {
  char symbol[128];
  snprintf(symbol, sizeof symbol, "serve_%s", name);
  void *function = dlsym(load_module(module_address, library), symbol);
  if (!function) report_protocol_error("a host module lacks a function");
  return function;
}

void fail_library_call(const char *message) {
  hooks->fail("%s", message);
  __builtin_unreachable();
}
