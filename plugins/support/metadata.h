// Tables of strings in a module's named metadata, which survives linking and optimization.
#pragma once

#include "plugins/support/pass_context.h"

// Appends a row of strings to a table, which the linker stores in the executable. Returns the new row count.
[[gnu::sentinel]] unsigned add_metadata_row(LLVMModuleRef module, const char *table_name, ...);
#define METADATA_PREFIX "omp_gpu.tables."
// The rows of a table, each a null-terminated array of strings.
GPtrArray *read_metadata_rows(LLVMModuleRef module, const char *table_name);
