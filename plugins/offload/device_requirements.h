// Finds the program's code whose result could change if the host ran it.
#pragma once

#include "plugins/support/ir.h"

// Inserts a call of require_device before each such instruction.
void mark_device_requirements(struct pass_context *pass);
