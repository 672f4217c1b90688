// Backtraces. A program built with -fomp-gpu-backtrace records its source lines. See
// plugins/instrumentation/backtrace_lines.c.
#include "wrapper/abi/call_table.h"
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/core/faults.h"

#define UNCHECKED [[clang::disable_sanitizer_instrumentation, gnu::noinline]]

static struct trace backtrace;

UNCHECKED uint64_t trace_get_depth(void) { return backtrace.depth; }

UNCHECKED void trace_set_line(uint64_t depth, const char *site) {
  if (has_concurrent_threads()) return;
  active_backtrace = &backtrace;
  backtrace.frames[depth % TRACE_FRAMES].site = site;
  backtrace.frames[depth % TRACE_FRAMES].depth = backtrace.depth = depth + 1;
}

UNCHECKED void trace_return(uint64_t depth) {
  if (!has_concurrent_threads()) backtrace.depth = depth;
}
