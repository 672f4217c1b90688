"""The arrays of a kernel: their layouts, and how they overlap at run time."""

import dataclasses
import math
import random

from kernel import draw_boolean


@dataclasses.dataclass(eq=False)
class Array:
    # A format string with a field for each subscript.
    element_format: str
    # For each dimension, the loop level that it is sized for, and the exclusive upper bound of a subscript.
    levels: tuple
    limits: tuple
    # Arrays with the same storage may alias.
    storage: str
    # The levels at which distinct subscripts may select the same element of the storage.
    overlapping_levels: frozenset = frozenset()


def format_dimensions(sizes):
    return "".join(f"[{size}]" for size in sizes)


def allocate_storage(kernel, name, length):
    kernel.setup.append(f"{kernel.element_type} *{name}_data = malloc(sizeof *{name}_data * {length});")
    record_storage(kernel, f"{name}_data", length)
    kernel.teardown.append(f"free({name}_data);")
    return f"{name}_data"


def record_storage(kernel, address, length):
    kernel.setup.append(f"fill_{kernel.element_type}({address}, {length});")
    kernel.teardown.append(f"record_{kernel.element_type}({address}, {length});")


def declare_static_array(kernel, name, sizes):
    name = f"{name}_{kernel.seed}"
    kernel.definitions.append(f"static {kernel.element_type} {name}{format_dimensions(sizes)};")
    record_storage(kernel, f"({kernel.element_type} *){name}", math.prod(sizes))
    return name + "[{}]" * len(sizes)


def declare_array_pointer(kernel, name, sizes, address, row_length):
    """Declares a pointer to arrays. As a parameter, its innermost dimension may have a variable length."""
    sizes = list(sizes)
    if len(sizes) > 1 and kernel.allows_variable_lengths and draw_boolean(0.5):
        sizes[-1] = kernel.add_input("int {}", f"{name}_length", f"{row_length} * opaque_one")
    declaration = f"{kernel.element_type} (*{{}}){format_dimensions(sizes[1:])}"
    return kernel.add_input(declaration, name, f"(void *)({address})") + "[{}]" * len(sizes)


def declare_flattened_array(kernel, name, sizes, address, row_length):
    strides = [math.prod(sizes[dimension:]) for dimension in range(1, len(sizes))]
    if strides and (row_length != str(sizes[-1]) or draw_boolean(0.7)):
        values = [f"{stride} * opaque_one" for stride in [*strides[:-1], row_length]]
        declaration = random.choice(["int {}", "int {}", "long {}", "unsigned {}"])
        strides = [kernel.add_input(declaration, f"{name}_stride{dimension}", value) for dimension, value in enumerate(values)]
    terms = [f"({{}}) * {stride}" for stride in strides] + ["({})"]
    return kernel.add_input(f"{kernel.element_type} *{{}}", name, address) + f"[{' + '.join(terms)}]"


def declare_row_pointers(kernel, name, sizes, address, row_length):
    row_count = math.prod(sizes[:-1])
    position = random.choice(["row", "row", f"({row_count - 1} - row)"])
    rows = kernel.allocate_shared_buffer(f"{kernel.element_type} *", row_count)
    kernel.setup.append(f"for (int row = 0; row < {row_count}; row++) {rows}[row] = ({address}) + {position} * {row_length};")
    declaration = f"{kernel.element_type} *(*{{}}){format_dimensions(sizes[1:-1])}"
    return kernel.add_input(declaration, name, f"(void *){rows}") + "[{}]" * len(sizes)


def create_array(kernel, name, levels, may_overlap):
    """Returns a list of the array and, sometimes, a second pointer that aliases it from run 1."""
    limits = [kernel.extents[level] + kernel.paddings[level] for level in levels]
    sizes, overlapping_levels = list(limits), set()
    has_alias = draw_boolean(0.4 if may_overlap else 0.1)
    shift = random.randint(0, kernel.paddings[levels[-1]]) if has_alias and may_overlap else 0
    if shift:
        sizes[-1] += shift
        overlapping_levels.add(levels[-1])
    layouts = [declare_array_pointer, declare_flattened_array] + [declare_row_pointers] * (len(levels) > 1)
    declare = random.choice(layouts + [declare_static_array] * (not has_alias))
    row_length = str(sizes[-1])
    if may_overlap and len(levels) > 1 and draw_boolean(0.25):
        overlapping_levels.update(levels if declare is declare_row_pointers else levels[-2:])
        if declare in (declare_flattened_array, declare_row_pointers):
            row_length = f"(run ? {random.choice([0, 1, kernel.extents[levels[-1]] - 1, sizes[-1] // 2])} : {sizes[-1]})"
        else:
            # Subscripts overrun a row into the next, so the last row has a successor.
            limits[-1] *= 2
            sizes[-2] += 1
    if declare is declare_static_array:
        formats = [declare(kernel, name, sizes)]
    else:
        address = allocate_storage(kernel, name, math.prod(sizes))
        state = random.getstate()
        formats = [declare(kernel, name, sizes, address, row_length)]
        if has_alias:
            # Equal subscripts must select elements that are `shift` apart, so the alias repeats the layout's choices.
            random.setstate(state)
            separate_address = allocate_storage(kernel, f"{name}_alias", math.prod(sizes))
            formats.append(declare(kernel, f"{name}_alias", sizes, f"run ? {address} + {shift} : {separate_address}", row_length))
    return [
        Array(element_format, tuple(levels), tuple(limits), name, frozenset(overlapping_levels)) for element_format in formats
    ]


def create_arrays(kernel):
    """Array `a` has every level and does not overlap, so that a parallel loop at any level has an array to write."""
    levels = list(range(len(kernel.extents)))
    arrays = create_array(kernel, "a", levels, may_overlap=False) + create_array(kernel, "b", levels, may_overlap=True)
    for name in "cd"[: random.randint(1, 2)]:
        arrays += create_array(kernel, name, random.sample(levels, random.randint(1, min(len(levels), 2))), may_overlap=True)
    return tuple(arrays)
