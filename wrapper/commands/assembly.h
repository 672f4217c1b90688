// Assembly that only defines data, such as .incbin. It is converted to bitcode when its object is compiled, because
// the files that it includes may be gone by the link.
#pragma once

#include "wrapper/commands/invocation.h"

// With this flag, the assembler emits .debug_aranges only if it has assembled an instruction.
#define ASSEMBLER_FLAG "-g"

bool is_assembly_source(const struct input *source);

// Rewrites the object that Clang has compiled from `source`, if it has assembly. An assembly source with instructions
// is a fatal error; module-level assembly with instructions is left for the linker to report.
void convert_assembly(const struct invocation *invocation, const struct input *source,
                      const char *object_path);
