// The conditions for parallelizing a loop nest that Polly's dependence analysis does not cover.
#pragma once

#include "plugins/parallel/polly.h"
#include "plugins/support/ir.h"

// Whether threads other than the program's own may run `nest`. `function` is the original of the clone that
// contains `nest`, and `handles_signals` is whether the program may install a signal handler.
bool is_nest_legal(const struct pass_context *pass, Value function, const struct loop_nest *nest,
                   bool handles_signals);
