// The order of the passes. docs/architecture.md gives the reasons for it.
#pragma once

#include "wrapper/abi/image.h"
#include "wrapper/linker/support/options.h"

#include <llvm-c/Types.h>

// Runs all passes on `program`, and links the device library into it. Sets the elements IMAGE_COUNTERS
// and IMAGE_HOST_CODE of `parts`, if the image has those.
void lower_program(LLVMModuleRef program, const struct link_options *options, struct image *image,
                   GBytes *parts[IMAGE_PART_COUNT]);
