#include "wrapper/launcher/memory_map.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

static struct {
  const struct arena *arena;
  const struct address_range *variables;
  size_t variable_count;
} map;

static int compare_ranges(const void *first, const void *second) {
  const struct address_range *a = first, *b = second;
  return (a->end > b->end) - (a->end < b->end);
}

void set_memory_map(const struct arena *arena, struct address_range *variables, size_t variable_count) {
  assert(arena->stack_bottom % CACHE_BLOCK_BYTES == 0);
  qsort(variables, variable_count, sizeof *variables, compare_ranges);
  map = (typeof(map)){arena, variables, variable_count};
}

// Returns the index of the first variable that ends after `address`.
static size_t find_variable(uint64_t address) {
  size_t low = 0;
  for (size_t high = map.variable_count; low < high;) {
    size_t middle = (low + high) / 2;
    if (map.variables[middle].end > address)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

struct block_contents get_block_contents(uint64_t address) {
  enum : uint32_t { ALL_PAGES = (1u << PAGES_PER_CACHE_BLOCK) - 1 };
  const struct arena *arena = map.arena;
  if (address >= arena->stack_bottom && address < arena->heap_end)
    return (struct block_contents){ALL_PAGES, address >= arena->heap_start};
  if (address - arena->mappings_start < arena->mappings_size)
    return (struct block_contents){
        arena->is_granule_committed[(address - arena->mappings_start) / MAPPING_GRANULE] ? ALL_PAGES : 0,
        true};
  struct block_contents contents = {};
  uint64_t end = address + CACHE_BLOCK_BYTES;
  for (size_t i = find_variable(address); i < map.variable_count && map.variables[i].start < end; i++) {
    struct address_range range = map.variables[i];
    unsigned first_page = (MAX(range.start, address) - address) / PAGE_BYTES,
             last_page = (MIN(range.end, end) - 1 - address) / PAGE_BYTES;
    contents.page_mask |= (2u << last_page) - (1u << first_page);
    contents.is_exclusive = range.start <= address && range.end >= end;
  }
  return contents;
}
