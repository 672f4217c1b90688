#include "rpc-host/modules/mpi/call.h"

#include "rpc-host/modules/mpi/requests.h"
#include "rpc-host/remote.h"
#include "rpc-host/threads.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

thread_local struct mpi_call *current_mpi_call;

void begin_mpi_call(struct mpi_call *call) {
  *call = (struct mpi_call){.outer = current_mpi_call};
  current_mpi_call = call;
}

int call_blocking(void *function, const uint64_t arguments[MAX_MPI_ARGUMENTS]) {
  current_mpi_call->is_blocking = true;
  int result = (int)MAY_BLOCK(invoke_mpi_function(function, arguments));
  current_mpi_call->is_blocking = false;
  return result;
}

static void convert_handles(void *handles, size_t size, size_t handle_bytes,
                            uint64_t (*convert)(uint64_t handle)) {
  if (handle_bytes != sizeof(uint64_t)) return;
  for (uint64_t *handle = handles; size; size -= sizeof *handle, handle++) *handle = convert(*handle);
}

static void write_output(const struct output *output, int result) {
  if (!output->original && result != MPI_SUCCESS) return;
  // A nonblocking call may still be using the host's handles.
  void *bytes = memcpy(allocate_scratch(output->size), output->bytes, output->size);
  convert_handles(bytes, output->size, output->handle_bytes, get_device_handle);
  if (output->original)
    write_remote_changes(output->address, output->original, bytes, output->size);
  else
    write_remote_bytes(output->address, bytes, output->size);
}

int end_mpi_call(int result) {
  struct mpi_call *call = current_mpi_call;
  for (unsigned i = 0; i < call->output_count; i++) write_output(&call->outputs[i], result);
  if (call->request && result == MPI_SUCCESS) {
    add_pending_operation(load_handle(call->request, 0), &call->operation);
  } else {
    // A receive that is truncated fails, but has written its buffer.
    if (result == MPI_SUCCESS || call->status) complete_operation(&call->operation, call->status);
    clear_operation(&call->operation);
  }
  if (!call->outer) poll_freed_requests();
  current_mpi_call = call->outer;
  return result;
}

int run_mpi_call(void *function, const uint64_t arguments[MAX_MPI_ARGUMENTS]) {
  if (!current_mpi_call->operation.is_persistent) start_operation(&current_mpi_call->operation);
  return end_mpi_call(call_blocking(function, arguments));
}

static bool is_constant_address(uint64_t address) {
  return address < MIN_OBJECT_ADDRESS || is_in_place(address);
}

static uint64_t stage_array(uint64_t address, size_t size, enum access access, size_t handle_bytes) {
  struct mpi_call *call = current_mpi_call;
  if (is_constant_address(address)) return address;
  struct output output = {address, size, add_array(&call->operation, 0, size), .handle_bytes = handle_bytes};
  if (access & ACCESS_READ) {
    memcpy(output.bytes, output.original = read_remote_bytes(address, size), size);
    convert_handles(output.bytes, size, handle_bytes, get_host_handle);
  }
  assert(call->output_count < sizeof call->outputs / sizeof *call->outputs);
  if (access & ACCESS_WRITE) call->outputs[call->output_count++] = output;
  return POINTER(output.bytes);
}

uint64_t stage_handles(uint64_t address, long count, enum access access, size_t handle_bytes) {
  return stage_array(address, MAX(count, 0) * handle_bytes, access, handle_bytes);
}

uint64_t stage_statuses(uint64_t address, long count) {
  size_t size = MAX(count, 0) * abi->status_bytes;
  return address == abi->status_ignore ? POINTER(allocate_zeroed_scratch(size))
                                       : stage_array(address, size, ACCESS_BOTH, 0);
}

uint64_t stage_status(uint64_t address) {
  return POINTER(current_mpi_call->status = (void *)stage_statuses(address, 1));
}

uint64_t stage_request(uint64_t address, bool is_persistent) {
  current_mpi_call->operation.is_persistent = is_persistent;
  return POINTER(current_mpi_call->request =
                     (void *)stage_handles(address, 1, ACCESS_WRITE, abi->handle_bytes));
}

