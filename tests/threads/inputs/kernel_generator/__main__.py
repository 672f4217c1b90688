"""Prints a C program of random, race-free loop kernels. Each prints checksums that the default team size cannot affect.

A kernel depends only on its seed, so `kernel_generator SEED 1` reproduces one kernel of a larger program. The program
runs the kernels from the seed in its first argument, by default all.
"""

import argparse
import pathlib
import random

from arrays import create_arrays
from kernel import Kernel
from regions import CONSTRUCTS, generate_posix_threads, generate_tasks
from scope import Scope


def generate_kernel(seed):
    random.seed(seed)
    generate_construct = random.choice(CONSTRUCTS)
    # In a task, Clang does not preserve a parameter that is also the length of an array type.
    kernel = Kernel(
        seed,
        allows_parameters=generate_construct is not generate_posix_threads,
        allows_variable_lengths=generate_construct is not generate_tasks,
    )
    arrays = create_arrays(kernel)
    return kernel.format_source(generate_construct(Scope(kernel, readable=arrays, writable=arrays)))


def main():
    parser = argparse.ArgumentParser(prog="kernel_generator", description=__doc__)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("kernel_count", type=int)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.kernel_count)
    print(pathlib.Path(__file__).with_name("prelude.h").read_text())
    for seed in seeds:
        print(generate_kernel(seed))
    print("static void (*const kernels[])(int) = {" + ", ".join(f"check_kernel{seed}" for seed in seeds) + "};")
    print(
        f"int main(int argc, char **argv) {{ run_kernels(kernels, {seeds.start}, {seeds.stop}, argc > 1 ? atoi(argv[1]) : 0); }}"
    )


main()
