// The device's stub for each entry of lazy_calls.def. The linker adapts the program's calls to their prototypes.
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <mqueue.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/sysinfo.h>
#include <sys/timex.h>
#include <utmpx.h>

#include "wrapper/abi/call_table.h"

[[gnu::visibility("hidden")]] uint64_t call_library(struct library_call *entry, struct library_value *values);

// Clang folds these in an initializer.
#define SUM_OVER_ARGUMENTS(term) (term(0) + term(1) + term(2) + term(3) + term(4) + term(5) + term(6))
#define IS_PRESENT(index) (signature.arguments[index].kind != ARGUMENT_NONE)
#define GET_STREAM_INDEX(index) (signature.arguments[index].kind == ARGUMENT_STREAM ? index + 1 : 0)

// A lookup in libm also searches libc.
#define DEFINE_STUB(stub, device_symbol, host_symbol, ...)                                                   \
  uint64_t stub(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,                                  \
                uint64_t) __asm__(device_symbol);                                                            \
  uint64_t stub(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g) {        \
    static const struct signature signature = {__VA_ARGS__};                                                 \
    static struct library_call entry = {LIBM_SO,                                                             \
                                        host_symbol,                                                         \
                                        .arguments = signature.arguments,                                    \
                                        .argument_count = SUM_OVER_ARGUMENTS(IS_PRESENT),                    \
                                        .stream_index = SUM_OVER_ARGUMENTS(GET_STREAM_INDEX),                \
                                        .result = signature.result};                                         \
    return call_library(&entry, (struct library_value[]){{a}, {b}, {c}, {d}, {e}, {f}, {g}});                \
  }
#define LIBC(result, name, ...)                                                                              \
  DEFINE_STUB(lazy_stub_##name, #name, #name, RETURNS_##result, .arguments = {__VA_ARGS__})
#define VARIANT(alias, host_symbol, ...)                                                                     \
  DEFINE_STUB(lazy_host_##alias, "__omp_gpu_host_" #alias, host_symbol, __VA_ARGS__)
#include "wrapper/abi/lazy_calls.def"
