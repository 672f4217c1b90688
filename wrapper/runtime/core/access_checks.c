// Detects invalid accesses before the hardware does. See plugins/instrumentation/access_checks.c.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/channel.h"
#include "wrapper/runtime/core/faults.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/devices/hardware_stack.h"
#include "wrapper/runtime/devices/program_features.h"

#define UNCHECKED [[clang::disable_sanitizer_instrumentation, gnu::noinline]]
#define UNCHECKED_INLINE [[clang::disable_sanitizer_instrumentation, gnu::always_inline]]

struct range {
  uint64_t start, end;
};

static bool is_checking;
// The variables outside the heap's range. In an ensemble they are constants, which all instances share.
static struct range variables = {UINT64_MAX}, functions = {UINT64_MAX};

UNCHECKED_INLINE uint64_t access_get_start(void) { return (uint64_t)launch_parameters.stack_bottom; }
UNCHECKED_INLINE size_t access_get_size(void) {
  return launch_parameters.heap_end - launch_parameters.stack_bottom;
}

UNCHECKED_INLINE static bool is_in_range(uint64_t address, size_t size, const void *start, const void *end) {
  return address >= (uint64_t)start && address < (uint64_t)end && size <= (uint64_t)end - address;
}

UNCHECKED_INLINE static void extend_range(struct range *range, uint64_t address, size_t size) {
  if (address < range->start) range->start = address;
  if (address + size > range->end) range->end = address + size;
}

UNCHECKED void access_add_variable(uint64_t address, size_t size) {
  if (address - access_get_start() >= access_get_size()) extend_range(&variables, address, size);
}
UNCHECKED void access_add_function(uint64_t address) { extend_range(&functions, address, 1); }
UNCHECKED void access_start_checks(void) { is_checking = true; }

// Disables the checks, since a check during the report could fault again.
UNCHECKED static void report_fault(int signal, const char *cause) {
  is_checking = false;
  raise_uncatchable_fault(signal, cause);
}

UNCHECKED void access_check(uint64_t address, size_t size, uint64_t alignment_mask, int is_write) {
  // Strings are read by aligned loads of up to MAX_OVERREAD_BYTES, which may start before their object or end after it.
  enum { NULL_PAGE_BYTES = 1 << 16, MAX_OVERREAD_BYTES = 16 };
  if (!is_checking) return;
  if (address < NULL_PAGE_BYTES) report_fault(SIGSEGV, "null pointer dereference");
  if (!is_in_range(address, size, launch_parameters.stack_bottom, launch_parameters.heap_end) &&
      !is_in_range(address, size, launch_parameters.mappings_start, launch_parameters.mappings_end) &&
      !is_in_range(address, size, launch_parameters.channel, launch_parameters.channel + 1) &&
      !device_is_private((const void *)address)) {
    if (!is_in_range(address, size, (char *)__builtin_align_down(variables.start, MAX_OVERREAD_BYTES),
                     (char *)__builtin_align_up(variables.end, PAGE_BYTES)))
      report_fault(SIGSEGV, "access outside the program's memory");
    if (is_ensemble && is_write) report_fault(SIGSEGV, "write to a constant");
  }
  if (address & alignment_mask) report_fault(SIGBUS, "misaligned access");
}

UNCHECKED void access_check_call(uint64_t function) {
  if (is_checking && (function < functions.start || function >= functions.end))
    report_fault(SIGSEGV, function ? "call to an invalid address" : "call through a null pointer");
}
