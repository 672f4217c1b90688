// Replaces libc++'s iostream.cpp, whose one constructor would link all eight streams into every program.
#include "wrapper/abi/cxx_runtime.h"

#include <std_stream.h>

#include <cstdlib>
#include <istream>
#include <ostream>

namespace standard_streams {
// A stream that is never destroyed. Its first member has the address of the symbol that <iostream> declares.
template <class Stream, class Buffer> struct StandardStream {
  union {
    Stream stream;
  };
  union {
    Buffer buffer;
  };
  mbstate_t conversion_state = {};
  bool is_constructed = false;

  constexpr StandardStream() {}
  constexpr ~StandardStream() {}

  // Returns false if the stream is already constructed.
  bool construct(FILE *file) {
    if (is_constructed) return false;
    new (&stream) Stream(new (&buffer) Buffer(file, &conversion_state));
    return is_constructed = true;
  }
};

template <class Char> using InputStream = StandardStream<std::basic_istream<Char>, std::__stdinbuf<Char>>;
template <class Char> using OutputStream = StandardStream<std::basic_ostream<Char>, std::__stdoutbuf<Char>>;

// The program may have replaced the stream's buffer with one that `exit` does not flush.
template <auto &output, FILE *&file> void construct_buffered_output() {
  if (output.construct(file)) atexit([] { output.stream.flush(); });
}

template <auto &input, auto &tied_output> void construct_input() {
  construct_buffered_output<tied_output, stdout>();
  input.construct(stdin);
  input.stream.tie(&tied_output.stream);
}

template <auto &output, auto &tied_output> void construct_unbuffered_output() {
  construct_buffered_output<tied_output, stdout>();
  output.construct(stderr);
  output.stream.setf(std::ios_base::unitbuf);
  output.stream.tie(&tied_output.stream);
}

#define GET_SYMBOL(name, length) "_ZNSt3__1" #length #name "E"
#define DEFINE_STREAM(type, name, length, ...)                                                               \
  constinit type name asm(GET_SYMBOL(name, length));                                                         \
  [[gnu::section(".preinit_array")]] void (*name##_initializer)() asm(                                       \
      CXX_INITIALIZER_PREFIX GET_SYMBOL(name, length)) = __VA_ARGS__

DEFINE_STREAM(OutputStream<char>, cout, 4, construct_buffered_output<cout, stdout>);
DEFINE_STREAM(OutputStream<char>, clog, 4, construct_buffered_output<clog, stderr>);
DEFINE_STREAM(OutputStream<char>, cerr, 4, construct_unbuffered_output<cerr, cout>);
DEFINE_STREAM(InputStream<char>, cin, 3, construct_input<cin, cout>);
DEFINE_STREAM(OutputStream<wchar_t>, wcout, 5, construct_buffered_output<wcout, stdout>);
DEFINE_STREAM(OutputStream<wchar_t>, wclog, 5, construct_buffered_output<wclog, stderr>);
DEFINE_STREAM(OutputStream<wchar_t>, wcerr, 5, construct_unbuffered_output<wcerr, wcout>);
DEFINE_STREAM(InputStream<wchar_t>, wcin, 4, construct_input<wcin, wcout>);
} // namespace standard_streams

_LIBCPP_BEGIN_NAMESPACE_STD
ios_base::Init::Init() = default;
ios_base::Init::~Init() = default;
_LIBCPP_END_NAMESPACE_STD
