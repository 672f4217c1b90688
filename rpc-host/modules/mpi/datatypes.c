// Decodes a datatype with MPI_Type_get_contents, and caches the result.
#include "rpc-host/modules/mpi/datatypes.h"

#include "rpc-host/errors.h"
#include "rpc-host/modules/mpi/library.h"

#include <search.h>
#include <stdlib.h>

// Relative to mpi_abi's named_combiner.
enum combiner {
  NAMED,
  DUPLICATE,
  CONTIGUOUS,
  VECTOR,
  INTEGER_BYTE_VECTOR,
  BYTE_VECTOR,
  INDEXED,
  INTEGER_BYTE_INDEXED,
  BYTE_INDEXED,
  INDEXED_BLOCK,
  INTEGER_STRUCTURE,
  STRUCTURE,
  SUBARRAY,
  DISTRIBUTED_ARRAY,
  FORTRAN_REAL,
  FORTRAN_COMPLEX,
  FORTRAN_INTEGER,
  RESIZED,
  BYTE_INDEXED_BLOCK,
};

// The arguments of a datatype's constructor.
struct contents {
  int integer_count, address_count, type_count;
  enum combiner combiner;
  int *integers;
  int64_t *addresses;
  void *types;
};

void append_segment(struct segment_list *list, struct segment segment) {
  if (!segment.size) return;
  struct segment *last = list->count ? &list->segments[list->count - 1] : nullptr;
  if (last && last->address + last->size == segment.address) return (void)(last->size += segment.size);
  if (!list->segments || list->count == list->capacity)
    list->segments =
        reallocate_array(list->segments, list->capacity = 2 * list->capacity + 1, sizeof segment);
  list->segments[list->count++] = segment;
}

void append_elements(struct segment_list *list, const struct layout *layout, uint64_t address,
                     int64_t count) {
  const struct segment *segments = layout->list.segments;
  if (count <= 0 || !layout->list.count) return;
  if (layout->list.count == 1 && segments->size == (size_t)layout->extent)
    return append_segment(list, (struct segment){address + segments->address, count * segments->size});
  for (; count--; address += layout->extent)
    for (size_t i = 0; i < layout->list.count; i++)
      append_segment(list, (struct segment){address + segments[i].address, segments[i].size});
}

static struct contents get_envelope(uint64_t type) {
  struct contents contents = {};
  int combiner = abi->named_combiner;
  CALL_MPI(Type_get_envelope, type, POINTER(&contents.integer_count), POINTER(&contents.address_count),
           POINTER(&contents.type_count), POINTER(&combiner));
  contents.combiner = combiner - abi->named_combiner;
  return contents;
}

static bool is_predefined(enum combiner combiner) {
  return combiner == NAMED || (combiner >= FORTRAN_REAL && combiner <= FORTRAN_INTEGER);
}

// Finds the offset of each byte of the type map by packing a buffer whose bytes are the digits of their own offsets.
static void probe_segments(struct segment_list *list, uint64_t type, int64_t start, size_t span,
                           size_t size) {
  unsigned char *digits = allocate_array(span, 1), *packed = allocate_array(size, 1);
  uint64_t *offsets = allocate_array(size, sizeof *offsets), committed_type = 0;
  CALL_MPI(Type_contiguous, 1, type, POINTER(&committed_type));
  CALL_MPI(Type_commit, POINTER(&committed_type));
  for (unsigned shift = 0; span >> shift; shift += 8) {
    int position = 0;
    for (size_t i = 0; i < span; i++) digits[i] = i >> shift;
    CALL_MPI(Pack, POINTER(digits) - start, 1, committed_type, POINTER(packed), size, POINTER(&position),
             self_communicator);
    for (size_t i = 0; i < size; i++) offsets[i] |= (uint64_t)packed[i] << shift;
  }
  for (size_t i = 0; i < size; i++) append_segment(list, (struct segment){start + offsets[i], 1});
  CALL_MPI(Type_free, POINTER(&committed_type));
  free(digits);
  free(packed);
  free(offsets);
}

// For a predefined datatype, which may be a pair with padding, and for a distributed array.
static void append_opaque_type(struct segment_list *list, uint64_t type, enum combiner combiner) {
  int64_t start = 0, span = 0, size = 0;
  CALL_MPI(Type_get_true_extent_x, type, POINTER(&start), POINTER(&span));
  CALL_MPI(Type_size_x, type, POINTER(&size));
  if (!size || (size == span && is_predefined(combiner)))
    append_segment(list, (struct segment){start, size});
  else
    probe_segments(list, type, start, span, size);
}

