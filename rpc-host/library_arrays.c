#include "rpc-host/library_arrays.h"

#include "rpc-host/remote.h"
#include "rpc-host/session.h"
#include "rpc-host/staging.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_COMPARED_BYTES = PAGE_BYTES, SEGMENTS_PER_BATCH = 4096 };

// A maximal set of overlapping arrays.
struct array_group {
  struct segment segment;
  struct staged_range range;
  struct array_group *next;
};

// Adds `segment` to the list `groups`, merged with each group that it overlaps.
static struct array_group *add_to_groups(struct array_group *groups, struct segment segment) {
  uint64_t start = segment.address, end = start + segment.size;
  for (struct array_group **link = &groups; *link;) {
    struct segment other = (*link)->segment;
    if (other.address >= end || other.address + other.size <= start) {
      link = &(*link)->next;
      continue;
    }
    start = MIN(start, other.address);
    end = MAX(end, other.address + other.size);
    *link = (*link)->next;
  }
  struct array_group *group = allocate_scratch(sizeof *group);
  *group = (struct array_group){{start, end - start}, .next = groups};
  return group;
}

static struct staged_range find_range(const struct array_group *group, uint64_t address) {
  while (address - group->segment.address >= group->segment.size) group = group->next;
  return group->range;
}

struct array_group *stage_arrays(struct call_frame *frame) {
  struct argument_value *end = frame->values + frame->argument_count;
  struct array_group *groups = nullptr;
  for (struct argument_value *value = frame->values; value < end; value++)
    if (value->is_staged && value->size)
      groups = add_to_groups(groups, (struct segment){value->device, value->size});
  for (struct array_group *group = groups; group; group = group->next) {
    group->range = acquire_staged_range(group->segment.address, group->segment.size, true);
    read_segments(group->range, &group->segment, 1);
  }
  for (struct argument_value *value = frame->values; value < end; value++) {
    if (!value->is_staged || !value->size) continue;
    struct staged_range range = find_range(groups, value->device);
    value->host = (uint64_t)range.bytes + (value->device - range.address);
    // Another thread may be writing the elements that the function does not, such as the adjacent block of a matrix.
    if (frame->arguments[value - frame->values].out &&
        (current_call->header.may_suspend || value->size <= MAX_COMPARED_BYTES))
      value->original = memcpy(allocate_scratch(value->size), (void *)value->host, value->size);
  }
  return groups;
}

static void write_changed_elements(struct staged_range range, const struct argument_value *value,
                                   size_t element_size) {
  struct segment *segments = allocate_scratch(SEGMENTS_PER_BATCH * sizeof *segments), *end = segments;
  for (size_t offset = 0; offset < value->size; offset += element_size) {
    if (!memcmp((const char *)value->original + offset, (const char *)value->host + offset, element_size))
      continue;
    if (end > segments && end[-1].address + end[-1].size == value->device + offset) {
      end[-1].size += element_size;
      continue;
    }
    if (end == segments + SEGMENTS_PER_BATCH) write_segments(range, end = segments, SEGMENTS_PER_BATCH);
    *end++ = (struct segment){value->device + offset, element_size};
  }
  write_segments(range, segments, end - segments);
}

void finish_arrays(const struct call_frame *frame, struct array_group *groups) {
  for (int i = 0; i < frame->argument_count; i++) {
    const struct argument_value *value = &frame->values[i];
    if (!value->is_staged || !value->size || !frame->arguments[i].out) continue;
    struct staged_range range = find_range(groups, value->device);
    if (current_call->header.may_suspend)
      write_changed_elements(range, value, frame->arguments[i].size);
    else if (value->original)
      write_remote_changes(value->device, value->original, (void *)value->host, value->size);
    else
      write_segments(range, &(struct segment){value->device, value->size}, 1);
  }
  for (; groups; groups = groups->next) release_staged_range(groups->range);
}
