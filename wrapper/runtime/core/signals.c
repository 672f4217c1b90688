// Signal handlers run at the end of a host call, during one that blocks, in a wait on the device, and at the
// polls that plugins/lowering/signal_polls.c adds to loops and recursion.
#include "wrapper/runtime/core/signals.h"

#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/channel.h"
#include "wrapper/runtime/core/concurrency.h"
#include "wrapper/runtime/devices/mapping.h"
#include "wrapper/runtime/devices/program_features.h"
#include "wrapper/runtime/devices/state.h"

// A poll loads from host memory, which takes a GPU as long as 100 iterations of a short loop.
enum { POLL_PERIOD = 1 << 14 };

enum signal_outcome (*run_signal_handlers)(void);

// The stack-needs pass assumes that the threads of a grid job never call this.
[[gnu::noinline]] enum signal_outcome deliver_signals(void) {
  // Releases the channel, since a handler may wait for another thread or never return.
  unsigned depth = release_channel();
  int error = device_get_thread()->error_number;
  enum signal_outcome outcome = run_signal_handlers();
  device_get_thread()->error_number = error;
  reacquire_channel(depth);
  return outcome;
}

// plugins/lowering/jumps.c adds no check to this function, so it continues after a longjmp.
[[gnu::noinline]] const struct jump_buffer *deliver_signals_catching_jump(void) {
  deliver_signals();
  const struct jump_buffer *jump = device_get_thread()->jump_target;
  device_get_thread()->jump_target = nullptr;
  return jump;
}

bool has_pending_signal(void) { return run_signal_handlers && !is_lane() && has_thread_event(EVENT_SIGNAL); }

[[gnu::noinline]] enum signal_outcome poll_signals(void) {
  return has_pending_signal() ? deliver_signals() : SIGNAL_NONE;
}

[[gnu::always_inline]] bool is_poll_due(unsigned work) {
  // The counter is not initialized: its first value only shifts the first poll.
  unsigned *counter = &get_warp()->poll_counter;
  if (__builtin_expect((*counter += work) < POLL_PERIOD, true)) return false;
  *counter = 0;
  return true;
}

[[gnu::always_inline]] void count_work(unsigned work) {
  if (run_signal_handlers && is_poll_due(work)) poll_signals();
}