uint64_t stage_weights(uint64_t address, long count, enum access access) {
  if (abi->handle_bytes == MPICH_ABI.handle_bytes &&
      (address == UNWEIGHTED_ADDRESS || address == EMPTY_WEIGHTS_ADDRESS))
    return *(uint64_t *)find_symbol(address == UNWEIGHTED_ADDRESS ? "MPI_UNWEIGHTED" : "MPI_WEIGHTS_EMPTY");
  return stage_array(address, MAX(count, 0) * sizeof(int), access, 0);
}

const void *retain_array(uint64_t address, long count, size_t element_size) {
  if (is_constant_address(address)) return (const void *)address;
  size_t size = MAX(count, 0) * element_size;
  void *array = find_array(&current_mpi_call->operation, address, size);
  if (!array) read_remote_into(array = add_array(&current_mpi_call->operation, address, size), address, size);
  return array;
}

const void *retain_handles(uint64_t address, long count) {
  void *handles = (void *)retain_array(address, count, abi->handle_bytes);
  if (!is_constant_address(address))
    convert_handles(handles, MAX(count, 0) * abi->handle_bytes, abi->handle_bytes, get_host_handle);
  return handles;
}

const int64_t *retain_offsets(uint64_t address, long count, size_t element_size) {
  const void *offsets = retain_array(address, count, element_size);
  if (element_size == sizeof(int64_t) || !offsets) return offsets;
  int64_t *wide_offsets = add_array(&current_mpi_call->operation, 0, MAX(count, 0) * sizeof *wide_offsets);
  for (long i = 0; i < count; i++) wide_offsets[i] = ((const int *)offsets)[i];
  return wide_offsets;
}

// MPI reports an invalid datatype, count or address, so those get no segments.
static void append_data(struct segment_list *list, uint64_t address, long count, uint64_t type) {
  if (count > 0 && type && type != null_type) append_elements(list, get_layout(type), address, count);
}

static uint64_t stage_segments(uint64_t address, struct segment_list list, enum access access) {
  if (list.count && !is_constant_address(list.segments->address))
    return add_buffer(&current_mpi_call->operation, address, list, access);
  free(list.segments);
  // MPI must not see a device address, and two buffers must differ.
  return is_constant_address(address) ? address : POINTER(add_array(&current_mpi_call->operation, 0, 0));
}

uint64_t stage_data(uint64_t address, enum access access, long count, uint64_t type) {
  struct segment_list list = {};
  if (access && !is_in_place(address)) append_data(&list, address, count, get_host_handle(type));
  return stage_segments(address, list, access);
}

uint64_t stage_blocks(uint64_t address, enum access access, long block_count, uint64_t counts,
                      uint64_t offsets, uint64_t type) {
  struct segment_list list = {};
  const int *element_counts = retain_array(counts, block_count, sizeof(int)),
            *element_offsets = retain_array(offsets, block_count, sizeof(int));
  type = get_host_handle(type);
  for (long i = 0; i < block_count && element_counts && element_offsets && type != null_type; i++)
    if (element_counts[i] > 0)
      append_data(&list, address + element_offsets[i] * get_layout(type)->extent, element_counts[i], type);
  return stage_segments(address, list, access);
}

uint64_t stage_typed_blocks(uint64_t address, enum access access, long block_count, uint64_t counts,
                            const int64_t *offsets, uint64_t types) {
  struct segment_list list = {};
  const int *element_counts = retain_array(counts, block_count, sizeof(int));
  const void *host_types = retain_handles(types, block_count);
  for (long i = 0; i < block_count && element_counts && offsets && host_types; i++)
    append_data(&list, address + offsets[i], element_counts[i], load_handle(host_types, i));
  return stage_segments(address, list, access);
}

uint64_t stage_packed_data(uint64_t address, enum access access, long size, long position, long count,
                           uint64_t type, uint64_t communicator) {
  struct segment_list list = {};
  int packed_size = 0;
  CALL_MPI(Pack_size, count, get_host_handle(type), get_host_handle(communicator), POINTER(&packed_size));
  if (position >= 0 && position < size)
    append_segment(&list, (struct segment){address + position, MIN(packed_size, size - position)});
  return stage_segments(address, list, access);
}
