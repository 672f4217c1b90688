// The device's stub for each entry of calls.def. The linker adapts the program's calls to their prototypes.
#include "wrapper/abi/runtime_functions.h"
#include "wrapper/runtime/core/channel.h"
#include "wrapper/runtime/core/launch.h"
#include "wrapper/runtime/core/locks.h"
#include "wrapper/runtime/devices/synchronization.h"
#include "wrapper/runtime/libc/host_requests.h"
#include "wrapper/runtime/libc/stream.h"

#include <stdlib.h>

// Each stub inlines these with a constant signature, which eliminates the sends that it does not need.
#define SPECIALIZED [[gnu::always_inline]] static inline

SPECIALIZED void send_pointee(const struct argument *argument, uint64_t value, const uint64_t *values) {
  if (argument->kind == ARGUMENT_STRING && argument->size == 1) send_string((const char *)value, SIZE_MAX);
  if (argument->kind == ARGUMENT_BUFFER && argument->in)
    send_bytes((const void *)value,
               argument->size * (argument->count_index ? values[argument->count_index - 1] : 1));
}

// Sends all arguments but the last, which is returned so that it can share the call's slot.
SPECIALIZED uint64_t send_arguments(const struct signature *signature, const uint64_t *values,
                                    unsigned *stream) {
#pragma unroll
  for (int i = 0; i < MAX_CALL_ARGUMENTS; i++)
    if (signature->arguments[i].kind == ARGUMENT_STREAM && values[i])
      *stream = synchronize_stream((FILE *)values[i]);
  uint64_t last_argument = 0;
  bool has_last_argument = false;
#pragma unroll
  for (int i = 0; i < MAX_CALL_ARGUMENTS; i++) {
    enum argument_kind kind = signature->arguments[i].kind;
    if (kind == ARGUMENT_NONE || kind == ARGUMENT_STREAM) continue;
    if (has_last_argument) send_argument(last_argument);
    send_pointee(&signature->arguments[i], values[i], values);
    last_argument = values[i];
    has_last_argument = true;
  }
  return last_argument;
}

static uint64_t reallocate_for_host(void) {
  device_fence_system();
  void *old_block = (void *)launch_parameters.channel->callback[0];
  size_t size = launch_parameters.channel->callback[1];
  return (uint64_t)(size ? realloc(old_block, size) : (free(old_block), nullptr));
}

[[gnu::noinline]] struct channel_slot serve_allocations(struct channel_slot reply) {
  while ((union reply_header){reply.header}.kind == REPLY_ALLOCATE)
    reply = resume_call(reallocate_for_host());
  return reply;
}

[[gnu::noinline]] struct channel_slot serve_callbacks(struct channel_slot reply) {
  while ((union reply_header){reply.header}.kind == REPLY_CALLBACK) {
    device_fence_system();
    const uint64_t *arguments = launch_parameters.channel->callback;
    uint64_t result = ((uint64_t (*)(uint64_t, uint64_t, uint64_t, uint64_t))reply.payload)(
        arguments[0], arguments[1], arguments[2], arguments[3]);
    reply = serve_allocations(resume_call(result));
  }
  return reply;
}

SPECIALIZED uint64_t call_host(enum opcode opcode, const struct signature *signature,
                               const uint64_t *values) {
  unsigned stream = 0;
  begin_call();
  uint64_t last_argument = send_arguments(signature, values, &stream);
  if (!signature->allocates) return call_and_wait(opcode, stream, last_argument);
  struct channel_slot reply = serve_allocations(start_call(opcode, stream, last_argument));
  if (signature->calls_back) reply = serve_callbacks(reply);
  end_call(opcode, reply.header);
  return reply.payload;
}

[[gnu::noinline]] static void compute_on_host(enum opcode opcode, struct operands *operands) {
  static const struct signature signature = {RETURNS_INT, .arguments = {INOUT(struct operands)}};
  call_host(opcode, &signature, (uint64_t[MAX_CALL_ARGUMENTS]){(uint64_t)operands});
}

#define HOST_CALL(name, device_symbol, host_symbol, ...)                                                     \
  uint64_t stub_##name(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,                           \
                       uint64_t) __asm__(device_symbol);                                                     \
  uint64_t stub_##name(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g) { \
    static const struct signature signature = {__VA_ARGS__};                                                 \
    return call_host(OPCODE_##name, &signature, (uint64_t[]){a, b, c, d, e, f, g});                          \
  }

#define PARAMETER(index, type) type operand##index
#define STORE_OPERAND(index, type) *(type *)&operands.slots[index] = operand##index
#define COMPUTED(result, name, ...)                                                                          \
  result stub_##name(EACH_OPERAND(PARAMETER, __VA_ARGS__)) __asm__(#name);                                   \
  result stub_##name(EACH_OPERAND(PARAMETER, __VA_ARGS__)) {                                                 \
    struct operands operands;                                                                                \
    EACH_OPERAND(STORE_OPERAND, __VA_ARGS__);                                                                \
    compute_on_host(OPCODE_##name, &operands);                                                               \
    return *(result *)operands.slots;                                                                        \
  }

#include "wrapper/abi/calls.def"
