#pragma once

#include <stdint.h>

// Null until the program calls fopencookie. Performs a cookie_operation, which any call on a stream may request.
[[gnu::visibility("hidden")]] extern uint64_t (*perform_cookie_operation)(void);
