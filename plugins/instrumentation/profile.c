// Instruments a program for profiling. The main thread publishes its current parallel region, its current
// site and its callers' sites, which the host samples. A site is a function, a loop, a fork or a library call.
#include "plugins/analysis/library_functions.h"
#include "plugins/support/ir.h"
#include "plugins/support/pass_attributes.h"
#include "wrapper/abi/loop_verdicts.h"
#include "wrapper/abi/profile_format.h"

#include <assert.h>
#include <llvm-c/DebugInfo.h>

// A function with fewer instructions, no loop and no call is attributed to its caller.
enum { MIN_PROFILED_INSTRUCTIONS = 60 };

static char *get_source_function_name(const struct debug_location *location) {
  return g_strndup(location->function, strcspn(location->function, "."));
}

// Runs before parallel regions are lowered or inlined.
void instrument_profile_regions(struct pass_context *pass) {
  FOR_EACH_ITEM (call, list_library_calls(pass, "__kmpc_fork_call")) {
    struct debug_location location = shim_get_location(LLVMInstructionGetDebugLoc(call));
    g_autofree char *name = get_source_function_name(&location), *line = g_strdup_printf("%u", location.line);
    position_before(pass, call);
    Value outer_region =
        CALL_RUNTIME(pass, profile_fork,
                     get_int32_constant(pass, (int)add_metadata_row(pass->module, REGION_TABLE, name,
                                                                    location.file, line, nullptr)));
    position_after(pass, call);
    CALL_RUNTIME(pass, profile_join, outer_region);
  }
}

struct site_table {
  struct pass_context *pass;
  // These map a key of LOOP_VERDICT_METADATA to a row. A loop is in both if only some inlined copies are parallel.
  GHashTable *parallel_verdicts, *other_verdicts;
  GHashTable *block_sites;
  Value caller_frame; // The result of profile_enter in the current function.
};

static unsigned get_block_site(const struct site_table *sites, Block block) {
  return GPOINTER_TO_UINT(g_hash_table_lookup(sites->block_sites, block));
}

static enum loop_verdict get_row_verdict(char **row) {
  unsigned verdict = row ? g_ascii_strtoull(row[1], nullptr, 10) : LOOP_NO_VERDICT;
  assert(verdict < LOOP_VERDICT_COUNT);
  return verdict;
}

static const char *get_row_detail(char **row) { return row && row[2] ? row[2] : ""; }

// Appends a row to the table of sites, and returns its index from 1. A null `remark` selects the verdict for
// `location`. A loop with a `remark` is the call of a job.
static unsigned add_site_row(const struct site_table *sites, const char *kind, struct debug_location location,
                             unsigned parent_site, const char *remark) {
  g_autofree char *name = get_source_function_name(&location), *line = g_strdup_printf("%u", location.line),
                  *parent = g_strdup_printf("%u", parent_site), *detail = nullptr;
  g_autofree char *key = g_strconcat(g_str_equal(kind, SITE_KIND_REGION) ? REGION_KEY_PREFIX : "",
                                     location.file, ":", line, nullptr);
  char **parallel_row = g_hash_table_lookup(sites->parallel_verdicts, key),
       **other_row = g_hash_table_lookup(sites->other_verdicts, key);
  if (!remark) {
    char **row = other_row ? other_row : parallel_row;
    remark = loop_verdict_strings[get_row_verdict(row)].profile_value;
    detail = g_strdup(get_row_detail(row));
  } else if (g_str_equal(kind, SITE_KIND_LOOP)) {
    detail = !parallel_row && *get_row_detail(other_row)
                 ? g_strconcat("only its inner loops, because ", get_row_detail(other_row), nullptr)
                 : g_strdup(get_row_detail(parallel_row));
  }
  return add_metadata_row(sites->pass->module, SITE_TABLE, kind, name, location.file, line, parent, remark,
                          detail ? detail : "", nullptr);
}

static unsigned add_site(const struct site_table *sites, const char *kind, LLVMMetadataRef debug_info,
                         unsigned parent_site, const char *remark) {
  return add_site_row(sites, kind, shim_get_location(debug_info), parent_site, remark);
}

