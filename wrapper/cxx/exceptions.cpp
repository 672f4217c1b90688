// Replaces libunwind and libc++abi's personality routine. A GPU has no unwind tables, so the search phase follows a list of
// active `try` blocks, and the cleanup phase is a series of returns. See plugins/cxx/exceptions.cpp.
#include "wrapper/abi/cxx_runtime.h"

#include <cxa_exception.h>
#include <cxa_handlers.h>
#include <private_typeinfo.h>

#include <exception>

using namespace __cxxabiv1;

thread_local _Unwind_Exception *pending_exception asm(CXX_PENDING_EXCEPTION);
thread_local const try_frame *innermost_frame asm(CXX_INNERMOST_FRAME);
_Unwind_Exception forced_unwind asm(CXX_FORCED_UNWIND);
[[noreturn]] void start_unwinding(_Unwind_Exception *exception) asm(CXX_START_UNWINDING);
int select_handler(_Unwind_Exception *exception, const handler_clause *clauses) noexcept
    asm(CXX_SELECT_HANDLER);

namespace {
__cxa_exception *get_header(_Unwind_Exception *exception) {
  return reinterpret_cast<__cxa_exception *>(exception + 1) - 1;
}

// If a handler for `type` matches, stores the address that its parameter receives in `header->adjustedPtr`.
bool match_type(__cxa_exception *header, const void *type) {
  void *object = __getExceptionClass(&header->unwindHeader) == kOurDependentExceptionClass
                     ? reinterpret_cast<__cxa_dependent_exception *>(header)->primaryException
                     : header + 1;
  if (type && !static_cast<const __shim_type_info *>(type)->can_catch(
                  static_cast<const __shim_type_info *>(header->exceptionType), object))
    return false;
  header->adjustedPtr = object;
  return true;
}

bool match_any_type(__cxa_exception *header, const void *type_list) {
  for (const auto *type = static_cast<const void *const *>(type_list); *type; type++)
    if (match_type(header, *type)) return true;
  return false;
}
} // namespace

int select_handler(_Unwind_Exception *exception, const handler_clause *clauses) noexcept {
  // A forced unwind has no type. The landing pad of `catch (...)` ignores the selector.
  if (!__isOurExceptionClass(exception)) return 0;
  __cxa_exception *header = get_header(exception);
  for (; clauses->selector; clauses++) {
    if (clauses->selector == FILTER_SELECTOR ? match_any_type(header, clauses->type)
                                             : !match_type(header, clauses->type))
      continue;
    header->catchTemp = const_cast<void *>(clauses->type);
    break;
  }
  return clauses->selector;
}

// Returns only if there is no handler, so that std::terminate precedes any destructor, as it does natively.
_Unwind_Reason_Code _Unwind_RaiseException(_Unwind_Exception *exception) {
  if (!__isOurExceptionClass(exception)) start_unwinding(exception);
  for (const try_frame *frame = innermost_frame; frame; frame = frame->outer_frame)
    if (select_handler(exception, frame->clauses)) start_unwinding(exception);
  return _URC_END_OF_STACK;
}

// Called at the end of a `catch (...)` that has not rethrown a forced unwind, as those of libc++'s streams do not.
void _Unwind_DeleteException(_Unwind_Exception *exception) { start_unwinding(exception); }

// Called for an exception that violates a dynamic exception specification, which C++17 removed.
extern "C" [[noreturn]] void __cxa_call_unexpected(void *exception) {
  const __cxa_exception *header = get_header(static_cast<_Unwind_Exception *>(exception));
  const void *allowed_types = header->catchTemp;
  __cxa_begin_catch(exception);
  struct CatchScope {
    ~CatchScope() { __cxa_end_catch(); }
  } scope;
  try {
    std::__unexpected(header->unexpectedHandler);
  } catch (...) {
    if (match_any_type(__cxa_get_globals()->caughtExceptions, allowed_types)) throw;
    try {
      throw std::bad_exception();
    } catch (...) {
      if (match_any_type(__cxa_get_globals()->caughtExceptions, allowed_types)) throw;
    }
  }
  std::__terminate(header->terminateHandler);
}
