"""The outermost construct of a kernel. Each function of CONSTRUCTS maps a scope to the lines of the kernel's body."""

import random

from kernel import draw_boolean, format_block
from loops import generate_loop
from nests import generate_nest, outline_statements
from parallel_loops import (
    choose_distribution,
    generate_partitioned_loop,
    generate_task_loop,
    generate_worksharing_loop,
    generate_worksharing_loops,
)
from thread_state import Team

MAX_REPETITION_COUNT = 8


def choose_team(kernel):
    """Returns a team and the clauses of a `parallel` directive that creates it."""
    if draw_boolean(0.15):
        return Team(is_fixed=True, is_serial=True), random.choice(
            ["num_threads(1)", f"num_threads({kernel.one})", "if(0)", f"if(!{kernel.one})"]
        )
    if draw_boolean(0.45):
        return Team(is_fixed=True), f"num_threads({kernel.team_size})"
    return Team(), random.choice(["", "", "", f"if({kernel.distance})"])


def generate_phases(scope, generate_phase):
    """Returns one or more results of `generate_phase`, sometimes inside a short sequential loop."""
    levels = [
        level
        for level in scope.list_free_levels()
        if scope.kernel.extents[level] * scope.count_executions() <= MAX_REPETITION_COUNT
    ]
    if levels and len(scope.list_free_levels()) > 1 and draw_boolean(0.4):
        loops = generate_loop(scope, levels[0], is_canonical=False)
        return loops.format(generate_phases(scope.add_indexes(loops.indexes), generate_phase))
    return [line for _ in range(random.choice([1, 1, 2])) for line in generate_phase(scope)]


def generate_serial_nest(scope):
    return generate_nest(scope.restrict_writes(), [])


def generate_plain_loops(scope):
    return generate_phases(scope, generate_serial_nest)


def generate_combined_loop(scope):
    team, clauses = choose_team(scope.kernel)
    state, directive, loop = generate_worksharing_loop(scope, team, choose_distribution(scope, team), allows_simd=True)
    if not state.prologue:
        return [f"#pragma omp parallel {directive} {clauses}", *loop]
    return [
        f"#pragma omp parallel {clauses}",
        *format_block("", [*state.prologue, f"#pragma omp {directive}", *loop, *state.epilogue]),
    ]


def generate_combined_loops(scope):
    return generate_phases(
        scope, lambda inner_scope: (generate_combined_loop if draw_boolean(0.9) else generate_serial_nest)(inner_scope)
    )


def select_arrays(arrays, storages):
    return tuple(array for array in arrays if array.storage in storages)


def generate_sections(scope):
    """Each section writes its own array, and reads that and the arrays that no section writes."""
    storages = sorted({array.storage for array in scope.writable})
    random.shuffle(storages)
    lines = []
    for storage in storages[:2]:
        inner_scope = scope.replace(
            writable=select_arrays(scope.writable, [storage]), readable=select_arrays(scope.readable, [storage, *storages[2:]])
        )
        lines += ["#pragma omp section", *format_block("", generate_nest(inner_scope, []))]
    return ["#pragma omp sections", *format_block("", lines)]


def generate_team_phase(scope, team):
    """Returns statements that each thread of `team` executes, and that end with a barrier."""
    if not scope.is_outlined and draw_boolean(0.3):
        return outline_statements(scope, lambda inner_scope: generate_team_phase(inner_scope, team))
    kind = random.choice(["worksharing"] * 8 + ["partition"] * 3 + ["single", "master", "sections"])
    if kind == "worksharing":
        return generate_worksharing_loops(scope, team)
    if kind == "partition":
        return generate_partitioned_loop(scope, team)
    if kind == "sections":
        return generate_sections(scope)
    return [f"#pragma omp {kind}", *format_block("", generate_serial_nest(scope))] + [team.format_barrier()] * (kind == "master")


def generate_region(scope):
    team, clauses = choose_team(scope.kernel)
    return [
        f"#pragma omp parallel {clauses}",
        *format_block("", generate_phases(scope, lambda inner_scope: generate_team_phase(inner_scope, team))),
    ]