static void add_region_sites(const struct site_table *sites) {
  g_autoptr(GPtrArray) rows = read_metadata_rows(sites->pass->module, REGION_TABLE);
  for (unsigned index = 0; index < rows->len; index++) {
    char **row = rows->pdata[index];
    struct debug_location location = {row[REGION_FUNCTION], row[REGION_FILE],
                                      g_ascii_strtoull(row[REGION_LINE], nullptr, 10)};
    add_site_row(sites, SITE_KIND_REGION, location, 0, nullptr);
  }
}

static void insert_site_update(const struct site_table *sites, Value instruction, unsigned site) {
  position_before(sites->pass, instruction);
  CALL_RUNTIME(sites->pass, profile_set_site, sites->caller_frame,
               get_int32_constant(sites->pass, (int)site));
}

static void add_loop_site(void *context, const struct loop_view *loop) {
  struct site_table *sites = context;
  if (!shim_get_location(loop->start).line || !loop->preheader) return;
  unsigned site =
      add_site(sites, SITE_KIND_LOOP, loop->start, get_block_site(sites, loop->blocks[0]), nullptr);
  for (unsigned i = 0; i < loop->block_count; i++)
    g_hash_table_insert(sites->block_sites, loop->blocks[i], GUINT_TO_POINTER(site));
}

// A team's entry function has no DISubprogram, but the region that is inlined into it keeps its locations. Returns
// null if `function` has neither.
static LLVMMetadataRef find_function_location(Value function) {
  if (LLVMGetSubprogram(function)) return LLVMGetSubprogram(function);
  FOR_EACH_ITEM (instruction, list_function_instructions(function)) {
    LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
    while (location && LLVMDILocationGetInlinedAt(location)) location = LLVMDILocationGetInlinedAt(location);
    if (location && LLVMDILocationGetLine(location)) return location;
  }
  return nullptr;
}

static bool should_profile(Value function) {
  if (LLVMIsDeclaration(function) || !find_function_location(function) ||
      has_string_attribute(function, GRID_JOB_ATTRIBUTE) ||
      has_string_attribute(function, PARALLEL_LOOP_ATTRIBUTE))
    return false;
  FOR_EACH_ITEM (call, list_function_instructions(function))
    if (LLVMIsACallInst(call) && !calls_intrinsic(call, "")) return true;
  return count_instructions(function) >= MIN_PROFILED_INSTRUCTIONS || get_max_loop_depth(function);
}

// The name of the library function that `call` calls or is lowered to, or null if its cost is negligible.
static const char *get_costly_library_callee(Value call) {
  if (LLVMIsAMemIntrinsic(call)) {
    Value size = LLVMIsAConstantInt(LLVMGetOperand(call, 2));
    if (size && LLVMConstIntGetZExtValue(size) <= 256) return nullptr;
    return LLVMIsAMemSetInst(call) ? "memset" : LLVMIsAMemMoveInst(call) ? "memmove" : "memcpy";
  }
  Value callee = get_direct_callee(call);
  if (!callee || !LLVMIsDeclaration(callee) || LLVMGetIntrinsicID(callee)) return nullptr;
  return has_library_effect(callee, EFFECT_PURE | EFFECT_INTERNAL) ? nullptr : get_name(callee);
}

static bool is_musttail_call(Value instruction) {
  return instruction && LLVMIsACallInst(instruction) &&
         LLVMGetTailCallKind(instruction) == LLVMTailCallKindMustTail;
}

