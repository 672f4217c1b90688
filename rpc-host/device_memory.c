#include "rpc-host/device_memory.h"

#include "rpc-host/hooks.h"
#include "rpc-host/monotonic_time.h"
#include "rpc-host/remote.h"
#include "rpc-host/session.h"
#include "rpc-host/threads.h"

#include <string.h>
#include <sys/param.h>

enum { AGENT_ALIGNMENT = 16 };

static _Atomic bool has_agent;
static _Atomic uint64_t agent_timeout;

int serve_enable_copy_agent(void) { return has_agent = true; }
void disable_copy_agent(void) { has_agent = false; }
bool has_copy_agent(void) { return has_agent; }
void set_agent_timeout(uint64_t nanoseconds) { agent_timeout = nanoseconds; }

static bool is_device_waiting(void) {
  return current_call && current_call->header.kind == REQUEST_CALL && !is_in_blocking_region() &&
         !agent_timeout;
}

bool can_access_device(void) { return has_agent || is_device_waiting(); }
bool is_device_stopped(void) { return is_device_waiting() && !current_call->header.may_suspend; }

void fence_device(void) {
  if (is_device_waiting()) reply_and_wait(REPLY_CONTINUE, 0, 0);
}

// The result has the same offset modulo AGENT_ALIGNMENT as `address`, so that the agent can use vector
// accesses.
static unsigned char *get_agent_buffer(uint64_t address, size_t *size) {
  *size = MIN(*size, sizeof channel->agent.buffer - AGENT_ALIGNMENT);
  return channel->agent.buffer + address % AGENT_ALIGNMENT;
}

static bool run_agent_copy(uint64_t address, size_t size, bool is_write) {
  struct copy_agent *agent = &channel->agent;
  union copy_request request = {agent->request.header};
  request = (union copy_request){.sequence = request.sequence + 1, .size = size, .is_write = is_write};
  agent->request.payload = address;
  __atomic_store_n(&agent->request.header, request.bits, __ATOMIC_RELEASE);
  for (uint64_t start = get_monotonic_time();
       __atomic_load_n(&agent->done.header, __ATOMIC_ACQUIRE) != request.bits;) {
    if (agent_timeout && get_monotonic_time() - start > agent_timeout) return has_agent = false;
    if (is_device_waiting() && hooks->has_device_faulted()) hooks->report_device_fault();
    yield_to_device();
  }
  return true;
}

const void *view_device_memory(uint64_t address, size_t *size) {
  if (!has_agent) return is_device_waiting() ? view_remote_bytes(address, size) : nullptr;
  // Apply the queued stores first, or the agent could read stale data.
  if (is_device_waiting()) flush_stores();
  const void *bytes = get_agent_buffer(address, size);
  return run_agent_copy(address, *size, false) ? bytes : nullptr;
}

void write_device_memory(uint64_t address, const void *data, size_t size) {
  if (is_device_stopped() || (!has_agent && is_device_waiting()))
    return write_remote_bytes(address, data, size);
  for (size_t completed_bytes = 0, chunk_size; completed_bytes < size && has_agent;
       completed_bytes += chunk_size) {
    chunk_size = size - completed_bytes;
    void *buffer = get_agent_buffer(address + completed_bytes, &chunk_size);
    memcpy(buffer, (const char *)data + completed_bytes, chunk_size);
    run_agent_copy(address + completed_bytes, chunk_size, true);
  }
}
