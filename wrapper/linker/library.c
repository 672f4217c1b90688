#include "wrapper/linker/library.h"

#include "plugins/analysis/errno_readers.h"
#include "plugins/analysis/library_functions.h"
#include "wrapper/abi/diagnostic_codes.h"
#include "wrapper/abi/launch.h"
#include "wrapper/common/error.h"
#include "wrapper/linker/support/host_libraries.h"
#include "wrapper/linker/support/library_aliases.h"
#include "wrapper/linker/support/module.h"
#include "wrapper/linker/support/symbols.h"
#include "wrapper/linker/targets/target.h"

#include <glib.h>

#include <stdio.h>

// The runtime functions that passes call after the library is linked and optimized. They keep external
// linkage until then, so that the optimizer neither deletes them nor changes their signatures.
static const char *const late_runtime_functions[] = {
    RUNTIME_SYMBOL(copy_memory),          RUNTIME_SYMBOL(move_memory),
    RUNTIME_SYMBOL(fill_memory),          RUNTIME_SYMBOL(get_instance_globals),
    RUNTIME_SYMBOL(stack_save),           RUNTIME_SYMBOL(stack_allocate),
    RUNTIME_SYMBOL(stack_restore),        RUNTIME_SYMBOL(stack_is_exhausted),
    RUNTIME_SYMBOL(stack_spill_and_call), nullptr};
static const char *const access_check_functions[] = {
    RUNTIME_SYMBOL(access_add_variable), RUNTIME_SYMBOL(access_add_function),
    RUNTIME_SYMBOL(access_start_checks), RUNTIME_SYMBOL(access_get_start),
    RUNTIME_SYMBOL(access_get_size),     RUNTIME_SYMBOL(access_check),
    RUNTIME_SYMBOL(access_check_call),   nullptr};
// Any library function may start a jump, so the functions that propagate one are always linked.
static const char *const jump_functions[] = {RUNTIME_SYMBOL(jump_is_unwinding),
                                             RUNTIME_SYMBOL(jump_report_escape), nullptr};
static const char *const setjmp_functions[] = {RUNTIME_SYMBOL(jump_prepare),
                                               RUNTIME_SYMBOL(jump_save_mask),
                                               RUNTIME_SYMBOL(jump_start),
                                               RUNTIME_SYMBOL(jump_get_site),
                                               RUNTIME_SYMBOL(jump_get_stack),
                                               RUNTIME_SYMBOL(jump_finish),
                                               nullptr};
static const char *const unwind_functions[] = {RUNTIME_SYMBOL(unwind_finish), nullptr};

static const char *const reverse_offload_functions[] = {
    RUNTIME_SYMBOL(poll_loop), RUNTIME_SYMBOL(offload_loop), RUNTIME_SYMBOL(poll_recursion),
    RUNTIME_SYMBOL(offload_call), nullptr};

static Value find_library_definition(LLVMModuleRef library, const char *name) {
  Value symbol = find_symbol(library, name);
  return symbol && !LLVMIsDeclaration(symbol) && !has_local_linkage(symbol) ? symbol : nullptr;
}

void redirect_to_library(LLVMModuleRef program, LLVMModuleRef library) {
  FOR_EACH_ITEM (symbol, list_symbols(program)) {
    if (!LLVMIsDeclaration(symbol) || find_library_definition(library, get_name(symbol))) continue;
    g_autofree char *name = get_primary_name(get_name(symbol));
    if (!name || !find_library_definition(library, name)) continue;
    Value existing_symbol = find_symbol(program, name);
    if (existing_symbol && LLVMIsDeclaration(existing_symbol)) {
      LLVMReplaceAllUsesWith(symbol, existing_symbol);
      delete_symbol(symbol);
      continue;
    }
    if (existing_symbol) set_name(existing_symbol, "shadowed");
    set_name(symbol, name);
  }
}

static void internalize_symbol(Value symbol) {
  if (!LLVMIsDeclaration(symbol) && !has_local_linkage(symbol) &&
      LLVMGetLinkage(symbol) != LLVMAvailableExternallyLinkage)
    LLVMSetLinkage(symbol, LLVMInternalLinkage);
}