// A function of the program restores its caller's site when it returns, so its call needs no instrumentation.
static void instrument_call(struct site_table *sites, Value call) {
  unsigned current_site = get_block_site(sites, LLVMGetInstructionParent(call));
  Value callee = get_direct_callee(call);
  const char *library_callee = get_costly_library_callee(call);
  bool is_parallel_loop = callee && has_string_attribute(callee, PARALLEL_LOOP_ATTRIBUTE);
  bool is_fork = calls_function_with_prefix(call, RUNTIME_SYMBOL(fork_team)) ||
                 calls_function_with_prefix(call, "__kmpc_fork_call");
  if (!(library_callee || is_parallel_loop || is_fork) || is_musttail_call(call)) return;
  const char *kind = library_callee ? SITE_KIND_LIBRARY : is_fork ? SITE_KIND_FORK : SITE_KIND_LOOP;
  const char *remark = library_callee ? library_callee
                       : is_fork      ? ""
                                      : loop_verdict_strings[LOOP_PARALLEL_VERSION].profile_value;
  insert_site_update(sites, call,
                     add_site(sites, kind, LLVMInstructionGetDebugLoc(call), current_site, remark));
  insert_site_update(sites, LLVMGetNextInstruction(call), current_site);
}

static Value get_first_non_phi(Block block) {
  Value first = LLVMGetFirstInstruction(block);
  while (LLVMIsAPHINode(first)) first = LLVMGetNextInstruction(first);
  return first;
}

static void instrument_function(struct site_table *sites, Value function) {
  struct pass_context *pass = sites->pass;
  optimize_function(function, "loop-simplify");
  unsigned function_site = add_site(sites, SITE_KIND_FUNCTION, find_function_location(function), 0, "");
  FOR_EACH_BLOCK (block, function)
    g_hash_table_insert(sites->block_sites, block, GUINT_TO_POINTER(function_site));
  shim_visit_loops(function, add_loop_site, sites);
  position_in_entry(pass, function);
  sites->caller_frame = CALL_RUNTIME(pass, profile_enter);
  insert_site_update(sites, LLVMGetNextInstruction(sites->caller_frame), function_site);
  FOR_EACH_ITEM (call, list_function_instructions(function))
    if (LLVMIsACallInst(call)) instrument_call(sites, call);

  // After loop-simplify, each loop has a preheader with one successor and dedicated exit blocks, so no edge
  // needs splitting.
  g_autoptr(GHashTable) exits = g_hash_table_new(nullptr, nullptr);
  FOR_EACH_BLOCK (block, function) {
    Value terminator = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++) {
      Block successor = LLVMGetSuccessor(terminator, i);
      if (get_block_site(sites, successor) == get_block_site(sites, block)) continue;
      if (LLVMGetNumSuccessors(terminator) == 1)
        insert_site_update(sites, terminator, get_block_site(sites, successor));
      else if (g_hash_table_add(exits, successor))
        insert_site_update(sites, get_first_non_phi(successor), get_block_site(sites, successor));
    }
  }

  FOR_EACH_BLOCK (block, function) {
    Value terminator = LLVMGetBasicBlockTerminator(block), previous = LLVMGetPreviousInstruction(terminator);
    if (!LLVMIsAReturnInst(terminator)) continue;
    position_before(pass, is_musttail_call(previous) ? previous : terminator);
    CALL_RUNTIME(pass, profile_leave, sites->caller_frame);
  }
}

// Runs after the optimizer, so that the instrumentation does not change its decisions.
void instrument_profile_sites(struct pass_context *pass) {
  g_autoptr(GPtrArray) verdict_rows = read_metadata_rows(pass->module, LOOP_VERDICT_METADATA);
  g_autoptr(GHashTable) parallel_verdicts = g_hash_table_new(g_str_hash, g_str_equal),
                        other_verdicts = g_hash_table_new(g_str_hash, g_str_equal);
  for (unsigned index = 0; index < verdict_rows->len; index++) {
    char **row = verdict_rows->pdata[index];
    g_hash_table_insert(get_row_verdict(row) == LOOP_PARALLEL ? parallel_verdicts : other_verdicts, row[0],
                        row);
  }
  g_autoptr(GHashTable) block_sites = g_hash_table_new(nullptr, nullptr);
  struct site_table sites = {pass, parallel_verdicts, other_verdicts, block_sites};
  FOR_EACH_ITEM (function, list_definitions(pass->module)) {
    drop_effect_attributes(function);
    if (should_profile(function)) instrument_function(&sites, function);
  }
  add_region_sites(&sites);
}
