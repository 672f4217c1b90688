// The signature of a host call, and the macros with which an entry of a .def file declares it.
#pragma once

#include "wrapper/abi/channel.h"

#include <stddef.h>
#include <stdint.h>

enum argument_kind : uint8_t {
  ARGUMENT_NONE,
  ARGUMENT_INT,
  ARGUMENT_LONG,
  ARGUMENT_REAL,
  ARGUMENT_ADDRESS,
  ARGUMENT_STREAM,
  ARGUMENT_STRING,
  ARGUMENT_END,
  ARGUMENT_BUFFER,
};

enum extent : uint8_t { EXTENT_WHOLE, EXTENT_RESULT, EXTENT_STRING, EXTENT_SIZED };

// The count_index of an array whose count the device computes from an expression.
enum { COMPUTED_COUNT = UINT8_MAX - 1 };

struct argument {
  enum argument_kind kind;
  bool in, out;
  uint8_t count_index;     // If nonzero, the 1-based index of the argument by which `size` is multiplied.
  enum extent extent;      // How much of an output is copied back.
  bool has_fortran_length; // The function takes a length for this character after its other arguments.
  uint32_t size;
};

enum result_kind : uint8_t {
  RESULT_INT,
  RESULT_LONG,
  RESULT_VOID,
  RESULT_COMPLEX, // A double complex.
  RESULT_REAL,
  RESULT_POINTER,
  RESULT_TEXT,
  RESULT_OWNED_TEXT
};

struct signature {
  enum result_kind result;
  bool allocates, calls_back, blocks;
  struct argument arguments[MAX_CALL_ARGUMENTS];
};

// The host half of a library's bindings: a shared object, whose serve_NAME performs each call with
// rpc-host/remote.h. If it defines initialize_module, that receives the library's handle and `context`.
struct host_module {
  const char *name;
  const unsigned char *bytes;
  size_t size;
  const void *context;
};

// A LIBRARY entry of a .def file.
struct library_call {
  const char *library, *name;
  const struct host_module *module; // May be null.
  const struct argument *arguments;
  uint8_t argument_count;
  uint8_t stream_index; // The 1-based index of the STREAM argument, or zero.
  enum result_kind result;
  unsigned opcode; // Zero until the host has resolved the function.
};

// An argument of a library call. `count` is valid if its count_index is COMPUTED_COUNT.
struct library_value {
  uint64_t bits;
  int64_t count;
};

// clang-format off
// user_calls.h redefines these two. `type` is the argument's C type, and `count` an array's size expression.
#define DESCRIBE_ARGUMENT(type, count, ...) {__VA_ARGS__}
#define COUNT_INDEX(n)       (n)

// Arguments. A null pointer is passed as null.
#define INT                  DESCRIBE_ARGUMENT(int, 0, .kind = ARGUMENT_INT)
#define LONG                 DESCRIBE_ARGUMENT(long, 0, .kind = ARGUMENT_LONG)
#define REAL                 DESCRIBE_ARGUMENT(double, 0, .kind = ARGUMENT_REAL) // A double or a float, in a LIBRARY entry.
#define HANDLE               LONG // An opaque host pointer.
#define ADDRESS              DESCRIBE_ARGUMENT(void *, 0, .kind = ARGUMENT_ADDRESS) // A device pointer that a serve_ function dereferences.
#define BYTES                DESCRIBE_ARGUMENT(void *, 0, .kind = ARGUMENT_ADDRESS, .size = 1) // An ADDRESS whose data a trace prints.
#define PUSHED(bytes)        DESCRIBE_ARGUMENT(void *, bytes, .kind = ARGUMENT_ADDRESS) // An ADDRESS whose data is sent with a LIBRARY call.
#define STREAM               DESCRIBE_ARGUMENT(void *, 0, .kind = ARGUMENT_STREAM)
#define STRING               DESCRIBE_ARGUMENT(char *, 0, .kind = ARGUMENT_STRING, .size = 1)
#define EDITED_STRING        DESCRIBE_ARGUMENT(char *, 0, .kind = ARGUMENT_STRING, .size = 1, .out = true)
#define WIDE_STRING          DESCRIBE_ARGUMENT(wchar_t *, 0, .kind = ARGUMENT_STRING, .size = sizeof(wchar_t))
#define END                  DESCRIBE_ARGUMENT(void *, 0, .kind = ARGUMENT_END) // Receives a pointer into another argument.
#define BUFFER(type, ...)    DESCRIBE_ARGUMENT(typeof(type) *, 0, .kind = ARGUMENT_BUFFER, .size = sizeof(type), __VA_ARGS__)
#define ARRAY(type, n, ...)  DESCRIBE_ARGUMENT(typeof(type) *, n, .kind = ARGUMENT_BUFFER, .size = sizeof(type), .count_index = COUNT_INDEX(n), __VA_ARGS__)
#define INT_REFERENCE        DESCRIBE_ARGUMENT(struct int_reference *, 0, .kind = ARGUMENT_BUFFER, .size = sizeof(int), .in = true)
#define CHARACTER            DESCRIBE_ARGUMENT(struct char_reference *, 0, .kind = ARGUMENT_BUFFER, .size = 1, .in = true, .has_fortran_length = true)
#define IN(type)             BUFFER(type, .in = true)
#define OUT(type)            BUFFER(type, .out = true)
#define INOUT(type)          BUFFER(type, .in = true, .out = true)
#define IN_ARRAY(type, n)    ARRAY(type, n, .in = true)
#define INOUT_ARRAY(type, n) ARRAY(type, n, .in = true, .out = true)
#define OUT_ARRAY(type, n)   ARRAY(type, n, .out = true, .extent = EXTENT_RESULT)
#define WORKSPACE(type, n)   ARRAY(type, n)
#define OUT_STRING(type, n)  ARRAY(type, n, .out = true, .extent = EXTENT_STRING)
#define OUT_TEXT(bytes)      BUFFER(char[bytes], .out = true, .extent = EXTENT_STRING)
#define OUT_RESULT(bytes)    BUFFER(char[bytes], .out = true, .extent = EXTENT_RESULT)
#define OUT_SIZED(n)         ARRAY(char, n, .out = true, .extent = EXTENT_SIZED) // Argument n points to the size.

// Results. If an INT or LONG result is -1 or a pointer result is null, outputs are not copied back, except
// for INOUT arguments and the written part of strings.
#define RETURNS_INT          .result = RESULT_INT
#define RETURNS_LONG         .result = RESULT_LONG
#define RETURNS_POINTER      .result = RESULT_POINTER // Points into one of the arguments.
#define RETURNS_TEXT         .result = RESULT_TEXT, .allocates = true // A string that the library owns.
#define RETURNS_OWNED_TEXT   .result = RESULT_OWNED_TEXT, .allocates = true // A string that the caller frees.
#define RETURNS_ALLOCATING(result)   RETURNS_##result, .allocates = true  // May call reallocate_remote.
#define RETURNS_CALLING_BACK(result) RETURNS_##result, .allocates = true, .calls_back = true
#define RETURNS_BLOCKING(result)     RETURNS_##result, .blocks = true // Runs in MAY_BLOCK of rpc-host/threads.h.
// clang-format on
