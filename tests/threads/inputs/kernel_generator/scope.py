"""What code at one point of a kernel may access.

Kernels are race-free by construction. Inside a parallel loop, each array is either read-only or partitioned: its
subscript at the loop's level is one that no concurrent iteration has. The other subscripts are arbitrary, so inner loops
have arbitrary dependences.
"""

import dataclasses
import math
import random

from kernel import Kernel, draw_boolean


@dataclasses.dataclass(frozen=True)
class Index:
    """A loop index, whose value is in [0, kernel.extents[level])."""

    name: str
    value_type: str
    level: int


@dataclasses.dataclass(frozen=True)
class Scope:
    kernel: Kernel
    readable: tuple
    writable: tuple
    indexes: tuple = ()
    # Maps (storage, level) to the only subscripts allowed.
    partitions: dict = dataclasses.field(default_factory=dict)
    # Readable scalar expressions.
    values: tuple = ()
    # (declaration, name) of the local variables that an outlined function receives, besides the indexes.
    captures: tuple = ()
    is_outlined: bool = False
    is_simd: bool = False
    allows_regions: bool = True

    def replace(self, **changes):
        return dataclasses.replace(self, **changes)

    def add_indexes(self, indexes):
        return self.replace(indexes=self.indexes + tuple(indexes))

    def add_private_array(self, array, name):
        capture = (f"{self.kernel.element_type} *{name}", name)
        return self.replace(
            readable=self.readable + (array,) * 2, writable=self.writable + (array,), captures=self.captures + (capture,)
        )

    def list_free_levels(self):
        return [level for level in range(len(self.kernel.extents)) if all(index.level != level for index in self.indexes)]

    def choose_free_level(self):
        levels = self.list_free_levels()
        return levels[0] if draw_boolean(0.75) else random.choice(levels)

    def count_executions(self):
        return math.prod(self.kernel.extents[index.level] for index in self.indexes)

    def count_inner_iterations(self):
        return math.prod(self.kernel.extents[level] for level in self.list_free_levels())

    def list_parameters(self):
        return [(f"{index.value_type} {index.name}", index.name) for index in self.indexes] + list(self.captures)

    def restrict_writes(self, levels=()):
        """Leaves a random, non-empty subset of the arrays writable, or returns None if none can be partitioned at `levels`."""
        storages = sorted(
            {array.storage for array in self.writable if set(levels) <= set(array.levels) - array.overlapping_levels}
        )
        if not storages:
            return None
        storages = random.sample(storages, random.randint(1, min(len(storages), 2)))
        return self.replace(writable=tuple(array for array in self.writable if array.storage in storages))

    def partition_arrays(self, level, choose_subscripts):
        storages = sorted({array.storage for array in self.writable})
        return self.replace(partitions=self.partitions | {(storage, level): choose_subscripts() for storage in storages})

    def partition_by_iteration(self, indexes):
        """Gives each iteration its own elements, by an injective function of each index."""
        for index in indexes:
            name, extent, padding = index.name, self.kernel.extents[index.level], self.kernel.paddings[index.level]
            subscripts = [name] * 8 + [f"{name} + {random.randint(1, padding)}", f"{extent - 1} - {name}", f"permutation[{name}]"]
            self = self.partition_arrays(index.level, lambda: [random.choice(subscripts)])
        return self
