// The host's copies of a call's arguments, and the invocation of its function.
#pragma once

#include "wrapper/abi/call_signature.h"

// Given an invalid count, a function gets this pointer, and returns an error or faults as it would natively.
enum { UNMAPPED_ADDRESS = 64 };

struct argument_value {
  uint64_t device, host;
  size_t size; // Of the host's copy, or zero if there is none.
  // The copy's contents before the call, if the argument is both an input and an output.
  const void *original;
  bool is_staged; // library_arrays.c copies it.
};

struct call_frame {
  void *function;
  enum result_kind result;
  bool blocks;
  bool has_pointer; // Whether any argument points to memory that must be copied.
  int argument_count;
  const struct argument *arguments;
  struct argument_value *values;
  double imaginary_part; // Of a RESULT_COMPLEX.
};

// Calls frame->function with the host's values, and returns the bits of its result.
uint64_t invoke_function(struct call_frame *frame);
