#include "rpc-host/host_libraries.h"

#include "rpc-host/call_statistics.h"
#include "rpc-host/dispatch.h"
#include "rpc-host/errors.h"
#include "rpc-host/hooks.h"
#include "rpc-host/host_modules.h"
#include "rpc-host/library_arrays.h"
#include "rpc-host/remote.h"
#include "rpc-host/session.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct binding {
  uint64_t entry_address;
  struct call_frame frame; // Without its values.
} bindings[MAX_LIBRARY_CALLS];
static unsigned binding_count;

static bool is_valid_boolean(const bool *flag) { return *(const unsigned char *)flag <= 1; }

static bool is_valid_argument(const struct argument *argument, const struct argument *arguments,
                              unsigned argument_count) {
  if (argument->kind > ARGUMENT_BUFFER || !is_valid_boolean(&argument->in) ||
      !is_valid_boolean(&argument->out) || !is_valid_boolean(&argument->has_fortran_length) ||
      argument->extent > EXTENT_SIZED)
    return false;
  if (argument->kind == ARGUMENT_STRING && argument->size != 1 && argument->size != sizeof(wchar_t))
    return false;
  if (argument->extent == EXTENT_STRING && !argument->size) return false;
  if (!argument->count_index || argument->count_index == COMPUTED_COUNT)
    return argument->extent != EXTENT_SIZED;
  if (argument->count_index > argument_count) return false;
  // The count argument must be an integer, or for OUT_SIZED a fixed-size buffer that holds the length.
  const struct argument *count = &arguments[argument->count_index - 1];
  return argument->extent == EXTENT_SIZED ? count->kind == ARGUMENT_BUFFER && !count->count_index
                                          : count->kind == ARGUMENT_INT || count->kind == ARGUMENT_LONG;
}

static const struct argument *copy_descriptors(const struct library_call *entry, const char *name) {
  size_t size = entry->argument_count * sizeof *entry->arguments;
  struct argument *arguments = malloc(size + 1);
  if (!arguments) report_out_of_memory(size);
  read_remote_into(arguments, (uint64_t)entry->arguments, size);
  bool is_valid = entry->result <= RESULT_OWNED_TEXT && entry->argument_count <= MAX_LIBRARY_ARGUMENTS;
  for (unsigned i = 0; i < entry->argument_count; i++)
    is_valid &= is_valid_argument(&arguments[i], arguments, entry->argument_count);
  if (!is_valid)
    hooks->fail("the entry for %s in the .def file is invalid; see docs/host-functions.md", name);
  return arguments;
}

// A path from the link falls back on its file name, so that the program runs where the library is in another directory.
static void *open_library(const char *path, int flags) {
  void *library = dlopen(path, flags);
  return !library && *path == '/' && access(path, F_OK) ? dlopen(strrchr(path, '/') + 1, flags) : library;
}

static void *find_function(const struct library_call *entry, const char *name) {
  // The plug-ins of an MPI library refer to its symbols.
  void *library = open_library(read_remote_string((uint64_t)entry->library),
                               RTLD_NOW | (entry->module ? RTLD_GLOBAL : 0));
  void *function = library ? dlsym(library, name) : nullptr;
  if (!function) hooks->fail("cannot call %s on the host: %s", name, dlerror());
  return entry->module ? find_module_function((uint64_t)entry->module, library, name) : function;
}

int serve_bind_function(uint64_t entry_address) {
  for (unsigned i = 0; i < binding_count; i++)
    if (bindings[i].entry_address == entry_address) return OPCODE_FIRST_USER_CALL + i;
  if (binding_count == MAX_LIBRARY_CALLS)
    hooks->fail("a program can call at most %d functions of the host's libraries", MAX_LIBRARY_CALLS);
  const struct library_call *entry = read_remote_bytes(entry_address, sizeof *entry);
  if (!entry || !entry->library || !entry->name) report_protocol_error("bind_function has a null argument");
  int error = errno;
  const char *name = read_remote_string((uint64_t)entry->name);
  // A module's function accesses the device, so it chooses its own blocking regions.
  bindings[binding_count] =
      (struct binding){entry_address,
                       {find_function(entry, name), entry->result, .blocks = !entry->module,
                        .argument_count = entry->argument_count, .arguments = copy_descriptors(entry, name)}};
  set_call_name(OPCODE_FIRST_USER_CALL + binding_count, name);
  errno = error;
  return OPCODE_FIRST_USER_CALL + binding_count++;
}

// `value->size` is the count if the device has computed it.
static void mark_array(const struct call_frame *frame, const struct argument *argument,
                       struct argument_value *value) {
  uint64_t count =
      argument->count_index == COMPUTED_COUNT ? value->size : frame->values[argument->count_index - 1].host;
  bool is_invalid = (int64_t)count < 0 || __builtin_mul_overflow(count, argument->size, &value->size);
  if (is_invalid) value->size = 0;
  value->is_staged = true;
  if (is_invalid) {
    value->host = UNMAPPED_ADDRESS;
  } else if (!value->size || !(argument->in || argument->out)) {
    value->host = (uint64_t)allocate_scratch(value->size + argument->size);
    value->size = 0;
  }
}

uint64_t dispatch_library_call(enum opcode opcode) {
  if (opcode - OPCODE_FIRST_USER_CALL >= binding_count) report_protocol_error("invalid opcode");
  struct call_frame frame = bindings[opcode - OPCODE_FIRST_USER_CALL].frame;
  frame.values = allocate_scratch(frame.argument_count * sizeof *frame.values);
  for (int i = 0; i < frame.argument_count; i++) {
    uint64_t value = read_argument(frame.arguments[i].kind);
    frame.values[i] = (struct argument_value){value, value};
    if (frame.arguments[i].count_index == COMPUTED_COUNT) frame.values[i].size = read_next_argument();
    frame.has_pointer |= frame.arguments[i].kind >= ARGUMENT_STRING;
  }
  uint64_t imaginary_part_address = read_next_argument();
  int error = errno;
  for (int i = 0; i < frame.argument_count; i++)
    if (frame.values[i].device && is_library_array(&frame.arguments[i]))
      mark_array(&frame, &frame.arguments[i], &frame.values[i]);
  struct array_group *groups = stage_arrays(&frame);
  errno = error;
  uint64_t result = run_call(opcode, &frame);
  finish_arrays(&frame, groups);
  if (frame.result == RESULT_COMPLEX)
    write_remote_bytes(imaginary_part_address, &frame.imaginary_part, sizeof frame.imaginary_part);
  return result;
}
