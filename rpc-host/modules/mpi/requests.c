#include "rpc-host/modules/mpi/requests.h"

#include "rpc-host/modules/mpi/call.h"
#include "rpc-host/remote.h"

#include <stdlib.h>
#include <string.h>

enum { BUCKET_COUNT = 4093 };

// Requests that are complete from the start may share one handle.
static struct operation *buckets[BUCKET_COUNT], *freed_operations;

static void insert_operation(struct operation **list, struct operation *operation) {
  operation->next = *list;
  *list = operation;
}

static void attach_operation(struct operation *operation) {
  insert_operation(&buckets[operation->request % BUCKET_COUNT], operation);
}

// MPI may give a completed request's handle to another thread before this thread has the channel again, so an
// operation is out of the table during each call that may complete it. Returns null if `request` has no operation.
static struct operation *detach_operation(uint64_t request) {
  struct operation **link = &buckets[request % BUCKET_COUNT];
  while (*link && (*link)->request != request) link = &(*link)->next;
  struct operation *operation = *link;
  if (operation) *link = operation->next;
  return operation;
}

static void destroy_operation(struct operation *operation) {
  clear_operation(operation);
  free(operation);
}

static void *allocate_status(void) { return allocate_zeroed_scratch(abi->status_bytes); }

static bool has_collective_output(const struct operation *operation) {
  for (unsigned i = 0; i < operation->buffer_count; i++)
    if (operation->buffers[i].access == ACCESS_WRITE || operation->buffers[i].access == ACCESS_BOTH)
      return true;
  return false;
}

void add_pending_operation(uint64_t request, struct operation *operation) {
  // An operation with a shared handle cannot be identified later, so it must have nothing left to copy.
  int is_complete = false;
  if (has_collective_output(operation))
    CALL_BLOCKING(Request_get_status, request, POINTER(&is_complete), POINTER(allocate_status()));
  if (is_complete) complete_operation(operation, nullptr);
  operation->request = request;
  attach_operation(memcpy(allocate_array(1, sizeof *operation), operation, sizeof *operation));
}

// Returns whether the operation has finished, and then frees its request.
static bool poll_freed_operation(struct operation *operation) {
  int is_complete = false;
  void *status = allocate_status();
  CALL_BLOCKING(Test, POINTER(&operation->request), POINTER(&is_complete), POINTER(status));
  if (!is_complete) return false;
  complete_operation(operation, status);
  if (operation->is_persistent) CALL_MPI(Request_free, POINTER(&operation->request));
  return true;
}

void poll_freed_requests(void) {
  struct operation *operation = freed_operations;
  freed_operations = nullptr;
  for (struct operation *next; operation; operation = next) {
    next = operation->next;
    poll_freed_operation(operation) ? destroy_operation(operation)
                                    : insert_operation(&freed_operations, operation);
  }
}

// A call on an array of requests.
struct request_call {
  struct mpi_call call;
  int count;
  uint64_t requests, statuses;   // The host's arrays.
  struct operation **operations; // For each request, or null.
};

static void begin_request_call(struct request_call *call, int count, uint64_t requests, int status_count,
                               uint64_t statuses) {
  begin_mpi_call(&call->call);
  call->requests = stage_handles(requests, count, ACCESS_BOTH, abi->handle_bytes);
  call->count = count > 0 && requests ? count : 0;
  call->statuses = stage_statuses(statuses, status_count);
  call->operations = allocate_scratch(call->count * sizeof *call->operations);
  for (int i = 0; i < call->count; i++)
    call->operations[i] = detach_operation(load_handle((void *)call->requests, i));
}

// `index` may be MPI_UNDEFINED.
static void complete_request(const struct request_call *call, int index, int status_index) {
  if (index >= 0 && index < call->count && call->operations[index])
    complete_operation(call->operations[index], (char *)call->statuses + status_index * abi->status_bytes);
}

static bool is_deallocated(const struct request_call *call, int index) {
  return load_handle((void *)call->requests, index) == null_request;
}

// After an error, only the requests that MPI has deallocated are known to be complete.
static void complete_all_requests(const struct request_call *call, bool are_complete) {
  for (int i = 0; i < call->count; i++)
    if (are_complete || is_deallocated(call, i)) complete_request(call, i, i);
}

static int end_request_call(const struct request_call *call, int result) {
  for (int i = 0; i < call->count; i++)
    if (call->operations[i])
      (is_deallocated(call, i) ? destroy_operation : attach_operation)(call->operations[i]);
  return end_mpi_call(result);
}

int serve_MPI_Startall(int count, uint64_t requests) {
  struct request_call call;
  begin_request_call(&call, count, requests, 0, abi->status_ignore);
  for (int i = 0; i < call.count; i++)
    if (call.operations[i]) start_operation(call.operations[i]);
  return end_request_call(&call, CALL_BLOCKING(Startall, count, call.requests));
}

