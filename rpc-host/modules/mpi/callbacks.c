// The program's reduction operations, error handlers and attribute callbacks. They run on the device, within the MPI
// call that invokes them.
#include "rpc-host/host_modules.h"
#include "rpc-host/modules/mpi/call.h"
#include "rpc-host/remote.h"
#include "rpc-host/threads.h"

#include <stdlib.h>
#include <string.h>

// Acquires the channel if the current call has released it. The result is for end_callback.
static bool begin_callback(void) {
  if (!current_mpi_call)
    fail_library_call(
        "MPI called a function of the program from its own thread, which cannot reach the device; "
        "disable the MPI library's asynchronous progress");
  bool was_blocking = current_mpi_call->is_blocking;
  if (was_blocking) leave_blocking_region();
  current_mpi_call->is_blocking = false;
  return was_blocking;
}

static void end_callback(bool was_blocking) {
  if ((current_mpi_call->is_blocking = was_blocking)) enter_blocking_region();
}

static uint64_t allocate_on_device(size_t size) {
  uint64_t address = reallocate_remote(0, size);
  if (!address) fail_library_call("the device's heap cannot hold the arguments of an MPI callback");
  return address;
}

// What the last two arguments of an operation, or the two of an error handler, point to.
struct scalar_arguments {
  alignas(16) uint64_t handle;
  int integer;
};

static void run_reduction(uint64_t function, const char *input, char *result, const int *count,
                          const void *type) {
  enum { ALIGNMENT = sizeof(struct scalar_arguments) };
  bool was_blocking = begin_callback();
  struct scalar_arguments scalars = {get_device_handle(load_handle(type, 0)), *count};
  struct segment_list list = {};
  append_elements(&list, get_layout(load_handle(type, 0)), 0, *count);
  // The program may access whole elements, padding included.
  int64_t start = 0, end = *count * get_layout(load_handle(type, 0))->extent;
  for (const struct segment *segment = list.segments; segment < list.segments + list.count; segment++) {
    if ((int64_t)segment->address < start) start = __builtin_align_down((int64_t)segment->address, ALIGNMENT);
    if ((int64_t)(segment->address + segment->size) > end) end = segment->address + segment->size;
  }
  size_t size = __builtin_align_up(end - start, ALIGNMENT);
  uint64_t block = allocate_on_device(sizeof scalars + 2 * size), vectors = block + sizeof scalars;
  struct staged_range range = acquire_staged_range(vectors, 2 * size, true);
  unsigned char *input_copy = range.bytes - start, *result_copy = input_copy + size;
  for (const struct segment *segment = list.segments; segment < list.segments + list.count; segment++) {
    memcpy(input_copy + (int64_t)segment->address, input + (int64_t)segment->address, segment->size);
    memcpy(result_copy + (int64_t)segment->address, result + (int64_t)segment->address, segment->size);
  }
  write_remote_bytes(block, &scalars, sizeof scalars);
  write_segments(range, &(struct segment){vectors, 2 * size}, 1);
  call_remote_function(function, vectors - start, vectors + size - start,
                       block + offsetof(struct scalar_arguments, integer), block);
  read_segments(range, &(struct segment){vectors + size, size}, 1);
  for (const struct segment *segment = list.segments; segment < list.segments + list.count; segment++)
    memcpy(result + (int64_t)segment->address, result_copy + (int64_t)segment->address, segment->size);
  release_staged_range(range);
  reallocate_remote(block, 0);
  free(list.segments);
  end_callback(was_blocking);
}

static void run_error_handler(uint64_t function, const void *communicator, int *code) {
  bool was_blocking = begin_callback();
  struct scalar_arguments scalars = {get_device_handle(load_handle(communicator, 0)), *code};
  uint64_t block = allocate_on_device(sizeof scalars),
           code_address = block + offsetof(struct scalar_arguments, integer);
  write_remote_bytes(block, &scalars, sizeof scalars);
  call_remote_function(function, block, code_address, 0, 0);
  read_remote_into(code, code_address, sizeof *code);
  reallocate_remote(block, 0);
  end_callback(was_blocking);
}

// MPI passes no context to those two kinds of callback, so each function of the program gets its own trampoline.
enum { TRAMPOLINE_COUNT = 64 };
static struct callback {
  uint64_t function;
  bool is_error_handler;
} callbacks[TRAMPOLINE_COUNT];

[[gnu::noinline]] static void run_callback(void *first, void *second, void *third, void *fourth,
                                           unsigned index) {
  if (callbacks[index].is_error_handler)
    run_error_handler(callbacks[index].function, first, second);
  else
    run_reduction(callbacks[index].function, first, second, third, fourth);
}

// clang-format off
// The indices are octal.
#define FOR_EIGHT(apply, row) apply(row##0) apply(row##1) apply(row##2) apply(row##3) apply(row##4) apply(row##5) apply(row##6) apply(row##7)
#define FOR_EACH_TRAMPOLINE(apply) \
  FOR_EIGHT(apply, 00) FOR_EIGHT(apply, 01) FOR_EIGHT(apply, 02) FOR_EIGHT(apply, 03) \
  FOR_EIGHT(apply, 04) FOR_EIGHT(apply, 05) FOR_EIGHT(apply, 06) FOR_EIGHT(apply, 07)
#define DEFINE_TRAMPOLINE(index) \
  static void run_trampoline##index(void *first, void *second, void *third, void *fourth) { run_callback(first, second, third, fourth, index); }
