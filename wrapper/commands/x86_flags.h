// The flags that select x86 instruction sets, and the macros that announce them.
#pragma once

#include <glib.h>

// Appends `compiler_flags`, the user's, to a Clang command, with the flags that adapt them to the device.
void append_with_x86_flags(GPtrArray *command, const GPtrArray *compiler_flags);
