#include "rpc-host/modules/mpi/library.h"

#include "rpc-host/errors.h"
#include "rpc-host/host_modules.h"
#include "rpc-host/remote.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

const struct mpi_abi *abi;
uint64_t byte_type = MPICH_BYTE, null_type = MPICH_DATATYPE_NULL, null_request = MPICH_REQUEST_NULL,
         null_info = MPICH_INFO_NULL, self_communicator = MPICH_COMM_SELF;

static void *library;
static struct handle_pair {
  uint64_t device, host;
} *handle_pairs;
static size_t handle_pair_count;

void *allocate_array(size_t count, size_t size) {
  void *array = calloc(count ? count : 1, size);
  if (!array) report_out_of_memory(count * size);
  return array;
}

void *reallocate_array(void *array, size_t count, size_t size) {
  void *new_array = reallocarray(array, count, size);
  if (!new_array) report_out_of_memory(count * size);
  return new_array;
}

void *find_symbol(const char *name) {
  // A preloaded profiler takes precedence, as it does natively.
  void *symbol = dlsym(RTLD_DEFAULT, name);
  if (!symbol) fail_library_call(dlerror());
  return symbol;
}

// Each shared library of the program may have its own `context`.
void initialize_module(void *library_handle, uint64_t context) {
  if (library && library != library_handle) fail_library_call("the program is linked with two MPI libraries");
  library = library_handle;
  abi = dlsym(library, "ompi_mpi_comm_world") ? &OPEN_MPI_ABI : &MPICH_ABI;
  if ((abi == &OPEN_MPI_ABI) != !!context)
    fail_library_call("the host's MPI library is not of the kind that the program was linked with");
  if (!context) return;
  for (; read_remote_uint64(context); context += sizeof(struct predefined_handle)) {
    const struct predefined_handle *handle = read_remote_bytes(context, sizeof *handle);
    void *host_address = dlsym(library, handle->name);
    if (!host_address) continue;
    handle_pairs = reallocate_array(handle_pairs, handle_pair_count + 1, sizeof *handle_pairs);
    handle_pairs[handle_pair_count++] = (struct handle_pair){POINTER(handle->address), POINTER(host_address)};
  }
  byte_type = POINTER(find_symbol("ompi_mpi_byte"));
  null_type = POINTER(find_symbol("ompi_mpi_datatype_null"));
  null_info = POINTER(find_symbol("ompi_mpi_info_null"));
  self_communicator = POINTER(find_symbol("ompi_mpi_comm_self"));
  null_request = POINTER(find_symbol("ompi_request_null"));
}

uint64_t invoke_mpi_function(void *function, const uint64_t arguments[MAX_MPI_ARGUMENTS]) {
  return ((uint64_t (*)(uint64_t, ...))function)(arguments[0], arguments[1], arguments[2], arguments[3],
                                                 arguments[4], arguments[5], arguments[6], arguments[7],
                                                 arguments[8], arguments[9], arguments[10], arguments[11]);
}

uint64_t get_host_handle(uint64_t handle) {
  for (size_t i = 0; i < handle_pair_count; i++)
    if (handle_pairs[i].device == handle) return handle_pairs[i].host;
  return handle;
}

uint64_t get_device_handle(uint64_t handle) {
  for (size_t i = 0; i < handle_pair_count; i++)
    if (handle_pairs[i].host == handle) return handle_pairs[i].device;
  return handle;
}

uint64_t load_handle(const void *handles, size_t index) {
  uint64_t handle = 0;
  memcpy(&handle, (const char *)handles + index * abi->handle_bytes, abi->handle_bytes);
  return handle;
}

void store_handle(void *handles, size_t index, uint64_t handle) {
  memcpy((char *)handles + index * abi->handle_bytes, &handle, abi->handle_bytes);
}
