#include "rpc-host/staging.h"

#include "rpc-host/errors.h"
#include "rpc-host/hooks.h"
#include "rpc-host/remote.h"
#include "rpc-host/session.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum : size_t {
  STAGING_ALIGNMENT = 64,
  // A buffer holds 2 to the power of its size class in bytes, after its alignment.
  MIN_SIZE_CLASS = 9,
  SIZE_CLASS_COUNT = 48,
  MIN_PINNED_BYTES = 1 << 17,
  // A larger buffer is unmapped after use, unless it is pinned: unpinning waits for the running kernel.
  MAX_POOLED_BYTES = 1 << 28,
  // One process pins at most this fraction of the host's memory, since a node may run a rank for each GPU.
  PINNED_MEMORY_DIVISOR = 16,
  // Shorter segments are divided into pieces, each of which one lane copies.
  MIN_LONG_SEGMENT_BYTES = 1 << 15,
  PIECE_BYTES = 64,
  // Up to this many segments are written by stores, which need no round trip of their own.
  MAX_STORED_SEGMENTS = 4,
};

struct staging_buffer {
  unsigned char *bytes;
  uint64_t device_alias; // Zero unless the buffer is pinned.
  unsigned size_class;
  struct staging_buffer *next;
};

static struct staging_buffer *free_buffers[SIZE_CLASS_COUNT], *free_pinned_buffers[SIZE_CLASS_COUNT];
static size_t pinned_bytes;

static size_t get_capacity(unsigned size_class) { return ((size_t)1 << size_class) + STAGING_ALIGNMENT; }

// A child process does not share its parent's device context.
static void forget_pinned_buffers(void) { memset(free_pinned_buffers, 0, sizeof free_pinned_buffers); }

static bool can_pin(size_t capacity) {
  return pinned_bytes + capacity <= (size_t)sysconf(_SC_PHYS_PAGES) * PAGE_BYTES / PINNED_MEMORY_DIVISOR;
}

