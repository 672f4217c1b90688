"""Random expressions without side effects or undefined behavior."""

import random

from kernel import draw_boolean


def generate_subscript(scope, array, level, limit):
    kernel = scope.kernel
    if (array.storage, level) in scope.partitions:
        return random.choice(scope.partitions[array.storage, level])
    index = next((index for index in scope.indexes if index.level == level), None)
    if index and not draw_boolean(kernel.irregularity if array in scope.writable else 0.3):
        return index.name
    if not scope.indexes or draw_boolean(0.1 if index else 0.6):
        return str(random.randrange(min(limit, 4)))
    if not index or draw_boolean(0.2):
        index = random.choice(scope.indexes)
    other = random.choice(scope.indexes)
    name, maximum = index.name, kernel.extents[index.level] - 1
    offset = random.randint(1, max(limit - maximum - 1, 1))
    # Each subscript with its maximum value.
    candidates = [
        (name, maximum),
        *[(f"{name} + 1", maximum + 1), (f"{name} + {offset}", maximum + offset)] * 3,
        *[(f"{name} + {kernel.distance}", maximum + kernel.max_distance)] * 2,
        (f"{maximum} - {name}", maximum),
        (f"2 * {name}", 2 * maximum),
        (f"{name} / 2", maximum // 2),
        (f"{name} ^ 1", maximum + 1),
        (f"({name} + 1) % {maximum + 1}", maximum),
        (f"{name} ? {name} - 1 : 0", maximum),
        (f"(uint8_t)({name} + 200)", 255),
        (f"{name} + {other.name}", maximum + kernel.extents[other.level] - 1),
        (f"permutation[{name}]", maximum + 3),
        (f"keys[{name}] % {limit}", limit - 1),
    ]
    return random.choice([subscript for subscript, maximum in candidates if maximum < limit])


def generate_subscripts(scope, array):
    return [generate_subscript(scope, array, level, limit) for level, limit in zip(array.levels, array.limits)]


def generate_element(scope, arrays):
    array = random.choice(arrays)
    return array.element_format.format(*generate_subscripts(scope, array))


def generate_index(scope):
    return random.choice([*scope.indexes, scope.indexes[-1]]).name if scope.indexes else scope.kernel.one


def generate_operand(scope):
    element_type = scope.kernel.element_type
    if scope.values and draw_boolean(0.3):
        return f"({element_type})({random.choice(scope.values)})"
    if not scope.readable or draw_boolean(0.1):
        return f"({element_type}){generate_index(scope)}"
    element = generate_element(scope, scope.readable)
    return f"load_{element_type}(&{element})" if draw_boolean(0.02) else element


def generate_value(scope):
    """Returns a non-negative expression that converts to the element type."""
    kernel = scope.kernel
    if kernel.is_floating_point:
        formats = ["{0} * 0.37f + {1} * 0.41f"] * 5 + ["({0} + {1} + {2}) / 3", "{0} * 0.7 + 0.1", "sqrt({0}) + {1} / 3"]
    else:
        formats = ["{0} * 3u + {1}"] * 5 + ["{0} + 1u - {1} + {2}", "({0} >> 1 ^ {1} * 5u)", "{0} + 7u"]
    formats = formats * 2 + [
        "{0}",
        "({condition} ? {0} : {1} + 1)",
        "combine_{T}({0}, {1})",
        "binary_functions_{T}[{index} & 1]({0}, {1})",
    ]
    operands = [generate_operand(scope) for _ in range(3)]
    return random.choice(formats).format(
        *operands, T=kernel.element_type, condition=generate_condition(scope), index=generate_index(scope)
    )


def generate_integer(scope):
    """Returns a uint32_t expression."""
    return f"HASH({generate_operand(scope)})" if draw_boolean(0.7) else f"(uint32_t)keys[{generate_index(scope)}]"


def generate_condition(scope):
    index = generate_index(scope)
    return random.choice(
        [
            f"{index} % 3 != 1",
            f"{index} >= {random.randint(1, 4)}",
            f"{index} != {generate_index(scope)} + 1",
            f"(keys[{index}] & 2)",
            f"{generate_operand(scope)} < {generate_operand(scope)}",
        ]
    )


def expand_template(template, scope, **fields):
    """Formats `template`, in which {value}, {integer}, {key}, {condition} and {index} stand for random expressions."""
    return template.format(
        T=scope.kernel.element_type,
        value=generate_value(scope),
        integer=generate_integer(scope),
        key=generate_integer(scope),
        condition=generate_condition(scope),
        index=generate_index(scope),
        **fields,
    )