// `level` counts the dimensions from the slowest. `index` is that of the current row among all rows of that level.
static void append_subarray(struct segment_list *list, const struct layout *element, const int *integers,
                            int level, int64_t index) {
  int dimension_count = integers[0];
  const int *sizes = integers + 1, *lengths = sizes + dimension_count, *starts = lengths + dimension_count;
  int dimension = starts[dimension_count] == abi->c_order ? level : dimension_count - 1 - level;
  index = index * sizes[dimension] + starts[dimension];
  if (level == dimension_count - 1)
    return append_elements(list, element, index * element->extent, lengths[dimension]);
  for (int i = 0; i < lengths[dimension]; i++) append_subarray(list, element, integers, level + 1, index + i);
}

// Appends block `i` of a datatype that consists of integers[0] blocks.
static void append_block(struct segment_list *list, const struct contents *contents,
                         const struct layout *element, int64_t i) {
  const int *integers = contents->integers;
  const int64_t *addresses = contents->addresses;
  switch (contents->combiner) {
  case VECTOR: return append_elements(list, element, i * integers[2] * element->extent, integers[1]);
  case INTEGER_BYTE_VECTOR:
  case BYTE_VECTOR: return append_elements(list, element, i * addresses[0], integers[1]);
  case INDEXED:
    return append_elements(list, element, integers[1 + integers[0] + i] * element->extent, integers[1 + i]);
  case INDEXED_BLOCK: return append_elements(list, element, integers[2 + i] * element->extent, integers[1]);
  case BYTE_INDEXED_BLOCK: return append_elements(list, element, addresses[i], integers[1]);
  default: return append_elements(list, element, addresses[i], integers[1 + i]);
  }
}

static struct layout decode_type(uint64_t type);

// Appends the part of a derived datatype that consists of its component at `index`.
static void append_component(struct segment_list *list, const struct contents *contents, int index) {
  uint64_t type = load_handle(contents->types, index);
  struct layout element = decode_type(type);
  switch (contents->combiner) {
  case DUPLICATE:
  case RESIZED: append_elements(list, &element, 0, 1); break;
  case CONTIGUOUS: append_elements(list, &element, 0, contents->integers[0]); break;
  case SUBARRAY: append_subarray(list, &element, contents->integers, 0, 0); break;
  case INTEGER_STRUCTURE:
  case STRUCTURE: append_block(list, contents, &element, index); break;
  default:
    for (int i = 0; i < contents->integers[0]; i++) append_block(list, contents, &element, i);
  }
  free(element.list.segments);
  if (!is_predefined(get_envelope(type).combiner)) CALL_MPI(Type_free, POINTER(&type));
}

static struct layout decode_type(uint64_t type) {
  struct layout layout = {};
  CALL_MPI(Type_get_extent_x, type, POINTER(&(int64_t){}), POINTER(&layout.extent));
  struct contents contents = get_envelope(type);
  if (is_predefined(contents.combiner) || contents.combiner == DISTRIBUTED_ARRAY ||
      contents.combiner > BYTE_INDEXED_BLOCK) {
    append_opaque_type(&layout.list, type, contents.combiner);
    return layout;
  }
  contents.integers = allocate_array(contents.integer_count, sizeof *contents.integers);
  contents.addresses = allocate_array(contents.address_count, sizeof *contents.addresses);
  contents.types = allocate_array(contents.type_count, abi->handle_bytes);
  CALL_MPI(Type_get_contents, type, contents.integer_count, contents.address_count, contents.type_count,
           POINTER(contents.integers), POINTER(contents.addresses), POINTER(contents.types));
  for (int i = 0; i < contents.type_count; i++) append_component(&layout.list, &contents, i);
  free(contents.integers);
  free(contents.addresses);
  free(contents.types);
  return layout;
}

struct cached_layout {
  uint64_t type;
  struct layout layout;
};
static void *cached_layouts;

static int compare_types(const void *first, const void *second) {
  return (*(const uint64_t *)first > *(const uint64_t *)second) -
         (*(const uint64_t *)first < *(const uint64_t *)second);
}

const struct layout *get_layout(uint64_t type) {
  struct cached_layout **node = tfind(&type, &cached_layouts, compare_types);
  if (node) return &(*node)->layout;
  struct cached_layout *entry = allocate_array(1, sizeof *entry);
  *entry = (struct cached_layout){type, decode_type(type)};
  if (!tsearch(entry, &cached_layouts, compare_types)) report_out_of_memory(sizeof *entry);
  return &entry->layout;
}

void forget_layout(uint64_t type) {
  struct cached_layout **node = tfind(&type, &cached_layouts, compare_types), *entry = node ? *node : nullptr;
  if (!entry) return;
  tdelete(&type, &cached_layouts, compare_types);
  free(entry->layout.list.segments);
  free(entry);
}
