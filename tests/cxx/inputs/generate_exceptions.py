"""Prints a seeded random C++ program that throws, catches and rethrows. Usage: generate_exceptions.py SEED"""

import random
import sys

FUNCTION_COUNT = 24
TYPES = ["Base", "Left", "Right", "Diamond", "long"]
PROLOGUE = """#include <cstdio>
struct Base { int value; Base(int v = 0) : value(v) {} };
struct Left : virtual Base { Left(int v) : Base(v) {} };
struct Right : virtual Base { Right(int v) : Base(v) {} };
struct Diamond : Left, Right { Diamond(int v) : Base(v), Left(0), Right(0) {} };
static unsigned state;
static unsigned mix(unsigned value) { return (state = state * 1664525 + value + 1013904223) >> 16; }
static int get_value(const Base &base) { return base.value; }
struct Guard { int id; ~Guard() { mix(id); } };
extern int (*const functions[])(int);
"""


def generate_block(function_index: int, depth: int, is_in_handler: bool) -> str:
    statements = [generate_statement(function_index, depth, is_in_handler) for _ in range(random.randint(1, 3))]
    return "{ " + " ".join(statements) + " }"


def generate_statement(function_index: int, depth: int, is_in_handler: bool) -> str:
    number = random.randrange(1 << 20)
    kind = random.choice(["guard", "throw", "rethrow", "call", "call"] + ["try", "try", "loop"] * (depth < 2))
    if kind == "throw":
        return f"if (mix(sum) % 4 == 0) throw {random.choice(TYPES)}(sum);"
    if kind == "rethrow" and is_in_handler:
        return "if (mix(sum) % 2) throw;"
    if kind == "call" and function_index:
        callee = random.choice([f"function{number % function_index}", f"functions[mix(0) % {function_index}]"])
        return f"sum += {callee}(sum) % 100;"
    if kind == "loop":
        return "for (int i = mix(0) % 3; i--;) " + generate_block(function_index, depth + 1, is_in_handler)
    if kind == "try":
        statement = "try " + generate_block(function_index, depth + 1, is_in_handler)
        for name in random.sample(TYPES, random.randint(1, 2)):
            body = generate_block(function_index, depth + 1, True)
            statement += f" catch ({name} {random.choice(['', '&'])}error) {{ mix(get_value(error)); {body} }}"
        return statement + (" catch (...) " + generate_block(function_index, depth + 1, True) if number % 4 == 0 else "")
    return f"Guard guard{number}{{sum++}};"


random.seed(int(sys.argv[1]))
print(PROLOGUE)
for index in range(FUNCTION_COUNT):
    print(f"static int function{index}(int sum) {{ {generate_block(index, 0, False)} return sum; }}")
print("int (*const functions[])(int) = {" + ", ".join(f"function{index}" for index in range(FUNCTION_COUNT)) + "};")
print(f"""int main() {{
  for (int i = 0; i < 2000; i++)
    try {{ printf("%d\\n", functions[i % {FUNCTION_COUNT}](i)); }} catch (...) {{ printf("state %u\\n", state); }}
}}""")