#define LIST_TRAMPOLINE(index) run_trampoline##index,
FOR_EACH_TRAMPOLINE(DEFINE_TRAMPOLINE)
static typeof(run_trampoline000) *const trampolines[TRAMPOLINE_COUNT] = {FOR_EACH_TRAMPOLINE(LIST_TRAMPOLINE)};
// clang-format on

static uint64_t get_trampoline(uint64_t function, bool is_error_handler) {
  if (!function) return 0;
  for (int i = 0; i < TRAMPOLINE_COUNT; i++) {
    if (!callbacks[i].function) callbacks[i] = (struct callback){function, is_error_handler};
    if (callbacks[i].function == function && callbacks[i].is_error_handler == is_error_handler)
      return POINTER(trampolines[i]);
  }
  fail_library_call(
      "a program can pass at most 64 different functions to MPI_Op_create and MPI_Comm_create_errhandler");
}

int serve_MPI_Op_create(uint64_t function, int commutes, uint64_t operation) {
  struct mpi_call call;
  begin_mpi_call(&call);
  return end_mpi_call(CALL_BLOCKING(Op_create, get_trampoline(function, false), commutes,
                                    stage_handles(operation, 1, ACCESS_WRITE, abi->handle_bytes)));
}

int serve_MPI_Comm_create_errhandler(uint64_t function, uint64_t handler) {
  struct mpi_call call;
  begin_mpi_call(&call);
  return end_mpi_call(CALL_BLOCKING(Comm_create_errhandler, get_trampoline(function, true),
                                    stage_handles(handler, 1, ACCESS_WRITE, abi->handle_bytes)));
}

// A key that the program has created. It is never freed, since an attribute may outlive MPI_Comm_free_keyval.
static struct attribute_key {
  int key;
  uint64_t copy_function, delete_function, state;
  uint64_t runner; // The device function that takes an attribute_callback.
  struct attribute_key *next;
} *attribute_keys;

// Passes the addresses of callback->value and callback->flag as the last two arguments.
static int run_attribute_callback(const struct attribute_key *key, struct attribute_callback *callback) {
  bool was_blocking = begin_callback();
  uint64_t block = allocate_on_device(sizeof *callback);
  callback->arguments[0] = get_device_handle(load_handle(callback->arguments, 0));
  callback->arguments[4] = block + offsetof(struct attribute_callback, value);
  callback->arguments[5] = block + offsetof(struct attribute_callback, flag);
  write_remote_bytes(block, callback, sizeof *callback);
  int result = (int)call_remote_function(key->runner, block, 0, 0, 0);
  read_remote_into(callback, block, sizeof *callback);
  reallocate_remote(block, 0);
  end_callback(was_blocking);
  return result;
}

static int copy_attribute(uint64_t communicator, int key_value, const struct attribute_key *key,
                          uint64_t input, uint64_t *output, int *flag) {
  struct attribute_callback callback = {key->copy_function, {communicator, key_value, key->state, input}};
  int result = key->copy_function ? run_attribute_callback(key, &callback) : MPI_SUCCESS;
  if ((*flag = callback.flag)) *output = callback.value;
  return result;
}

static int delete_attribute(uint64_t communicator, int key_value, uint64_t value,
                            const struct attribute_key *key) {
  struct attribute_callback callback = {key->delete_function, {communicator, key_value, value, key->state}};
  return key->delete_function ? run_attribute_callback(key, &callback) : MPI_SUCCESS;
}

int serve_MPI_Comm_create_keyval(uint64_t copy_function, uint64_t delete_function, int *key_value,
                                 uint64_t state, uint64_t runner) {
  struct mpi_call call;
  begin_mpi_call(&call);
  struct attribute_key *key = allocate_array(1, sizeof *key);
  *key = (struct attribute_key){-1, copy_function, delete_function, state, runner, attribute_keys};
  attribute_keys = key;
  int result = CALL_BLOCKING(Comm_create_keyval, POINTER(copy_attribute), POINTER(delete_attribute),
                             POINTER(key_value), POINTER(key));
  if (result == MPI_SUCCESS) key->key = *key_value;
  return end_mpi_call(result);
}

// Returns the device's copy of a predefined attribute's integer, which `address` points to on the host.
static uint64_t copy_predefined_attribute(const int *address) {
  static struct attribute_copy {
    const int *host_address;
    uint64_t device_address;
    struct attribute_copy *next;
  } *copies;
  struct attribute_copy *copy = copies;
  while (copy && copy->host_address != address) copy = copy->next;
  if (!copy) {
    copy = allocate_array(1, sizeof *copy);
    *copy = (struct attribute_copy){address, allocate_on_device(sizeof *address), copies};
    copies = copy;
  }
  write_remote_bytes(copy->device_address, address, sizeof *address);
  return copy->device_address;
}

int serve_MPI_Comm_get_attr(uint64_t communicator, int key_value, uint64_t *value, int *flag) {
  struct mpi_call call;
  begin_mpi_call(&call);
  int result =
      CALL_BLOCKING(Comm_get_attr, get_host_handle(communicator), key_value, POINTER(value), POINTER(flag));
  const struct attribute_key *key = attribute_keys;
  while (key && key->key != key_value) key = key->next;
  if (result == MPI_SUCCESS && *flag && !key) *value = copy_predefined_attribute((const int *)*value);
  return end_mpi_call(result);
}

[[gnu::alias("serve_MPI_Comm_get_attr")]] typeof(serve_MPI_Comm_get_attr) serve_MPI_Attr_get;
