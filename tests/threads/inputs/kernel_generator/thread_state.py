"""The state that a parallel loop keeps besides its arrays: reductions, private variables and per-thread buffers."""

import dataclasses
import random

from accumulators import APPENDING_ACCUMULATORS, ARRAY_ACCUMULATORS, REDUCTIONS, SCALAR_ACCUMULATORS, instantiate_accumulator
from expressions import expand_template, generate_integer
from kernel import draw_boolean
from nests import create_private_array, generate_body, initialize_private_array

HISTOGRAM_LENGTH = 6


@dataclasses.dataclass
class Team:
    thread: str = "omp_get_thread_num()"
    size: str = "omp_get_num_threads()"
    # The program sets the size, so results may depend on it.
    is_fixed: bool = False
    is_serial: bool = False
    is_posix: bool = False

    def format_critical(self, statement):
        if self.is_posix:
            return f"pthread_mutex_lock(&mutex); {statement} pthread_mutex_unlock(&mutex);"
        return f"#pragma omp critical\n{{ {statement} }}"

    def format_barrier(self):
        return "pthread_barrier_wait(&barrier);" if self.is_posix else "#pragma omp barrier"


class LoopState:
    """Collects the code that each kind of state adds around and inside one parallel loop."""

    def __init__(self, outer_scope, body_scope, team):
        self.outer_scope, self.body_scope, self.team, self.kernel = outer_scope, body_scope, team, outer_scope.kernel
        self.clauses = []
        # Each thread runs these before and after the loop.
        self.prologue, self.epilogue = [], []
        self.iteration_prologue, self.updates = [], []

    def generate_body(self):
        return self.iteration_prologue + generate_body(self.body_scope, self.updates)

    def add_random(self, methods):
        for method in random.choices(methods, k=random.choice([0, 1, 1, 2])):
            method(self)

    def add_value(self, value):
        self.body_scope = self.body_scope.replace(values=self.body_scope.values + (value,))

    def define_shared_variable(self, value_type, initial_value, length=None):
        return self.kernel.define_shared_variable(value_type, initial_value, not self.outer_scope.is_outlined, length)

    def define_thread_local(self, value_type, dimensions=""):
        name = self.kernel.create_global_name("local")
        if self.team.is_posix or draw_boolean(0.3):
            self.kernel.definitions.append(f"static _Thread_local {value_type} {name}{dimensions};")
        else:
            self.kernel.definitions += [f"static {value_type} {name}{dimensions};", f"#pragma omp threadprivate({name})"]
        return name

    def record_thread_result(self, value):
        self.epilogue.append(f"record_hash(&thread_checksums[{self.team.thread}], HASH({value}));")

    def create_reduction(self):
        """Returns a reduction, its shared variable, and its length if that is an array."""
        reduction = random.choice(REDUCTIONS)
        is_array = reduction.has_compound_assignment() and not self.body_scope.is_simd and draw_boolean(0.3)
        length = HISTOGRAM_LENGTH if is_array else None
        initial_value = "5" if reduction.operator in ("+", "*", "^") else reduction.identity
        return reduction, self.define_shared_variable(reduction.value_type, initial_value, length), length

    def add_reduction_update(self, reduction, variable, length, synchronize=lambda statement: statement):
        target = f"{variable}[{{key}} % {length}]" if length else variable
        self.updates.append(lambda scope: synchronize(reduction.generate_update(scope, target)))

    def choose_synchronization(self, reduction):
        if self.team.is_posix or draw_boolean(0.4):
            return self.team.format_critical
        if reduction.has_compound_assignment() and draw_boolean(0.8):
            return lambda statement: f"#pragma omp atomic\n{statement}"
        return lambda statement: f"omp_set_lock(&lock); {statement} omp_unset_lock(&lock);"

    # The results of the following do not depend on which thread runs an iteration.

    def add_reduction_clause(self):
        reduction, total, length = self.create_reduction()
        self.clauses.append(f"reduction({reduction.operator} : {total}{f'[:{length}]' if length else ''})")
        self.add_reduction_update(reduction, total, length)

    def add_synchronized_reduction(self):
        reduction, total, length = self.create_reduction()
        self.add_reduction_update(reduction, total, length, self.choose_synchronization(reduction))

    def add_manual_reduction(self):
        """Each thread accumulates in a local variable, a thread-local one or its part of a shared buffer, and then merges."""
        reduction, total, length = self.create_reduction()
        partial, count = self.kernel.create_name("partial"), length or 1
        dimensions, subscript, loop = (f"[{length}]", "[k]", f"for (int k = 0; k < {length}; k++) ") if length else ("", "", "")
        storage = random.choice(["local", "local", "thread-local", "buffer"])
        if storage == "local":
            self.prologue.append(f"{reduction.value_type} {partial}{dimensions};")
        elif storage == "thread-local":
            partial = self.define_thread_local(reduction.value_type, dimensions)
        else:
            buffer = self.kernel.allocate_shared_buffer(reduction.value_type, f"get_max_team_size() * {count}")
            partial = f"({buffer} + {self.team.thread} * {count})" if length else f"{buffer}[{self.team.thread}]"
        self.prologue.append(f"{loop}{partial}{subscript} = {reduction.identity};")
        self.add_reduction_update(reduction, partial, length)
        merge = self.choose_synchronization(reduction)(reduction.format_update(total + subscript, partial + subscript))
        self.epilogue += [f"{loop}{{", *merge.splitlines(), "}"]

    def add_shared_append(self):
        """Iterations reserve the elements of a shared buffer, whose checksum does not depend on their order."""
        capacity = self.outer_scope.count_executions() * self.outer_scope.count_inner_iterations()
        buffer, count = self.kernel.allocate_shared_buffer("uint32_t", capacity), self.define_shared_variable("int", 0)
        reserve = f"position = {count}++;"
        reserve = (
            self.team.format_critical(reserve)
            if self.team.is_posix or draw_boolean(0.3)
            else f"#pragma omp atomic capture\n{reserve}"
        )
        self.updates.append(
            lambda scope: (
                f"if ({generate_integer(scope)} % 8 == 3) {{ int position;\n{reserve}\n"
                f"{buffer}[position] = {generate_integer(scope)}; }}"
            )
        )
        self.kernel.epilogue.append(f"for (int k = 0; k < {count}; k++) checksum += hash_integer({buffer}[k]);")

    def add_lastprivate(self):
        name = self.define_shared_variable(self.kernel.element_type, 1)
        self.clauses.append(f"lastprivate({name})")
        self.iteration_prologue.append(expand_template("{name} = {value};", self.body_scope, name=name))
        self.add_value(name)

    def add_linear(self):
        name, step = self.define_shared_variable("int", 2), random.randint(1, 3)
        self.clauses.append(f"linear({name} : {step})")
        self.iteration_prologue.append(f"{name} += {step};")
        self.add_value(name)

    def add_ordered(self):
        name = self.define_shared_variable("uint32_t", 1)
        if "ordered" not in self.clauses:
            self.clauses.append("ordered")
            self.iteration_prologue += ["#pragma omp ordered", f"{name} = {name} * 31 + {generate_integer(self.body_scope)};"]

    def add_private_array(self, initialization_scope):
        """Returns the name and length of a new array of the thread, and the statement that initializes it."""
        kernel, element_type = self.kernel, self.kernel.element_type
        name = kernel.create_name("private")
        level = random.choice(self.body_scope.list_free_levels() or [self.body_scope.indexes[-1].level])
        self.body_scope, length = create_private_array(self.body_scope, name, level)
        storage = random.choice(["stack", "heap", "buffer"] + ["thread-local"] * (length < 64))
        if storage == "stack":
            self.prologue.append(f"{element_type} {name}[{random.choice([length, length, f'{length} * {kernel.one}'])}];")
        elif storage == "heap":
            self.prologue.append(f"{element_type} *{name} = malloc(sizeof({element_type}) * {length});")
            self.epilogue.append(f"free({name});")
        elif storage == "buffer":
            buffer = kernel.allocate_shared_buffer(element_type, f"get_max_team_size() * {length}")
            self.prologue.append(f"{element_type} *{name} = {buffer} + {self.team.thread} * {length};")
        else:
            self.prologue.append(f"{element_type} *{name} = {self.define_thread_local(element_type, f'[{length}]')};")
        return name, length, initialize_private_array(initialization_scope, name, length)

    def add_scratch_array(self):
        """The array outlives an iteration, but each iteration initializes it."""
        if self.body_scope.list_free_levels():
            self.iteration_prologue.append(self.add_private_array(self.body_scope)[2])

    def add_chunk_state(self, is_chunk_start):
        """Iterations pass a value to their successors in the chunk."""
        name = self.kernel.create_name("previous")
        self.prologue.append(f"{self.kernel.element_type} {name} = 0;")
        self.iteration_prologue.append(
            expand_template(
                "{name} = ({is_chunk_start} ? 1 : {name} / 2) + {value};",
                self.body_scope,
                name=name,
                is_chunk_start=is_chunk_start,
            )
        )
        self.add_value(name)

    # The following need a fixed team and a static assignment of iterations to threads.

    def get_prologue_scope(self):
        """Other threads may be writing the kernel's arrays while this one runs its prologue."""
        return self.outer_scope.replace(readable=(), values=(self.team.thread,))

    def add_thread_accumulator(self):
        candidates = random.choice([SCALAR_ACCUMULATORS] * 3 + [ARRAY_ACCUMULATORS, APPENDING_ACCUMULATORS])
        accumulator = instantiate_accumulator(self.get_prologue_scope(), candidates)
        self.prologue.append(accumulator.declaration)
        self.updates.append(accumulator.update)
        self.record_thread_result(accumulator.result)
        self.epilogue.append(accumulator.cleanup)
        if candidates is SCALAR_ACCUMULATORS and draw_boolean(0.4):
            self.add_value(accumulator.result)

    def add_carried_array(self):
        name, length, initialization = self.add_private_array(self.get_prologue_scope())
        self.prologue.append(initialization)
        self.epilogue.insert(
            0, f"record_hash(&thread_checksums[{self.team.thread}], hash_sequence_{self.kernel.element_type}({name}, {length}));"
        )

    def add_thread_local_generator(self):
        state, function = self.define_thread_local("uint32_t"), self.kernel.create_global_name("generate")
        self.kernel.definitions.append(
            f"{random.choice(['', 'NOINLINE '])}static uint32_t {function}(void) {{ return generate_random(&{state}); }}"
        )
        name = self.kernel.create_name("random")
        self.prologue.append(f"{state} = {self.team.thread} + 1;")
        self.iteration_prologue.append(f"uint32_t {name} = {function}() % 251;")
        self.add_value(name)
        self.record_thread_result(state)

    def add_thread_number(self):
        name = self.kernel.create_name("thread")
        self.iteration_prologue.append(f"int {name} = {self.team.thread} * 3 + {self.team.size};")
        self.add_value(name)

    def add_firstprivate(self):
        name = self.define_shared_variable(self.kernel.element_type, 3)
        self.clauses.append(f"firstprivate({name})")
        self.iteration_prologue.append(expand_template("{name} = {name} / 2 + {value};", self.body_scope, name=name))
        self.add_value(name)


SHARED_STATE = [LoopState.add_synchronized_reduction] * 2 + [LoopState.add_shared_append]
THREAD_STATE = [LoopState.add_manual_reduction] * 5 + [LoopState.add_scratch_array] * 4
CLAUSE_STATE = [LoopState.add_reduction_clause] * 6 + [LoopState.add_lastprivate] * 2
STATIC_ASSIGNMENT_STATE = [LoopState.add_thread_accumulator] * 8 + [
    LoopState.add_carried_array,
    LoopState.add_thread_local_generator,
    LoopState.add_thread_number,
] * 3
