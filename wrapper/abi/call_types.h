// The structures and codes that the device runtime and the server exchange as arguments of host calls.
#pragma once

#include <signal.h>
#include <stdint.h>

// Indexed by the character plus 128, like the tables of <ctype.h>.
struct character_tables {
  unsigned short classes[384];
  int32_t lower[384], upper[384];
};

struct time_zone {
  char *names[2];
  long offset;
  int daylight;
};

// The innermost frames of a program that is built for backtraces, in a ring indexed by depth modulo
// TRACE_FRAMES.
enum { TRACE_FRAMES = 32 };
struct trace {
  uint64_t depth;
  struct {
    const char *site;
    uint64_t depth;
  } frames[TRACE_FRAMES];
};

// The layout that Clang emits for -fsanitize=undefined.
struct source_location {
  const char *file;
  uint32_t line, column;
};

// The reply to a stream write has the result in its low WRITE_RESULT_BITS bits, and the free capacity of the
// stream's buffer above them.
enum : uint64_t { WRITE_RESULT_BITS = 44, WRITE_RESULT_MASK = ((uint64_t)1 << WRITE_RESULT_BITS) - 1 };

// Whether a stream's descriptor can block (a pipe, socket or terminal), is a file that the program has
// mapped, or neither.
enum descriptor_kind : uint8_t { DESCRIPTOR_PLAIN, DESCRIPTOR_MAY_BLOCK, DESCRIPTOR_MAPPED };

// The state for one invocation of a signal handler. `mask` is restored when the handler returns.
struct signal_frame {
  siginfo_t info;
  struct sigaction action;
  sigset_t mask;
};

// optarg, optind, opterr, optopt, and the index that getopt_long stores.
struct option_state {
  char *argument;
  int index, report_errors, option, long_index;
};

enum option_style { OPTIONS_SHORT, OPTIONS_POSIX, OPTIONS_LONG, OPTIONS_LONG_ONLY };

// The libm functions that return an integer in addition to a floating-point result.
enum two_result_function {
  TWO_RESULT_LGAMMAF,
  TWO_RESULT_LGAMMA,
  TWO_RESULT_LGAMMAL,
  TWO_RESULT_FREXPL,
  TWO_RESULT_REMQUOL
};

// The only argument of a COMPUTED call. Each slot is large enough for any arithmetic type.
struct operands {
  long double _Complex slots[3];
};

// Interrupts a thread for pthread_cancel. It is SIGRTMAX, and a thread that can be cancelled cannot block it.
enum { CANCELLATION_SIGNAL = 64 };
