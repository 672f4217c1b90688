// Every declaration that is needed to expand the entries of calls.def into stubs or dispatch code.
#pragma once

// The types that calls.def refers to.
#include <dirent.h>
#include <glob.h>
#include <limits.h>
#include <netdb.h>
#include <poll.h>
#include <regex.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <termios.h>
#include <time.h>
#include <uchar.h>
#include <utime.h>
#include <wchar.h>
#include <wordexp.h>

#include "wrapper/abi/call_signature.h"
#include "wrapper/abi/call_types.h"
#include "wrapper/abi/opcodes.h"
#include "wrapper/abi/posix_call_types.h"

// Expands `apply(index, type)` for each type, separated by commas.
#define EACH_OPERAND(apply, ...)                                                                             \
  SELECT_FOURTH(__VA_ARGS__, APPLY_TO_THREE, APPLY_TO_TWO, APPLY_TO_ONE, )(apply, __VA_ARGS__)
#define SELECT_FOURTH(first, second, third, fourth, ...) fourth
#define APPLY_TO_ONE(apply, first) apply(0, first)
#define APPLY_TO_TWO(apply, first, second) apply(0, first), apply(1, second)
#define APPLY_TO_THREE(apply, first, second, third) apply(0, first), apply(1, second), apply(2, third)
