// Native shared libraries for which omp-gpu ships bindings, so that the program calls them on the host. A library is
// recognized by its symbols, so each implementation of an interface works under its own name.
#pragma once

#include "wrapper/commands/link_plan.h"

// The native shared library at `path`, or beside the archive at `path`, if it has bindings. The caller frees it.
char *find_host_library(const char *path);

// Returns the archives and objects that bind `path`, a result of find_host_library, without those that `plan` has.
GPtrArray *bind_host_library(struct link_plan *plan, const char *path);
