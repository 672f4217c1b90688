#include "rpc-host/snapshot.h"

#include "rpc-host/remote.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// Memory that is all zero is not stored, at this granularity.
enum { CHUNK_BYTES = 1 << 16 };

static bool add_chunk(struct snapshot_chunk **snapshot, uint64_t address, const unsigned char *bytes,
                      size_t size) {
  bool is_zero = !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
  struct snapshot_chunk *chunk = malloc(sizeof *chunk + (is_zero ? 0 : size));
  if (!chunk) return false;
  *chunk = (struct snapshot_chunk){*snapshot, address, size, is_zero};
  if (!is_zero) memcpy(chunk->bytes, bytes, size);
  *snapshot = chunk;
  return true;
}

bool add_to_snapshot(struct snapshot_chunk **snapshot, uint64_t start, uint64_t end) {
  for (size_t size; start < end; start += size) {
    size = end - start;
    const unsigned char *bytes = view_remote_bytes(start, &size);
    for (size_t offset = 0; offset < size; offset += CHUNK_BYTES)
      if (!add_chunk(snapshot, start + offset, bytes + offset, MIN(size - offset, CHUNK_BYTES))) return false;
  }
  return true;
}

void restore_snapshot(const struct snapshot_chunk *snapshot, struct memory_range range) {
  static unsigned char zeros[CHUNK_BYTES];
  for (const struct snapshot_chunk *chunk = snapshot; chunk; chunk = chunk->next) {
    uint64_t start = MAX(range.start, chunk->address), end = MIN(range.end, chunk->address + chunk->size);
    if (start < end)
      write_remote_bytes(start, (chunk->is_zero ? zeros : chunk->bytes) + (start - chunk->address),
                         end - start);
  }
}

void free_snapshot_chunks(struct snapshot_chunk *snapshot) {
  for (struct snapshot_chunk *next; snapshot; snapshot = next) {
    next = snapshot->next;
    free(snapshot);
  }
}
