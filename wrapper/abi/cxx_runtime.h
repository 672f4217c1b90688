// The symbols through which the linker and the passes of plugins/cxx use the C++ runtime in wrapper/cxx.
#pragma once

#define CXX_PREFIX "omp_gpu.cxx."

// A thread-local pointer to the exception that is propagating, or null.
#define CXX_PENDING_EXCEPTION CXX_PREFIX "pending_exception"
// A thread-local pointer to the thread's innermost `struct try_frame`, or null.
#define CXX_INNERMOST_FRAME CXX_PREFIX "innermost_frame"
// The _Unwind_Exception that represents the forced unwind of pthread_exit or pthread_cancel.
#define CXX_FORCED_UNWIND CXX_PREFIX "forced_unwind"
// void (_Unwind_Exception *). It has no definition: the pass "exceptions" lowers its call like a `resume`.
#define CXX_START_UNWINDING CXX_PREFIX "start_unwinding"
// int (_Unwind_Exception *, const struct handler_clause *). Returns the selector of the first matching clause, or 0.
#define CXX_SELECT_HANDLER CXX_PREFIX "select_handler"

// The initializer of a variable has this prefix before that variable's name. It is linked if the program uses the variable.
#define CXX_INITIALIZER_PREFIX CXX_PREFIX "initializer."

enum { FILTER_SELECTOR = -1 };

// A clause of a landing pad. A list of clauses ends with a `selector` of 0.
struct handler_clause {
  // A std::type_info, or null for any type. With FILTER_SELECTOR, a null-terminated array of the types that an exception
  // specification allows.
  const void *type;
  int selector;
};

// An active call whose landing pad has a handler.
struct try_frame {
  const struct try_frame *outer_frame;
  const struct handler_clause *clauses;
};
