"""Loops whose iterations are distributed over a team: by a worksharing directive, by hand, or as tasks."""

import dataclasses
import random

from kernel import draw_boolean, format_block
from loops import Loops, choose_levels, create_index, create_range_loop, generate_rectangular_loops, generate_tiled_loops
from thread_state import CLAUSE_STATE, SHARED_STATE, STATIC_ASSIGNMENT_STATE, THREAD_STATE, LoopState, Team


@dataclasses.dataclass
class Distribution:
    """The iterations of a worksharing loop, and what the schedule guarantees about them."""

    loops: Loops
    body_scope: object
    schedule: str
    # The condition under which an iteration is the first of its chunk, if iterations depend on each other.
    is_chunk_start: str = ""

    def is_static(self):
        return not self.schedule or "static" in self.schedule

    def is_monotonic(self):
        return self.is_static() or self.schedule.startswith(("monotonic", "runtime"))


def create_body_scope(scope, loops, team):
    """On a team of one thread, iterations may depend on each other arbitrarily."""
    if team.is_serial:
        return scope.restrict_writes().add_indexes(loops.indexes)
    return (
        scope.restrict_writes([index.level for index in loops.indexes])
        .partition_by_iteration(loops.indexes)
        .add_indexes(loops.indexes)
    )


def distribute_iterations(scope, team):
    chunk_size = random.choice([1, 2, 7, scope.kernel.chunk_size])
    schedules = ["", "", "", "static", "static", f"static, {chunk_size}"]
    if team.is_serial:
        schedules += [f"monotonic : dynamic, {chunk_size}", "monotonic : guided"]
    elif not team.is_fixed or draw_boolean(0.3):
        schedules += [
            "dynamic",
            f"dynamic, {chunk_size}",
            "monotonic : dynamic",
            "guided",
            f"monotonic : guided, {chunk_size}",
            "auto",
            "runtime",
        ]
    loops = (generate_tiled_loops if draw_boolean(0.1) else generate_rectangular_loops)(scope, choose_levels(scope, 0.2))
    return Distribution(loops, create_body_scope(scope, loops, team), random.choice(schedules))


def distribute_dependent_chunks(scope, team):
    """The iterations of a chunk depend on each other in order."""
    kernel, level = scope.kernel, scope.choose_free_level()
    index, bound = create_index(scope, level), kernel.bounds[level]
    if team.is_fixed and not team.is_serial and draw_boolean(0.4):
        # With a trip count that the team size divides, the static schedule gives each thread one chunk of equal size.
        size = f"({bound} / {kernel.team_size})"
        schedule, bound = random.choice(["", "static"]), f"{size} * {kernel.team_size}"
    else:
        size = random.choice([2, 5, 32, kernel.chunk_size, kernel.chunk_size])
        schedule = random.choice(
            [f"static, {size}", f"dynamic, {size}", f"monotonic : dynamic, {size}"] + ["runtime"] * (size == kernel.chunk_size)
        )
    name = index.name
    subscripts = [[name], [name, f"{name} - ({name} % {size} != 0)"], [name, f"{name} - {name} % {size}"], [f"{name} / {size}"]]
    body_scope = scope.restrict_writes([level]).partition_arrays(level, lambda: random.choice(subscripts)).add_indexes([index])
    return Distribution(create_range_loop(index, 0, bound), body_scope, schedule, f"{name} % {size} == 0")


def generate_worksharing_loop(scope, team, distribution, allows_simd):
    """Returns the state of the loop, its directive without `#pragma omp`, and the lines of the loop."""
    loops = distribution.loops
    is_tiled, is_collapsed = len(loops.headers) > len(loops.indexes), len(loops.indexes) > 1
    is_simd = allows_simd and not (team.is_serial or distribution.is_chunk_start or is_tiled) and draw_boolean(0.1)
    body_scope = distribution.body_scope.replace(is_simd=is_simd, allows_regions=not is_simd)
    state = LoopState(scope, body_scope, team)
    # With a nonmonotonic schedule, libomp may run an earlier chunk after the last, and then copy out the wrong value.
    allows_last_value = not is_tiled and distribution.is_monotonic()
    methods = list(CLAUSE_STATE) if allows_last_value else [LoopState.add_reduction_clause] * 6
    if allows_simd and allows_last_value and not is_collapsed:
        methods += [LoopState.add_linear] + [LoopState.add_ordered] * (
            not is_simd and scope.kernel.extents[loops.indexes[0].level] < 100
        )
    if not is_simd:
        methods += SHARED_STATE + THREAD_STATE
        if team.is_serial or team.is_fixed and distribution.is_static():
            methods += STATIC_ASSIGNMENT_STATE + [LoopState.add_firstprivate] * 3
    if distribution.is_chunk_start and draw_boolean(0.5):
        state.add_chunk_state(distribution.is_chunk_start)
    state.add_random(methods)
    if distribution.schedule == "runtime":
        kind = random.choice(["omp_sched_static", "omp_sched_dynamic | omp_sched_monotonic"])
        scope.kernel.prologue.append(f"omp_set_schedule({kind}, {scope.kernel.chunk_size});")
    clauses = (
        ["simd"] * is_simd + [f"schedule({distribution.schedule})"] * bool(distribution.schedule) + ["collapse(2)"] * is_collapsed
    )
    return state, " ".join(["for", *clauses, *state.clauses]), loops.format(state.generate_body())


