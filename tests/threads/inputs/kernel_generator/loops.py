"""Random loop headers."""

import dataclasses
import random

from kernel import draw_boolean, format_block
from scope import Index


@dataclasses.dataclass
class Loops:
    """Perfectly nested loops, outermost first. A tiled loop has two headers and one index."""

    headers: list
    indexes: list

    def format(self, body):
        return [*self.headers[:-1], *format_block(self.headers[-1], body)]


def create_index(scope, level, value_types=None):
    value_types = value_types or ["int"] * 6 + ["long", "unsigned", "size_t", "short"] + ["uint8_t"] * (
        scope.kernel.extents[level] < 250
    )
    return Index(scope.kernel.create_name("i"), random.choice(value_types), level)


def create_range_loop(index, begin, end, step=1):
    increment = f"{index.name}++" if step == 1 else f"{index.name} += {step}"
    return Loops([f"for ({index.value_type} {index.name} = {begin}; {index.name} < {end}; {increment})"], [index])


def generate_loop(scope, level, is_canonical):
    """`is_canonical` restricts the header to OpenMP's canonical loop form."""
    kernel, index = scope.kernel, create_index(scope, level)
    extent = kernel.extents[level]
    formats = ["{i} = 0; {i} < {n}; {i}++"] * 8 + [
        "{i} = 1; {i} < {n}; {i}++",
        "{i} = 0; {i} != {n}; {i}++",
        "{i} = 1; {i} < {n}; {i} += {step}",
    ]
    if index.value_type in ("int", "long", "short"):
        formats += ["{i} = {n} - 1; {i} >= 0; {i}--"] * 2
        formats += [
            "{i} = 1; {i} <= {n} - 2; {i}++",
            "{i} = {n} - 1; {i} > 0; {i} -= {step}",
            "{i} = 0; {i} < {n}; {i} += {one} + 1",
        ]
    if not is_canonical:
        formats += ["{i} = {n}; {i}-- > 0;"]
    outer = random.choice(scope.indexes) if scope.indexes else None
    if outer:
        formats += ["{i} = 0; {i} < keys[{outer}] % {extent}; {i}++"]
        if kernel.extents[outer.level] <= extent:
            formats += [
                "{i} = 0; {i} <= {outer}; {i}++",
                "{i} = 0; {i} < {outer}; {i}++",
                "{i} = {outer} + 1; {i} < {n}; {i}++",
            ] * 2
    header = random.choice(formats).format(
        i=index.name, n=kernel.bounds[level], step=random.randint(2, 3), one=kernel.one, outer=outer and outer.name, extent=extent
    )
    return Loops([f"for ({index.value_type} {header})"], [index])


def generate_tiled_loops(scope, levels):
    """Returns the loops over the tiles of each level, followed by the loops within a tile."""
    tile_headers, point_headers, indexes = [], [], []
    for level in levels:
        tile, index = create_index(scope, level, ["int"]), create_index(scope, level, ["int", "long"])
        size, bound = random.choice([4, 16, 32, scope.kernel.chunk_size]), scope.kernel.bounds[level]
        tile_headers += create_range_loop(tile, 0, bound, size).headers
        point_headers += create_range_loop(index, tile.name, f"MIN({tile.name} + {size}, {bound})").headers
        indexes.append(index)
    return Loops(tile_headers + point_headers, indexes)


def choose_levels(scope, pair_probability):
    level = scope.choose_free_level()
    other_levels = [other for other in scope.list_free_levels() if other != level]
    return [level, other_levels[0]] if other_levels and draw_boolean(pair_probability) else [level]


def generate_rectangular_loops(scope, levels):
    """Returns canonical loops whose bounds do not depend on each other, as `collapse` accepts."""
    loops = [generate_loop(scope, level, is_canonical=True) for level in levels]
    return Loops([loop.headers[0] for loop in loops], [loop.indexes[0] for loop in loops])
