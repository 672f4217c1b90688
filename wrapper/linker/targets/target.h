// The target descriptor: everything in which the kinds of device differ for the linker. To add a target,
// define a descriptor in a file of its own, and list it in target.c.
#pragma once

#include "wrapper/abi/image.h"
#include "wrapper/linker/support/options.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

// One run of a back end.
struct backend_job {
  const struct link_options *options;
  // The back end fills in the stack sizes, but only in link_partitions.
  struct image *image;
  unsigned partition_count; // Zero until the module is partitioned.
};

// LLVM's names for an architecture.
struct processor {
  const char *cpu, *features;
  bool has_async_copies; // From device memory to shared memory.
};

struct target {
  // The prefix of the names of the target's architectures.
  const char *architecture_prefix;
  // With the processor, it determines the data layout.
  const char *triple;
  void (*initialize_llvm)(void);
  struct processor (*get_processor)(const char *architecture);

  // The file names of the device library, and of its implementation of the device interface alone.
  const char *library_name, *interface_name;
  // The device library has this architecture's triple and data layout, and so does the program from when it
  // is linked with the library until code generation. The triple must have no C library that LLVM knows.
  const char *library_architecture;
  // The convention that identifies a kernel in the device library. All other functions get the C convention.
  LLVMCallConv kernel_calling_convention;

  // The passes that only this target requires, terminated by null. They run after the stack is lowered.
  const char *const *lowering_passes;

  // In instructions. A module that is larger than the first is split into partitions of about the second.
  unsigned max_unpartitioned_size, partition_size;
  // Optional. It runs on the whole module, before partitioning.
  void (*prepare_module)(LLVMModuleRef module, const struct backend_job *job);
  // Writes intermediate files. If there are several partitions, each call runs in a process of its own.
  void (*compile_partition)(LLVMModuleRef partition, unsigned index, const struct backend_job *job);
  // Returns the code that the device loads.
  GBytes *(*link_partitions)(LLVMModuleRef module, const struct backend_job *job);
};

// The device library without the device interface. The targets so far agree on its triple and data layout.
#define PORTABLE_LIBRARY "library-portable.bc"

extern const struct target host_target, nvptx_target;

// Exits if no target matches. `architecture` is a name such as "sm_90" or HOST_ARCHITECTURE.
const struct target *get_target(const char *architecture);
// A library that belongs to no one target gets the host device's descriptor.
const struct target *get_target_of_library(const char *library_name);

LLVMTargetMachineRef create_target_machine(const char *architecture);
// Sets the module's triple and data layout.
void set_module_target(LLVMModuleRef module, LLVMTargetMachineRef machine);
// Writes assembly or an object file.
void emit_code(LLVMModuleRef module, const char *architecture, LLVMCodeGenFileType type, const char *path);
