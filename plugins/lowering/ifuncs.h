// Removes ifuncs, which no loader resolves.
#pragma once

#include "plugins/support/ir.h"

void lower_ifuncs(struct pass_context *pass);
