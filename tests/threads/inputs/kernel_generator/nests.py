"""Statements and loop nests that one thread executes.

`updates` is always a list of functions that map a scope to a statement. Each is emitted once, at a random depth.
"""

import random

from accumulators import APPENDING_ACCUMULATORS, ARRAY_ACCUMULATORS, REDUCTIONS, SCALAR_ACCUMULATORS, instantiate_accumulator
from arrays import Array
from expressions import (
    expand_template,
    generate_condition,
    generate_element,
    generate_integer,
    generate_subscripts,
    generate_value,
)
from kernel import draw_boolean, format_block
from loops import choose_levels, create_index, create_range_loop, generate_loop, generate_tiled_loops

STORE_TEMPLATES = [
    *["{element} = {value};"] * 12,
    *["{element} += {value};"] * 5,
    *["if ({condition}) {element} = {value};"] * 2,
    *["{element} = {element} / 2 + {value};"] * 2,
    "if ({condition}) {element} = {value}; else {other} += 1;",
    "{{ {T} saved = {element}; {element} = {other}; {other} = saved; }}",
    "update_{T}(&{element}, {value});",
    "store_functions_{T}[{index} & 1](&{element}, {value});",
]
ROW_TEMPLATES = [
    "memset({destination}, 0, {count} * sizeof({T}));",
    "memmove({destination}, {source}, {count} * sizeof({T}));",
    *["update_row_{T}({destination}, {source}, {count});"] * 2,
    "for ({T} *to = {destination}, *from = {source}, *end = to + {count}; to < end;) *to++ = *from++ / 2 + 1;",
]


def generate_store(scope):
    element, other = (generate_element(scope, scope.writable) for _ in range(2))
    return [expand_template(random.choice(STORE_TEMPLATES), scope, element=element, other=other)]


def store_result(scope, result):
    """Adds, since a later iteration would overwrite an assignment."""
    return [f"{generate_element(scope, scope.writable)} += {result};"]


def generate_row_operation(scope):
    """Returns a statement that accesses whole rows through pointers, or a store if no array has such rows."""
    level = scope.list_free_levels()[-1]
    addresses = []
    for arrays in (scope.writable, scope.readable):
        arrays = [array for array in arrays if array.levels[-1] == level]
        if not arrays:
            return generate_store(scope)
        array = random.choice(arrays)
        addresses.append("&" + array.element_format.format(*generate_subscripts(scope, array)[:-1], random.choice([0, 0, 1, 3])))
    return [
        expand_template(
            random.choice(ROW_TEMPLATES), scope, destination=addresses[0], source=addresses[1], count=scope.kernel.bounds[level]
        )
    ]


def outline_statements(scope, generate_statements):
    """Returns a direct or indirect call of a new function, whose body is `generate_statements(scope)`."""
    kernel, parameters = scope.kernel, scope.list_parameters()
    function = kernel.create_global_name("process")
    body = generate_statements(scope.replace(values=(), is_outlined=True))
    kernel.define_function(function, parameters, body, random.choice(["", "NOINLINE "]))
    if draw_boolean(0.25):
        kernel.definitions.append(f"static __typeof__({function}) *volatile {function}_pointer = {function};")
        function += "_pointer"
    return [kernel.format_call(function, [name for _, name in parameters])]


def create_private_array(scope, name, level):
    """Returns the scope that includes array `name`, and the array's length."""
    length = scope.kernel.extents[level] + scope.kernel.paddings[level]
    return scope.add_private_array(Array(name + "[{}]", (level,), (length,), name), name), length


def initialize_private_array(scope, name, length):
    return expand_template("for (int k = 0; k < {length}; k++) {name}[k] = k + {value};", scope, name=name, length=length)


def generate_scratch_nest(scope, updates):
    name = scope.kernel.create_name("scratch")
    inner_scope, length = create_private_array(scope, name, scope.choose_free_level())
    return format_block(
        "",
        [
            f"{scope.kernel.element_type} {name}[{length}];",
            initialize_private_array(scope, name, length),
            *generate_sequential_loop(inner_scope, updates),
            *store_result(scope, generate_element(scope, inner_scope.writable[-1:])),
        ],
    )


def generate_accumulating_nest(scope, updates):
    candidates = SCALAR_ACCUMULATORS
    if not scope.is_simd and draw_boolean(0.25):
        candidates = ARRAY_ACCUMULATORS + APPENDING_ACCUMULATORS * (scope.count_executions() < 50)
    accumulator = instantiate_accumulator(scope, candidates)
    inner_scope = scope
    if candidates is SCALAR_ACCUMULATORS and draw_boolean(0.25):
        inner_scope = scope.replace(values=scope.values + (accumulator.result,))
    loop = generate_sequential_loop(inner_scope, updates + [accumulator.update], needs_store=draw_boolean(0.4))
    return format_block("", [accumulator.declaration, *loop, *store_result(scope, accumulator.result), accumulator.cleanup])


