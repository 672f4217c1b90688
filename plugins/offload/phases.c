// Reverse offload, first step: marks the program's sequential loops and recursive functions as sites, at which the
// main thread may move to the host. It runs before the library is inlined into the program, because the main thread
// must not move while it is in one of the runtime's own loops.
#include "plugins/analysis/call_graph.h"
#include "plugins/offload/device_requirements.h"
#include "plugins/offload/phase_names.h"
#include "plugins/offload/phase_outlining.h"
#include "plugins/offload/sequential_functions.h"
#include "plugins/support/ir.h"
#include "plugins/support/pass_attributes.h"
#include "wrapper/abi/host_code.h"
#include "wrapper/abi/phase_mailbox.h"
#include "wrapper/abi/profile_format.h"

struct site_builder {
  struct pass_context *pass;
  GHashTable *candidates; // The functions that get sites.
};

// A single call of qsort can be a long phase. It runs no job, and so has no loop that waits for one.
static bool may_have_sites(Value function) {
  return is_sequential_program_function(function) ||
         (!LLVMIsDeclaration(function) &&
          g_strv_contains((const char *[]){"qsort", "qsort_r", nullptr}, get_name(function)));
}

// Polls would slow jobs down. So if a job calls a function too, `function` calls a clone of it. `clones` maps each
// function that a job calls to its clone, or to itself until it has one.
static void add_candidate(GHashTable *candidates, GHashTable *clones, Value function) {
  g_hash_table_add(candidates, function);
  FOR_EACH_ITEM (call, list_function_instructions(function)) {
    Value callee = get_direct_callee(call), clone = g_hash_table_lookup(clones, callee);
    if (!clone || !may_have_sites(callee)) continue;
    if (clone == callee) {
      g_hash_table_insert(clones, callee, clone = shim_clone_function(callee));
      LLVMSetLinkage(clone, LLVMInternalLinkage);
      add_candidate(candidates, clones, clone);
    }
    LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, clone);
  }
}

static GHashTable *find_candidates(LLVMModuleRef module) {
  g_autoptr(GHashTable) clones = g_hash_table_new(nullptr, nullptr);
  FOR_EACH_FUNCTION (function, module)
    if (is_job_function(function)) add_transitive_callees(clones, function);
  GHashTable *candidates = g_hash_table_new(nullptr, nullptr);
  FOR_EACH_ITEM (function, list_definitions(module))
    if (may_have_sites(function) && !g_hash_table_contains(clones, function))
      add_candidate(candidates, clones, function);
  return candidates;
}

static Value define_zeroed_array(struct pass_context *pass, const char *name, uint64_t size) {
  Value array =
      define_internal_global(pass, name, LLVMConstNull(LLVMArrayType2(pass->int8_type, size)), false);
  LLVMSetAlignment(array, 16);
  return array;
}

static struct phase_site_symbols add_site(void *context, Value function, bool is_loop,
                                          LLVMMetadataRef debug_info) {
  struct pass_context *pass = ((struct site_builder *)context)->pass;
  struct debug_location location = shim_get_location(debug_info);
  g_autofree char *line = g_strdup_printf("%u", location.line);
  // The library has no debug information. A clone's name has a suffix.
  g_autofree char *name = g_strdelimit(g_strdup(debug_info ? location.function : get_name(function)), ".", 0);
  unsigned index =
      add_metadata_row(pass->module, PHASE_METADATA, is_loop ? SITE_KIND_LOOP : SITE_KIND_FUNCTION, name,
                       location.file, line, nullptr) -
      1;
  g_autofree char *function_name = g_strdup_printf(PHASE_FUNCTION_PREFIX "%u", index),
                  *flag_name = g_strdup_printf(PHASE_FLAG_PREFIX "%u", index);
  struct phase_site_symbols site = {
      LLVMAddFunction(pass->module, function_name, LLVMFunctionType(pass->int32_type, nullptr, 0, false)),
      LLVMAddGlobal(pass->module, pass->bool_type, flag_name),
      define_zeroed_array(pass, RUNTIME_PREFIX "phase_site", PHASE_SITE_BYTES),
      get_int32_constant(pass, (int)index)};
  LLVMSetGlobalConstant(site.is_enabled, true);
  return site;
}

static bool is_candidate(void *context, Value function) {
  return g_hash_table_contains(((struct site_builder *)context)->candidates, function);
}

#define DECLARE_RUNTIME(pass, name)                                                                          \
  declare_library_function(pass, RUNTIME_SYMBOL(name),                                                       \
                           get_runtime_function_type((pass)->context, RUNTIME_FUNCTION_##name))

void outline_phases(struct pass_context *pass) {
  mark_device_requirements(pass);
  g_autoptr(GHashTable) candidates = find_candidates(pass->module);
  struct phase_outliner outliner = {
      .record = define_zeroed_array(pass, RUNTIME_PREFIX "phase_record", 0),
      .record_bytes = sizeof(uint32_t),
      .poll_loop = DECLARE_RUNTIME(pass, poll_loop),
      .offload_loop = DECLARE_RUNTIME(pass, offload_loop),
      .poll_host_loop = DECLARE_RUNTIME(pass, poll_host_loop),
      .poll_recursion = DECLARE_RUNTIME(pass, poll_recursion),
      .offload_call = DECLARE_RUNTIME(pass, offload_call),
      .add_site = add_site,
      .context = &(struct site_builder){pass, candidates},
  };
  outline_recursive_phases(&outliner, pass->module, is_candidate);
  FOR_EACH_ITEM (function, list_definitions(pass->module)) {
    drop_effect_attributes(function);
    if (g_hash_table_contains(candidates, function)) outline_loop_phases(&outliner, function);
  }
  shim_replace_initializer(outliner.record,
                           LLVMConstNull(LLVMArrayType2(pass->int8_type, outliner.record_bytes)));
}
