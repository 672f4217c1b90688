// The string attributes that the lowering of C++ adds to functions and calls, for the later passes.
#pragma once

// A C++ function whose source-level accesses all have TBAA types.
#define TYPED_CXX_ATTRIBUTE "omp-gpu-typed-cxx"
// A function of the compiled part of libc++. Its loops are short, and parallelizing one would make every program that
// uses a stream start the grid.
#define CXX_LIBRARY_ATTRIBUTE "omp-gpu-cxx-library"
// A call that always throws an exception which has no handler, and so terminates the program as `abort` does.
#define FATAL_THROW_ATTRIBUTE "omp-gpu-fatal-throw"
