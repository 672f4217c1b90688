// The scanf family. The host scans into its own memory, and then copies the assigned values to the device.
#include "rpc-host/hooks.h"
#include "rpc-host/remote.h"
#include "rpc-host/threads.h"
#include "rpc-host/variadic.h"
#include "wrapper/common/format_parser.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum target_kind { TARGET_NUMBER, TARGET_COUNT, TARGET_CHARACTERS, TARGET_STRING };

struct target {
  enum target_kind kind;
  int position;
  size_t size;       // Of a number, or of one character.
  size_t width;      // The number of characters that %c reads.
  bool is_allocated; // The conversion has the `m` modifier.
  size_t start_offset, modifiers_offset, specifier_offset, end_offset; // Offsets in the format.
  // A string from a stream may contain null bytes, so a %n before and after its conversion measure it.
  bool is_measured;
  long input_offsets[2];
  uint64_t address;
  void *value;
};

struct scanf_state {
  struct target *targets;
  int target_count, argument_count;
  bool measures_strings; // Requires a narrow format without positional arguments.
  va_list list;
};

// The initial value of a %n target. No real count equals it, so it shows that the conversion was not reached.
static const uint64_t UNASSIGNED_COUNT = 0xa5a5a5a5a5a5a5a5;

// glibc's variants are selected by symbol, because the program's headers may redirect to different ones than
// this file's.
typeof(vfscanf) __isoc99_vfscanf;
typeof(vsscanf) __isoc99_vsscanf;
typeof(vfwscanf) __isoc99_vfwscanf;
typeof(vswscanf) __isoc99_vswscanf;
#define SELECT_SCANF(name, is_c23)                                                                           \
  ((is_c23) ? (typeof(name) *)find_c23_function("__isoc23_" #name) : __isoc99_##name)

// Looked up at run time, because the launcher may run with a newer glibc than it was linked with.
static void *find_c23_function(const char *symbol) {
  void *function = dlsym(RTLD_DEFAULT, symbol);
  if (!function)
    hooks->fail("the program was compiled for glibc 2.38 or later, and the host's has no %s", symbol);
  return function;
}

// An older glibc stops scanning at the `w` of the length modifier `wN`.
static bool can_scan_bit_width(void) {
  // Not a string literal, because Clang's format check does not know this modifier.
  char format[] = "%w8d";
  int error = errno, assigned_count = sscanf("1", format, &(int8_t){0});
  errno = error;
  return assigned_count == 1;
}

static const char *skip_scanset(const char *cursor) {
  cursor += *cursor == '^';
  cursor += *cursor == ']';
  cursor = strchrnul(cursor, ']');
  return cursor + (*cursor != 0);
}

// Parses the conversion specification at `cursor`, just after its `%`, and returns its end.
static const char *parse_conversion(struct scanf_state *scan, const char *format, const char *cursor) {
  struct target target = {.start_offset = cursor - 1 - format};
  target.position = parse_format_position(&cursor);
  size_t flag_count = strspn(cursor, "*'I");
  bool is_suppressed = memchr(cursor, '*', flag_count);
  target.width = strtoul(cursor + flag_count, nullptr, 10);
  cursor += flag_count + strspn(cursor + flag_count, "0123456789");
  target.modifiers_offset = cursor - format;
  cursor += target.is_allocated = *cursor == 'm';
  int long_count;
  target.size = parse_length_modifier(&cursor, &long_count, *cursor == 'w' && can_scan_bit_width());

  char conversion = *cursor;
  target.specifier_offset = cursor - format;
  if (!conversion) return cursor;
  cursor = conversion == '[' ? skip_scanset(cursor + 1) : cursor + 1;
  target.end_offset = cursor - format;
  if (strchr("cCsS[", conversion)) {
    target.kind = strchr("cC", conversion) ? TARGET_CHARACTERS : TARGET_STRING;
    target.size = long_count || strchr("CS", conversion) ? sizeof(wchar_t) : 1;
    if (!target.width) target.width = 1;
    target.is_measured = scan->measures_strings && target.kind == TARGET_STRING && target.size == 1 &&
                         (conversion == 's' || cursor[-1] == ']');
  } else if (strchr("aAeEfFgG", conversion)) {
    target.size = long_count == 2 ? 10 : long_count ? sizeof(double) : sizeof(float);
  } else if (conversion == 'n') {
    target.kind = TARGET_COUNT;
  } else if (conversion == 'p') {
    target.size = sizeof(void *);
  } else if (!strchr("diouxXb", conversion)) {
    return cursor;
  }
  if (is_suppressed || target.position >= NL_ARGMAX) return cursor;

  if (target.kind < TARGET_CHARACTERS) target.is_allocated = false;
  if (target.position < 0) target.position = scan->argument_count;
  if (target.position >= scan->argument_count) scan->argument_count = target.position + 1;
  scan->targets[scan->target_count++] = target;
  return cursor;
}

static void *allocate_target_value(const struct target *target) {
  // %c may read fewer than `width` characters, and must leave the remaining ones unchanged.
  if (target->kind == TARGET_CHARACTERS && !target->is_allocated && target->width > 1)
    return read_remote_bytes(target->address, target->width * target->size);
  uint64_t *value = allocate_zeroed_scratch(sizeof(long double));
  if (target->kind == TARGET_COUNT) *value = UNASSIGNED_COUNT;
  return value;
}

// Adds the `m` modifier to each string conversion, so that the host's libc allocates a large enough buffer.
static void *add_allocation_modifiers(const struct scanf_state *scan, const char *format, size_t length,
                                      size_t character_size) {
  char *rewritten = allocate_scratch((6 * length + 1) * character_size), *end = rewritten;
  size_t copied_count = 0;
  for (const struct target *target = scan->targets; target < scan->targets + scan->target_count; target++) {
    if (target->kind != TARGET_STRING) continue;
    if (target->is_measured) {
      end = mempcpy(end, format + copied_count, target->start_offset - copied_count);
      end = stpcpy(end, format[target->specifier_offset] == 's' ? " %ln" : "%ln");
      copied_count = target->start_offset;
    }
    end = mempcpy(end, format + copied_count * character_size,
                  (target->modifiers_offset - copied_count) * character_size);
    end = mempcpy(end, L"m", character_size);
    if (target->size > 1) end = mempcpy(end, L"l", character_size);
    copied_count = target->specifier_offset;
    if (!target->is_measured) continue;
    end = stpcpy(mempcpy(end, format + copied_count, target->end_offset - copied_count), "%ln");
    copied_count = target->end_offset;
  }
  memcpy(end, format + copied_count * character_size, (length + 1 - copied_count) * character_size);
  return rewritten;
}

// Builds the host's va_list, and returns the format to use with it, in characters of `character_size` bytes.
static void *prepare_scan(struct scanf_state *scan, const void *format, size_t character_size,
                          uint64_t list_address) {
  const char *narrow_format = character_size == 1 ? format : narrow_wide_format(format);
  size_t length = strlen(narrow_format);
  *scan = (struct scanf_state){.targets = allocate_scratch(length * sizeof *scan->targets),
                               .measures_strings = character_size == 1 && !strchr(format, '$')};
  for (const char *cursor = narrow_format; (cursor = strchr(cursor, '%'));)
    cursor = parse_conversion(scan, narrow_format, cursor + 1);

  struct va_list_state source = read_va_list(list_address);
  uint64_t *addresses = allocate_scratch(scan->argument_count * sizeof *addresses);
  uint64_t *pointers = allocate_scratch(3 * sizeof *pointers * scan->argument_count), *slots = pointers;
  for (int i = 0; i < scan->argument_count; i++) addresses[i] = read_variadic_integer(&source);
  for (struct target *target = scan->targets; target < scan->targets + scan->target_count; target++) {
    target->address = addresses[target->position];
    target->value = allocate_target_value(target);
    if (target->is_measured) slots++ [target->position] = (uint64_t)&target->input_offsets[0];
    slots[target->position] = (uint64_t)target->value;
    if (target->is_measured) (++slots)[target->position] = (uint64_t)&target->input_offsets[1];
  }
  create_va_list(scan->list, pointers);
  return add_allocation_modifiers(scan, format, length, character_size);
}

static bool is_indirect(const struct target *target) {
  return target->is_allocated || target->kind == TARGET_STRING;
}

static void store_characters(const struct target *target) {
  void *string = is_indirect(target) ? *(void **)target->value : target->value;
  if (!string) return;
  size_t count = target->width;
  if (target->is_measured)
    count = target->input_offsets[1] - target->input_offsets[0] + 1;
  else if (target->kind == TARGET_STRING)
    count = (target->size == 1 ? strlen(string) : wcslen(string)) + 1;
  if (target->is_allocated)
    write_remote_uint64(target->address, copy_to_remote_heap(string, count * target->size));
  else
    write_remote_bytes(target->address, string, count * target->size);
  if (is_indirect(target)) free(string);
}

// Copies the first `assigned_count` values and the reached %n counts to the device, and returns
// `assigned_count`.
static int store_targets(const struct scanf_state *scan, int assigned_count) {
  int remaining = assigned_count;
  for (const struct target *target = scan->targets; target < scan->targets + scan->target_count; target++) {
    bool is_assigned =
        target->kind == TARGET_COUNT ? *(uint64_t *)target->value != UNASSIGNED_COUNT : remaining-- > 0;
    if (!is_assigned) continue;
    if (target->kind >= TARGET_CHARACTERS)
      store_characters(target);
    else
      write_remote_bytes(target->address, target->value, target->size);
  }
  return assigned_count;
}

int serve_scan(FILE *file, const char *format, uint64_t list_address, int is_c23) {
  struct scanf_state scan;
  format = prepare_scan(&scan, format, 1, list_address);
  auto function = SELECT_SCANF(vfscanf, is_c23);
  return store_targets(&scan, MAY_BLOCK(function(file, format, scan.list)));
}

int serve_scan_string(const char *string, const char *format, uint64_t list_address, int is_c23) {
  struct scanf_state scan;
  format = prepare_scan(&scan, format, 1, list_address);
  return store_targets(&scan, SELECT_SCANF(vsscanf, is_c23)(string, format, scan.list));
}

int serve_vfwscanf(FILE *file, const wchar_t *format, uint64_t list_address, int is_c23) {
  struct scanf_state scan;
  format = prepare_scan(&scan, format, sizeof *format, list_address);
  auto function = SELECT_SCANF(vfwscanf, is_c23);
  return store_targets(&scan, MAY_BLOCK(function(file, format, scan.list)));
}

int serve_vswscanf(const wchar_t *string, const wchar_t *format, uint64_t list_address, int is_c23) {
  struct scanf_state scan;
  format = prepare_scan(&scan, format, sizeof *format, list_address);
  return store_targets(&scan, SELECT_SCANF(vswscanf, is_c23)(string, format, scan.list));
}
