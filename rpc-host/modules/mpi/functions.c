// The serve_ function of each FUNCTION of wrapper/abi/mpi_functions.def, the queries that its conversions use, and the
// CUSTOM functions that concern neither requests nor callbacks.
#include "rpc-host/modules/mpi/call.h"
#include "wrapper/abi/argument_lists.h"
#include "wrapper/abi/call_signature.h"

#include <stdlib.h>
#include <sys/param.h>

// Returns the integer that MPI_name outputs for a communicator.
#define QUERY(name, communicator)                                                                            \
  ({                                                                                                         \
    int output = 0;                                                                                          \
    CALL_MPI(name, get_host_handle(communicator), POINTER(&output));                                         \
    output;                                                                                                  \
  })

static int get_rank(uint64_t communicator) { return QUERY(Comm_rank, communicator); }
static int get_size(uint64_t communicator) { return QUERY(Comm_size, communicator); }
static int count_dimensions(uint64_t communicator) { return QUERY(Cartdim_get, communicator); }
static bool is_intercommunicator(uint64_t communicator) { return QUERY(Comm_test_inter, communicator); }

static int count_peers(uint64_t communicator) {
  return is_intercommunicator(communicator) ? QUERY(Comm_remote_size, communicator) : get_size(communicator);
}

static bool is_root(uint64_t communicator, long root) {
  return root == abi->root || (root == get_rank(communicator) && !is_intercommunicator(communicator));
}

static int count_neighbors(uint64_t communicator, bool are_destinations) {
  int topology = QUERY(Topo_test, communicator), counts[2] = {};
  communicator = get_host_handle(communicator);
  if (topology == abi->cartesian_topology) return 2 * count_dimensions(communicator);
  if (topology == abi->graph_topology)
    CALL_MPI(Graph_neighbors_count, communicator, get_rank(communicator), POINTER(&counts[are_destinations]));
  else
    CALL_MPI(Dist_graph_neighbors_count, communicator, POINTER(&counts[0]), POINTER(&counts[1]),
             POINTER(&(int){}));
  return counts[are_destinations];
}

static long sum_counts(uint64_t counts, uint64_t communicator) {
  int size = get_size(communicator);
  return counts ? sum_integers(retain_array(counts, size, sizeof(int)), size) : 0;
}

static long get_own_count(uint64_t counts, uint64_t communicator) {
  return counts ? ((const int *)retain_array(counts, get_size(communicator),
                                             sizeof(int)))[get_rank(communicator)]
                : 0;
}

// clang-format off
// An argument expands to `(type, conversion) name`. The server has already converted those of call_signature.h.
#undef DESCRIBE_ARGUMENT
#define DESCRIBE_ARGUMENT(type, ...) (type, (uint64_t)value)
#define MPI_ARGUMENT(kind, conversion) (uint64_t, conversion)
#define DECLARE_PARAMETER(index, type, ...) , type parameter##index
#define DECLARE_NAME(index, type, conversion, name, ...) DECLARE_IF_NAMED(index, type, name)
#define DECLARE_IF_NAMED(index, type, ...) __VA_OPT__([[maybe_unused]] WIDEN_TYPE(type) __VA_ARGS__ = parameter##index;)
#define CONVERT_ARGUMENT(index, type, conversion, ...) \
  { [[maybe_unused]] type value = parameter##index; arguments[index - 1] = conversion; }
#define CUSTOM(...)
#define FUNCTION(name, ...) \
  int serve_MPI_##name(EXPAND_AND_DROP_FIRST(FOR_EACH_ARGUMENT(DECLARE_PARAMETER, __VA_ARGS__))) { \
    struct mpi_call call; \
    uint64_t arguments[MAX_MPI_ARGUMENTS] = {}; \
    begin_mpi_call(&call); \
    FOR_EACH_ARGUMENT(DECLARE_NAME, __VA_ARGS__) \
    FOR_EACH_ARGUMENT(CONVERT_ARGUMENT, __VA_ARGS__) \
    return run_mpi_call(GET_FUNCTION(name), arguments); \
  }
#include "wrapper/abi/mpi_functions.def"
// clang-format on

int serve_MPI_Comm_c2f(uint64_t communicator) { return CALL_MPI(Comm_c2f, get_host_handle(communicator)); }

uint64_t serve_MPI_Comm_f2c(int communicator) {
  return get_device_handle(
      invoke_mpi_function(GET_FUNCTION(Comm_f2c), (uint64_t[MAX_MPI_ARGUMENTS]){communicator}));
}

int serve_MPI_Type_free(uint64_t address) {
  struct mpi_call call;
  begin_mpi_call(&call);
  uint64_t type = stage_handles(address, 1, ACCESS_BOTH, abi->handle_bytes);
  if (type) forget_layout(load_handle((void *)type, 0));
  return end_mpi_call(CALL_BLOCKING(Type_free, type));
}

// The device's heap is exhausted. A request that the host cannot satisfy either raises MPI's own error.
int serve_MPI_Alloc_mem(void) {
  struct mpi_call call;
  begin_mpi_call(&call);
  return end_mpi_call(CALL_BLOCKING(Alloc_mem, INT64_MAX, null_info, POINTER(&(void *){})));
}

// MPI buffers messages in host memory of the same size as the program's buffer.
static uint64_t attached_address;

int serve_MPI_Buffer_attach(uint64_t address, int size) {
  struct mpi_call call;
  begin_mpi_call(&call);
  void *buffer = allocate_array(MAX(size, 0), 1);
  int result = CALL_BLOCKING(Buffer_attach, POINTER(buffer), size);
  if (result == MPI_SUCCESS)
    attached_address = address;
  else
    free(buffer);
  return end_mpi_call(result);
}

int serve_MPI_Buffer_detach(uint64_t *address, int *size) {
  struct mpi_call call;
  begin_mpi_call(&call);
  void *buffer = nullptr;
  int result = CALL_BLOCKING(Buffer_detach, POINTER(&buffer), POINTER(size));
  if (result == MPI_SUCCESS && address) *address = buffer ? attached_address : 0;
  free(buffer);
  return end_mpi_call(result);
}
