"""A kernel's inputs, functions and shared variables, and their C source.

`check_kernelSEED(run)` sets up the inputs, calls `run_kernelSEED` and records the results. In run 0 no pointers alias. In
run 1 they may, and `distance` is not zero. Run 2 is like run 1 with trip counts near zero.
"""

import itertools
import random

# The maximum trip count at each loop level. The products are small, because a kernel may run on one GPU thread.
EXTENT_CHOICES = [
    (70,), (1100,), (2500,),
    (3, 700), (6, 300), (300, 6), (20, 140), (140, 20), (50, 50), (33, 65), (8, 8), (600, 3),
    (3, 30, 30), (13, 13, 13), (4, 4, 150), (35, 16, 5), (2, 260, 5), (6, 40, 9),
    (7, 7, 7, 7), (2, 14, 14, 5), (3, 5, 4, 40), (36, 3, 5, 5),
]  # fmt: skip
ELEMENT_TYPES = ["uint8_t", "uint16_t", "uint32_t", "uint32_t", "uint64_t", "float", "double", "double", "double"]


def draw_boolean(probability):
    return random.random() < probability


def format_block(header, lines):
    return [f"{header} {{".lstrip(), *(f"  {line}" for line in lines), "}"]


class Kernel:
    def __init__(self, seed, allows_parameters, allows_variable_lengths):
        self.seed = seed
        self.name_numbers = itertools.count()
        self.element_type = random.choice(ELEMENT_TYPES)
        self.is_floating_point = self.element_type in ("float", "double")
        self.extents = random.choice(EXTENT_CHOICES)
        # An array dimension exceeds its level's extent by the padding, which bounds the dependence distances.
        self.paddings = [
            random.choice([3, 9, 33, 130] if extent > 130 else [3, 9, 33] if extent > 39 else [3]) for extent in self.extents
        ]
        # The probability that a subscript of a written array is not just the loop index.
        self.irregularity = random.choice([0, 0.05, 0.15, 0.4])
        self.optional_loop_count = random.randint(0, 3)
        self.input_storage = random.choice(["globals", "structure"] + ["parameters"] * 3 * allows_parameters)
        self.allows_variable_lengths = allows_variable_lengths and self.input_storage == "parameters"
        self.inputs = []
        self.definitions = []
        self.setup, self.teardown = [], []  # Statements of check_kernel.
        self.prologue, self.epilogue = [], []  # Statements of run_kernel.
        self.bounds = [self.create_bound(level) for level in range(len(self.extents))]
        self.max_distance = random.randint(1, random.choice(self.paddings))
        self.distance = self.add_input("int {}", "distance", f"run ? {self.max_distance} : 0")
        self.chunk_size = self.add_input("int {}", "chunk_size", f"run ? {random.randint(1, 5)} : {random.randint(2, 40)}")
        team_size = random.choice([2, 2, 3, 3, 4, 5, 7, 16])
        self.team_size = random.choice([str(team_size), self.add_input("int {}", "team_size", f"run == 1 ? 2 : {team_size}")])
        self.one = self.add_input("int {}", "one", "opaque_one")

    def create_bound(self, level):
        extent = self.extents[level]
        if draw_boolean(0.5 if extent <= 5 else 0.2):
            return str(extent)
        return self.add_input(
            f"{random.choice(['int', 'int', 'long'])} {{}}", f"n{level}", f"run < 2 ? {extent} : {random.randint(0, 2)}"
        )

    def create_name(self, prefix):
        return f"{prefix}{next(self.name_numbers)}"

    def create_global_name(self, prefix):
        return self.create_name(f"{prefix}{self.seed}_")

    def add_input(self, declaration, name, value):
        """Returns the expression by which the kernel's functions read the input. `declaration` has {} for the name."""
        if self.input_storage == "globals":
            name = f"{name}_{self.seed}"
        self.inputs.append((declaration.format(name), name, value))
        return f"inputs->{name}" if self.input_storage == "structure" else name

    def list_input_parameters(self):
        """Returns (declaration, name) for the parameters that each function of the kernel starts with."""
        if self.input_storage == "structure":
            return [(f"struct inputs{self.seed} *inputs", "inputs")]
        return [(declaration, name) for declaration, name, _ in self.inputs if self.input_storage == "parameters"]

    def define_function(self, name, parameters, body, attribute="NOINLINE "):
        declarations = ", ".join(declaration for declaration, _ in self.list_input_parameters() + parameters)
        self.definitions += format_block(f"{attribute}static void {name}({declarations or 'void'})", body)

    def format_call(self, function, arguments):
        return f"{function}({', '.join([name for _, name in self.list_input_parameters()] + arguments)});"

    def define_shared_variable(self, value_type, initial_value, may_be_local, length=None):
        """Returns the name of a new scalar or array whose final value is recorded."""
        name = self.create_global_name("shared")
        declaration = f"{value_type} {name}[{length}];" if length else f"{value_type} {name};"
        if may_be_local and draw_boolean(0.7):
            self.prologue.append(declaration)
        else:
            self.definitions.append(f"static {declaration}")
        loop, element = (f"for (int k = 0; k < {length}; k++) ", f"{name}[k]") if length else ("", name)
        self.prologue.append(f"{loop}{element} = {initial_value};")
        self.epilogue.append(f"{loop}record_hash(&checksum, HASH({element}));")
        return name

    def allocate_shared_buffer(self, value_type, length):
        name = self.create_global_name("buffer")
        self.definitions.append(f"static {value_type} *{name};")
        self.setup.append(f"{name} = malloc(sizeof *{name} * {length});")
        self.teardown.append(f"free({name});")
        return name

    def format_source(self, body):
        name = f"run_kernel{self.seed}"
        self.define_function(name, [], self.prologue + body + self.epilogue)
        declarations = [f"{declaration};" for declaration, _, _ in self.inputs]
        values = ", ".join(value for _, _, value in self.inputs)
        if self.input_storage == "globals":
            declarations = [f"static {declaration}" for declaration in declarations]
            call = [f"{variable} = {value};" for _, variable, value in self.inputs] + [f"{name}();"]
        elif self.input_storage == "structure":
            declarations = [f"struct inputs{self.seed} {{ {' '.join(declarations)} }};"]
            call = [f"{name}(&(struct inputs{self.seed}){{{values}}});"]
        else:
            declarations, call = [], [f"{name}({values});"]
        driver = format_block(f"static void check_kernel{self.seed}(int run)", self.setup + call + self.teardown)
        return "\n".join(declarations + self.definitions + driver) + "\n"