def choose_distribution(scope, team):
    return (distribute_dependent_chunks if draw_boolean(0.2) else distribute_iterations)(scope, team)


def generate_worksharing_loops(scope, team):
    """Returns one loop, or two with equal static schedules and no barrier between them."""
    distribution, lines = choose_distribution(scope, team), []
    clauses = [" nowait", ""] if distribution.is_static() and draw_boolean(0.3) else [""]
    for clause in clauses:
        state, directive, loop = generate_worksharing_loop(scope, team, distribution, allows_simd=len(clauses) == 1)
        lines += format_block("", [*state.prologue, f"#pragma omp {directive}{clause}", *loop, *state.epilogue])
    return lines


def generate_partitioned_loop(scope, team):
    """Each thread computes its iterations from its number, or takes them from a shared counter."""
    kernel, level = scope.kernel, scope.choose_free_level()
    index, bound, thread, size = (
        create_index(scope, level, ["int", "int", "long", "size_t"]),
        kernel.bounds[level],
        team.thread,
        team.size,
    )
    partition = random.choice(["balanced", "blocked", "cyclic"] + ["counter"] * (not scope.indexes))
    declarations = []
    if partition == "balanced":
        declarations = [f"int begin = {bound} * {thread} / {size}, end = {bound} * ({thread} + 1) / {size};"]
        loops = create_range_loop(index, "begin", "end")
    elif partition == "blocked":
        declarations = [f"int block_size = ({bound} + {size} - 1) / {size}, begin = {thread} * block_size;"]
        loops = create_range_loop(index, "begin", f"MIN(begin + block_size, {bound})")
    elif partition == "cyclic":
        loops = create_range_loop(index, thread, bound, size)
    else:
        counter = kernel.create_global_name("counter")
        kernel.definitions.append(f"static int {counter};")
        kernel.prologue.append(f"{counter} = 0;")
        loops = create_range_loop(index, "begin", f"MIN(begin + {kernel.chunk_size}, {bound})")
        loops.headers.insert(
            0, f"for (int begin; (begin = __atomic_fetch_add(&{counter}, {kernel.chunk_size}, __ATOMIC_RELAXED)) < {bound};)"
        )
    state = LoopState(scope, create_body_scope(scope, loops, team), team)
    state.add_random(SHARED_STATE + THREAD_STATE + STATIC_ASSIGNMENT_STATE * (team.is_fixed and partition != "counter"))
    return [
        *format_block("", declarations + state.prologue + loops.format(state.generate_body()) + state.epilogue),
        team.format_barrier(),
    ]


def generate_task_loop(scope):
    """Returns a `taskloop`, a loop that creates a task for each iteration, or recursive tasks that bisect the range."""
    kernel, level, team = scope.kernel, scope.choose_free_level(), Team()
    form = random.choice(["taskloop", "recursion"] + ["tasks"] * (kernel.extents[level] < 200))
    if form == "recursion":
        scope = scope.replace(values=(), is_outlined=True)
        loops = create_range_loop(create_index(scope, level, ["int", "long"]), "begin", "end")
    elif form == "taskloop":
        # For other empty ranges, Clang passes an upper bound that has wrapped, and libomp creates billions of empty tasks.
        loops = create_range_loop(create_index(scope, level, ["int", "long"]), 0, kernel.bounds[level])
    else:
        loops = generate_rectangular_loops(scope, [level])
    state = LoopState(scope, create_body_scope(scope, loops, team).replace(allows_regions=False), team)
    state.add_random(SHARED_STATE + CLAUSE_STATE * (form == "taskloop"))
    body = state.generate_body()
    if form == "taskloop":
        granularity = random.choice(["", f"grainsize({kernel.chunk_size} + 3)", "num_tasks(3)"])
        return [" ".join(["#pragma omp taskloop", granularity, *state.clauses]), *loops.format(body)]
    if form == "tasks":
        return [*loops.format(["#pragma omp task", *format_block("", body)]), "#pragma omp taskwait"]
    function, parameters = kernel.create_global_name("bisect"), scope.list_parameters()
    arguments = [name for _, name in parameters]
    kernel.define_function(
        function,
        parameters + [("int begin", "begin"), ("int end", "end")],
        [
            *format_block(
                f"if (end - begin <= {kernel.extents[level] // random.randint(2, 9) + 1})", [*loops.format(body), "return;"]
            ),
            "#pragma omp task",
            kernel.format_call(function, arguments + ["begin", "(begin + end) / 2"]),
            kernel.format_call(function, arguments + ["(begin + end) / 2", "end"]),
            "#pragma omp taskwait",
        ],
    )
    return [kernel.format_call(function, arguments + ["0", kernel.bounds[level]])]
