#include "wrapper/runtime/core/fortify_failure.h"

#include "wrapper/runtime/core/grid.h"
#include "wrapper/runtime/devices/program_features.h"
#include "wrapper/runtime/devices/thread_lifetime.h"

#include <stdlib.h>
#include <unistd.h>

[[gnu::noinline, gnu::cold]] void fortify_abort(const char *message) {
  // Many threads of a grid job may fail the same check, and only one of them may use the channel.
  static bool is_reported;
  if (is_lane() && __atomic_exchange_n(&is_reported, true, __ATOMIC_RELAXED)) device_exit_thread();
  size_t length = 0;
  while (message[length]) length++;
  write(STDERR_FILENO, message, length);
  abort();
}

void fortify_report_overflow(void) { fortify_abort(FORTIFY_MESSAGE("buffer overflow detected")); }

[[gnu::always_inline]] void fortify_abort_if(int overflows) {
  if (overflows) fortify_report_overflow();
}
