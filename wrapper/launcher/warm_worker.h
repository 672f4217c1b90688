// A warm worker keeps a device context, and runs other processes' programs in it, one batch at a time. On any error it
// exits, which destroys the context, and the pool starts a replacement.
#pragma once

// wrapper/common/warm.h describes `argv`.
[[noreturn]] void run_warm_worker(char **argv);
