// The state behind <fenv.h>. A device has no such register, so it is a field of each thread's context.
#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden)

// In the encodings of <fenv.h>. All zeros is the default environment.
struct float_environment {
  alignas(uint32_t) uint16_t rounding_mode;
  uint8_t flags, traps;
};

// plugins/lowering/float_environment.c defines these, so code that depends on them costs other programs
// nothing.
extern const bool changes_rounding_mode, observes_exceptions, enables_traps;

// The lanes of a job share the environment of the thread that runs it.
struct float_environment *get_float_environment(void);

static inline bool uses_float_environment(void) { return changes_rounding_mode || observes_exceptions; }

// For a signal handler, which starts in the default environment. Returns the previous one.
static inline struct float_environment exchange_float_environment(struct float_environment replacement) {
  if (!uses_float_environment()) return replacement;
  struct float_environment previous = *get_float_environment();
  *get_float_environment() = replacement;
  return previous;
}

// For a thread of an OpenMP team: adopts the rounding mode and traps of `environment`, but not its flags.
static inline void inherit_float_controls(const struct float_environment *environment) {
  if (!uses_float_environment()) return;
  get_float_environment()->rounding_mode = environment->rounding_mode;
  get_float_environment()->traps = environment->traps;
}

// Sets the flags of `exceptions`, and delivers SIGFPE if the trap of any is enabled.
void raise_exceptions(int exceptions);

// Called before and after each host call, under `channel_lock`. The second returns the exceptions that the
// call raised.
void send_float_environment(void);
int receive_exceptions(unsigned opcode);

#pragma GCC visibility pop