void internalize_program(LLVMModuleRef program, LLVMModuleRef library) {
  Value main = find_symbol(program, "main");
  if (!main || LLVMIsDeclaration(main) || !LLVMIsAFunction(main) || has_local_linkage(main))
    fail("the program has no main function");
  FOR_EACH_ITEM (symbol, list_symbols(program)) {
    Value library_symbol = find_library_definition(library, get_name(symbol));
    bool overrides_library = library_symbol && LLVMGetLinkage(library_symbol) == LLVMLinkOnceAnyLinkage &&
                             !LLVMIsAFunction(library_symbol) == !LLVMIsAFunction(symbol);
    if (symbol != main && !overrides_library && !g_str_has_prefix(get_name(symbol), RUNTIME_PREFIX))
      internalize_symbol(symbol);
  }
}

// A native linker defines these at the bounds of the executable's segments.
static bool is_segment_bound(Value symbol) {
  static const char *const names[] = {"etext",
                                      "_etext",
                                      "__etext",
                                      "edata",
                                      "_edata",
                                      "end",
                                      "_end",
                                      "__bss_start",
                                      "data_start",
                                      "__data_start",
                                      "__executable_start",
                                      "__ehdr_start",
                                      nullptr};
  return g_strv_contains(names, get_name(symbol));
}

// LLVM links a linkonce definition only if `program` declares its name.
static void declare_runtime_function(LLVMModuleRef program, LLVMModuleRef library, const char *name) {
  if (!find_symbol(program, name))
    LLVMAddFunction(program, name, LLVMGlobalGetValueType(find_symbol(library, name)));
}

static void declare_runtime_functions(LLVMModuleRef program, LLVMModuleRef library,
                                      const char *const *names) {
  for (; *names; names++) declare_runtime_function(program, library, *names);
}

static void set_runtime_flag(LLVMModuleRef program, const char *name, bool value) {
  Value flag = find_symbol(program, name);
  if (flag) LLVMSetInitializer(flag, LLVMConstInt(LLVMGlobalGetValueType(flag), value, false));
}

void link_library(LLVMModuleRef program, LLVMModuleRef library, const struct link_options *options,
                  struct image *image) {
  bool uses_jumps = declares_library_effect(program, EFFECT_RETURNS_TWICE | EFFECT_JUMPS),
       uses_unwinding = false, reads_errno = may_read_errno(program);
  FOR_EACH_FUNCTION (function, program)
    uses_unwinding |= g_str_has_prefix(get_name(function), RUNTIME_PREFIX "unwind_");
  image->uses_openmp = declares_library_effect(program, EFFECT_OPENMP);
  declare_runtime_function(program, library, REGION_ENTRY);
  declare_runtime_functions(program, library, late_runtime_functions);
  if (options->backtrace || options->ensemble)
    declare_runtime_functions(program, library, access_check_functions);
  declare_runtime_functions(program, library, jump_functions);
  if (uses_jumps) declare_runtime_functions(program, library, setjmp_functions);
  if (uses_unwinding) declare_runtime_functions(program, library, unwind_functions);
  if (options->reverse_offload) declare_runtime_functions(program, library, reverse_offload_functions);
  link_modules(program, library);

  bool has_threads = !options->ensemble && (find_symbol(program, RUNTIME_SYMBOL(grid_acquire_all_blocks)) ||
                                            find_symbol(program, RUNTIME_SYMBOL(can_fold_region)) ||
                                            find_symbol(program, RUNTIME_SYMBOL(grid_detach_worker_block)));
  image->uses_threads = has_threads;
  image->has_parallel_code = has_threads || find_symbol(program, RUNTIME_SYMBOL(run_parallel_loop)) ||
                             find_symbol(program, RUNTIME_SYMBOL(sort_with_pure_comparator));
  set_runtime_flag(program, RUNTIME_PREFIX "is_ensemble", image->is_ensemble);
  set_runtime_flag(program, RUNTIME_PREFIX "has_reverse_offload", options->reverse_offload);
  set_runtime_flag(program, RUNTIME_PREFIX "reads_errno", reads_errno);
  set_runtime_flag(program, RUNTIME_PREFIX "is_profiled", image->is_profiled);
  set_runtime_flag(program, RUNTIME_PREFIX "checks_addresses", image->checks_addresses);
  set_runtime_flag(program, RUNTIME_PREFIX "has_async_copies",
                   get_target(options->architecture)->get_processor(options->architecture).has_async_copies);
  set_runtime_flag(program, RUNTIME_PREFIX "uses_threads", has_threads);
  set_runtime_flag(program, RUNTIME_PREFIX "has_parallel_code", image->has_parallel_code);
  set_runtime_flag(program, RUNTIME_PREFIX "has_segmented_stacks",
                   find_symbol(program, RUNTIME_SYMBOL(try_run_task_team)));
  set_runtime_flag(program, RUNTIME_PREFIX "creates_posix_threads",
                   find_symbol(program, RUNTIME_SYMBOL(run_posix_thread)));
  set_runtime_flag(program, RUNTIME_PREFIX "has_explicit_tasks",
                   find_symbol(program, "__kmpc_omp_task_alloc") ||
                       find_symbol(program, "__kmpc_omp_target_task_alloc"));

  FOR_EACH_ITEM (symbol, list_symbols(program)) {
    if (LLVMGetLinkage(symbol) != LLVMExternalWeakLinkage || is_segment_bound(symbol)) continue;
    LLVMReplaceAllUsesWith(symbol, LLVMConstNull(LLVMTypeOf(symbol)));
    delete_symbol(symbol);
  }
}

