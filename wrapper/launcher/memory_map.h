// Which device addresses a reverse-offloaded phase may access.
#pragma once

#include "wrapper/abi/channel.h"
#include "wrapper/abi/phase_mailbox.h"
#include "wrapper/launcher/memory.h"

enum { PAGES_PER_CACHE_BLOCK = CACHE_BLOCK_BYTES / PAGE_BYTES };

struct address_range {
  uint64_t start, end;
};

struct block_contents {
  uint32_t page_mask; // A bit for each page that is mapped.
  // The block is within the heap, a mapping or one variable, so the waiting main thread does not write to it.
  bool is_exclusive;
};

// `variables` must not overlap. This sorts the array, and keeps a reference to it and to `arena`.
void set_memory_map(const struct arena *arena, struct address_range *variables, size_t variable_count);
// `address` is a multiple of CACHE_BLOCK_BYTES.
struct block_contents get_block_contents(uint64_t address);