def generate_orphaned_loops(scope):
    """Calls a function with worksharing loops outside any region, and also inside one unless its iterations are dependent."""
    team, clauses = choose_team(scope.kernel)
    if team.is_fixed and not team.is_serial:
        team = Team()
    call = outline_statements(scope, lambda inner_scope: generate_worksharing_loops(inner_scope, team))
    return call + [f"#pragma omp parallel {clauses}", *call]


def generate_ticket_region(scope):
    """Threads take their numbers from a counter in a critical section, and partition loops by hand."""
    kernel = scope.kernel
    team = Team(thread="ticket", is_fixed=draw_boolean(0.6))
    body = ["int ticket;", *team.format_critical("ticket = next_ticket++;").splitlines()]
    body += generate_phases(scope, lambda inner_scope: generate_partitioned_loop(inner_scope, team))
    return [
        "int next_ticket = 0;",
        "#pragma omp parallel" + f" num_threads({kernel.team_size})" * team.is_fixed,
        *format_block("", body),
    ]


def generate_posix_threads(scope):
    kernel = scope.kernel
    team = Team(thread="thread", size=kernel.team_size, is_fixed=True, is_posix=True)
    worker, start = kernel.create_global_name("work"), kernel.create_global_name("start")
    scope = scope.replace(is_outlined=True, allows_regions=False)
    kernel.define_function(
        worker,
        [("int thread", "thread")],
        generate_phases(scope, lambda inner_scope: generate_partitioned_loop(inner_scope, team)),
        "",
    )
    inputs = kernel.list_input_parameters()
    kernel.definitions += format_block(
        f"static void *{start}(void *pointer)",
        [
            "struct thread_argument *argument = pointer;",
            *(f"{declaration} = argument->inputs;" for declaration, _ in inputs),
            kernel.format_call(worker, ["argument->thread"]),
            "return NULL;",
        ],
    )
    return [
        "pthread_t threads[MAX_FIXED_TEAM_SIZE];",
        "struct thread_argument arguments[MAX_FIXED_TEAM_SIZE];",
        f"pthread_barrier_init(&barrier, NULL, {team.size});",
        *format_block(
            f"for (int k = 0; k < {team.size}; k++)",
            [
                f"arguments[k] = (struct thread_argument){{{'inputs' if inputs else 'NULL'}, k}};",
                f"if (pthread_create(&threads[k], NULL, {start}, &arguments[k])) abort();",
            ],
        ),
        f"for (int k = 0; k < {team.size}; k++) pthread_join(threads[k], NULL);",
        "pthread_barrier_destroy(&barrier);",
    ]


def generate_dependent_tasks(scope):
    """Each task writes one array and reads another, in the order that its `depend` clauses impose."""
    storages, lines = sorted({array.storage for array in scope.writable}), []
    tokens = scope.kernel.create_name("tokens")
    for _ in range(random.randint(2, 3)):
        written, read = random.sample(storages, 2)
        inner_scope = scope.replace(
            writable=select_arrays(scope.writable, [written]), readable=select_arrays(scope.readable, [written, read])
        )
        lines.append(
            f"#pragma omp task depend(inout : {tokens}[{storages.index(written)}]) depend(in : {tokens}[{storages.index(read)}])"
        )
        lines += format_block("", generate_nest(inner_scope, []))
    return [f"char {tokens}[{len(storages)}];", *lines, "#pragma omp taskwait"]


def generate_tasks(scope):
    scope = scope.replace(allows_regions=False)
    body = generate_dependent_tasks(scope) if draw_boolean(0.3) else generate_phases(scope, generate_task_loop)
    return [f"#pragma omp parallel {choose_team(scope.kernel)[1]}", "#pragma omp single", *format_block("", body)]


CONSTRUCTS = [
    *[generate_plain_loops] * 5,
    *[generate_combined_loops] * 6,
    *[generate_region] * 6,
    *[generate_orphaned_loops, generate_tasks] * 2,
    generate_ticket_region,
    generate_posix_threads,
]
