// Makes pointers visible to a conservative garbage collector.
#pragma once

#include "plugins/support/pass_context.h"

// Copies each pointer value to the software stack, in every function that may be active during a call of `callee`.
void expose_stack_roots(struct pass_context *pass, Value callee);
