// The native libraries that the program calls through bindings, for diagnostics.
#pragma once

// From --host-library. Null-terminated, or null.
extern char **host_library_paths;

// Returns why `name` is undefined if one of those libraries defines it, or else null. The caller frees the string.
char *explain_missing_binding(const char *name);
