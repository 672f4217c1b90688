#include "wrapper/linker/targets/target.h"
#include "wrapper/common/build_stages.h"
#include "wrapper/common/error.h"
#include "wrapper/common/files.h"
#include "wrapper/linker/support/steps.h"

#include <glib.h>

static const struct target *const targets[] = {&host_target, &nvptx_target};

const struct target *get_target(const char *architecture) {
  for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
    if (g_str_has_prefix(architecture, targets[i]->architecture_prefix)) return targets[i];
  fail("no target has the architecture %s", architecture);
}

const struct target *get_target_of_library(const char *library_name) {
  for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
    if (g_str_equal(library_name, targets[i]->library_name) ||
        g_str_equal(library_name, targets[i]->interface_name))
      return targets[i];
  return &host_target;
}

LLVMTargetMachineRef create_target_machine(const char *architecture) {
  const struct target *target = get_target(architecture);
  target->initialize_llvm();
  LLVMTargetRef llvm_target;
  char *error;
  if (LLVMGetTargetFromTriple(target->triple, &llvm_target, &error)) fail("%s", error);
  struct processor processor = target->get_processor(architecture);
  return LLVMCreateTargetMachine(llvm_target, target->triple, processor.cpu, processor.features,
                                 LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
}

void set_module_target(LLVMModuleRef module, LLVMTargetMachineRef machine) {
  char *triple = LLVMGetTargetMachineTriple(machine);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
  LLVMSetTarget(module, triple);
  LLVMSetModuleDataLayout(module, layout);
  LLVMDisposeTargetData(layout);
  LLVMDisposeMessage(triple);
}

void emit_code(LLVMModuleRef module, const char *architecture, LLVMCodeGenFileType type, const char *path) {
  char *error;
  LLVMMemoryBufferRef buffer;
  begin_step(module, STEP_CODE_GENERATION, architecture);
  if (LLVMTargetMachineEmitToMemoryBuffer(create_target_machine(architecture), module, type, &error, &buffer))
    fail("%s", error);
  end_step();
  write_file(path, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer), 0666);
  LLVMDisposeMemoryBuffer(buffer);
  end_build_stage("generate code");
}
