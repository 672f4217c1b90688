// A user who tests a back end needs to know which workarounds hid its bugs, and to disable each of them.
#include "wrapper/linker/support/workarounds.h"

#include "plugins/support/ir.h"
#include "plugins/support/pass_attributes.h"
#include "wrapper/common/error.h"
#include "wrapper/linker/support/steps.h"

#include <glib.h>

static struct workaround {
  const char *name;
  bool is_skipped, is_recorded;
} workarounds[] = {
#define PASS(name, function)
#define WORKAROUND(name, function) {name},
#include "plugins/passes.def"
    {PTX_REPAIRS}};

static struct workaround *find_workaround(const char *name) {
  for (size_t i = 0; i < G_N_ELEMENTS(workarounds); i++)
    if (g_str_equal(workarounds[i].name, name)) return &workarounds[i];
  return nullptr;
}

void skip_workaround(const char *name) {
  struct workaround *workaround = find_workaround(name);
  // "wide-types" requires that no arithmetic on those types remains.
  if (g_str_equal(name, "wide-arithmetic")) skip_workaround("wide-types");
  if (workaround) return (void)(workaround->is_skipped = true);
  GString *names = g_string_new("");
  for (size_t i = 0; i < G_N_ELEMENTS(workarounds); i++)
    g_string_append_printf(names, " %s", workarounds[i].name);
  fail("there is no workaround called '%s'; the names are%s", name, names->str);
}

bool is_workaround_skipped(const char *name) { return find_workaround(name)->is_skipped; }

void record_workaround(LLVMModuleRef module, const char *name) {
  find_workaround(name)->is_recorded = true;
  add_metadata_row(module, "workarounds", name, nullptr);
}

static bool has_program;

void tag_program_functions(LLVMModuleRef module) {
  FOR_EACH_ITEM (function, list_definitions(module)) add_string_attribute(function, PROGRAM_ATTRIBUTE);
  has_program = true;
}

// Constants are uniqued, so the address of an initializer identifies its value.
static uint64_t hash_program(LLVMModuleRef module) {
  uint64_t hash = 0;
  FOR_EACH_FUNCTION (function, module)
    if (has_string_attribute(function, PROGRAM_ATTRIBUTE)) hash += shim_hash_function(function);
  FOR_EACH_GLOBAL (global, module)
    if (!strstr(get_name(global), RUNTIME_PREFIX)) hash += (uintptr_t)LLVMGetInitializer(global);
  return hash;
}

void run_passes(LLVMModuleRef module, ...) {
  va_list names;
  va_start(names, module);
  uint64_t hash = 0; // Zero if the current hash has not been computed.
  for (const char *name; (name = va_arg(names, const char *));) {
    const struct workaround *workaround = find_workaround(name);
    if ((workaround && workaround->is_skipped) || !begin_step(module, STEP_OWN_PASS, name)) continue;
    bool is_tracked = has_program && workaround && !workaround->is_recorded;
    uint64_t hash_before = is_tracked && !hash ? hash_program(module) : hash;
    if (!run_pass(find_pass(name), module)) exit(EXIT_TOOL_ERROR);
    end_step();
    hash = is_tracked ? hash_program(module) : 0;
    if (is_tracked && hash != hash_before) record_workaround(module, name);
  }
  va_end(names);
}