def generate_inner_parallel_loop(scope):
    """Returns a `simd` loop or a nested `parallel for`, or a sequential loop if no array can be partitioned."""
    kernel, level = scope.kernel, scope.choose_free_level()
    inner_scope = scope.restrict_writes([level])
    if not inner_scope:
        return generate_sequential_loop(scope, [])
    is_region = scope.allows_regions and scope.count_executions() <= 8 and draw_boolean(0.3)
    directive = "#pragma omp " + ("parallel for" if is_region else "simd")
    if not is_region and draw_boolean(0.3):
        # Iterations depend on each other at a distance of `safe_length`.
        index, safe_length = create_index(scope, level), random.randint(2, kernel.paddings[level])
        loops = create_range_loop(index, 0, kernel.bounds[level])
        inner_scope = inner_scope.partition_arrays(level, lambda: [index.name, f"{index.name} + {safe_length}"])
        directive += f" safelen({safe_length})"
    else:
        loops = generate_loop(scope, level, is_canonical=True)
        inner_scope = inner_scope.partition_by_iteration(loops.indexes)
    inner_scope = inner_scope.add_indexes(loops.indexes).replace(is_simd=not is_region, allows_regions=False)
    if draw_boolean(0.6):
        return [directive, *loops.format(generate_body(inner_scope, []))]
    reduction, name = random.choice(REDUCTIONS), kernel.create_name("total")
    return format_block(
        "",
        [
            f"{reduction.value_type} {name} = {reduction.identity};",
            f"{directive} reduction({reduction.operator} : {name})",
            *loops.format(generate_body(inner_scope, [lambda body_scope: reduction.generate_update(body_scope, name)])),
            *store_result(scope, f"HASH({name}) % 251"),
        ],
    )


def generate_sequential_loop(scope, updates, needs_store=True):
    if draw_boolean(0.1):
        loops = generate_tiled_loops(scope, choose_levels(scope, 0.6))
    else:
        loops = generate_loop(scope, scope.choose_free_level(), is_canonical=False)
    inner_scope, index = scope.add_indexes(loops.indexes), loops.indexes[0]
    body = generate_body(inner_scope, updates, needs_store)
    if draw_boolean(0.1):
        jump = random.choice(
            [f"if ({generate_condition(inner_scope)}) continue;", f"if ({generate_integer(inner_scope)} % 61 == 7) break;"]
        )
        body = random.choice([[jump, *body], [*body, jump]])
    if len(loops.headers) > 1 or draw_boolean(0.9):
        return loops.format(body)
    # The index is live after the loop.
    loops.headers[0] = loops.headers[0].replace(f"({index.value_type} ", "(", 1)
    return format_block(
        "", [f"{index.value_type} {index.name};", *loops.format(body), *store_result(scope, f"(uint8_t){index.name}")]
    )


def generate_nest(scope, updates):
    if not updates:
        if draw_boolean(0.12):
            return outline_statements(scope, lambda inner_scope: generate_nest(inner_scope, []))
        if not scope.is_simd and draw_boolean(0.12):
            return generate_inner_parallel_loop(scope)
        if scope.indexes and draw_boolean(0.08):
            return generate_row_operation(scope)
    if draw_boolean(0.25):
        return generate_accumulating_nest(scope, updates)
    if scope.indexes and not scope.is_simd and draw_boolean(0.12):
        return generate_scratch_nest(scope, updates)
    return generate_sequential_loop(scope, updates)


def generate_body(scope, updates, needs_store=True):
    kernel, lines = scope.kernel, []
    if draw_boolean(0.15):
        name = kernel.create_name("value")
        lines.append(f"{kernel.element_type} {name} = {generate_value(scope)};")
        scope = scope.replace(values=scope.values + (name,))
    nest_count = int(bool(scope.list_free_levels()) and draw_boolean(0.92))
    if nest_count and kernel.optional_loop_count and draw_boolean(0.3):
        kernel.optional_loop_count -= 1
        nest_count = 2
    statements, nest_updates = [], [[] for _ in range(nest_count)]
    for update in updates:
        if nest_count and draw_boolean(0.6):
            random.choice(nest_updates).append(update)
        else:
            statements.append(update(scope).splitlines())
    for delegated_updates in nest_updates:
        nest = generate_nest(scope, delegated_updates)
        statements.append(format_block(f"if ({generate_condition(scope)})", nest) if draw_boolean(0.07) else nest)
    store_count = random.choice([0, 0, 0, 1] if nest_count else [1, 1, 2, 3] if needs_store else [0])
    statements += [generate_store(scope) for _ in range(store_count)]
    random.shuffle(statements)
    return lines + [line for statement in statements for line in statement]