static struct staging_buffer *create_buffer(unsigned size_class, bool is_pinned) {
  size_t capacity = get_capacity(size_class);
  struct staging_buffer *buffer = malloc(sizeof *buffer);
  void *bytes = capacity < MIN_PINNED_BYTES ? aligned_alloc(STAGING_ALIGNMENT, capacity)
                                            : mmap(nullptr, capacity, PROT_READ | PROT_WRITE,
                                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (!buffer || !bytes || bytes == MAP_FAILED) report_out_of_memory(capacity);
  *buffer = (struct staging_buffer){bytes, .size_class = size_class};
  if (!is_pinned) return buffer;
  if (!pinned_bytes) pthread_atfork(nullptr, nullptr, forget_pinned_buffers);
  pinned_bytes += capacity;
  madvise(bytes, capacity, MADV_HUGEPAGE);
  buffer->device_alias = hooks->pin_memory(bytes, __builtin_align_up(capacity, PAGE_BYTES));
  return buffer;
}

struct staged_range acquire_staged_range(uint64_t address, size_t size, bool is_dense) {
  if (size > (size_t)1 << (SIZE_CLASS_COUNT - 1)) report_out_of_memory(size);
  unsigned size_class = MIN_SIZE_CLASS;
  while (size > (size_t)1 << size_class) size_class++;
  bool is_pinned = is_dense && size >= MIN_PINNED_BYTES && hooks->pin_memory &&
                   (free_pinned_buffers[size_class] || can_pin(get_capacity(size_class)));
  struct staging_buffer **list = &(is_pinned ? free_pinned_buffers : free_buffers)[size_class];
  struct staging_buffer *buffer = *list ? *list : create_buffer(size_class, is_pinned);
  if (*list) *list = buffer->next;
  return (struct staged_range){address, buffer->bytes + address % STAGING_ALIGNMENT, buffer};
}

void release_staged_range(struct staged_range range) {
  struct staging_buffer *buffer = range.buffer;
  if (!buffer->device_alias && (size_t)1 << buffer->size_class > MAX_POOLED_BYTES) {
    munmap(buffer->bytes, get_capacity(buffer->size_class));
    return free(buffer);
  }
  struct staging_buffer **list =
      &(buffer->device_alias ? free_pinned_buffers : free_buffers)[buffer->size_class];
  buffer->next = *list;
  *list = buffer;
}

static unsigned char *get_copy(struct staged_range range, uint64_t address) {
  return range.bytes + (address - range.address);
}

static void copy_whole_segment(struct staged_range range, struct segment segment, bool is_write) {
  unsigned char *copy = get_copy(range, segment.address);
  if (!range.buffer->device_alias || segment.size < MIN_LONG_SEGMENT_BYTES)
    return is_write ? write_remote_bytes(segment.address, copy, segment.size)
                    : read_remote_into(copy, segment.address, segment.size);
  uint64_t alias = range.buffer->device_alias + (copy - range.buffer->bytes);
  queue_remote_copy(is_write ? segment.address : alias, is_write ? alias : segment.address, segment.size);
  flush_stores();
}

// The pieces of one REPLY_GATHER or REPLY_SCATTER. The window has the pieces from its start, and their data from its
// end downward.
struct piece_batch {
  struct staged_range range;
  bool is_write;
  unsigned piece_count;
  size_t data_offset;
  struct transfer_piece *pieces; // A copy that the program cannot overwrite.
};

static void transfer_batch(struct piece_batch *batch) {
  if (!batch->piece_count) return;
  flush_stores();
  const struct transfer_piece *end = batch->pieces + batch->piece_count;
  memcpy(channel->window, batch->pieces, batch->piece_count * sizeof *end);
  for (const struct transfer_piece *piece = batch->pieces; batch->is_write && piece < end; piece++)
    memcpy(channel->window + piece->offset, get_copy(batch->range, piece->address), piece->size);
  reply_and_wait(batch->is_write ? REPLY_SCATTER : REPLY_GATHER, 0, batch->piece_count);
  for (const struct transfer_piece *piece = batch->pieces; !batch->is_write && piece < end; piece++)
    memcpy(get_copy(batch->range, piece->address), channel->window + piece->offset, piece->size);
  batch->piece_count = 0;
  batch->data_offset = window_bytes;
}

static void add_pieces(struct piece_batch *batch, struct segment segment) {
  enum { PIECE_ALIGNMENT = 16 };
  current_call->transferred_bytes += segment.size;
  for (uint64_t address = segment.address, end = address + segment.size, size; address < end;
       address += size) {
    size = MIN(end - address, PIECE_BYTES - address % PIECE_BYTES);
    if (batch->data_offset < (batch->piece_count + 1) * sizeof *batch->pieces + PIECE_BYTES)
      transfer_batch(batch);
    batch->data_offset -= __builtin_align_up(address % PIECE_ALIGNMENT + size, PIECE_ALIGNMENT);
    batch->pieces[batch->piece_count++] =
        (struct transfer_piece){address, batch->data_offset + address % PIECE_ALIGNMENT, size};
  }
}

static void copy_segments(struct staged_range range, const struct segment *segments, size_t segment_count,
                          bool is_write) {
  // Only the owner of the channel uses this. Each piece takes at least twice its own size in the window.
  static struct transfer_piece pieces[WINDOW_BYTES / (2 * sizeof(struct transfer_piece))];
  struct piece_batch batch = {range, is_write, .data_offset = window_bytes, .pieces = pieces};
  bool uses_pieces = segment_count > (is_write ? MAX_STORED_SEGMENTS : 1);
  for (size_t i = 0; i < segment_count; i++)
    if (uses_pieces && segments[i].size < MIN_LONG_SEGMENT_BYTES)
      add_pieces(&batch, segments[i]);
    else
      copy_whole_segment(range, segments[i], is_write);
  transfer_batch(&batch);
}

void read_segments(struct staged_range range, const struct segment *segments, size_t segment_count) {
  copy_segments(range, segments, segment_count, false);
}

void write_segments(struct staged_range range, const struct segment *segments, size_t segment_count) {
  copy_segments(range, segments, segment_count, true);
}
