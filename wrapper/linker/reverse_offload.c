#include "wrapper/linker/reverse_offload.h"

#include "plugins/offload/phase_names.h"
#include "wrapper/abi/host_code.h"
#include "wrapper/abi/launch.h"
#include "wrapper/common/paths.h"
#include "wrapper/linker/backend.h"
#include "wrapper/linker/library.h"
#include "wrapper/linker/support/module.h"
#include "wrapper/linker/support/symbols.h"
#include "wrapper/linker/support/workarounds.h"
#include "wrapper/linker/targets/target.h"

// A function of the device interface, and one of those that hide_one_sided_functions has taken alwaysinline from.
#define INTERFACE_ATTRIBUTE "omp-gpu-device-interface"
#define ALWAYS_INLINE_ATTRIBUTE "omp-gpu-always-inline"

static LLVMModuleRef load_device_interface(const char *name) {
  g_autofree char *path = get_library_path(name);
  return load_module(path, false);
}

void link_device_interface(LLVMModuleRef program, const struct link_options *options) {
  LLVMModuleRef interface = load_device_interface(get_target(options->architecture)->interface_name);
  FOR_EACH_ITEM (function, list_definitions(interface))
    if (!has_local_linkage(function)) add_string_attribute(function, INTERFACE_ATTRIBUTE);
  link_modules(program, interface);
}

static bool is_phase_function(Value symbol) {
  return g_str_has_prefix(get_name(symbol), PHASE_FUNCTION_PREFIX);
}

static bool is_interface_function(Value symbol) {
  return LLVMIsAFunction(symbol) && has_string_attribute(symbol, INTERFACE_ATTRIBUTE);
}

void hide_one_sided_functions(LLVMModuleRef module) {
  FOR_EACH_FUNCTION (function, module) {
    if (!is_phase_function(function) && !is_interface_function(function)) continue;
    if (!g_str_equal(get_name(function), REGION_ENTRY)) LLVMSetLinkage(function, LLVMWeakAnyLinkage);
    if (find_attribute(function, LLVMAttributeFunctionIndex, "alwaysinline"))
      add_string_attribute(function, ALWAYS_INLINE_ATTRIBUTE);
    remove_attribute(function, LLVMAttributeFunctionIndex, "alwaysinline");
    drop_effect_attributes(function);
  }
}

// Enables each site whose phase `host_module` defines, or none if that is null.
static void define_phase_flags(LLVMModuleRef module, LLVMModuleRef host_module) {
  FOR_EACH_GLOBAL (flag, module) {
    if (!g_str_has_prefix(get_name(flag), PHASE_FLAG_PREFIX)) continue;
    g_autofree char *name =
        g_strconcat(PHASE_FUNCTION_PREFIX, get_name(flag) + strlen(PHASE_FLAG_PREFIX), nullptr);
    LLVMSetInitializer(flag, LLVMConstInt(LLVMGlobalGetValueType(flag),
                                          host_module && find_symbol(host_module, name), false));
    LLVMSetLinkage(flag, LLVMInternalLinkage);
  }
}

// Folds what depends on the device interface or on a site's flag.
static void specialize_module(LLVMModuleRef module) {
  run_llvm_pipeline(
      module, "ipsccp,globaldce,cgscc(inline,function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
              "simplifycfg)),ipsccp,function(adce,simplifycfg),globaldce");
}

static bool is_portable(Value symbol, void *) { return !is_interface_function(symbol); }

static LLVMModuleRef clone_for_host(LLVMModuleRef module) {
  LLVMModuleRef host_module = shim_clone_module(module, is_portable, nullptr);
  link_modules(host_module, load_device_interface("interface-reverse.bc"));
  define_phase_flags(host_module, nullptr);
  FOR_EACH_ITEM (function, list_definitions(host_module)) {
    remove_attribute(function, LLVMAttributeFunctionIndex, "optnone");
    if (is_phase_function(function)) LLVMSetLinkage(function, LLVMExternalLinkage);
  }
  specialize_module(host_module);
  run_passes(host_module, "host-phases", nullptr);
  run_llvm_pipeline(host_module, "globaldce");
  return host_module;
}

LLVMModuleRef split_host_module(LLVMModuleRef module) {
  run_passes(module, "symbol-table", nullptr);
  LLVMModuleRef host_module = clone_for_host(module);
  define_phase_flags(module, host_module);
  run_passes(module, "device-phases", nullptr);
  FOR_EACH_FUNCTION (function, module)
    if (has_string_attribute(function, ALWAYS_INLINE_ATTRIBUTE))
      add_attribute(function, LLVMAttributeFunctionIndex, "alwaysinline");
  internalize_library(module, true);
  specialize_module(module);
  return host_module;
}

GBytes *generate_host_code(LLVMModuleRef host_module, const struct link_options *options) {
  // The first passes give va_lists and the software stack the same layout as on the device.
  run_passes(host_module, "calls", "variadics", "indirect-calls", "by-value", "memory-intrinsics", "stack",
             "host-accesses", nullptr);
  internalize_library(host_module, false);
  LLVMSetLinkage(find_symbol(host_module, HOST_CODE_SYMBOL), LLVMExternalLinkage);
  LLVMSetLinkage(find_symbol(host_module, PHASE_DISPATCHER_SYMBOL), LLVMExternalLinkage);
  run_llvm_pipeline(host_module, "always-inline,globaldce,function(early-cse,instcombine<no-verify-fixpoint>,"
                                 "simplifycfg,loop-mssa(licm))");
  run_passes(host_module, "names", nullptr);
  verify_module(host_module, "in the host code");
  g_autofree char *save_prefix =
      options->save_prefix ? g_strconcat(options->save_prefix, ".reverse", nullptr) : nullptr;
  struct link_options host_options = {.architecture = HOST_ARCHITECTURE,
                                      .work_directory = options->work_directory,
                                      .save_prefix = save_prefix};
  return generate_code(host_module, &host_options, &(struct image){});
}
