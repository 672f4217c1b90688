// Queries on wrapper/abi/library_functions.def. A library function is one that the module declares but does not
// define, so the queries that take IR apply only before the device library is linked.
#pragma once

#include <llvm-c/Types.h>

#ifdef __cplusplus
extern "C" {
#endif

enum library_effect {
  // The result depends only on the arguments, and the function changes nothing but errno.
  EFFECT_PURE = 1 << 0,
  // Any lane may call it in place of its thread.
  EFFECT_LANE_SAFE = 1 << 1,
  // Changes a stream, the heap or the process, but no object of the program.
  EFFECT_GLOBAL_STATE_ONLY = 1 << 2,
  // Supports a macro, a directive or a pass. A profile attributes its time to the caller.
  EFFECT_INTERNAL = 1 << 3,
  // Copies bytes, including pointers, from argument 1 to argument 0.
  EFFECT_COPIES_MEMORY = 1 << 4,
  // Allocates or frees a heap block on behalf of its caller.
  EFFECT_USES_HEAP = 1 << 5,
  // Allocates as many bytes as the product of its arguments.
  EFFECT_ALLOCATES_PRODUCT = 1 << 6,
  EFFECT_READS_ERRNO = 1 << 7,
  // The last parameter before the ellipsis or the va_list is a printf format.
  EFFECT_FORMATS = 1 << 8,
  // Reads the variadic argument of each %s conversion as a string.
  EFFECT_READS_VARIADIC_STRINGS = 1 << 9,
  // Argument 1 is a signal handler or, with EFFECT_TAKES_SIGACTION, points to a struct sigaction.
  EFFECT_INSTALLS_HANDLER = 1 << 10,
  EFFECT_TAKES_SIGACTION = 1 << 11,
  // The variants of setjmp and of longjmp.
  EFFECT_RETURNS_TWICE = 1 << 12,
  EFFECT_JUMPS = 1 << 13,
  // Creates a POSIX or C11 thread.
  EFFECT_CREATES_THREAD = 1 << 14,
  // Starts an OpenMP parallel region.
  EFFECT_FORKS_TEAM = 1 << 15,
  EFFECT_STARTS_THREADS = EFFECT_CREATES_THREAD | EFFECT_FORKS_TEAM,
  // Belongs to the OpenMP runtime.
  EFFECT_OPENMP = 1 << 16,
  EFFECT_RETURNS_TEAM_SIZE = 1 << 17,
  // The last argument is a requested team size.
  EFFECT_SETS_TEAM_SIZE = 1 << 18,
  // Reads only through its arguments and the ctype tables, changes nothing but errno, and makes no host call.
  EFFECT_READ_ONLY = 1 << 19,
  // Writes to a stream, which runs the program's functions if it is from fopencookie.
  EFFECT_WRITES_STREAM = 1 << 20,
  // Begins or ends a worksharing construct, a reduction or a barrier, all of which are trivial in a team of one thread.
  EFFECT_BINDS_TO_TEAM = 1 << 24,
  // Has no side effect, and returns the same value throughout a thread's invocation of the calling function.
  EFFECT_THREAD_CONSTANT = 1 << 25,
  // After it, the caller may read what another thread has just written.
  EFFECT_ACQUIRES_LOCK = 1 << 26,
  EFFECT_RELEASES_LOCK = 1 << 27,
  // The variants of fork, of exec and of setcontext.
  EFFECT_FORKS_PROCESS = 1 << 28,
  EFFECT_EXECUTES = 1 << 29,
  EFFECT_SWITCHES_CONTEXT = 1 << 30,
};

enum access_extent {
  EXTENT_NONE,         // Terminates a list of accesses.
  EXTENT_BYTES,        // Argument `size_index` is the size.
  EXTENT_STRING,       // Up to a null terminator. For a write, that is known only after the call.
  EXTENT_RESULT_BYTES, // The result is the size.
  EXTENT_RESULT_ITEMS, // The result times argument `size_index` is the size.
};

// An access through argument `pointer_index`.
struct argument_access {
  bool is_write;
  unsigned pointer_index;
  enum access_extent extent;
  unsigned size_index;
};

// The callback's parameter `parameter_index` receives argument `pointer_index`.
struct callback_parameter {
  enum callback_value {
    CALLBACK_NONE,    // Terminates a list of parameters.
    CALLBACK_POINTER, // The argument itself.
    CALLBACK_ELEMENT, // The argument plus any multiple of argument `stride_index`.
  } value;
  unsigned pointer_index, parameter_index, stride_index;
};

struct library_function {
  unsigned effects;
  struct argument_access accesses[4];
  // Argument `callback_index` is a callback unless `callback_parameters` is empty.
  unsigned callback_index;
  struct callback_parameter callback_parameters[4];
  // Whether it stores a pointer of unknown alignment through argument `pointer_output_index`.
  bool has_pointer_output;
  unsigned pointer_output_index;
};

// The row for the symbol `name`, or an empty row.
const struct library_function *lookup_library_function(const char *name);

// The row for `function`. It is empty if `function` is null or the module defines it.
const struct library_function *get_library_function(LLVMValueRef function);

// Whether `function`, which may be null, is a library function with any of `effects`.
bool has_library_effect(LLVMValueRef function, unsigned effects);

// Whether `module` declares a library function with any of `effects`.
bool declares_library_effect(LLVMModuleRef module, unsigned effects);

#ifdef __cplusplus
}
#endif
