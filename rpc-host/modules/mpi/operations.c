#include "rpc-host/modules/mpi/operations.h"

#include "rpc-host/modules/mpi/library.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

struct retained_array {
  uint64_t address;
  size_t size;
  struct retained_array *next;
  uint64_t bytes[];
};

uint64_t add_buffer(struct operation *operation, uint64_t address, struct segment_list list,
                    enum access access) {
  assert(list.count && operation->buffer_count < sizeof operation->buffers / sizeof *operation->buffers);
  uint64_t start = UINT64_MAX, end = 0, size = 0;
  for (const struct segment *segment = list.segments; segment < list.segments + list.count; segment++) {
    start = MIN(start, segment->address);
    end = MAX(end, segment->address + segment->size);
    size += segment->size;
  }
  struct staged_range range = acquire_staged_range(start, end - start, size >= (end - start) / 2);
  operation->buffers[operation->buffer_count++] = (struct message_buffer){list, range, access};
  return POINTER(range.bytes) + (address - start);
}

void *add_array(struct operation *operation, uint64_t address, size_t size) {
  struct retained_array *array = allocate_array(sizeof *array + size, 1);
  *array = (struct retained_array){address, size, operation->arrays};
  operation->arrays = array;
  return array->bytes;
}

void *find_array(const struct operation *operation, uint64_t address, size_t size) {
  for (struct retained_array *array = operation->arrays; array; array = array->next)
    if (array->address == address && array->size >= size) return array->bytes;
  return nullptr;
}

void start_operation(struct operation *operation) {
  for (const struct message_buffer *buffer = operation->buffers;
       buffer < operation->buffers + operation->buffer_count; buffer++)
    if (buffer->access & ACCESS_READ) read_segments(buffer->range, buffer->list.segments, buffer->list.count);
  operation->is_active = true;
}

static size_t get_received_size(const void *status) {
  int64_t size = 0;
  int is_cancelled = false;
  CALL_MPI(Test_cancelled, POINTER(status), POINTER(&is_cancelled));
  if (!is_cancelled) CALL_MPI(Get_elements_x, POINTER(status), byte_type, POINTER(&size));
  return MAX(size, 0);
}

// Writes the first `size` bytes of the type map.
static void write_prefix(const struct message_buffer *buffer, size_t size) {
  const struct segment *segments = buffer->list.segments;
  size_t count = 0;
  for (; count < buffer->list.count && segments[count].size <= size; count++) size -= segments[count].size;
  write_segments(buffer->range, segments, count);
  if (count < buffer->list.count)
    write_segments(buffer->range, &(struct segment){segments[count].address, size}, 1);
}

void complete_operation(struct operation *operation, const void *status) {
  if (!operation->is_active) return;
  operation->is_active = false;
  for (const struct message_buffer *buffer = operation->buffers;
       buffer < operation->buffers + operation->buffer_count; buffer++)
    if (buffer->access & ACCESS_WRITE)
      write_prefix(buffer, (buffer->access & ACCESS_RECEIVE) == ACCESS_RECEIVE ? get_received_size(status)
                                                                               : SIZE_MAX);
}

void clear_operation(struct operation *operation) {
  for (unsigned i = 0; i < operation->buffer_count; i++) {
    release_staged_range(operation->buffers[i].range);
    free(operation->buffers[i].list.segments);
  }
  for (struct retained_array *array = operation->arrays, *next; array; array = next) {
    next = array->next;
    free(array);
  }
}
