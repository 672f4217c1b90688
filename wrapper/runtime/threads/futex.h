#pragma once

#include <stdint.h>

// The system call, between the program's threads. `timeout` is a count for the operations that requeue.
[[gnu::visibility("hidden")]] long perform_futex_operation(uint32_t *address, int operation, uint32_t value,
                                                           const void *timeout, uint32_t *second_address,
                                                           uint32_t third_value);
