#include "plugins/analysis/library_functions.h"

#include "plugins/support/ir.h"

#include <assert.h>

#define ACCESSES(...) .accesses = {__VA_ARGS__}
#define READ(pointer, extent) {false, pointer, extent}
#define WRITE(pointer, extent) {true, pointer, extent}
#define BYTES(size) EXTENT_BYTES, size
#define STRING EXTENT_STRING
#define RESULT_BYTES EXTENT_RESULT_BYTES
#define RESULT_ITEMS(size) EXTENT_RESULT_ITEMS, size
#define CALLS(callback, ...) .callback_index = callback, .callback_parameters = {__VA_ARGS__}
#define PASSES(pointer, parameter) {CALLBACK_POINTER, pointer, parameter}
#define PASSES_ELEMENT(array, element_size, parameter) {CALLBACK_ELEMENT, array, parameter, element_size}
#define STORES_POINTER(address) .has_pointer_output = true, .pointer_output_index = address

static const struct table_row {
  const char *name;
  bool is_prefix;
  struct library_function function;
} table[] = {
#define FUNCTION(name, ...) {#name, false, {__VA_ARGS__}},
#define FAMILY(prefix, ...) {#prefix, true, {__VA_ARGS__}},
#define RUNTIME(name, ...) {RUNTIME_SYMBOL(name), false, {__VA_ARGS__}},
#include "wrapper/abi/library_functions.def"
};

static const struct library_function unknown_function;

// Maps symbols to their struct library_function. It also caches the results of find_family.
static GHashTable *create_function_index(void) {
  GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
  for (const struct table_row *row = table; row < table + G_N_ELEMENTS(table); row++) {
    const struct library_function *function = &row->function;
    assert(!function->accesses[G_N_ELEMENTS(function->accesses) - 1].extent);
    assert(!function->callback_parameters[G_N_ELEMENTS(function->callback_parameters) - 1].value);
    assert(!g_hash_table_contains(index, row->name));
    if (!row->is_prefix) g_hash_table_insert(index, (char *)row->name, (void *)function);
  }
  return index;
}

// The family with the longest prefix of `name`.
static const struct library_function *find_family(const char *name) {
  const struct table_row *longest = nullptr;
  for (const struct table_row *row = table; row < table + G_N_ELEMENTS(table); row++)
    if (row->is_prefix && g_str_has_prefix(name, row->name) &&
        (!longest || strlen(row->name) > strlen(longest->name)))
      longest = row;
  return longest ? &longest->function : &unknown_function;
}

const struct library_function *lookup_library_function(const char *name) {
  static GHashTable *index;
  if (!index) index = create_function_index();
  const struct library_function *function = g_hash_table_lookup(index, name);
  if (!function) g_hash_table_insert(index, g_strdup(name), (void *)(function = find_family(name)));
  return function;
}

const struct library_function *get_library_function(Value function) {
  return function && LLVMIsDeclaration(function) ? lookup_library_function(get_name(function))
                                                 : &unknown_function;
}

bool has_library_effect(Value function, unsigned effects) {
  unsigned known_effects = get_library_function(function)->effects;
  // A stream from fopencookie runs the program's functions.
  if (known_effects & EFFECT_WRITES_STREAM &&
      LLVMGetNamedFunction(LLVMGetGlobalParent(function), "fopencookie"))
    known_effects &= ~(EFFECT_GLOBAL_STATE_ONLY | EFFECT_LANE_SAFE);
  return known_effects & effects;
}

bool declares_library_effect(LLVMModuleRef module, unsigned effects) {
  FOR_EACH_FUNCTION (function, module)
    if (has_library_effect(function, effects)) return true;
  return false;
}