int serve_MPI_Start(uint64_t request) { return serve_MPI_Startall(1, request); }

int serve_MPI_Wait(uint64_t request, uint64_t status) {
  struct request_call call;
  begin_request_call(&call, 1, request, 1, status);
  int result = CALL_BLOCKING(Wait, call.requests, call.statuses);
  complete_all_requests(&call, result == MPI_SUCCESS);
  return end_request_call(&call, result);
}

int serve_MPI_Test(uint64_t request, int *flag, uint64_t status) {
  struct request_call call;
  begin_request_call(&call, 1, request, 1, status);
  int result = CALL_BLOCKING(Test, call.requests, POINTER(flag), call.statuses);
  complete_all_requests(&call, result == MPI_SUCCESS && *flag);
  return end_request_call(&call, result);
}

int serve_MPI_Waitall(int count, uint64_t requests, uint64_t statuses) {
  struct request_call call;
  begin_request_call(&call, count, requests, count, statuses);
  int result = CALL_BLOCKING(Waitall, count, call.requests, call.statuses);
  complete_all_requests(&call, result == MPI_SUCCESS);
  return end_request_call(&call, result);
}

int serve_MPI_Testall(int count, uint64_t requests, int *flag, uint64_t statuses) {
  struct request_call call;
  begin_request_call(&call, count, requests, count, statuses);
  int result = CALL_BLOCKING(Testall, count, call.requests, POINTER(flag), call.statuses);
  complete_all_requests(&call, result == MPI_SUCCESS && *flag);
  return end_request_call(&call, result);
}

int serve_MPI_Waitany(int count, uint64_t requests, int *index, uint64_t status) {
  struct request_call call;
  begin_request_call(&call, count, requests, 1, status);
  if (index) *index = -1;
  int result = CALL_BLOCKING(Waitany, count, call.requests, POINTER(index), call.statuses);
  if (index) complete_request(&call, *index, 0);
  return end_request_call(&call, result);
}

int serve_MPI_Testany(int count, uint64_t requests, int *index, int *flag, uint64_t status) {
  struct request_call call;
  begin_request_call(&call, count, requests, 1, status);
  int result = CALL_BLOCKING(Testany, count, call.requests, POINTER(index), POINTER(flag), call.statuses);
  if (index && flag && *flag) complete_request(&call, *index, 0);
  return end_request_call(&call, result);
}

static int complete_some_requests(void *function, int count, uint64_t requests, int *completed_count,
                                  int *indices, uint64_t statuses) {
  struct request_call call;
  begin_request_call(&call, count, requests, count, statuses);
  int result =
      call_blocking(function, (uint64_t[MAX_MPI_ARGUMENTS]){count, call.requests, POINTER(completed_count),
                                                            POINTER(indices), call.statuses});
  for (int i = 0; completed_count && i < *completed_count; i++) complete_request(&call, indices[i], i);
  return end_request_call(&call, result);
}

int serve_MPI_Waitsome(int count, uint64_t requests, int *completed_count, int *indices, uint64_t statuses) {
  return complete_some_requests(GET_FUNCTION(Waitsome), count, requests, completed_count, indices, statuses);
}

int serve_MPI_Testsome(int count, uint64_t requests, int *completed_count, int *indices, uint64_t statuses) {
  return complete_some_requests(GET_FUNCTION(Testsome), count, requests, completed_count, indices, statuses);
}

int serve_MPI_Request_get_status(uint64_t request, int *flag, uint64_t status) {
  struct mpi_call call;
  begin_mpi_call(&call);
  request = get_host_handle(request);
  status = stage_statuses(status, 1);
  int result = CALL_BLOCKING(Request_get_status, request, POINTER(flag), status);
  struct operation *operation = result == MPI_SUCCESS && *flag ? detach_operation(request) : nullptr;
  if (operation) {
    complete_operation(operation, (void *)status);
    attach_operation(operation);
  }
  return end_mpi_call(result);
}

// The buffers of an active operation must remain until it finishes, so its request is freed only then.
int serve_MPI_Request_free(uint64_t request) {
  struct request_call call;
  begin_request_call(&call, 1, request, 0, abi->status_ignore);
  if (!call.count || !call.operations[0] || !call.operations[0]->is_active)
    return end_request_call(&call, CALL_BLOCKING(Request_free, call.requests));
  insert_operation(&freed_operations, call.operations[0]);
  store_handle((void *)call.requests, 0, null_request);
  return end_mpi_call(MPI_SUCCESS);
}

// The buffers of unfinished operations stay allocated, because MPI_Finalize may still send from them.
int serve_MPI_Finalize(void) {
  struct mpi_call call;
  begin_mpi_call(&call);
  for (; freed_operations; freed_operations = freed_operations->next)
    CALL_MPI(Request_free, POINTER(&freed_operations->request));
  return end_mpi_call(CALL_BLOCKING(Finalize));
}
