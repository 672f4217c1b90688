// brk and sbrk. The data segment is a mapping of its own, whose pages are committed as the break rises.
#include "wrapper/abi/channel.h"
#include "wrapper/runtime/core/locks.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

// More than any device has.
enum : size_t { MAX_SEGMENT_BYTES = (size_t)1 << 39 };

static char *segment;
static size_t break_offset, committed_bytes;
static struct lock break_lock;

static bool reserve_segment(void) {
  void *pages =
      segment ? segment : mmap(nullptr, MAX_SEGMENT_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages != MAP_FAILED && (segment = pages);
}

static bool move_break(size_t offset) {
  if (offset > MAX_SEGMENT_BYTES) return false;
  size_t end = __builtin_align_up(offset, PAGE_BYTES),
         previous_end = __builtin_align_up(break_offset, PAGE_BYTES);
  if (end > committed_bytes) {
    if (mprotect(segment + committed_bytes, end - committed_bytes, PROT_READ | PROT_WRITE)) return false;
    committed_bytes = end;
  }
  // A page that is released is zero when it is next acquired.
  if (end < previous_end) madvise(segment + end, previous_end - end, MADV_DONTNEED);
  break_offset = offset;
  return true;
}

int brk(void *addr) {
  acquire_if_concurrent(&break_lock);
  // Linux ignores an address below the segment, and glibc reports success.
  bool is_done = reserve_segment() && ((char *)addr < segment || move_break((char *)addr - segment));
  release_if_concurrent(&break_lock);
  return is_done ? 0 : (errno = ENOMEM, -1);
}

void *sbrk(intptr_t increment) {
  acquire_if_concurrent(&break_lock);
  size_t previous_offset = break_offset;
  bool is_done = reserve_segment() && move_break(break_offset + increment);
  release_if_concurrent(&break_lock);
  return is_done ? segment + previous_offset : (errno = ENOMEM, (void *)-1);
}