void internalize_library(LLVMModuleRef module, bool keeps_late_functions) {
  delete_used_lists(module);
  FOR_EACH_ITEM (symbol, list_symbols(module)) {
    const char *name = get_name(symbol);
    bool is_late_function =
        g_strv_contains(late_runtime_functions, name) || g_strv_contains(access_check_functions, name);
    if (g_str_equal(name, REGION_ENTRY) || (is_late_function && keeps_late_functions))
      LLVMSetLinkage(symbol, LLVMExternalLinkage);
    else
      internalize_symbol(symbol);
  }
}

// Describes the first instruction or variable that uses `value`. The caller frees the string.
static char *describe_user(Value value) {
  Value user = LLVMGetUser(LLVMGetFirstUse(value));
  if (LLVMIsAInstruction(user)) return describe_location(user);
  return LLVMIsAGlobalValue(user) ? g_strconcat("the initializer of ", get_name(user), nullptr)
                                  : describe_user(user);
}

char *__cxa_demangle(const char *mangled_name, char *buffer, size_t *size, int *status);

void report_undefined_symbols(LLVMModuleRef module) {
  bool has_error = false;
  FOR_EACH_ITEM (symbol, list_symbols(module)) {
    shim_drop_dead_users(symbol);
    if (!LLVMIsDeclaration(symbol) || !LLVMGetFirstUse(symbol) ||
        g_str_has_prefix(get_name(symbol), RUNTIME_PREFIX))
      continue;
    g_autofree char *user = describe_user(symbol),
                    *binding_reason = explain_missing_binding(get_name(symbol));
    g_autofree char *cxx_name = g_str_has_prefix(get_name(symbol), "_Z")
                                    ? __cxa_demangle(get_name(symbol), nullptr, nullptr, nullptr)
                                    : nullptr;
    fprintf(stderr, "omp-gpu: undefined reference to `%s' in %s: %s" UNDEFINED_SYMBOL("%s") "\n",
            cxx_name ? cxx_name : get_name(symbol), user,
            is_segment_bound(symbol) ? "a GPU program has no text, data and bss segments for it to bound"
            : binding_reason         ? binding_reason
                                     : "neither the program nor the device library defines it",
            get_name(symbol));
    has_error = true;
  }
  if (has_error) exit(EXIT_TOOL_ERROR);
}
