// Declares the WRAPPED and VARIANT calls of lazy_calls.def for HOST.
#pragma once

#include "wrapper/runtime/core/channel.h"

#include <errno.h>

#pragma GCC visibility push(hidden)
#define LIBC(...)
#define VARIANT(alias, ...) typeof(host_exit) host_##alias;
#include "wrapper/abi/lazy_calls.def"
#pragma GCC visibility pop

// Evaluates to errno if `call` returns nonzero, and to zero otherwise. errno keeps its value.
#define GET_ERROR_NUMBER(call)                                                                               \
  ({                                                                                                         \
    int saved_errno = errno, error_number = (call) ? errno : 0;                                              \
    errno = saved_errno;                                                                                     \
    error_number;                                                                                            \
  })
