// Loads the host half of a library's bindings from the program's image. See struct host_module.
#pragma once

#include <stdint.h>

// Returns serve_`name` of the module whose descriptor is at `module_address`. `library` is a handle from dlopen.
void *find_module_function(uint64_t module_address, void *library, const char *name);

// For a module to report a fatal error.
[[noreturn]] void fail_library_call(const char *message);
