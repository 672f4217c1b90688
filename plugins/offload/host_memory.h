// Helpers for the passes that adapt the host code's memory accesses.
#pragma once

#include "plugins/support/ir.h"

// The index of the pointer operand of a load, a store or an atomic operation. Otherwise -1.
int get_pointer_operand_index(Value instruction);
// Loads a pointer that does not change during a phase.
Value build_invariant_load(struct pass_context *pass, Value address);
